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

apply() {
  local item
  mkdir -p "${pending%/*}"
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
  for item in "${changed[@]}"; do [[ $item == /etc/kubekiln/owned* || $item == "$pods"/* ]] || write "$item"; done
  # The kubelet acts on a manifest at once, so what it names must be there.
  for item in "${changed[@]}"; do [[ $item != "$pods"/* ]] || write "$item"; done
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

# Each action once, with what others depend on first.
in_order() {
  local item kind
  for item; do
    if [[ $item == pod:* ]]; then kind=pods; else kind=other-units; fi
    [[ -z $item || $item == reload ]] || echo "${ranks[$item]:-${ranks[$kind]}} $item"
  done | sort -k1,1n -k2 | uniq | cut -d' ' -f2-
}

restart() {
  local manifest
  case $1 in
    reboot) ;;
    *@.*) systemctl try-restart "${1/@./@*.}" ;;
    pod:*)
      # The kubelet stops a pod whose manifest is gone. A run that ends in between finds the file missing, and writes it.
      for manifest in "${paths[@]}"; do
        [[ ${manifest%.*} == "$pods/${1#pod:}" ]] || continue
        rm -f "$manifest" && sleep 21 && write "$manifest"
      done
      ;;
    # It has ended by itself if reboots were off.
    locksmithd.service) ! systemctl cat "$1" >/dev/null 2>&1 || systemctl restart "$1" ;;
    kubekiln-addons.service)
      # Before its first end it waits for the API, which may need masters whose scripts are still to run.
      if [[ $(systemctl is-active "$1" || true) =~ ^(active|failed)$ ]]; then systemctl restart "$1"; else systemctl --no-block restart "$1"; fi
      ;;
    *)
      if [[ ${states[$1]} == enabled || $1 == systemd-modules-load.service || $(systemctl is-active "$1" || true) != inactive ]]; then
        systemctl restart "$1"
      fi
      ;;
  esac
}
