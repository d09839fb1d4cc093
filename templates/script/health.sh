# Whether the node works. A subject is a unit, a static pod, `node`, `api-address` or `network`.

# within SECONDS COMMAND...
within() {
  local deadline=$((SECONDS + $1))
  until "${@:2}"; do { [ "$SECONDS" -lt "$deadline" ] && sleep 0.2; } || return 1; done
}

in_words() {
  case $1 in
    node | network) echo "the $1" ;;
    api-address) echo "the API at the cluster's address" ;;
    /*) echo "the static pod $(stem "$1")" ;;
    *) echo "$1" ;;
  esac
}

# The API calls a node Ready for a while after its kubelet has lost touch. Both times are from this node's clock.
has_reported() {
  { echo "$1" && ask_api "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/$(node_name)" || true; } |
    jq -es --arg since "$kubelet_restarted_at" 'map((.lastHeartbeatTime // .spec.renewTime)[:19]) | max >= $since' >/dev/null
}

# Sets `identity` to what changes when the subject starts again.
is_healthy() {
  local found
  identity=
  case $1 in
    node)
      found=$(ask_api "/api/v1/nodes/$(node_name)" | jq -ec '.status.conditions[] | select(.type == "Ready" and .status == "True")') &&
        { [ -z "$kubelet_restarted_at" ] || has_reported "$found"; }
      ;;
    api-address)
      found=$(variable API_ADDRESS /etc/kubekiln/cluster.env | sed 's/.*:.*/[&]/')
      curl --silent --insecure --globoff --noproxy '*' --max-time 2 --output /dev/null \
        "$(variable API_SERVER /etc/kubekiln/cluster.env | sed -r "s|//.*:|//$found:|")/version"
      ;;
    network)
      read -r _ _ found _ < <(ip route show default && ip -6 route show default)
      [[ $found != *[.:]* ]] || { echo >"/dev/udp/$found/9" && sleep 0.1; } || true
      ip neighbour show ${found:+to "$found"} | grep lladdr >/dev/null
      ;;
    /*)
      [ "$1" != "$api_pod" ] || is_api_ready '' || return
      identity=$(running_containers "$1")
      [ "$(wc -w <<<"$identity")" -ge "${least_containers:-${pod_sizes[$1]}}" ]
      ;;
    *)
      identity=$(starts "$1") found=$(systemctl is-active "$1" || true)
      # A unit that has ended well is inactive.
      [ "$found" = active ] || { [[ ! $found =~ ^(failed|activating|deactivating)$ ]] && ! is_among "$1" "${vital[@]}"; }
      ;;
  esac 2>/dev/null
}

starts() {
  case $1 in
    /*) containers "$1" ;;
    *.*) systemctl show --property InvocationID "$1" | sed 's/.*=//' ;;
  esac
}

# healthy_among SUBJECT... A pod that the node does not have yet cannot be unhealthy.
healthy_among() {
  local subject least_containers=1
  for subject; do ! { [[ $subject == /* && ! -e $subject ]] || is_healthy "$subject"; } || echo "$subject"; done
}

# await_health SECONDS SUBJECT...: until all have been healthy for that long, and none has started again. The time counts on
# from the call before. On failure, `culprit` is the first that is not healthy.
await_health() {
  local deadline=$((SECONDS + patience)) now clock subject seen earlier
  culprit=
  while [ $# != 1 ]; do
    now=
    for subject in "${@:2}"; do
      is_healthy "$subject" || break
      now+="$subject $identity"$'\n' subject=
    done
    read -r clock _ </proc/uptime
    if [[ -z $subject && $now != "$calm_state" ]]; then
      # A program that is healthy only between crashes is one whose identity keeps changing.
      [ -z "$calm_state" ] || subject=$(grep -vxFf <(echo "$calm_state") <<<"$now" | sed -n '1s/ .*//p')
      calm_state=$now calm_since=${clock/./} calm_looks=0
    fi
    if [ -z "$subject" ]; then
      ((++calm_looks <= 2 * $1 && (calm_looks < 4 || ${clock/./} - calm_since < 100 * $1))) || return 0
    else
      calm_since=${clock/./} calm_looks=0
      # Starts count only from here on: until now it may have been waiting for an earlier subject.
      [ "$subject" = "$culprit" ] || { culprit=$subject seen='' && earlier=$(starts "$subject"); }
      [[ $told == *" $subject "* ]] || { told+=" $subject " && echo "waiting for $(in_words "$subject")"; }
      seen=$(sort -u <(echo "$seen") <(starts "$subject") | grep . | grep -vxFf <(echo "$earlier") || true)
      # A program that starts three times more is not going to stay.
      [ "$(wc -w <<<"$seen")" -lt $((${most_starts:-3} * ${pod_sizes[$subject]:-1})) ] || return 1
      [[ $subject != [^/]*.* || $(systemctl is-active "$subject" || true) != failed ]] || return 1
      [ "$SECONDS" -lt "$deadline" ] || return 1
    fi
    sleep 0.5
  done
}
