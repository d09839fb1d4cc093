# What a changed node has to show before it keeps the change.

was_healthy() { grep -qxF "$1" "$journal/healthy"; }
was_ailing() { ! was_healthy "$1" && grep -qxF "$1" "$journal/restarted"; }

# subjects TEST: those of the restarted and the vital ones that pass it.
subjects() {
  local subject
  while read -r subject; do
    [[ $subject != *@.* && ($subject != kubekiln-addons.service || $(systemctl is-active "$subject" || true) == failed) ]] || continue
    # Before the kubelet's first start, these wait for a cluster that may not be there yet.
    [[ ($subject != kubelet.service && $subject != /*) || -n $is_live ]] || continue
    [[ $subject != /* || (-n ${pod_names[$subject]} && -e $subject) ]] || continue
    ! "$1" "$subject" || echo "$subject"
  done < <({ grep -v ^/ "$journal/restarted" || true; printf '%s\n' "${vital[@]}"; } | awk 'NF && !seen[$0]++')
}

# await_subjects SECONDS TEST
await_subjects() {
  local awaited
  mapfile -t awaited < <(subjects "$2")
  await_health "$1" "${awaited[@]}"
}

unhealthy() { if [ "$culprit" = node ]; then echo "the node is not Ready"; else echo "$(in_words "$culprit") is not healthy"; fi; }
prove_health() { await_subjects "$1" was_healthy || fail "$(unhealthy)" "$culprit"; }

is_full() {
  { ask_api "/api/v1/nodes/$(node_name)" && ask_api "/api/v1/pods?fieldSelector=spec.nodeName=$(node_name)"; } 2>/dev/null |
    jq -es '(.[0].status.allocatable.pods | tonumber) <= (.[1].items | length)' >/dev/null 2>&1
}

starts_a_pod() {
  local name=kubekiln-proof-$$ manifest=$pods/kubekiln-proof-$$.yaml status=0
  [ -n "$pause_image" ] && was_healthy node || return 0
  # A static pod would push another out.
  ! is_full || { echo "note: the node is full, so no pod was started to prove it" && return; }
  on_undo rm -f "$manifest" "$(beside "$manifest")"
  jq -n --arg name "$name" --arg image "$pause_image" '{apiVersion: "v1", kind: "Pod", metadata: {name: $name, namespace: "kube-system"},
    spec: {terminationGracePeriodSeconds: 0, tolerations: [{operator: "Exists"}], containers: [{name: "pause", image: $image}]}}' \
    >"$(beside "$manifest")" && mv "$(beside "$manifest")" "$manifest" &&
    within "$patience" is_running "$manifest" || { last_words "$manifest" >&2; status=1; }
  rm -f "$manifest" && return $status
}

prove_pod() { starts_a_pod || fail "the node cannot start a pod"; }

# rollout_state WORKLOAD PODS: `done`, `bad POD REASON`, or else `starting` or `idle` with the progress.
rollout_state() {
  { ask_api "$1" && ask_api "$2"; } | jq -rs --arg since "$addons_applied_at" '
    .[0].status as $is | ($is.desiredNumberScheduled // .[0].spec.replicas) as $wanted
    # A replica that waits for a node of its own counts as available, as long as another is.
    | ([.[1].items[].status.conditions[]? | select(.reason == "Unschedulable" and $is.availableReplicas)] | length) as $waiting
    | [$is.updatedNumberScheduled // $is.updatedReplicas // 0, ($is.numberAvailable // $is.availableReplicas // 0) + $waiting, $is.replicas // $wanted] as $counts
    | [.[1].items[] | select(.metadata.creationTimestamp >= $since and (.metadata.deletionTimestamp | not))
      | (.status.initContainerStatuses + .status.containerStatuses)[]? + {pod: "\(.metadata.name) on \(.spec.nodeName)"}] as $new
    | ($new[] | .pod as $pod | .state.waiting.reason // "" | select(endswith("BackOff") or endswith("Error")) | "bad \($pod): \(.)")
      // if $is.observedGeneration >= .[0].metadata.generation and ($counts | all(. == $wanted)) then "done"
        else (if $new | all(.ready) then "idle" else "starting" end) + " \($counts[0]) of \($wanted)" end' | sed -n 1p
}

# await_rollout NAME WORKLOAD PODS. It waits for as long as there is progress, and on failure sets `reason`.
await_rollout() {
  local verdict rest last moved_at
  while true; do
    read -r verdict rest < <(rollout_state "$2" "$3" 2>/dev/null) || verdict=starting rest="the API does not answer"
    [ "$verdict $rest" = "$last" ] || last="$verdict $rest" moved_at=$SECONDS
    case $verdict:$((SECONDS - moved_at > 45)) in
      done:*) return ;;
      bad:*)
        ask_api "${3%\?*}/${rest%% *}/log?tailLines=15" 2>&1 | cut -c-500 | sed 's/^/  | /' >&2
        reason="the new pod $rest" && return 1
        ;;
      idle:1) echo "note: $1 has stopped rolling out at $rest pods, with no new pod failing; is a node down?" && return ;;
      starting:*) ((SECONDS < moved_at + patience)) || { reason="a new pod is not ready ($rest)" && return 1; } ;;
    esac
    sleep 0.5
  done
}

prove_rollout() {
  [ -n "$is_live" ] && was_healthy "$api_pod" || return 0
  echo "$*" >>"$journal/rollouts"
  await_rollout "$@" || fail "$1 does not roll out: $reason"
}

# `kubekiln apply` removes the file, over a new connection.
await_login() { fact awaits-login && within $((patience < 60 ? patience : 60)) test ! -e "$login_needed"; }
prove_login() { touch "$login_needed" && await_login || fail "a new login over ssh did not get through"; }
