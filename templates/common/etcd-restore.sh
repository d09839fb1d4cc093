#!/bin/bash
# Replaces this master's etcd data with a snapshot, and keeps the old data beside it.
# Exit status: 0 done, 1 a step failed, 2 refused with nothing changed.
# `kubekiln restore` sends its own copies of these files, to the folder KUBEKILN_SENT.
# shellcheck source=/dev/null
. "${KUBEKILN_SENT:-}/opt/kubekiln/etcd-tools.sh"
declare tool

refuse() {
  echo "refused: $*" >&2
  exit 2
}
usage() { refuse "usage: etcd-restore --stop | [--check] [--skip-hash-check] [--bump-revision N] SNAPSHOT   (- is standard input)"; }
{% if cluster.classic %}
running() { docker ps --quiet "--filter=label=io.kubernetes.pod.name=$1-${NODE_NAME}"; }
kill_container() { docker kill "$1"; }
units=(etcd-member.service kubelet.service)
{%- else %}
running() {
  ctr containers list --quiet "labels.\"io.kubernetes.pod.name\"==$1-${NODE_NAME},labels.\"io.cri-containerd.kind\"==container" |
    grep -xFf <(ctr tasks list | awk '$3 != "STOPPED" {print $1}')
}
kill_container() { ctr tasks kill --signal SIGKILL "$1"; }
units=(kubelet.service)
{%- endif %}

is_stopped() {
  local pod id found=
  for pod in kube-apiserver kube-controller-manager kube-scheduler etcd; do
    for id in $(running "$pod"); do
      found=yes
      kill_container "$id" >/dev/null 2>&1 || true
    done
  done
  [ -z "$found" ] && ! ask --output /dev/null "${MEMBER_URL}/version"
}

# The API server and the controllers hold the old data in memory, so they go too. Other pods keep running.
stop_control_plane() {
  systemctl stop "${units[@]}"
  within 60 is_stopped || fail "the control plane did not stop; 'systemctl start ${units[*]}' undoes this"
}

# Makes $staging/data from the snapshot, and sets `cluster`.
unpack() {
  local token options=("--name=${MEMBER_NAME}" "--initial-cluster=${MEMBERS}" "--initial-advertise-peer-urls=${MEMBER_PEER_URLS}")
  fetch_image || refuse "this master cannot get the image ${MEMBER_IMAGE}"
  choose_tool "$staging"
  if [ -n "$skips_hash" ]; then
    options+=(--skip-hash-check)
  else
    is_whole "$staging/snapshot.db" || refuse "$snapshot is damaged, or is no snapshot: its checksum does not match"
  fi
  revision=$(revision_of "$staging") || refuse "etcd cannot read $snapshot"
  # Clients hold later revisions than the snapshot's. Only a compaction beyond those makes them list everything again.
  [[ $(in_image "$staging" "$tool" snapshot restore --help 2>&1) != *--mark-compacted* ]] ||
    options+=("--bump-revision=$bump" --mark-compacted)
  # etcd derives the cluster's ID from this, so members with different data never accept each other.
  token=$(sha256sum <"$staging/snapshot.db" | cut -c-32)-$bump
  in_image "$staging" "$tool" snapshot restore /work/snapshot.db --data-dir=/work/data "--initial-cluster-token=$token" \
    "${options[@]}" >"$staging/log" 2>&1 || refuse "etcd cannot restore $snapshot: $(tail -n 3 "$staging/log")"
  cluster=$(sed -n -E 's/.*(cluster-id": ?"|to cluster )([0-9a-f]+).*/\2/p' "$staging/log" | tail -n 1)
}

# A member answers on its peer port without a quorum too. Its list of members goes to $staging/members.
cluster_at() {
  ask --dump-header - --output "$staging/members" "$1/members" | sed -n -E 's/^x-etcd-cluster-id: ([0-9a-f]+).*/\1/Ip'
}

