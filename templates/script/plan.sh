# Finds what differs. Nothing here changes the node.

# The files whose change takes reprovisioning, and the static pods that are not the config's.
held=() strays=()
# The files and units that stay as they are because of those in `held`.
declare -A kept

check_identity() {
  local file line
  [ -e "$provisioned" ] || refuse "this machine was not provisioned from a kubekiln config"
  for line in provisioned:cluster_name provisioned:role node.env:NODE_NAME; do
    file=/etc/kubekiln/${line%:*}
    [ "$(grep "^${line#*:}=" "$file")" = "$(content "$file" | grep "^${line#*:}=")" ] ||
      refuse "this script is for $node, and this is the wrong node: it has $(grep "^${line#*:}=" "$file")"
  done
}

has_content() {
  [ -f "$1" ] && { is_unknown "$1" || [ "$(base64 --wrap=0 "$1")" = "${contents[$1]}" ]; }
}

has_access() {
  [[ " $(stat --format '%a/%U:%G %a/%u:%g %a/%u:%G %a/%U:%g' "$1") " == *" ${modes[$1]}/${owners[$1]} "* ]]
}

# Whether the rest of the config works on a node that keeps its present version of this file.
can_be_held() {
  case $1 in
    "$provisioned") [ "$(cluster_settings <"$1")" = "$(content "$1" | cluster_settings)" ] ;;
    /etc/kubekiln/etcd-disk-*) ;;
    *) false ;;
  esac
}

