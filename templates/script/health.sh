# Whether the node works. A subject is a unit, `pod:NAME`, or `node` for the kubelet's standing with the API.

# A program that starts this often in a row is not going to stay.
most_starts=4
# In looks, which are two seconds apart: how long everything has to stay healthy without a restart.
calm_looks=4

# Sets `identity` to what changes when the subject starts again.
is_healthy() {
  local ready
  identity=
  case $1 in
    node)
      ready=$(ask_api "/api/v1/nodes/$(node_name)" 2>/dev/null | jq -ec '.status.conditions[] | select(.type == "Ready" and .status == "True")') &&
        has_reported_since "$kubelet_restarted_at" "$ready"
      ;;
    pod:*)
      identity=$(running_containers "$1")
      [ "$(wc -w <<<"$identity")" -ge "${least_containers:-${pod_sizes[$1]}}" ] && { [ "$1" != pod:kube-apiserver ] || is_api_ready ''; }
      ;;
    *)
      identity=$(starts "$1")
      # A unit that has ended well is inactive.
      [[ ! $(systemctl is-active "$1" || true) =~ ^(failed|activating|deactivating)$ ]]
      ;;
  esac
}

# The API calls a node Ready for a while after its kubelet has lost touch. Both times are from this node's clock.
has_reported_since() {
  [ -n "$1" ] || return 0
  {
    echo "$2"
    ask_api "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/$(node_name)" 2>/dev/null || true
  } | jq -es --arg since "$1" 'map((.lastHeartbeatTime // .spec.renewTime)[:19]) | max >= $since' >/dev/null
}

starts() {
  case $1 in
    node) ;;
    pod:*) containers "$1" ;;
    *) systemctl show --property InvocationID "$1" | setting InvocationID ;;
  esac
}

# What makes this a Kubernetes node, with what others depend on first.
vital_subjects() {
  [ -n "$is_live" ] || return 0
  if is_classic; then echo docker.service; else echo containerd.service; fi
  ! is_wanted "$units/etcd-member.service.d/10-kubekiln.conf" || echo etcd-member.service
  echo kubelet.service
  in_order "${!pod_names[@]}"
  echo node
}

# A pod that the node does not have yet cannot be unhealthy.
unhealthy_subjects() {
  local subject least_containers=1
  for subject; do
    [[ $subject != pod:* || -e $(manifest_of "$subject") ]] || continue
    is_healthy "$subject" || echo "$subject"
  done
}

# Waits for the subjects, in order. On failure, `culprit` is the first that is not healthy.
await_health() {
  local deadline=$((SECONDS + patience)) calm=0 before now subject seen earlier told
  [ $# != 0 ] || return 0
  while true; do
    now=
    for subject; do
      is_healthy "$subject" || break
      now+="$subject $identity"$'\n'
      subject=
    done
    if [ -z "$subject" ]; then
      # A program that is healthy only between crashes is one whose identity keeps changing.
      if [ "$now" = "$before" ]; then calm=$((calm + 1)); else calm=1; fi
      [ "$calm" -lt "$calm_looks" ] || return 0
      [ -z "$before" ] || subject=$(grep -vxFf <(echo "$before") <<<"$now" | sed -n '1s/ .*//p')
      is_among "$subject" "$@" || subject=
      before=$now
    else
      calm=0
    fi
    if [ -n "$subject" ]; then
      # Starts count only from here on: until now it may have been waiting for an earlier subject.
      [ "$subject" = "$culprit" ] || { culprit=$subject seen='' && earlier=$(starts "$subject"); }
      [[ $told == *" $subject "* ]] || { told+=" $subject " && echo "waiting for $(in_words "$subject")"; }
      seen=$(sort -u <(echo "$seen") <(starts "$subject") | grep . | grep -vxFf <(echo "$earlier") || true)
      [ "$(wc -w <<<"$seen")" -lt $(((most_starts - 1) * ${pod_sizes[$subject]:-1})) ] || return 1
      [[ $subject == node || $subject == pod:* || $(systemctl is-active "$subject" || true) != failed ]] || return 1
      [ "$SECONDS" -lt "$deadline" ] || return 1
    fi
    sleep 2
  done
}

in_words() {
  if [ "$1" = node ]; then echo "the node to be Ready"; else echo "${1/#pod:/the static pod }"; fi
}

last_words() {
  local subject=${1/#node/kubelet.service}
  echo "the last words of $(in_words "$subject"):"
  if [[ $subject == pod:* ]]; then
    pod_log "$subject"
  else
    journalctl --sync 2>/dev/null || true
    journalctl --unit "$subject" --since "@$restarted_at" --output cat | tail -n 15
  fi 2>&1 | cut -c-500 | sed 's/^/  | /' || true
}
