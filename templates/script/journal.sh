# Each step first writes down the command that undoes it. Run backwards, those bring the old node back.
# Steps rely on `set -e`, which does not reach into a function that is called before `&&` or `||`.

on_undo() {
  local line
  printf -v line '%q ' "$@"
  echo "$line" >>"$journal/undo"
  sync "$journal/undo"
  [ -z "$is_for_boot" ] || echo "$line" >>"$journal/undo-at-boot"
}

# The kubelet ignores names that begin with a dot.
beside() { echo "${1%/*}/.${1##*/}.${2:-kubekiln}"; }

# save PATH [PLACE], where it is restored to. Programs are large and are only ever replaced by renaming, so a link will do.
save() {
  local copy is_for_boot=${for_boot[$1]:-$is_for_boot}
  [[ -e $1 || -L $1 ]] || { on_undo discard "$1"; return; }
  copy=$(mktemp --dry-run "$journal/old.XXXXXXXXXX")
  { [[ $1 == /opt/*bin/* ]] && ln "$1" "$copy" 2>/dev/null; } || cp -aT --reflink=auto "$1" "$copy"
  [ -L "$copy" ] || sync "$copy"
  on_undo restore "${copy##*/}" "$1" "${2:-$1}"
}

# From its first start, a newer minor of etcd may have changed its data so that the older one cannot read it.
stays_with_etcd() { [ -e "$journal/etcd-migrated" ] && is_among "$1" "${etcd_files[@]}"; }
discard() { stays_with_etcd "$1" || rm -f "$1"; }

# A manifest waits as NEXT while its pod stops.
discard_next() { if stays_with_etcd "$1"; then mv -T "$(beside "$1" next)" "$1" 2>/dev/null; else rm -f "$(beside "$1" next)"; fi; }

# restore COPY PATH PLACE
restore() {
  local temporary
  temporary=$(beside "$2" old)
  ! stays_with_etcd "$2" || return 0
  cp -aT --reflink=auto --remove-destination "$journal/$1" "$temporary" && { [ -L "$temporary" ] || sync "$temporary"; } &&
    mv -T "$temporary" "$3"
  # After a boot the lists are the new config's, and a later run must still be able to remove the file.
  [[ $journal != "$boot_journal" || $2 != /etc/* ]] || grep -qxF "$2" <(owned) || echo "$2" >>/etc/kubekiln/owned-here
}

# reset_unit NAME WAS_ENABLED WAS_ACTIVE
reset_unit() {
  [ "$2" = masked ] || systemctl unmask "$1"
  case $2 in
    enabled) systemctl enable "$1" ;;
    masked) systemctl mask --now "$1" ;;
    *) systemctl disable "$1" ;;
  esac
  starts[$1]=
  if [ "$3" = active ]; then starts[$1]=yes && echo "$1" >>"$journal/restarted"; elif [ "$3" != kept ]; then systemctl stop "$1"; fi
  systemctl reset-failed "$1" || true
} >/dev/null 2>&1

replay() {
  local line
  while IFS= read -r line <&4; do eval "$line" || true; done 4< <(tac "$journal/undo")
}

# What a later process needs in order to go on with the journal in the folder $1.
write_variables() {
  declare -p node patience is_live began_at pause_image vital order etcd_files pod_names pod_sizes starts >"$1/variables"
  sync "$1/variables"
}

# The watch is a unit that waits for the lock. So it finishes a journal whose run was killed, also after a power cut.
install_watch() (
  unset -f describe
  {
    declare -f
    declare -p units pods api_pod provisioned state run journal boot_journal pending outcome reboot_needed login_needed fetched
    echo '[ $# = 1 ] || { exec 9</etc/kubekiln && flock 9; } && recover'
  } >"$state/watch.new"
  mv "$state/watch.new" "$state/watch"
  umask 022
  printf '%s\n' '[Unit]' 'Description=Undo a change by kubekiln that has not proved itself' \
    '[Service]' "ExecStart=/bin/bash $state/watch" >"$units/kubekiln-watch.service"
  mkdir -p "$units/multi-user.target.wants"
  ln -sf ../kubekiln-watch.service "$units/multi-user.target.wants/"
  sync "$state/watch" "$units/kubekiln-watch.service" "$units/multi-user.target.wants"
)

remove_watch() { [ -d "$boot_journal" ] || rm -f "$state"/watch{,.new} "$units"/{,multi-user.target.wants/}kubekiln-watch.service; }

open_journal() {
  rm -rf "$journal.new" "$outcome"
  mkdir -p "$journal.new"
  touch "$journal.new"/{undo,undo-at-boot,restarted,rollouts}
  healthy_among "${vital[@]}" "${restarts[@]%%pod:*}" >"$journal.new/healthy"
  write_variables "$journal.new"
  sync "$journal.new"/*
  install_watch
  mv -T "$journal.new" "$journal"
  sync "$state"
  fact began
  systemctl --no-block start kubekiln-watch.service 2>/dev/null
  save "$pending"
  printf '%s\n' "${restarts[@]}" >"$pending"
}

# close_journal OUTCOME CAUSE. The rename decides between old and new.
close_journal() {
  echo "$*" >"$outcome"
  mv -T "$journal" "$state/journal.new"
  trap - EXIT
  sync "$state" || true
  fact "$*"
  rm -rf "$state/journal.new" "$state/undo" "$login_needed" "$fetched"
  remove_watch
}

# In the plan's order.
repeat_restarts() {
  local item name again manifests=()
  mapfile -t again < <(sort -u "$journal/restarted")
  for item in "${again[@]}"; do [[ $item != /* ]] || stays_with_etcd "$item" || manifests+=("$item"); done
  [[ -z $is_live || -z ${manifests[*]} ]] || again+=(kubelet.service)
  for item in "${order[@]}"; do
    case $item in
      other-units) for name in "${again[@]##/*}"; do [ -z "$name" ] || is_among "$name" "${order[@]}" || start_again "$name"; done ;;
      pods) [ -z "${manifests[*]}" ] || replace_pods yes "${manifests[@]}" ;;
      kubekiln-addons.service) ! is_among "$item" "${again[@]}" || { await_health 0 ${is_live:+"$api_pod"} && start_again "$item"; } ;;
      *) ! is_among "$item" "${again[@]}" || start_again "$item" ;;
    esac
  done
}

# undo CAUSE. It goes on after an error, since each step brings the node closer to working.
undo() {
  local name workload its_pods
  set +e
  echo "putting the old files back" >&2
  [ ! -e "$journal/etcd-migrated" ] || echo "etcd keeps its new version and files: it has started, and may have migrated its data" >&2
  rm -f "$journal/etcd-migrates"
  replay
  systemctl daemon-reload
  repeat_restarts
  least_containers=1 await_subjects 6 was_healthy && culprit=
  while [ -z "$culprit" ] && read -r name workload its_pods; do
    await_rollout "$name" "$workload" "$its_pods" || culprit=$name
  done <"$journal/rollouts"
  if [ -z "$culprit" ]; then
    close_journal rolled-back "$1"
    echo "$node is rolled back, and healthy again: $1" >&2
  else
    last_words "$culprit" >&2
    close_journal failed "$1; it has its old files back, but $(in_words "$culprit") is still not healthy"
    echo "$node has its old files back, but is still not healthy: fix the fault, then run this again" >&2
  fi
}
