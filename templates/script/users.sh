# put_keys USER KEYS. As the user, so that a link in their home cannot lead root elsewhere.
put_keys() {
  echo "$2" | runuser -u "$1" -- sh -c 'umask 077 && mkdir -p "${1%/*}" && cat >"$1.new" && mv "$1.new" "$1"' - "$(key_file "$1")"
  ! command -v update-ssh-keys >/dev/null || update-ssh-keys -u "$1" >/dev/null
}

put_password() { echo "$1:$2" | chpasswd --encrypted; }

# update_user NAME GROUPS SHELL HASH KEYS. What is empty stays as it is, except for the keys.
update_user() {
  if ! id "$1" >/dev/null 2>&1; then on_undo userdel "$1"; useradd --create-home --password '*' "$1"; fi
  on_undo usermod --groups "$(getent group | awk -F: -v user="$1" 'index("," $4 ",", "," user ",") {print $1}' | paste -sd,)" \
    --shell "$(getent passwd "$1" | cut -d: -f7)" "$1"
  [ -z "$2" ] || usermod --append --groups "$2" "$1"
  [ -z "$3" ] || usermod --shell "$3" "$1"
  [ -z "$4" ] || { on_undo put_password "$1" "$(getent shadow "$1" | cut -d: -f2)"; put_password "$1" "$4"; }
  on_undo put_keys "$1" "$(runuser -u "$1" -- cat "$(key_file "$1")" 2>/dev/null || true)"
  put_keys "$1" "$5"
}
