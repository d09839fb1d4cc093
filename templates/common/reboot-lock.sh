#!/bin/bash
{%- if machine.master %}
# Lets this master reboot into an update only while it holds a lock in etcd and every master is healthy.
{%- else %}
# Lets this minion reboot into an update only while it holds a lock in the Kubernetes API.
{%- endif %}
# The lock has no time limit: a node gives it back once it is healthy again.
set -uo pipefail
# shellcheck source=/dev/null
. /etc/kubekiln/cluster.env
# This boot has been given leave to end, so being healthy does not yet mean being back.
granted=/run/kubekiln/reboot.granted
no() { reason=$* && return 1; }

{# Each role has its own read_lock, which sets $me and $holder, and its own hold, release, is_back, is_free and is_safe. -#}
{% if machine.master -%}
key=$(printf /kubekiln/reboot-lock | base64)
# Takes the names of a CA and of a client certificate, and then curl's arguments.
ask() {
  curl --silent --fail --globoff --noproxy '*' --max-time 10 --cacert "${KUBE_CERTS_PATH}/$1.pem" \
    --cert "${KUBE_CERTS_PATH}/$2.pem" --key "${KUBE_CERTS_PATH}/$2-key.pem" "${@:3}"
}
etcd() { ask {{ item.etcd_ca }} {{ item.etcd_client }} --data "$2" "{{ item.etcd }}/v3{% if cluster.classic %}beta{% endif %}/$1"; }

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
hold() { change_lock "\"request_put\":{\"key\":\"$key\",\"value\":\"$(printf %s "$me" | base64)\"}"; }
release() { change_lock "\"request_delete_range\":{\"key\":\"$key\"}"; }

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

# shellcheck disable=SC2016
is_back() { are_healthy '.ID == $me'; }

# A holder that is no member any more has been replaced, and will not give the lock back.
is_free() {
  local other
  other=$(jq -r --arg id "$holder" --arg me "$me" '.members[] | select(.ID == $id and .ID != $me) | .name' <<<"$members")
  [ -z "$other" ] || no "$other holds the lock"
}

is_safe() {
  [ "$(jq '[.members[] | select(.isLearner | not)] | length' <<<"$members")" != 2 ] || no "of two masters, each stops without the other" || return
  are_healthy true
}
{%- else -%}
maps=namespaces/kube-system/configmaps
name=kubekiln-reboot-lock

# Takes a path and curl's arguments. Sets $answer, which is a Status if the API refuses.
api() {
  answer=$(curl --silent --globoff --noproxy '*' --max-time 10 --header 'Content-Type: application/json' \
{%- if machine.bootstraps %}
    --cacert "${KUBE_CERTS_PATH}/ca.pem" --cert {{ item.file | sh }} \
{%- elif cluster.tls %}
    --cacert "${KUBE_CERTS_PATH}/ca.pem" --cert "${KUBE_CERTS_PATH}/worker.pem" --key "${KUBE_CERTS_PATH}/worker-key.pem" \
{%- endif %}
    "${API_SERVER}/api/v1/$1" "${@:2}")
}
{# Not `jq -e`, which in old releases succeeds on empty input. -#}
field() { jq -r "$1" <<<"$answer" 2>/dev/null; }
is_a() { [ "$(field .kind)" = "$1" ] || no "$(field '.message // empty' | grep . || echo "the API does not answer")"; }
is_missing() { [ "$(field .reason)" = NotFound ]; }

read_lock() {
  me=$(sed -n 's/^NODE_NAME=//p' /run/kubekiln/node.env 2>/dev/null)
  [ -n "$me" ] || no "this node has no name yet" || return
  api "$maps/$name"
{%- if cluster.classic %}
{#- These masters may apply no add-ons, and these minions have every right. #}
  ! is_missing || api "$maps" --data "{\"metadata\":{\"name\":\"$name\"}}"
{%- endif %}
  is_a ConfigMap || return
  lock=$answer holder=$(field '.data.holder // ""')
}

# The API refuses this if the lock has changed since it was read.
change_lock() {
  api "$maps/$name" --request PUT --data "$(jq -c --arg holder "$1" '.data.holder = $holder' <<<"$lock")"
  is_a ConfigMap
}
hold() { change_lock "$me"; }
release() { change_lock ""; }

# After a quick reboot the Node is still Ready from the boot before.
is_back() {
  api "nodes/$me"
  is_a Node || return
  [ "$(field '.status | .nodeInfo.bootID + (.conditions[] | select(.type == "Ready") | .status)')" = "$(cat /proc/sys/kernel/random/boot_id)True" ] ||
    no "this node is not Ready"
}

# A holder whose Node has been deleted will not give the lock back.
is_free() {
  case $holder in
    "") ;;
    "$me") [ -e "$granted" ] || is_back ;;
    *) { api "nodes/$holder" && is_missing; } || no "$holder holds the lock" ;;
  esac
}

# A node that is not Ready now would keep the lock after its reboot, through no fault of the update.
is_safe() { is_back; }
{%- endif %}

is_good_time() {
{%- if params.reboot_window %}
  # In minutes since Monday began. The epoch was on a Thursday.
  (((($(date +%s) / 60 + 4320 - {{ item.window_start }}) % 10080) < {{ params.reboot_window_minutes }})) || no "the reboot window is closed" || return
{%- endif %}
  is_safe
}

take() {
  read_lock && is_free || return
  # The second look counts: before the lock is held, another node may begin to reboot.
  if is_good_time && hold && read_lock && is_good_time; then
    touch "$granted"
  else
    rm -f "$granted"
    [ "$holder" != "$me" ] || release
    return 1
  fi
}

give_back() { [ -e "$granted" ] || { read_lock && { [ "$holder" != "$me" ] || { is_back && release; }; }; }; }
{% if cluster.fedora %}
{# Zincati can only reboot into a locked update, and any other reboot installs only an unlocked one. -#}
finalization() { ostree admin lock-finalization "$@" >&2 || true; }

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
    meant/v1/pre-reboot) if take; then finalization; else finalization --unlock && false; fi ;;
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