needs_reprovisioning() {
  local mend="install $node again from its new config"
  if [ -n "$holds_back" ] && can_be_held "$1"; then
    held+=("$1")
    return
  fi
  [[ $1 == */pki/* ]] || is_unknown "$1" || content "$1" | grep -vxFf "$1" | sed 's/^/  wanted: /' >&2 || true
  if can_be_held "$1"; then
    mend+=", or make the other changes with --hold-back"
  elif [ "$1" = "$provisioned" ]; then
    mend+=", or make the other changes with 'kubekiln apply --hold-back'"
  fi
  ! may_have_older_record "$1" ||
    mend+=". If you changed kernel_arguments, update this node once with the old ones: it has no record of them yet"
  refuse "the change to $1 takes reprovisioning: $mend"
}

# While etcd keeps its disk, every mount stays as it is.
hold_disks() {
  local path unit
  [[ " ${held[*]}" == *" /etc/kubekiln/etcd-disk-"* ]] || return 0
  for path in "${paths[@]}" $(grep -sE "^$units/[^ ]+\.(mount|service)\$|^/opt/kubekiln/bin/disk\$" /etc/kubekiln/owned); do
    unit=${path#"$units"/}
    if is_disk_unit "$unit" || [[ $path == /opt/kubekiln/bin/disk || $path == /etc/kubekiln/etcd-disk-* ]]; then
      kept[$path]=yes kept[$unit]=yes
    fi
  done
}

# A disk that the next boot cannot mount would keep the kubelet from starting.
check_disk() {
  local found
  found=$(wipefs --noheadings --output TYPE "$1" 2>/dev/null | sort -u | xargs) || refuse "$node has no disk $1"
  [[ -z $found || $found == "$2" ]] || refuse "$1 holds $found, not $2; if none of it is needed, run: wipefs --all $1"
}

# Only a boot may start or stop these: a running program would lose its files.
is_disk_unit() {
  [[ $1 == kubekiln-disk-* || ($1 == *.mount && -e $units/kubekiln-disk-${1%.*}.service) || -n ${devices[$units/$1]} ]]
}

retire() {
  if is_disk_unit "$1"; then systemctl disable "$1" || true; else systemctl disable --now "$1" || true; fi
}

find_held() {
  local path
  for path in "${paths[@]}"; do
    [[ -e $path && ${effects[$path]} == *reprovision* ]] || continue
    has_content "$path" || differs_in_kernel_arguments_only "$path" || needs_reprovisioning "$path"
  done
  for path in /etc/kubekiln/etcd-disk-*; do
    # The node itself notes the disk's UUID beside the setting.
    [[ ! -e $path || $path == *.uuid ]] || is_wanted "$path" || needs_reprovisioning "$path"
  done
  for path in "${held[@]}"; do kept[$path]=yes; done
  hold_disks
}

find_changes() {
  local path words
  for path in "${paths[@]}"; do
    [ -z "${kept[$path]}" ] || continue
    has_content "$path" && has_access "$path" && continue
    [ -z "${devices[$path]}" ] || check_disk "${devices[$path]}" "${formats[$path]}"
    changed+=("$path")
    [ -z "${caveats[$path]}" ] || notes+=("$path: ${caveats[$path]}")
    read -ra words <<<"${effects[$path]/reprovision/}"
    actions+=("${words[@]}")
    [[ $path != "$pods"/* ]] || actions+=("$(pod_of "$path")")
  done
}

pod_of() {
  local name=${1#"$pods"/}
  echo "pod:${name%.*}"
}

manifest_of() {
  local path
  for path in "${paths[@]}"; do [ "${path%.*}" != "$pods/${1#pod:}" ] || { echo "$path" && return; }; done
  return 1
}

# Not what is being stopped.
is_worth_restarting() {
  [[ ${states[$1]} != masked && ${states[$1]} != disabled ]] && ! is_among "$units/$1" "${removed[@]}" &&
    { [[ $1 != pod:* ]] || manifest_of "$1" >/dev/null; }
}

# Each action once, with what others depend on first.
in_order() {
  local item kind
  for item; do
    if [[ $item == pod:* ]]; then kind=pods; else kind='other-units'; fi
    [[ -z $item || $item == reload ]] || echo "${ranks[$item]:-${ranks[$kind]}} $item"
  done | sort -k1,1n -k2 | uniq | cut -d' ' -f2-
}

# Looks a file of an earlier config up in the table.
plan_removal() {
  local row unit=${1#"$units"/} words
  removed+=("$1")
  for row in "${!removal_paths[@]}"; do
    LC_ALL=C grep -Eqxf <(base64 --decode <<<"${removal_paths[row]}") <<<"$1" || continue
    [[ " ${removal_effects[row]} " != *" reprovision "* ]] || needs_reprovisioning "$1"
    read -ra words <<<"${removal_effects[row]}"
    [ "${words[*]}" != its-unit ] || words=("${unit%.d/*}")
    actions+=("${words[@]}")
    [ -z "${removal_caveats[row]}" ] || notes+=("$1: ${removal_caveats[row]}")
    [ "${removal_next[row]}" != stop ] || break
  done
}

find_removals() {
  local line
  while read -r line; do
    [[ -z $line || -n ${kept[$line]} || -n ${kept[${line#* }]} ]] && continue
    case $line in
      /*) if [ -f "$line" ] && ! is_wanted "$line"; then plan_removal "$line"; fi ;;
      user\ *) keys[${line#* }]+= ;;
      enabled\ * | masked\ *) [ -n "${states[${line#* }]}" ] || released+=("$line") ;;
    esac
  done < <(cat /etc/kubekiln/owned /etc/kubekiln/owned-here 2>/dev/null || true)
  is_wanted /etc/kubekiln/owned-here || [ ! -e /etc/kubekiln/owned-here ] || removed+=(/etc/kubekiln/owned-here)
}

find_switches() {
  local unit now
  for unit in "${!states[@]}"; do
    [ -z "${kept[$unit]}" ] || continue
    now=$(systemctl is-enabled "$unit" 2>/dev/null || true)
    case ${states[$unit]}:$now in
      enabled:enabled* | enabled:static | enabled:alias | enabled:indirect | masked:masked) continue ;;
      disabled:enabled | disabled:masked | masked:*) ;;
      disabled:*) continue ;;
      enabled:*) if is_disk_unit "$unit"; then actions+=(reboot); else actions+=("$unit"); fi ;;
    esac
    switched+=("$unit")
  done
}

# The list of what kubekiln owns goes on naming what is held back, so that a later run still knows it.
own_what_is_kept() {
  local line list=/etc/kubekiln/owned
  [[ ${#kept[@]} != 0 && -e $list ]] || return 0
  contents[$list]=$({
    content "$list"
    content "$list" | grep -vxFf - "$list" | while read -r line; do [ -z "${kept[${line#* }]}" ] || echo "$line"; done
    true
  } | base64 --wrap=0)
}

# The kubelet runs every file here but the hidden ones, even an editor's backup.
find_strays() {
  local path
  for path in "$pods"/*; do
    [ ! -f "$path" ] || is_wanted "$path" || is_among "$path" "${removed[@]}" || strays+=("$path")
  done
}

plan() {
  local item
  [ -n "$lacks_secrets" ] || check_keys
  check_versions
  find_held
  own_what_is_kept
  find_changes
  find_removals
  find_switches
  find_strays
  plan_kernel_arguments
  for item in "${!keys[@]}"; do is_up_to_date "$item" || accounts+=("$item"); done
  [ ! -e "$pending" ] || mapfile -t -O "${#actions[@]}" actions <"$pending"
  mapfile -t actions < <(in_order "${actions[@]}" | while read -r item; do ! is_worth_restarting "$item" || echo "$item"; done)
}

has_work() { [[ -n ${changed[*]}${removed[*]}${switched[*]}${released[*]}${accounts[*]}${actions[*]} || -e $pending ]]; }
