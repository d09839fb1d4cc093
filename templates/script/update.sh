#!/bin/bash
# Brings one running node to its kubekiln configuration. This file holds the node's secrets.
#   ssh core@NODE sudo bash -s -- [--dry-run] < NODE.sh
# Exit status: 0 done, 1 a step failed (run it again), 2 refused with nothing changed.
# shellcheck disable=SC2016
set -eo pipefail

units=/etc/systemd/system
pods=/etc/kubernetes/manifests
# What is still to be restarted. It is written before any file is, so a second run can finish the first.
pending=/var/lib/kubekiln/pending

declare -A modes owners effects contents states groups shells hashes keys caveats ranks devices formats
paths=() changed=() removed=() switched=() released=() accounts=() actions=() notes=()
# The columns of the table that says what removing a file takes.
removal_paths=() removal_effects=() removal_caveats=() removal_next=()

want_file() { paths+=("$1") && modes[$1]=$2 owners[$1]=$3 effects[$1]=$4 contents[$1]=$5; }
on_change() { caveats[$1]=$2; }
on_removal() { removal_paths+=("$1") removal_effects+=("$2") removal_caveats+=("$3") removal_next+=("$4"); }
restart_in_order() { while [ $# -gt 0 ]; do ranks[$1]=${#ranks[@]} && shift; done; }
want_disk() { devices[$1]=$2 formats[$1]=$3; }
want_unit() { states[$1]=$2; }
want_user() { groups[$1]=$2 shells[$1]=$3 hashes[$1]=$4 keys[$1]=$5; }
# Not [[ -v ]], which expands its subscript twice in older shells.
is_wanted() { [ -n "${modes[$1]}" ]; }
content() { printf %s "${contents[$1]}" | base64 --decode; }

refuse() {
  echo "refused: $*" >&2
  exit 2
}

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

# The file that provisioning put a user's keys in.
key_file() {
  local folder
  folder=$(getent passwd "$1" | cut -d: -f6)/.ssh/authorized_keys.d
  if [ -e "$folder/coreos-cloudinit" ]; then echo "$folder/coreos-cloudinit"; else echo "$folder/ignition"; fi
}

is_up_to_date() {
  local group
  if ! id "$1" >/dev/null 2>&1; then
    [ -z "${groups[$1]+wanted}" ]
    return
  fi
  [ "$(grep -s . "$(key_file "$1")")" = "${keys[$1]}" ] || return 1
  [[ -z ${shells[$1]} || $(getent passwd "$1" | cut -d: -f7) == "${shells[$1]}" ]] || return 1
  [[ -z ${hashes[$1]} || $(getent shadow "$1" | cut -d: -f2) == "${hashes[$1]}" ]] || return 1
  [[ -n ${groups[$1]+wanted} || $(getent shadow "$1" | cut -d: -f2) != '$'* ]] || return 1
  for group in ${groups[$1]//,/ }; do [[ " $(id -Gn "$1") " == *" $group "* ]] || return 1; done
}

update_user() {
  local file
  id "$1" >/dev/null 2>&1 || useradd --create-home --password '*' "$1"
  [ -z "${groups[$1]}" ] || usermod --append --groups "${groups[$1]}" "$1"
  [ -z "${shells[$1]}" ] || usermod --shell "${shells[$1]}" "$1"
  [ -z "${hashes[$1]}" ] || echo "$1:${hashes[$1]}" | chpasswd --encrypted
  # A user who left the config keeps their account and files, but no way in.
  [ -n "${groups[$1]+wanted}" ] || usermod --password '*' "$1"
  file=$(key_file "$1")
  # As the user, so that a link in their home cannot lead root elsewhere.
  echo "${keys[$1]}" | runuser -u "$1" -- sh -c 'mkdir -p "${1%/*}" && cat >"$1.new" && mv "$1.new" "$1"' - "$file"
  ! command -v update-ssh-keys >/dev/null || update-ssh-keys -u "$1" >/dev/null
}

# By renaming, so that no reader sees half a file. The kubelet ignores names that begin with a dot.
write() {
  local temporary=${1%/*}/.${1##*/}.kubekiln
  (umask 022 && mkdir -p "${1%/*}/")
  rm -f "$temporary"
  content "$1" >"$temporary"
  chown "${owners[$1]}" "$temporary"
  chmod "${modes[$1]}" "$temporary"
  sync "$temporary"
  mv -T "$temporary" "$1"
}

apply() {
  local item
  mkdir -p "${pending%/*}"
  printf '%s\n' reload "${actions[@]}" >>"$pending"
  sync "$pending"
  for item in "${accounts[@]}"; do update_user "$item"; done
  for item in "${released[@]}"; do
    if [[ $item == masked* ]]; then systemctl unmask "${item#* }"; else retire "${item#* }"; fi
  done
  for item in "${removed[@]}"; do
    [[ ${item%/*} != "$units" ]] || retire "${item##*/}"
    rm -f "$item"
  done
  # The lists of what kubekiln owns go last: until then, a second run needs the old ones.
  for item in "${changed[@]}"; do [[ $item == /etc/kubekiln/owned* || $item == "$pods"/* ]] || write "$item"; done
  # The kubelet acts on a manifest at once, so what it names must be there.
  for item in "${changed[@]}"; do [[ $item != "$pods"/* ]] || write "$item"; done
  systemctl daemon-reload
  for item in "${switched[@]}"; do
    case ${states[$item]} in
      enabled) systemctl unmask "$item" && systemctl enable "$item" ;;
      disabled) systemctl unmask "$item" && systemctl disable --now "$item" ;;
      masked) systemctl mask --now "$item" ;;
    esac
  done
  for item in "${changed[@]}"; do [[ $item != /etc/kubekiln/owned* ]] || write "$item"; done
}

# Each action once, with what others depend on first.
in_order() {
  local item kind
  for item; do
    if [[ $item == pod:* ]]; then kind=pods; else kind=other-units; fi
    [[ -z $item || $item == reload ]] || echo "${ranks[$item]:-${ranks[$kind]}} $item"
  done | sort -k1,1n -k2 | uniq | cut -d' ' -f2-
}

restart() {
  local manifest
  case $1 in
    reboot) ;;
    *@.*) systemctl try-restart "${1/@./@*.}" ;;
    pod:*)
      # The kubelet stops a pod whose manifest is gone. A run that ends in between finds the file missing, and writes it.
      for manifest in "${paths[@]}"; do
        [[ ${manifest%.*} == "$pods/${1#pod:}" ]] || continue
        rm -f "$manifest" && sleep 21 && write "$manifest"
      done
      ;;
    # It has ended by itself if reboots were off.
    locksmithd.service) ! systemctl cat "$1" >/dev/null 2>&1 || systemctl restart "$1" ;;
    kubekiln-addons.service)
      # Before its first end it waits for the API, which may need masters whose scripts are still to run.
      if [[ $(systemctl is-active "$1" || true) =~ ^(active|failed)$ ]]; then systemctl restart "$1"; else systemctl --no-block restart "$1"; fi
      ;;
    *)
      if [[ ${states[$1]} == enabled || $1 == systemd-modules-load.service || $(systemctl is-active "$1" || true) != inactive ]]; then
        systemctl restart "$1"
      fi
      ;;
  esac
}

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
  apply
  for item in "${actions[@]}"; do
    restart "$item" || { echo "$item did not restart: see 'journalctl -u $item'" >&2 && exit 1; }
    grep -vxF "$item" "$pending" >"$pending.new"
    mv "$pending.new" "$pending"
  done
  rm "$pending"
  echo "$node is updated"
}