check_others() {
  local member found
  for member in ${MEMBERS//,/ }; do
    [ "${member%%=*}" != "${MEMBER_NAME}" ] || continue
    masters=$((masters + 1))
    # A blank master answers too, and is in no cluster.
    { found=$(cluster_at "${member#*=}") && [ -n "$found" ]; } || continue
    [ "$found" = "${cluster:-$found}" ] || refuse "${member%%=*} runs an etcd that is not from this snapshot: \
use the same snapshot and options everywhere, after 'etcd-restore --stop' on every master"
    # It would come back without what it has told the others that it stored.
    ! jq -e --arg me "${MEMBER_NAME}" '.[] | select(.name == $me) | .clientURLs[0]' "$staging/members" >/dev/null ||
      refuse "this master has already joined the restored etcd: to start over, run 'etcd-restore --stop' on every master"
    restored=$((restored + 1))
  done
}

# Everything stays inside the data folder, which may be a disk of its own.
replace_data() {
  local aside
  aside=${MEMBER_DATA}/before-restore-$(date --utc +%Y%m%dT%H%M%SZ)
  chown -R --reference="${MEMBER_DATA}" "$staging/data"
  sync
  if [ -e "${MEMBER_DATA}/member" ]; then
    mkdir "$aside"
    mv "${MEMBER_DATA}/member" "$aside/"
    kept=$aside
  fi
  if [ -n "${WAL_FOLDER:-}" ]; then
    mkdir -p "${WAL_FOLDER}" "$aside/member/wal"
    find "${WAL_FOLDER}/" -maxdepth 1 -name '*.wal' -exec mv -t "$aside/member/wal" {} +
    mv "$staging"/data/member/wal/*.wal "${WAL_FOLDER}/"
  fi
  mv "$staging/data/member" "${MEMBER_DATA}/"
  sync
}

is_up() { cluster_at "${MEMBER_PEER_URLS%%,*}" >/dev/null; }
is_healthy() { [ "$(ask "${MEMBER_URL}/health" | jq -r .health)" = true ]; }

snapshot='' skips_hash='' stops='' only_checks='' kept='' bump=1000000000 masters=1 restored=1
while [ $# -gt 0 ]; do
  case $1 in
    --stop) stops=yes ;;
    --check) only_checks=yes ;;
    --skip-hash-check) skips_hash=yes ;;
    --bump-revision) { [[ ${2:-} =~ ^[1-9][0-9]{0,14}$ ]] && bump=$2 && shift; } || usage ;;
    -?*) usage ;;
    *) { [ -z "$snapshot" ] && snapshot=$1; } || usage ;;
  esac
  shift
done
[[ -n $stops && -z $snapshot || -z $stops && -n $snapshot ]] || usage
exec 9</etc/kubekiln
flock --nonblock 9 || refuse "an update or another restore is running on this node"

if [ -n "$stops" ]; then
  stop_control_plane
  echo "the control plane of ${MEMBER_NAME} is stopped; to go on with the data that it has: systemctl start ${units[*]}"
  exit
fi

[ -n "${MEMBERS:-}" ] || refuse "etcd's flags name no members"
[[ $snapshot == - || -f $snapshot ]] || refuse "there is no file $snapshot"
while read -r folder _; do
  mountpoint --quiet "$folder" || refuse "etcd's disk is not mounted on $folder"
done < <(grep -hs ^/ /etc/kubekiln/etcd-disk-* || true)
[ -e "${MEMBER_DATA}" ] || install -d -m 0700{% if cluster.classic %} -o etcd -g etcd{% endif %} "${MEMBER_DATA}"
staging=${MEMBER_DATA}/.restoring
rm -rf "$staging"
mkdir "$staging"
trap 'rm -rf "$staging"' EXIT
cat -- "$snapshot" >"$staging/snapshot.db" || refuse "$snapshot could not be copied to ${MEMBER_DATA}"
[ "$snapshot" != - ] || snapshot="the input"
unpack
[ -z "$only_checks" ] || exit 0
check_others

# A lost connection must not leave the master half restored.
trap '' HUP PIPE
stop_control_plane
replace_data
systemctl start --no-block "${units[@]}"
[ -z "$kept" ] || echo "the old data is in $kept"
# Until it is up, the next master could not tell which snapshot this one has.
within 300 is_up || fail "the data is restored, but etcd has not started: see 'journalctl -u ${units[0]}'"
echo "${MEMBER_NAME} is restored to revision $revision"
if ((restored * 2 <= masters)); then
  echo "etcd waits for a majority: restore the same snapshot on the next master"
else
  within 300 is_healthy || fail "etcd is not healthy yet, though $restored of $masters masters are restored"
  echo "etcd is healthy, with $restored of $masters masters restored"
fi
