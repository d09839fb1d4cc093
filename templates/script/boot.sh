# A change that only a boot can prove, and a journal that its run has left behind.

# Keeps what undoes such changes, and what has to be healthy after the boot.
open_boot_journal() {
  local command copy part
  [ -d "$boot_journal" ] || on_undo rm -rf "$boot_journal"
  for part in healthy variables undo; do save "$boot_journal/$part"; done
  mkdir -p "$boot_journal"
  while read -r command copy _; do [ "$command" != restore ] || cp -a "$journal/$copy" "$boot_journal/"; done <"$journal/undo-at-boot"
  { healthy_among network && printf '%s\n' "${vital[@]}" | grep -xFf <(subjects was_healthy) || true; } >"$boot_journal/healthy"
  write_variables "$boot_journal"
  cat "$journal/undo-at-boot" >>"$boot_journal/undo"
  sync "$boot_journal"/*
}

reboot_now() {
  fact rebooting
  echo "$node is rebooting"
  touch "$reboot_needed"
  systemctl --no-block reboot
}

# Prints why the boot has failed, if it has. A node that is still starting has programs that wait for each other, so their
# restarts say nothing.
boot_fault() {
  local awaited most_starts=1000
  mapfile -t awaited <"$journal/healthy"
  kubelet_restarted_at=$(date --utc +%FT%T)
  if ! await_health 6 "${awaited[@]}" >&2; then
    last_words "$culprit" >&2
    echo "$(in_words "$culprit") is not healthy after the reboot"
  elif ! starts_a_pod >&2; then
    echo "the node cannot start a pod after the reboot"
  elif ! await_login >&2; then
    echo "a new login over ssh did not get through after the reboot"
  fi
}

prove_boot() {
  local journal=$boot_journal fault can_undo=''
  # shellcheck source=/dev/null
  . "$journal/variables"
  rm -f "$outcome" && mkdir -p "$run"
  [ ! -s "$journal/undo" ] || can_undo=yes
  [ ! -e "$journal/operator" ] || touch "$login_needed"
  fault=$(boot_fault)
  [ -z "$fault" ] || echo "$fault" >&2
  if [[ -n $fault && -n $can_undo ]]; then
    echo "$fault" >"$journal/cause"
    replay
    : >"$journal/undo" && rm -f "$journal/operator" && sync
    reboot_now && exit 1
  elif [ -n "$fault" ]; then
    close_journal failed "$fault" && exit 1
  elif [ -e "$journal/cause" ]; then
    close_journal rolled-back "$(cat "$journal/cause")" && echo "$node has undone what took effect at its reboot" >&2
  else
    close_journal rebooted && echo "$node is back after its reboot"
  fi
}

# shellcheck source=/dev/null
recover() {
  [ ! -d "$journal" ] || (. "$journal/variables" && undo "${cause:-the update was interrupted: $(cat "$journal/step" 2>/dev/null)}") || true
  remove_watch
  [[ ! -d $boot_journal || -e $reboot_needed ]] || (prove_boot)
}
