#!/bin/bash
# Readies DEVICE to be mounted on FOLDER. It formats only a blank disk, and moves onto it what the mount would hide.
# The arguments are paths that provisioning wrote, besides those in /etc/kubekiln/owned.
# shellcheck source=/dev/null
. /opt/kubekiln/lib.sh
# shellcheck disable=SC2034
job=disk${FOLDER//\//-}
state=$RUN/disks${FOLDER}
disk=$state/.disk
moving=$disk/.kubekiln-moving
record=/etc/kubekiln/etcd-$job.uuid
mkdir -p "$disk"

is_empty() { [ -z "$(find "$1" -mindepth 1 -maxdepth 1 ! -name lost+found -print -quit)" ]; }
hides_etcd() { [ -n "${ETCD}" ] && [ -n "$(find "${ETCD}" \( -name '*.wal' -o -name db \) -print -quit 2>/dev/null)" ]; }
signature() { wipefs --noheadings --output "$1" "${DEVICE}" | sort -u | xargs; }

# Pods outlive the kubelet, so it counts if it has run at all since the boot.
is_in_use() {
  local unit
  [[ $(systemctl show --property InactiveExitTimestampMonotonic kubelet.service) == *=0 ]] || return 0
  for unit in ${NEEDED_BY}; do
    [[ $(systemctl is-active "$unit" || true) =~ ^(inactive|failed|unknown)$ ]] || return 0
  done
  return 1
}

# The mark lets the next boot finish a move that was cut short.
move_everything() {
  touch "$moving"
  sync -f "$disk"
  cp --archive --one-file-system "${FOLDER}/." "$disk" || fail "cannot copy ${FOLDER} to ${DEVICE}; is it too small?"
  sync -f "$disk"
  find "${FOLDER}" -xdev -mindepth 1 -delete
  sync -f "${FOLDER}"
  rm "$moving"
}

move_given() {
  local path
  while read -r path; do
    [[ $path == /* && (-e $path || -L $path) ]] || continue
    path=$(realpath "${path%/*}/")/${path##*/}
    [[ $path == "${FOLDER}"/* ]] || continue
    mkdir -p "$(dirname "$disk${path#"${FOLDER}"}")"
    cp --archive --no-target-directory --remove-destination "$path" "$disk${path#"${FOLDER}"}"
    sync -f "$disk"
    rm -r --one-file-system "$path"
  done < <(cat /etc/kubekiln/owned && printf '%s\n' "$@")
}

! mountpoint -q "${FOLDER}" || exit 0
if [ ! -e "$state/.ready" ] && is_in_use && { [ -z "${ETCD}" ] || hides_etcd; }; then
  echo "${FOLDER} may be in use, so ${DEVICE} is mounted at the next boot"
  touch "$state/.postponed"
  exit 0
fi

{% if machine.master and params.etcd_volume_size > 0 -%}
# A new volume has no label yet. Its name depends on the cloud, but at the first boot it is the only blank disk with an ID.
label_volume() {
  local link blank
  udevadm settle || true
  [ ! -e "${DEVICE}" ] || return 0
  blank=$(for link in /dev/disk/by-id/*; do
    if [[ $link != *-part[0-9]* ]] && found=$(wipefs "$link" 2>/dev/null) && [ -z "$found" ]; then realpath "$link"; fi
  done | sort -u)
  [[ -n $blank && $blank != *$'\n'* ]] || return 1
  "mkfs.${FORMAT}" -q -L "${DEVICE##*/}" "$blank" || fail "cannot format $blank"
  udevadm settle || true
}
if [[ ${DEVICE} == */by-label/etcd-data && ! -s $record ]]; then
  retry label_volume || fail "cannot tell which disk is etcd's volume: exactly one in /dev/disk/by-id must be blank"
fi

{% endif -%}
retry test -e "${DEVICE}" || fail "there is no ${DEVICE} to mount on ${FOLDER}"
! findmnt --source "${DEVICE}" >/dev/null || fail "${DEVICE} is mounted elsewhere already"
found=$(signature TYPE) || fail "cannot read ${DEVICE}"
if [ -n "${ETCD}" ] && [ -s "$record" ] && [ "$(signature UUID)" != "$(cat "$record")" ]; then
  fail "${DEVICE} is not the disk that has etcd's data; to use it anyway, remove $record"
elif [[ -z $found && ,${OPTIONS}, != *,ro,* ]]; then
  "mkfs.${FORMAT}" -q "${DEVICE}" || fail "cannot format ${DEVICE}"
elif [ "$found" != "${FORMAT}" ]; then
  fail "${DEVICE} holds ${found:-nothing}, not ${FORMAT}, and is left as it is"
fi

mkdir -p {% if cluster.fedora %}-Z {% endif %}"${FOLDER}"
mount -t "${FORMAT}" -o "${OPTIONS}" "${DEVICE}" "$disk" || fail "cannot mount ${DEVICE}"
if [[ ,${OPTIONS}, != *,ro,* ]]; then
  if [[ -z $found || -e $moving ]] || { is_empty "$disk" && ! is_empty "${FOLDER}"; }; then
    move_everything
  elif hides_etcd; then
    fail "${DEVICE} has files on it, and would hide etcd's data in ${ETCD}; empty one of the two"
  else
    move_given "$@"
  fi
{%- if cluster.fedora %}
  [[ $(stat --format %C "$disk" 2>&1) != *:unlabeled_t:* ]] || chcon --reference "${FOLDER}" "$disk"
{%- endif %}
fi
if [ "${ETCD}" = "${FOLDER}" ]; then
  # etcd warns of a folder that others can read, and of anything in it that is not its own.
  chmod 0700 "$disk"
  rmdir "$disk/lost+found" 2>/dev/null || true
fi
[ -z "${ETCD}" ] || [ -s "$record" ] || signature UUID >"$record"
umount "$disk"
rm -f "$state/.postponed"
touch "$state/.ready"
