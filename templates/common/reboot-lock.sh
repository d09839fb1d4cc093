#!/bin/bash
# Lets this master reboot into an update only while it holds a lock in etcd and every master is healthy.
# The lock has no time limit: a master gives it back once it is healthy again.
set -uo pipefail
# shellcheck source=/dev/null
. /etc/kubekiln/cluster.env
key=$(printf /kubekiln/reboot-lock | base64)
# This boot has been given leave to end, so being healthy does not yet mean being back.
granted=/run/kubekiln/reboot.granted

# Takes the names of a CA and of a client certificate, and then curl's arguments.
ask() {
  curl --silent --fail --globoff --noproxy '*' --max-time 10 --cacert "${KUBE_CERTS_PATH}/$1.pem" \
    --cert "${KUBE_CERTS_PATH}/$2.pem" --key "${KUBE_CERTS_PATH}/$2-key.pem" "${@:3}"
}
etcd() { ask {{ item.etcd_ca }} {{ item.etcd_client }} --data "$2" "{{ item.etcd }}/v3{% if cluster.classic %}beta{% endif %}/$1"; }
no() { reason=$* && return 1; }

read_lock() {
  local lock
  { lock=$(etcd kv/range "{\"key\":\"$key\"}") && members=$(etcd cluster/member/list '{}'); } || no "etcd does not answer" || return
  me=$(jq -r .header.member_id <<<"$lock")
  holder=$(jq -r '.kvs[0].value // ""' <<<"$lock" | base64 --decode)
  revision=$(jq -r '.kvs[0].mod_revision // 0' <<<"$lock")
}

# Does nothing if the lock has changed since it was read.
change_lock() {
  [ "$(etcd kv/txn "{\"compare\":[{\"key\":\"$key\",\"target\":\"MOD\",\"mod_revision\":\"$revision\"}],\"success\":[{$1}]}" |
    jq .succeeded)" = true ] || no "another master was quicker"
}
unlock() { [ "$holder" != "$me" ] || change_lock "\"request_delete_range\":{\"key\":\"$key\"}"; }

# Checks etcd and the API on each member that the jq filter $1 selects.
are_healthy() {
  local list name url host
  list=$(jq -er --arg me "$me" ".members[] | select($1)"' | "\(.name // .ID) \(.clientURLs[0] // "")"' <<<"$members") ||
    no "etcd lists no members" || return
  while read -r name url; do
    host=${url#*://}
    [[ $url && $(ask {{ item.etcd_ca }} {{ item.etcd_client }} "$url/health" | jq -r .health) == true ]] || no "etcd on $name is not healthy" || return
    ask ca {{ item.api_client }} "http{% if cluster.tls %}s{% endif %}://${host%:*}:{{ params.kubernetes_port }}/healthz" >/dev/null || no "the API on $name is not healthy" || return
  done <<<"$list"
}

is_good_time() {
{%- if params.reboot_window %}
  # In minutes since Monday began. The epoch was on a Thursday.
  (((($(date +%s) / 60 + 4320 - {{ item.window_start }}) % 10080) < {{ params.reboot_window_minutes }})) || no "the reboot window is closed" || return
{%- endif %}
  [ "$(jq '[.members[] | select(.isLearner | not)] | length' <<<"$members")" != 2 ] || no "of two masters, each stops without the other" || return
  are_healthy true
}

take() {
  local other
  read_lock || return
  # A holder that is no member any more has been replaced, and will not give the lock back.
  other=$(jq -r --arg id "$holder" --arg me "$me" '.members[] | select(.ID == $id and .ID != $me) | .name' <<<"$members")
  [ -z "$other" ] || no "$other holds the lock" || return
  # The second look counts: before the lock is held, another master may begin to reboot.
  if is_good_time && change_lock "\"request_put\":{\"key\":\"$key\",\"value\":\"$(printf %s "$me" | base64)\"}" &&
    read_lock && is_good_time; then
    touch "$granted"
  else
    rm -f "$granted"
    unlock
    return 1
  fi
}

# shellcheck disable=SC2016
give_back() { [ -e "$granted" ] || { read_lock && { [ "$holder" != "$me" ] || { are_healthy '.ID == $me' && unlock; }; }; }; }
{% if cluster.fedora %}
# One request of Zincati's FleetLock protocol, on standard input.
answer() {
  local path line length=0 status='409 Conflict' body
  read -r -t 10 _ path _
  while read -r -t 10 line && [ "$line" != $'\r' ]; do
    [[ ! ${line,,} =~ ^content-length:\ *([0-9]{1,4}) ]] || length=${BASH_REMATCH[1]}
    [[ ${line,,} != fleet-lock-protocol:\ true* ]] || body=meant
  done
  read -r -t 10 -N "$length" _
  reason="this is not a FleetLock request"
  case ${body:-}$path in
    meant/v1/pre-reboot) take ;;
    meant/v1/steady-state) give_back ;;
    *) false ;;
  esac && status='200 OK' reason=granted
  body=$(jq -cn --arg value "$reason" '{kind: "kubekiln", value: $value}')
  printf 'HTTP/1.1 %s\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n%s\n' "$status" "$body"
}
{%- else %}
# Says why only when that changes.
wait_for() {
  local said=
  until "$1"; do
    [ "$reason" = "$said" ] || echo "waiting: $reason"
    said=$reason
    sleep "${KUBEKILN_POLL:-60}"
  done
}
has_update() { [[ $(update_engine_client -status 2>/dev/null) == *NEED_REBOOT* ]] || no "there is no update to reboot into"; }

watch() {
  wait_for give_back
  [ "${REBOOT_STRATEGY:-}" != off ] || return 0
  wait_for has_update
  wait_for take
  echo "rebooting into the update"
  systemctl reboot
}
{%- endif %}

"$1"
