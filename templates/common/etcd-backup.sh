#!/bin/bash
{#- Saves a verified snapshot of this master's etcd, prunes, and prints the snapshot's path. #}
# shellcheck source=/dev/null
. /opt/kubekiln/etcd-tools.sh
[ $# = 0 ] || fail "usage: etcd-backup"

mkdir -p "${BACKUP_FOLDER}"
cd "${BACKUP_FOLDER}" || exit
exec 9</etc/kubekiln/etcd-backup.env
flock 9
{#- Other masters may share the folder. #}
staging=$PWD/.partial-${MEMBER_NAME}
rm -rf "$staging"
trap 'rm -f "$staging"' EXIT
trap 'exit 143' TERM INT

{# This master's, the newest first. -#}
snapshots() { printf '%s\n' etcd-*.db | grep -Ex "etcd-[0-9]{8}T[0-9]{6}Z-${MEMBER_NAME}-r[0-9]+\.db" | sort -r; }
disk() { echo $(($(stat --file-system --format="$1 * %S" .))); }

{# A member that has lost the others can still give what it has. Older releases have their gateway under other names. -#}
take() {
  local url status
  for url in "${MEMBER_URL}"/{v3,v3beta,v3alpha}/maintenance; do
    status=$(ask "$url/status" --data '{}') || continue
    revision=$(jq -r .header.revision <<<"$status")
{#- etcd stops when its disk is full. #}
    (($(disk %a) > 2 * $(jq -r .dbSize <<<"$status"))) || fail "$PWD has no room for a snapshot"
    ask "$url/snapshot" --max-time 1800 --data '{}' | jq -r '.result.blob // empty' | base64 --decode >"$staging" && is_whole "$staging"
    return
  done
  return 1
}

{# A member that is joining gives none yet, and an update may restart it. -#}
within "${KUBEKILN_PATIENCE:-20}" take || fail "etcd at ${MEMBER_URL} gives no whole snapshot"
saved=etcd-$(date --utc +%Y%m%dT%H%M%SZ)-${MEMBER_NAME}-r$revision.db
{%- if item.has_hook %}
touch ".uncopied-$saved"
{%- endif %}
sync "$staging"
mv "$staging" "$saved"
sync .
echo "$PWD/$saved"
{%- if item.has_hook %}

run_hook() (
  hook=/etc/kubekiln/etcd-backup-hook
  set -a
  PATH+=:/opt/bin
  # shellcheck source=/dev/null
  [ ! -e /etc/kubekiln/proxy.env ] || . /etc/kubekiln/proxy.env
  if [ "$(head --bytes=2 "$hook")" = '#!' ]; then "$hook" "$1"; else bash -eo pipefail "$hook" "$1"; fi
) </dev/null >&2 9<&-

{# Also those that the hook failed on before. -#}
status=0
for name in $(snapshots); do
  [ -e ".uncopied-$name" ] || continue
  run_hook "$PWD/$name" || { status=$? && break; }
  rm ".uncopied-$name"
done
{%- endif %}

kept=0 used=0 surplus=
for name in $(snapshots); do
  stored=${name##*-r} used=$((used + $(stat --format=%s "$name")))
  if ((${stored%.db} > revision)); then
    echo "keeping $name: etcd is now at the lower revision $revision, so it may have lost data" >&2
  elif [[ $name != "$saved" ]] && ((++kept >= BACKUP_KEEP || used * 100 > $(disk %b) * BACKUP_PERCENT)); then
    surplus="$name $surplus"
  fi
done
for name in $surplus; do
{%- if item.has_hook %}
  if [ -e ".uncopied-$name" ]; then
    (($(disk '%a * 4') <= $(disk %b))) || continue
    echo "removing $name, which the hook never copied: the disk is three quarters full" >&2
  fi
{%- endif %}
  rm -f "$name" ".uncopied-$name"
done
{%- if item.has_hook %}
[ "$status" = 0 ] || fail "the hook failed with status $status; the snapshot is saved, and the next run hands it over again"
{%- endif %}
