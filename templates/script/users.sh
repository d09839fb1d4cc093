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
