report() {
  local item
  for item in "${changed[@]}"; do echo "write $item"; done
  for item in "${removed[@]}"; do echo "remove $item"; done
  for item in "${switched[@]}"; do echo "set $item ${states[$item]}"; done
  for item in "${released[@]}"; do echo "release ${item#* }"; done
  for item in "${accounts[@]}"; do echo "update the user $item"; done
  for item in "${actions[@]}"; do
    case $item in
      reboot) echo "reboot this node yourself: part of the change takes effect only then" ;;
      *) echo "restart ${item/#pod:/the static pod }" ;;
    esac
  done
  for item in "${changed[@]}"; do
    [[ $item != "$pods"/* ]] || { item=${item##*/} && echo "restart the static pod ${item%.*} (the kubelet does this)"; }
  done
  for item in "${notes[@]}"; do echo "note: $item"; done
  [ ! -e /run/systemd/system/kubekiln-start.service ] ||
    echo "note: this node applies its cloud-config at every boot; replace that too, or the next boot undoes this change"
  [[ ! -e /run/ostree-live && $(stat --file-system --format %T /) != tmpfs ]] ||
    echo "note: this node runs from memory; run 'kubekiln netboot' again too, or the next boot undoes this change"
}

main() {
  local item
  [[ $# == 0 || $* == --dry-run ]] || refuse "the only option is --dry-run"
  [ "$(id -u)" = 0 ] || refuse "run this as root"
  umask 077
  describe
  check_identity
  exec 9</etc/kubekiln
  flock --nonblock 9 || refuse "another update is running on this node"

  is_unknown /etc/kubekiln/pki/ca.pem || check_keys
  check_versions
  find_changes
  find_removals
  find_switches
  for item in "${!keys[@]}"; do is_up_to_date "$item" || accounts+=("$item"); done
  if [[ -z ${changed[*]}${removed[*]}${switched[*]}${released[*]}${accounts[*]} && ! -e $pending ]]; then
    echo "$node is up to date"
    return
  fi
  [ ! -e "$pending" ] || { echo "finishing an interrupted update" && mapfile -t -O "${#actions[@]}" actions <"$pending"; }
  mapfile -t actions < <(in_order "${actions[@]}" | while read -r item; do ! is_worth_restarting "$item" || echo "$item"; done)
  report
  [ $# = 0 ] || { echo "dry run: nothing was changed" && return; }

  # A lost connection must not leave a static pod stopped.
  trap '' HUP
  trap '[ $? = 0 ] || { echo "$node is not updated yet: mend the fault above, then run this again" >&2 && exit 1; }' EXIT
  prepare_keys
  apply
  for item in "${actions[@]}"; do
    restart "$item" || { echo "$item did not restart: see 'journalctl -u $item'" >&2 && exit 1; }
    grep -vxF "$item" "$pending" >"$pending.new"
    mv "$pending.new" "$pending"
  done
  settle_keys
  rm "$pending"
  echo "$node is updated"
}
