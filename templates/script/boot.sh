# A change that only a boot can prove, and a journal that its run has left behind.

# Keeps what undoes such changes, and what has to be healthy after the boot.
open_boot_journal() {
  mkdir -p "$boot_journal" && touch "$boot_journal/undo" "$reboot_needed"
  grep -o 'old\.[[:alnum:]]\{10\}' "$journal/undo-at-boot" | while read -r copy; do cp -a "$journal/$copy" "$boot_journal/"; done || true
  cat "$journal/undo-at-boot" >>"$boot_journal/undo"
  { healthy_among network && subjects was_healthy | grep -xFf <(printf '%s\n' "${vital[@]}") || true; } >"$boot_journal/healthy"
  write_variables "$boot_journal"
  sync "$boot_journal"/*
}

reboot_now() { fact rebooting && echo "$node is rebooting" && touch "$reboot_needed" && systemctl --no-block reboot; }

# A node that is still starting has programs that wait for each other, so their restarts say nothing.
prove_boot() {
  local awaited cause='' path can_undo=''
  [ ! -s "$journal/undo" ] || can_undo=yes
  mapfile -t awaited <"$journal/healthy"
  rm -f "$outcome"
  kubelet_restarted_at=$(date --utc +%FT%T)
  [ ! -e "$journal/operator" ] || { mkdir -p "$run" && touch "$login_needed"; }
  if ! most_starts=1000 await_health 6 "${awaited[@]}"; then
    last_words "$culprit" >&2
    cause="$(in_words "$culprit") is not healthy after the reboot"
  elif ! starts_a_pod; then
    cause="the node cannot start a pod after the reboot"
  elif ! await_login; then
    cause="a new login over ssh did not get through after the reboot"
  fi
  if [[ -n $cause && -n $can_undo ]]; then
    echo "$cause" | tee "$journal/cause" >&2
    replay
    # So that a later run may still remove them.
    while read -r _ _ path _; do owned | grep -xF "$path" >/dev/null || echo "$path" >>/etc/kubekiln/owned-here; done < <(grep -E '^restore \S+ /etc/' "$journal/undo")
    : >"$journal/undo" && rm -f "$journal/operator" && sync
    reboot_now && exit 1
  fi
  boot_journal=$state/none
  if [ -n "$cause" ]; then
    close_journal failed "$cause" && echo "$cause" >&2 && exit 1
  elif [ -e "$journal/cause" ]; then
    close_journal rolled-back "$(cat "$journal/cause")" && echo "$node has undone what took effect at its reboot" >&2
  else
    close_journal rebooted && echo "$node is back after its reboot"
  fi
}

# shellcheck source=/dev/null
recover() {
  [ ! -d "$journal" ] || (. "$journal/variables" && undo "${cause:-the update was interrupted: $(cat "$journal/step" 2>/dev/null)}") || true
  [[ ! -d $boot_journal || -e $reboot_needed ]] || (journal=$boot_journal && . "$journal/variables" && prove_boot)
}
