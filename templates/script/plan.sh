# Finds what differs. Nothing here changes the node.

check_identity() {
  local file line
  [ -e /etc/kubekiln/provisioned ] || refuse "this machine was not provisioned from a kubekiln config"
  for line in provisioned:cluster_name provisioned:role node.env:NODE_NAME; do
    file=/etc/kubekiln/${line%:*}
    [ "$(grep "^${line#*:}=" "$file")" = "$(content "$file" | grep "^${line#*:}=")" ] ||
      refuse "this script is for $node, and this is the wrong node: it has $(grep "^${line#*:}=" "$file")"
  done
}

has_content() {
  [ -f "$1" ] && [ "$(base64 --wrap=0 "$1")" = "${contents[$1]}" ]
}

has_access() {
  [[ " $(stat --format '%a/%U:%G %a/%u:%g %a/%u:%G %a/%U:%g' "$1") " == *" ${modes[$1]}/${owners[$1]} "* ]]
}

needs_reprovisioning() {
  [[ $1 == */pki/* ]] || content "$1" | grep -vxFf "$1" | sed 's/^/  wanted: /' >&2 || true
  refuse "the change to $1 takes reprovisioning: install $node again from its new config"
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

find_changes() {
  local path words
  for path in "${paths[@]}"; do
    if has_content "$path"; then
      has_access "$path" && continue
    elif [[ -e $path && ${effects[$path]} == *reprovision* ]]; then
      needs_reprovisioning "$path"
    fi
    [ -z "${devices[$path]}" ] || check_disk "${devices[$path]}" "${formats[$path]}"
    changed+=("$path")
    [ -z "${caveats[$path]}" ] || notes+=("$path: ${caveats[$path]}")
    read -ra words <<<"${effects[$path]/reprovision/}"
    actions+=("${words[@]}")
  done
}

# Not what is being stopped, nor a pod whose own manifest changes: the kubelet restarts that.
is_worth_restarting() {
  local path
  [[ ${states[$1]} != masked && ${states[$1]} != disabled ]] || return 1
  for path in "${removed[@]}"; do [ "$path" != "$units/$1" ] || return 1; done
  for path in "${changed[@]}"; do [ "${path%.*}" != "$pods/${1#pod:}" ] || return 1; done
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
