# The containers of static pods, as the runtime sees them. The API may be what is down.

containerd_socket() {
  local moved
  moved=$(sed -rn 's#.*(containerRuntimeEndpoint: *|container-runtime-endpoint=)"?unix://([^" ]+).*#\2#p' \
    /etc/kubernetes/kubelet.yaml "$units/kubelet.service" 2>/dev/null | tail -n 1) || true
  echo "${moved:-/run/containerd/containerd.sock}"
}

runtime() {
  if is_classic; then timeout 20 docker "$@"; else timeout 20 ctr --address "$(containerd_socket)" --namespace k8s.io "$@"; fi
}

# False on a node that still waits for its secrets: there, nothing can be waited for.
runs_kubernetes() {
  [ "$(systemctl show --property InactiveExitTimestampMonotonic kubelet.service 2>/dev/null | setting '.*')" != 0 ] || return 1
  if is_classic; then runtime ps; else [ -S "$(containerd_socket)" ] && runtime version; fi >/dev/null 2>&1
}

pod_name() { echo "${pod_names[$1]}-$(node_name)"; }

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
  if is_classic; then
    runtime ps --quiet --no-trunc
  else
    runtime tasks list | awk '$3 == "RUNNING" {print $1}'
  fi 2>/dev/null | grep -xFf <(containers "$1") | sort || true
}

kill_container() {
  if is_classic; then runtime kill "$1"; else runtime tasks kill --signal SIGKILL "$1"; fi >/dev/null 2>&1 || true
}

# The pod's two latest runs, newest first: Docker's containers, or else containerd's logs, each after the time of its end.
latest_runs() {
  if is_classic; then
    containers "$1"
  elif [ -n "$(containers "$1")" ]; then
    find /var/log/pods/*_"$(pod_name "$1")"_* -name '*.log' -size +0 -printf '%T@ %p\n' 2>/dev/null | sort -rn
  fi | sed -n 1,2p
}

# run_log RUN SINCE
run_log() {
  if is_classic; then
    runtime logs --since "$2" --tail 15 "$1" 2>&1
  elif [ "${1%%.*}" -ge "$2" ]; then
    tail -n 15 "${1#* }" | cut -d' ' -f4-
  fi
}

# What the pod's newest container wrote last, and why the kubelet could not start one.
pod_log() {
  local runs
  mapfile -t runs < <(latest_runs "$1")
  # A run that has only just begun has yet to meet what ended the one before.
  [[ -z ${runs[1]} || -z $(running_containers "$1") ]] || run_log "${runs[1]}" "$restarted_at"
  [ -z "${runs[0]}" ] || run_log "${runs[0]}" 0
  journalctl --unit kubelet.service --since "@$restarted_at" --output cat | grep -F "$(pod_name "$1")" |
    grep -E 'Error syncing pod|MountVolume|process manifest' | grep -v CrashLoopBackOff | tail -n 2
}
