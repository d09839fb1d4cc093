# Writes the files, and restarts what reads them.

# By renaming, so that no reader sees half a file. The kubelet ignores names that begin with a dot.
write() {
  local temporary=${1%/*}/.${1##*/}.kubekiln
  (umask 022 && mkdir -p "${1%/*}/")
  rm -f "$temporary"
  content "$1" >"$temporary"
  chown "${owners[$1]}" "$temporary"
  chmod "${modes[$1]}" "$temporary"
  sync "$temporary"
  mv -T "$temporary" "$1"
}

# A manifest is written when its pod restarts, and the record of kernel arguments when the boot loader has them.
apply() {
  local item
  printf '%s\n' reload "${actions[@]}" >>"$pending"
  sync "$pending"
  for item in "${accounts[@]}"; do update_user "$item"; done
  for item in "${released[@]}"; do
    if [[ $item == masked* ]]; then systemctl unmask "${item#* }"; else retire "${item#* }"; fi
  done
  for item in "${removed[@]}"; do
    [[ ${item%/*} != "$units" ]] || retire "${item##*/}"
    rm -f "$item"
  done
  # The lists of what kubekiln owns go last: until then, a second run needs the old ones.
  for item in "${changed[@]}"; do
    [[ $item == /etc/kubekiln/owned* || $item == "$pods"/* || $item == "$provisioned" ]] || write "$item"
  done
  systemctl daemon-reload
  for item in "${switched[@]}"; do
    case ${states[$item]} in
      enabled) systemctl unmask "$item" && systemctl enable "$item" ;;
      disabled) systemctl unmask "$item" && systemctl disable --now "$item" ;;
      masked) systemctl mask --now "$item" ;;
    esac
  done
  for item in "${changed[@]}"; do [[ $item != /etc/kubekiln/owned* ]] || write "$item"; done
}

restart_unit() {
  [ "$1" != kubelet.service ] || kubelet_restarted_at=$(date --utc +%FT%T)
  case $1 in
    *@.*) systemctl try-restart "${1/@./@*.}" ;;
    # It has ended by itself if reboots were off.
    locksmithd.service) ! systemctl cat "$1" >/dev/null 2>&1 || systemctl restart "$1" ;;
    kubekiln-addons.service)
      # Before its first end it waits for the API, which may need masters whose scripts are still to run.
      if [[ $(systemctl is-active "$1" || true) =~ ^(active|failed)$ ]]; then systemctl restart "$1"; else systemctl --no-block restart "$1"; fi
      ;;
    *)
      if [[ ${states[$1]} == enabled || $1 == systemd-modules-load.service || $(systemctl is-active "$1" || true) != inactive ]]; then
        # A unit that has just crashed often would not be allowed to start.
        systemctl reset-failed "$1" 2>/dev/null || true
        systemctl restart "$1"
      fi
      ;;
  esac
}

# The kubelet stops a pod whose manifest is gone. A run that ends in between finds the file missing, and writes it.
# Afterwards any container of these pods is a new one, so its health is that of the new files.
stop_pods() {
  local pod others=()
  for pod; do [ "$pod" = pod:etcd ] || others+=("$pod"); done
  stop_together "${others[@]}"
  # An API server that has lost its etcd does not end until it is killed.
  ! is_among pod:etcd "$@" || stop_together pod:etcd
}

stop_together() {
  local pod manifest container known=() must_wait deadline=$((SECONDS + 40))
  for pod; do
    manifest=$(manifest_of "$pod")
    [ -e "$manifest" ] || continue
    rm "$manifest"
    if [[ -n $is_live && -n ${pod_names[$pod]} ]]; then known+=("$pod"); else must_wait=yes; fi
  done
  # The kubelet looks at its folder every 20 seconds at the latest.
  [[ -z $must_wait || $(systemctl is-active kubelet.service || true) != active ]] || sleep 21
  # It has to see each pod go, even one that has no container left to stop.
  [ -z "${known[*]}" ] || sleep 2
  for pod in "${known[@]}"; do
    while [[ -n $(running_containers "$pod") && $SECONDS -lt $deadline ]] && systemctl --quiet is-active kubelet.service; do sleep 1; done
    for container in $(running_containers "$pod"); do kill_container "$container"; done
  done
}

# Notes that actions are under way, for a rollback to repeat them.
begin() { printf '%s\n' "$@" >>"$undo/restarted" && sync "$undo/restarted"; }

finish() {
  grep -vxFf <(printf '%s\n' "$@") "$pending" >"$pending.new"
  mv "$pending.new" "$pending"
}

# A kubelet that has not reached the API since it started does not replace a pod.
is_kubelet_stuck() { was_unhealthy pod:kube-apiserver || ! systemctl --quiet is-active kubelet.service; }

# Without its etcd an API server hangs, and the kubelet waits minutes for it before it starts etcd again.
would_strand_api() {
  [[ -n $is_live && -n ${pod_names[pod:kube-apiserver]} ]] && is_among pod:etcd "$@" && ! is_among pod:kube-apiserver "$@" &&
    grep -qsE -- '--etcd-servers=[^,]*$' "$(manifest_of pod:kube-apiserver)"
}

# All stop before any starts, so that the API is away only once.
restart_pods() {
  local pod
  if would_strand_api "$@"; then
    echo "the API server has no other etcd, so it restarts too"
    save "$(manifest_of pod:kube-apiserver)"
    set -- "$@" pod:kube-apiserver
  fi
  begin "$@"
  note_etcd_containers
  stop_pods "$@"
  for pod; do write "$(manifest_of "$pod")"; done
  if [ -n "$is_live" ] && is_kubelet_stuck; then
    is_among kubelet.service "${actions[@]}" || restart_unit kubelet.service
  elif [ -n "$is_live" ] && is_among kubelet.service "${actions[@]}"; then
    # A kubelet that starts while its API is away waits a while before it starts any pod.
    within_seconds 15 have_started "$@" || true
  fi
  finish "$@"
}

have_started() {
  local pod
  for pod; do [[ -z ${pod_names[$pod]} || -n $(running_containers "$pod") ]] || return 1; done
}

# The add-ons are left out: they need the API, so they wait until the node is healthy.
restart_all() {
  local item restarted_pods=()
  for item in "${actions[@]}"; do [[ $item != pod:* ]] || restarted_pods+=("$item"); done
  for item in "${actions[@]}"; do
    case $item in
      reboot | kubekiln-addons.service) ;;
      "${restarted_pods[0]}") restart_pods "${restarted_pods[@]}" ;;
      pod:*) ;;
      *) restart_or_give_up "$item" ;;
    esac
  done
}

restart_or_give_up() {
  begin "$1"
  restart_unit "$1" || give_up "$1" "did not restart"
  finish "$1"
}
