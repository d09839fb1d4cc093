# For a script that was rendered without seeing its node. It has a step for all that could differ, and these pick the steps.

declare -A due wanted
held=() notes=() removal_paths=() removal_words=() removal_caveats=() removal_next=()

# found PATTERN FILE...
found() { grep -ohsE -e "$1" "${@:2}" | tr -d "\"' " | LC_ALL=C sort -u | paste -sd' ' || true; }
# has ALLOWED PATTERN FILE...: whether the matches in the files are as allowed, or there is none of the files.
has() { ! grep -qs '' "${@:3}" || [[ $(found "${@:2}") =~ ^($1)$ ]]; }
has_digest() { [[ ! -e $1 || $(sha256sum <"$1") == "$2  -" ]]; }
has_key() { has_digest "$@" && [[ -e $1 || ! -e $(certs_path)/ca.pem ]]; }
make_due() { while [ $# != 0 ]; do due[$1]=yes && shift; done; }
# if_due WORD STATEMENT...
if_due() { [ -z "${due[$1]}" ] || "${@:2}"; }
resume() { [ ! -e "$pending" ] || while read -r word; do [ -z "$word" ] || make_due "$word"; done <"$pending"; }
note() { notes+=("$1"); }

# hold REASON PATTERN...
hold() {
  [ -n "$holds_back" ] || refuse "$1"
  echo "hold back $2: its change takes reprovisioning" && held+=("${@:2}")
}

is_held() {
  local pattern
  # shellcheck disable=SC2053
  for pattern in "${held[@]}"; do [[ $1 != $pattern && $units/${1#* } != $pattern ]] || return 0; done
  return 1
}

# only_in WORDS OTHERS
only_in() { tr ' ' '\n' <<<"$1" | grep -vxFf <(tr ' ' '\n' <<<"$2") | paste -sd' ' || true; }
without_comments() { sed -r '/^$/d; s/\s+/ /g; s/( AAAA\S*).*/\1/' | sort -u; }

# want_user NAME GROUPS SHELL HASH KEYS
want_user() {
  local had
  wanted[user $1]=yes
  had=$(id -Gn "$1" 2>/dev/null) && [ -z "$(only_in "${2//,/ }" "$had")" ] &&
    { ! is_own_account "$1" || [ -z "$(only_in "$had" "${had%% *} ${2//,/ }")" ]; } &&
    [[ $(getent passwd "$1") == "$1":*"${3:-$(unless_given shell "$1")}" && $(getent shadow "$1") == "$1:${4:-$(unless_given password "$1")}"* ]] &&
    [ "$(grep -s . "$(key_file "$1")" | without_comments)" = "$(without_comments <<<"$5")" ] || step "update the user $1" update_user "$@"
}

# want_sysctls NAMES. Only a boot brings back the value of one that goes.
want_sysctls() {
  local had
  had=$(owned | grep ^/etc/sysctl.d/ | xargs -rd '\n' sed -rn 's/^\s*-?([^#;=[:space:]]+)\s*=.*/\1/p' 2>/dev/null | tr '/\n' '. ' || true)
  [ -z "$(only_in "${had% }" "$1 ")" ] || make_due reboot
}

want_kernel_arguments() {
  local had gone new
  had=$(sed -n 's/^kernel_arguments=//p' "$provisioned")
  gone=$(only_in "$had" "$1") new=$(only_in "$1" "$had")
  [ -n "$gone$new" ] && ! is_held "$provisioned" || return 0
  make_due reboot
  need "change the kernel arguments" need_boot_loader
  step "change the kernel arguments" change_kernel_arguments "$gone" "$new"
}

held_lines() { while read -r line; do ! is_held "$line" || echo "$line"; done <"$1"; }
has_access() { [[ " $(stat --format '%a/%U:%G %a/%u:%g %a/%u:%G %a/%U:%g' "$1") " == *" $2/$3 "* ]]; }

# want_file PATH MODE OWNER WORDS CONTENT
want_file() {
  local words content=$5
  wanted[$1]=yes
  ! is_held "$1" || return 0
  # The lists of what kubekiln owns go on naming what is held back.
  [[ $1 != /etc/kubekiln/owned* || -z ${held[*]} || ! -e $1 ]] ||
    content=$({ base64 --decode <<<"$5" && held_lines "$1"; } | awk '!seen[$0]++' | base64 --wrap=0)
  [[ -f $1 && $(base64 --wrap=0 "$1") == "$content" ]] && has_access "$@" && return
  read -ra words <<<"$4"
  # A netbooted master is waiting for its keys, and has started nothing that would need a restart.
  [[ $1 != /etc/kubekiln/pki/* || -e $(certs_path)/ca.pem || -e $1 ]] || words=(kubekiln-certificates.service)
  make_due "$1" "${words[@]}"
  write_file "$1" "$2" "$3" "$content"
}

# on_removal PATTERNS WORDS CAVEAT stop|go-on: a row of the table that says what removing a file requires.
on_removal() { removal_paths+=("$1") removal_words+=("$2") removal_caveats+=("$3") removal_next+=("$4"); }

# Only a boot may start or stop the units of a disk: a running program would lose its files.
if_disk() { [[ $1 != kubekiln-disk-* && ! -e $units/kubekiln-disk-${1%.mount}.service ]] || echo kept; }

retire() {
  [ -z "${wanted[stop $1]}" ] || return 0
  wanted[stop $1]=yes
  [ -z "$(if_disk "$1")" ] || { step "disable $1" set_unit "$1" retired kept && return; }
  make_due prove:health prove:pod
  step "stop $1" set_unit "$1" retired
}

plan_removal() {
  local row words unit=${1#"$units"/}
  for row in "${!removal_paths[@]}"; do
    LC_ALL=C grep -Eqxf <(base64 --decode <<<"${removal_paths[row]}") <<<"$1" || continue
    read -ra words <<<"${removal_words[row]/#its-unit/${unit%.d/*}}"
    ! is_among reprovision "${words[@]}" || refuse "removing $1 takes reprovisioning: install $node again from its new config"
    make_due "${words[@]}"
    ! is_among reboot "${words[@]}" || [[ $1 == "$units"/* ]] || for_boot "$1"
    [ -z "${removal_caveats[row]}" ] || note "$1: ${removal_caveats[row]}"
    [ "${removal_next[row]}" != stop ] || break
  done
  [ "${1%/*}" != "$units" ] || retire "$unit"
  [[ $1 != "$pods"/* ]] || { make_due prove:health prove:pod && listed+=("stop $(in_words "$1")"); }
  remove_file "$1"
}

# remove_the_rest UNIT..., which are those that have a state in the config.
remove_the_rest() {
  local line
  while read -r line; do
    [[ -z $line || -n ${wanted[$line]} ]] || is_held "$line" || case $line in
      /*) [ ! -f "$line" ] || plan_removal "$line" ;;
      user\ *) ! id "${line#* }" >/dev/null 2>&1 || step "update the user ${line#* }" update_user "${line#* }" '' '' '*' '' ;;
      enabled\ *) is_among "${line#* }" "$@" || retire "${line#* }" ;;
      masked\ *) is_among "${line#* }" "$@" || step "unmask ${line#* }" set_unit "${line#* }" unmasked ;;
    esac
  done < <(owned | LC_ALL=C sort -ru && { [ -n "${held[*]}" ] || echo /etc/kubekiln/owned-here; })
}

has_state() {
  case $2:$(systemctl is-enabled "$1" 2>/dev/null || true) in
    disabled:enabled | disabled:masked) false ;;
    enabled:enabled* | enabled:static | enabled:alias | enabled:indirect | masked:masked | disabled:*) grep -qxF "$2 $1" <(owned) ;;
    *) false ;;
  esac
}

# want_unit NAME STATE WORDS
want_unit() {
  local words
  [ "$2" = enabled ] || wanted[stop $1]=yes
  ! has_state "$1" "$2" && ! is_held "$1" || return 0
  read -ra words <<<"$3" && make_due "${words[@]}"
  if [ "$2" = enabled ]; then step "enable $1" set_unit "$1" "$2" "$(if_disk "$1")"; else step "stop $1" set_unit "$1" "$2"; fi
}

restart_due() {
  [[ -n ${due[$1]} && -z ${wanted[stop $1]} ]] || return 0
  restarts+=("$1") && make_due prove:health
  step "restart $1" restart_unit "$1"
}

restart_other_units() {
  local word
  while read -r word; do
    is_among "$word" "${order[@]}" || restart_due "$word"
  done < <(printf '%s\n' "${!due[@]}" | grep -E '^[^/]+\.[a-z]+$' | grep -v ^pod: | LC_ALL=C sort)
}

# restart_due_pods MANIFEST...
restart_due_pods() {
  local pod word chosen=()
  for pod; do
    word=pod:$(stem "$pod")
    [ -z "${due[$word]}" ] || chosen+=("$pod") restarts+=("$word") listed+=("restart $(in_words "$pod")")
  done
  [ -z "${chosen[*]}" ] || { make_due prove:health && chore "restart static pods" restart_pods "${chosen[@]}"; }
}

report() {
  local pod
  for pod in "$pods"/*; do
    [[ ! -f $pod || -n ${wanted[$pod]} ]] || is_among "$pod" "${removed[@]}" || echo "note: the kubelet runs $pod, which is not in the config"
  done
  [[ ! -e $reboot_needed || -n $needs_reboot ]] || echo "note: an earlier change still needs a reboot"
  [ ! -d "$journal" ] || list "undo an interrupted update"
  if [[ -n $needs_reboot && -n $may_reboot ]] && ! runs_from_memory; then
    list reboot
  elif [ -n "$needs_reboot" ]; then
    list "reboot this node yourself: part of the change takes effect only then"
  fi
  [ -n "${listed[*]}" ] || return 0
  ! grep -qs ^rolled-back "$outcome" || note "the last update was undone: $(cut -d' ' -f2- "$outcome")"
  ! applies_cloud_config || runs_from_memory || note "from this change on, the node no longer applies its cloud-config at each boot"
  ! changes_marks || note "only 'kubekiln apply' changes the labels, taints and annotations of a Node that has joined"
  ! changes_addons || note "only 'kubekiln apply' deletes the objects that leave the add-ons"
  ! runs_from_memory || note "this node runs from memory; run 'kubekiln netboot' again too, or the next boot undoes this change"
  printf '%s\n' "${listed[@]}" "${notes[@]/#/note: }"
}
