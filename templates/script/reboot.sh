# The reboot that some changes need. It happens only with --reboot.

# In /run, so that any reboot clears it.
reboot_needed=/run/kubekiln/reboot-needed
# What was healthy when the reboot began.
awaited=/var/lib/kubekiln/awaited

applies_cloud_config() { [ -e /run/systemd/system/kubekiln-start.service ]; }
forgets_at_boot() { applies_cloud_config || runs_from_memory; }
needs_reboot() { [ -e "$reboot_needed" ] || is_among reboot "${actions[@]}"; }
has_rebooted() { [[ -e $awaited && ! -e $reboot_needed ]]; }

reboot_now() {
  local subjects
  if forgets_at_boot; then
    echo "$node is not rebooted, because the next boot would undo the change"
    return
  fi
  # A run that comes while the node shuts down would find nothing healthy.
  if [ ! -e "$awaited" ]; then
    mapfile -t subjects < <(vital_subjects)
    printf '%s\n' "${subjects[@]}" | grep -vxFf <(unhealthy_subjects "${subjects[@]}") >"$awaited" || true
    sync "$awaited"
  fi
  fact rebooting
  echo "$node is rebooting"
  systemctl --no-block reboot
}

await_return() {
  local subject subjects=()
  fact back
  while read -r subject; do [[ -z $subject || ($subject == pod:* && -z ${pod_names[$subject]}) ]] || subjects+=("$subject"); done <"$awaited"
  # A node that is still starting has programs that wait for each other, and their restarts say nothing.
  restarted_at=$(stat --format %Y "$awaited")
  kubelet_restarted_at=$(date --utc +%FT%T)
  most_starts=1000 await_health "${subjects[@]}" || {
    last_words "$culprit" >&2
    echo "$node is not healthy after its reboot" >&2
    # The next run may bring the mend, and must not wait here again.
    rm "$awaited"
    exit 1
  }
  rm "$awaited"
  echo "$node is back after its reboot"
}
