#!/bin/bash
# Saves a verified snapshot of this master's etcd, hands it to the hook, prunes, and prints the snapshot's path.
# shellcheck source=/dev/null
. /opt/kubekiln/etcd-tools.sh
{%- if cluster.tls %}
declare -a tls
{%- endif %}
hook=/etc/kubekiln/etcd-backup-hook
[ $# = 0 ] || fail "usage: etcd-backup"

mkdir -p "${BACKUP_FOLDER}"
cd "${BACKUP_FOLDER}" || exit
exec 9</etc/kubekiln/etcd-backup.env
flock 9
# Other masters may share the folder.
staging=$PWD/.partial-${MEMBER_NAME}
rm -rf "$staging"
mkdir "$staging"
trap 'rm -rf "$staging"' EXIT
trap 'exit 143' TERM INT

# This master's, the newest first.
snapshots() { printf '%s\n' etcd-*.db | grep -Ex "etcd-[0-9]{8}T[0-9]{6}Z-${MEMBER_NAME}-r[0-9]+\.db" | sort -r; }

save() {
  # Not its health: a member that has lost the others can still give what it has.
  within "${KUBEKILN_PATIENCE:-20}" ask --output /dev/null "${MEMBER_URL}/version" || fail "etcd does not answer at ${MEMBER_URL}"
  fetch_image
  choose_tool "$staging"
  in_image "$staging" etcdctl "--endpoints=${MEMBER_URL}"{% if cluster.tls %} "${tls[@]}"{% endif %} --command-timeout=30m \
    snapshot save /work/snapshot.db >"$staging/log" 2>&1 || fail "etcd gave no snapshot: $(tail -n 3 "$staging/log")"
  { revision=$(revision_of "$staging") && is_whole "$staging/snapshot.db"; } || fail "the new snapshot is damaged"
  saved=etcd-$(date --utc +%Y%m%dT%H%M%SZ)-${MEMBER_NAME}-r$revision.db
  chmod 600 "$staging/snapshot.db"
  [ ! -e "$hook" ] || touch ".uncopied-$saved"
  sync "$staging/snapshot.db"
  mv "$staging/snapshot.db" "$saved"
  sync .
}

run_hook() (
  set -a
  PATH+=:/opt/bin
  # shellcheck source=/dev/null
  [ ! -e /etc/kubekiln/proxy.env ] || . /etc/kubekiln/proxy.env
  if [ "$(head --bytes=2 "$hook")" = '#!' ]; then "$hook" "$1"; else bash -eo pipefail "$hook" "$1"; fi
) </dev/null >&2 9<&-

# Also those that the hook failed on before.
copy_away() {
  local name
  for name in $(snapshots); do
    [ -e ".uncopied-$name" ] || continue
    [ ! -e "$hook" ] || run_hook "$PWD/$name" || return
    rm ".uncopied-$name"
  done
}

has_room() { (($(stat --file-system --format='%a * 4 > %b' .))); }

prune() {
  local name stored kept=0 surplus=()
  for name in $(snapshots); do
    stored=${name##*-r}
    if ((${stored%.db} > revision)); then
      echo "keeping $name: etcd is now at the lower revision $revision, so it may have lost data" >&2
    elif [[ $name != "$saved" ]] && ((++kept >= BACKUP_KEEP)); then
      surplus=("$name" ${surplus[@]+"${surplus[@]}"})
    fi
  done
  for name in ${surplus[@]+"${surplus[@]}"}; do
    if [ -e ".uncopied-$name" ]; then
      ! has_room || continue
      echo "removing $name, which the hook never copied: the disk is three quarters full" >&2
    fi
    rm -f "$name" ".uncopied-$name"
  done
}

save
echo "$PWD/$saved"
status=0
copy_away || status=$?
prune
[ "$status" = 0 ] || fail "the hook failed with status $status; the snapshot is saved, and the next run hands it over again"
