# The containers of static pods, as the runtime sees them: the API may be what is down. A pod goes by its manifest's path.

containerd_socket() {
  { echo /run/containerd/containerd.sock && sed -rn 's#.*(containerRuntimeEndpoint: *|container-runtime-endpoint=)"?unix://([^" ]+).*#\2#p' \
    /etc/kubernetes/kubelet.yaml "$units/kubelet.service" 2>/dev/null || true; } | tail -n 1
}

runtime() {
  local limit=${runtime_limit:-20}
  if is_classic; then timeout "$limit" docker "$@"; else timeout "$limit" ctr --address "$(containerd_socket)" --namespace k8s.io "$@"; fi
}

has_runtime() { if is_classic; then runtime ps; else [ -S "$(containerd_socket)" ] && runtime version; fi >/dev/null 2>&1; }
stem() { sed -r 's/\.[^.]*$//' <<<"${1#"$pods"/}"; }
pod_name() { echo "${pod_names[$1]:-$(stem "$1")}-$(node_name)"; }

# Those that have ended too, for as long as the kubelet keeps them. Docker lists the newest first.
containers() {
  if is_classic; then
    runtime ps --all --no-trunc --filter "label=io.kubernetes.pod.name=$(pod_name "$1")" \
      --format '{{.ID}} {{.Label "io.kubernetes.container.name"}}' | awk '$2 != "POD" {print $1}'
  else
    runtime containers list --quiet "labels.\"io.kubernetes.pod.name\"==\"$(pod_name "$1")\",labels.\"io.cri-containerd.kind\"==container"
  fi 2>/dev/null || true
}

running_containers() {
  local pod
  if is_classic; then runtime ps --quiet --no-trunc; else runtime tasks list | awk '$3 == "RUNNING" {print $1}'; fi 2>/dev/null |
    grep -xFf <(for pod; do containers "$pod"; done) | sort || true
}

is_running() { [ -n "$(running_containers "$1")" ]; }

# signal_pods SIGNAL MANIFEST...
signal_pods() {
  local container
  for container in $(running_containers "${@:2}"); do
    if is_classic; then runtime kill --signal "$1" "$container"; else runtime tasks kill --signal "SIG$1" "$container"; fi >/dev/null 2>&1 || true
  done
}

# run_log RUN SINCE. A run is a container of Docker's, or else the time of a log's end and its path.
run_log() {
  if is_classic; then
    # hyperkube follows its error with all of its flags.
    runtime logs --since "$2" --tail 1000 "$1" 2>&1 | sed '/^Usage:/,$d' | tail -n 15
  elif [ "${1%%.*}" -ge "$2" ]; then
    tail -n 15 "${1#* }" | cut -d' ' -f4-
  fi
}

# What the pod's two newest containers wrote last, and why the kubelet could not start one.
pod_log() {
  local runs
  mapfile -t runs < <(containers "$1")
  [ -z "${runs[0]}" ] || is_classic ||
    mapfile -t runs < <(find /var/log/pods/*_"$(pod_name "$1")"_* -name '*.log' -size +0 -printf '%T@ %p\n' 2>/dev/null | sort -rn)
  # The newest run may have yet to meet, or to log, what ended the one before.
  [ -z "${runs[1]}" ] || run_log "${runs[1]}" "$began_at"
  [ -z "${runs[0]}" ] || run_log "${runs[0]}" 0
  journalctl --unit kubelet.service --since "@$began_at" --output cat | grep -F "$(pod_name "$1")" |
    grep -E 'Error syncing pod|MountVolume.* failed|process manifest' | grep -v CrashLoopBackOff | tail -n 2
}

last_words() {
  local subject=${1/#node/kubelet.service}
  [[ $subject == *.* ]] || return 0
  echo "the last words of $(in_words "$subject"):"
  journalctl --sync 2>/dev/null || true
  if [[ $subject == /* ]]; then pod_log "$subject"; else journalctl --unit "$subject" --since "@$began_at" --output cat | tail -n 15; fi 2>&1 |
    cut -c-500 | sed 's/^/  | /' || true
}
