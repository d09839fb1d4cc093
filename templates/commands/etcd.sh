# What `apply`, `remove`, `backup` and `restore` have a master do with etcd.

sent=$state/restore

# Each member, and whether it and the API server beside it are healthy.
members() {
  local gateway name id url peer role host etcd api own
  own=$(variable API_SERVER /etc/kubekiln/cluster.env)
  gateway=$(etcd_gateway) || exit 3
  while read -r name id peer role url; do
    host=${url#*://} etcd=down api=down
    [[ -z $url || $(ask_etcd "$url/health" 2>/dev/null | jq -r .health) != true ]] || etcd=up
    [ -z "$url" ] || ! is_api_ready "${own%%:*}://${host%:*}:${own##*:}" || api=up
    fact member "$name" "$etcd" "$api" "$id" "$peer" "$role"
  done < <(ask_etcd "$gateway/cluster/member/list" --data '{}' |
    jq -r '.members[] | "\(.name // .ID) \(.ID) \(.peerURLs[0]) \(if .isLearner then "learner" else "voter" end) \(.clientURLs[0] // "")"')
}

# hand_over FROM TO [remote], with IDs. FROM is this master, unless it is remote. If it leads, its leaving would cost an election.
hand_over() {
  local gateway
  gateway=$(etcd_gateway) && [ "$(ask_etcd "$gateway/maintenance/status" --data '{}' | jq -r .leader)" = "$1" ] || return 0
  [ -z "${3:-}" ] || gateway=$(ask_etcd "$gateway/cluster/member/list" --data '{}' |
    jq -r --arg id "$1" '.members[] | select(.ID == $id).clientURLs[0]')/v3
  ask_etcd "$gateway/maintenance/transfer-leadership" --data "{\"targetID\": \"$2\"}" >/dev/null
}

# drop_member ID. etcd refuses for some seconds after any member has connected.
drop_member() {
  local gateway said
  gateway=$(etcd_gateway) || exit 3
  until said=$(ask_etcd "$gateway/cluster/member/remove" --data "{\"ID\": \"$1\"}" 2>&1) ||
    ask_etcd "$gateway/cluster/member/list" --data '{}' | jq -e --arg id "$1" 'all(.members[]; .ID != $id)' >/dev/null; do
    { [ "$SECONDS" -lt 60 ] && sleep 2; } || { echo "etcd does not remove the member: $said" >&2 && exit 1; }
  done
}

# How far this member has come. It answers without a majority too.
revision() {
  local gateway
  fact seen cluster "$(sed -n 's/^cluster_name=//p' "$provisioned")"
  gateway=$(etcd_gateway) && fact seen revision "$(ask_etcd "$gateway/maintenance/status" --data '{}' | jq -r .header.revision)"
}

snapshot() {
  ask_etcd "$(etcd_gateway)/maintenance/snapshot" --max-time 3600 --data '{}' | jq -r '"#kubekiln blob " + (.result.blob // empty)'
}

note_backup() { touch "$state/last-backup"; }

# What a snapshot has to fit: the CAs, and the keys that the API server decrypts with.
cluster_keys() {
  fact text "$(base64 --wrap=0 "$(certs_path)/ca.pem" 2>/dev/null)" ca
  fact text "$(base64 --wrap=0 "$(api_flag encryption-provider-config)$(api_flag experimental-encryption-provider-config)" 2>/dev/null)" encryption
}

# receive [PATH CONTENT]...: the scripts of a restore in base64, and on standard input the snapshot.
receive() {
  umask 077 && rm -rf "$sent"
  while [ $# != 0 ]; do base64 --decode <<<"$2" | install -D -m 600 /dev/stdin "$sent$1" && shift 2; done
  cat >"$sent/snapshot.db"
  restore_with --check "$sent/snapshot.db"
}

restore_with() { KUBEKILN_SENT=$sent bash "$sent/opt/kubekiln/bin/etcd-restore" "$@"; }
restore_snapshot() { restore_with --bump-revision "$1" "$sent/snapshot.db"; }
discard_sent() { rm -rf "$sent"; }
