report() {
  local item
  [ ! -e "$pending" ] || echo "finishing an interrupted update"
  for item in "${changed[@]}"; do echo "write $item"; done
  for item in "${removed[@]}"; do echo "remove $item"; done
  for item in "${switched[@]}"; do echo "set $item ${states[$item]}"; done
  for item in "${released[@]}"; do echo "release ${item#* }"; done
  for item in "${accounts[@]}"; do echo "update the user $item"; done
  for item in "${old_arguments[@]}"; do echo "remove the kernel argument $item"; done
  for item in "${new_arguments[@]}"; do echo "add the kernel argument $item"; done
  for item in "${actions[@]}"; do
    if [ "$item" != reboot ]; then
      echo "restart $(in_words "$item")"
    elif [ -n "$may_reboot" ] && ! forgets_at_boot; then
      echo "reboot"
    else
      echo "reboot this node yourself: part of the change takes effect only then"
    fi
  done
  for item in "${notes[@]}"; do echo "note: $item"; done
  ! applies_cloud_config ||
    echo "note: this node applies its cloud-config at every boot; replace that too, or the next boot undoes this change"
  ! runs_from_memory ||
    echo "note: this node runs from memory; run 'kubekiln netboot' again too, or the next boot undoes this change"
}

# What is not as the config says, and stays so.
report_what_stays() {
  local item
  for item in "${held[@]}"; do echo "hold back $item: its change takes reprovisioning"; done
  for item in "${strays[@]}"; do echo "note: the kubelet runs $item, which is not in the config"; done
  [[ ! -e $reboot_needed ]] || is_among reboot "${actions[@]}" || echo "note: an earlier change still needs a reboot"
}

report_facts() {
  local item
  fact planned
  [ -z "$is_live" ] || fact live
  if has_work || has_rebooted; then fact work; fi
  [ -z "${held[*]}${strays[*]}" ] || fact drift
  for item in "${actions[@]}"; do [ "$item" = reboot ] || { fact restarts && break; }; done
  for item in "${changed[@]}"; do [[ $item != /etc/kubekiln/pki/* ]] || { fact keys && break; }; done
  [ "$kubelet_changes_minor" != yes ] || fact new-minor
  ! needs_reboot || fact needs-reboot
  ! forgets_at_boot || fact forgets-at-boot
}

read_options() {
  patience=300
  while [ $# != 0 ]; do
    case $1 in
      --dry-run) is_dry_run=yes ;;
      --hold-back) holds_back=yes ;;
      --reboot) may_reboot=yes ;;
      --facts) tells_facts=yes ;;
      --patience)
        [[ $2 =~ ^[1-9][0-9]{0,5}$ ]] || refuse "--patience takes a number of seconds"
        patience=$2 && shift
        ;;
      *) refuse "the options are --dry-run, --hold-back, --patience SECONDS and --reboot" ;;
    esac
    shift
  done
}

# A run whose connection was lost goes on by itself, and `kubekiln apply` waits for its end.
lock() {
  exec 9</etc/kubekiln
  flock --nonblock 9 && return
  [ -z "$tells_facts" ] || ! flock --wait $((3 * patience)) 9 || return 0
  refuse "another update is running on this node"
}

# A lost connection must not leave a static pod stopped, or a broken change in place.
outlive_the_connection() {
  trap '' HUP
  exec > >(exec 9<&- && { cat || cat >/dev/null; } 2>/dev/null) 2> >(exec 9<&- && { cat >&2 || cat >/dev/null; })
}

update() {
  local subjects
  trap '[ $? = 0 ] || { echo "$node is not updated yet: mend the fault above, then run this again" >&2 && exit 1; }' EXIT
  restarted_at=$(date +%s)
  mkdir -p "${pending%/*}" "${reboot_needed%/*}"
  prepare_keys
  remember
  apply
  restart_all
  mapfile -t subjects < <(subjects_to_await)
  await_health "${subjects[@]}" || give_up "$culprit" "is not healthy"
  ! is_among kubekiln-addons.service "${actions[@]}" || restart_or_give_up kubekiln-addons.service
  settle_keys
  set_kernel_arguments
  ! is_among reboot "${actions[@]}" || touch "$reboot_needed"
  ! is_among "$provisioned" "${changed[@]}" || write "$provisioned"
  forget
  trap - EXIT
  echo "$node is updated"
}

main() {
  read_options "$@"
  [ "$(id -u)" = 0 ] || refuse "run this as root"
  umask 077
  describe
  [[ -z $lacks_secrets || -n $is_dry_run ]] || refuse "this script has no secrets, so it is only for --dry-run"
  check_identity
  lock
  [ -n "$is_dry_run" ] || outlive_the_connection
  if has_rebooted && [ -z "$is_dry_run" ]; then await_return; fi
  ! runs_kubernetes || is_live=yes

  plan
  report_facts
  report_what_stays
  if has_work; then
    report
    [ -z "$is_dry_run" ] || { echo "dry run: nothing was changed" && return; }
    update
  else
    echo "$node is up to date${held[*]:+, but for what is held back}"
  fi
  if [[ -n $may_reboot && -z $is_dry_run && -e $reboot_needed ]]; then reboot_now; fi
}
