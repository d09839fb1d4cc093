# Runs a plan. `describe` gives it, in these statements.

declare -A modes owners contents is_needed for_boot pod_names pod_sizes starts
written=() removed=() restarts=() vital=() etcd_files=() needs=() need_texts=() steps=() step_texts=() listed=()

content() { printf %s "${contents[$1]}" | base64 --decode; }
# need TEXT COMMAND...
need() { [ -n "${is_needed[$1]}" ] || { is_needed[$1]=yes need_texts+=("$1") && printf -v "needs[${#needs[@]}]" '%q ' "${@:2}"; }; }
# chore TEXT COMMAND...: a step that only serves the others.
chore() { step_texts+=("$1") && printf -v "steps[${#steps[@]}]" '%q ' "${@:2}"; }
list() { listed+=("$1"); }
step() { list "$1" && chore "$@"; }
# lasting_pod MANIFEST NAME CONTAINERS
lasting_pod() { pod_names[$1]=$2 pod_sizes[$1]=$3; }
started_unit() { starts[$1]=yes; }
for_boot() { for_boot[$1]=yes; }
remove_file() { removed+=("$1") && step "remove $1" remove "$1"; }

# write_file PATH MODE OWNER CONTENT
write_file() {
  written+=("$1") modes[$1]=$2 owners[$1]=$3 contents[$1]=$4
  need "write $1" need_room "$1" "${#4}"
  step "write $1" stage_file "$1"
}

refuse() { rm -rf "$view" && echo "refused: $*" >&2 && exit 2; }
# fail CAUSE [SUBJECT]
fail() { cause=$1 blamed=$2 && exit 1; }

expect() {
  [ "$(observe | sha256sum | cut -c-64)" = "$1" ] || refuse "$node has changed since the plan was made; run apply again to see the new plan"
}

give_up() {
  trap - EXIT && set +e && exec 2>&3
  cat "$run/said" >&2
  echo "${cause:=cannot $doing: $(tail -n 1 "$run/said")}" >&2
  [ -d "$journal" ] || { remove_watch; refuse "$cause"; }
  last_words "$blamed" >&2
  [[ $blamed != "$api_pod" ]] || ! grep -qxF "$pods/etcd.yaml" "$journal/restarted" || last_words "$pods/etcd.yaml" >&2
  # In a new shell: within a trap, a bare `return` gives the status that set the trap off.
  cause=$cause tells_facts=$tells_facts bash "$state/watch" has-lock
  exit 1
}

# All at once, since most wait for a registry or a mirror.
check_needs() {
  local index jobs=()
  make_view
  need "keep a journal" need_room "$journal/undo" 0
  for index in "${!needs[@]}"; do
    ((index < 16)) || wait "${jobs[index - 16]}"
    { eval "${needs[index]}" 2>"$view/said-$index" || touch "$view/failed-$index"; } &
    jobs+=($!)
  done
  wait "${jobs[@]}" 2>/dev/null || true
  for index in "${!needs[@]}"; do
    [ ! -e "$view/failed-$index" ] || refuse "cannot ${need_texts[index]}: $(tail -n 1 "$view/said-$index" | cut -c-500)"
  done
  rm -rf "$view"
}

# attempt TEXT COMMAND. If that fails, its last words are the cause.
attempt() {
  doing=$1
  [ ! -d "$journal" ] || echo "it was about to $doing" >"$journal/step"
  eval "$2" 2>"$run/said"
  cat "$run/said" >&2
}

finish() {
  [[ -z $needs_reboot || -e $reboot_needed ]] || { on_undo rm -f "$reboot_needed"; touch "$reboot_needed"; }
  # A boot journal counts from the next boot on.
  if [[ -e $reboot_needed && (-s $journal/undo-at-boot || -d $boot_journal || -n $may_reboot) ]] && ! runs_from_memory; then open_boot_journal; fi
  await_subjects 6 was_ailing || { close_journal failed "$(unhealthy), as before the change, so the new files stay"; return; }
  rm -f "$pending"
  close_journal updated
  culprit=
}

# A lost connection must not leave a static pod stopped, or a broken change in place.
outlive_connection() {
  trap '' HUP
  exec > >(exec 9<&- && { cat || cat >/dev/null; } 2>/dev/null) 2> >(exec 9<&- && { cat >&2 || cat >/dev/null; })
}

run_steps() {
  local index
  outlive_connection
  began_at=$(date +%s)
  exec 3>&2 && trap give_up EXIT
  attempt "open the journal" open_journal
  attempt "note what the node has" remember
  for index in "${!steps[@]}"; do attempt "${step_texts[index]}" "${steps[index]}"; done
  attempt "finish the update" finish
  [ -n "$culprit" ] || { [ -z "${listed[*]}" ] || echo "$node is updated"; return; }
  unhealthy >&2 && last_words "$culprit" >&2
  echo "it was not healthy before either, so $node keeps the new files: fix the fault, then run this again" >&2
  exit 1
}

main() {
  patience=300
  while [ $# != 0 ]; do
    case $1 in
      --dry-run) is_dry_run=yes ;;
      --hold-back) holds_back=yes ;;
      --reboot) may_reboot=yes ;;
      --patience) { [[ $2 =~ ^[1-9][0-9]{0,5}$ ]] && patience=$2 && shift; } || refuse "--patience needs a number of seconds" ;;
      prepare | update) tells_facts=yes task=$1 ;;
      *) refuse "the options are --dry-run, --hold-back, --patience SECONDS and --reboot" ;;
    esac
    shift
  done
  [ "$(id -u)" = 0 ] || refuse "run this as root"
  [ -e "$provisioned" ] || refuse "this machine was not provisioned from a kubekiln config"
  umask 077
  exec 9</etc/kubekiln
  flock --wait 5 9 || { [[ -n $task || -d $boot_journal ]] && flock --wait $((3 * patience)) 9; } ||
    refuse "another update is running on this node"
  if [ -z "$is_dry_run" ]; then
    [[ ! -d $journal && (! -d $boot_journal || -e $reboot_needed) ]] || outlive_connection
    recover
  fi
  describe
  [ -n "$task" ] || report
  if has_started_kubelet && has_runtime; then is_live=yes; else is_live='' vital=(); fi
  if [[ -n ${listed[*]} || -n $task || (-n $may_reboot && -e $reboot_needed) ]]; then
    [ -z "$is_dry_run" ] || { echo "dry run: nothing was changed" && return; }
    check_needs
    [ "$task" != prepare ] || { fact prepared && return; }
    run_steps
  else
    echo "$node is up to date${held[*]:+, but for what is held back}"
  fi
  [[ -n $may_reboot && -e $reboot_needed ]] || return 0
  ! runs_from_memory || { echo "$node is not rebooted, because the next boot would undo the change" && return; }
  [ -z "$task" ] || touch "$boot_journal/operator"
  reboot_now
}
