# put_keys USER KEYS. As the user, so that a link in their home cannot lead root elsewhere.
put_keys() {
  echo "$2" | runuser -u "$1" -- sh -c 'umask 077 && mkdir -p "${1%/*}" && cat >"$1.new" && mv "$1.new" "$1"' - "$(key_file "$1")"
  ! command -v update-ssh-keys >/dev/null || update-ssh-keys -u "$1" >/dev/null
}

put_password() { echo "$1:$2" | chpasswd --encrypted; }

# unless_given shell|password USER: what a new account has, if kubekiln gave this one another.
unless_given() { ! grep -qxF "$1 $2" <(owned) || if [ "$1" = shell ]; then useradd -D | sed -n 's/^SHELL=//p'; else echo '*'; fi; }

# update_user NAME GROUPS SHELL HASH KEYS
update_user() {
  local shell=${3:-$(unless_given shell "$1")} hash=${4:-$(unless_given password "$1")}
  if ! id "$1" >/dev/null 2>&1; then on_undo userdel "$1"; useradd --create-home --password '*' "$1"; fi
  on_undo usermod --groups "$(getent group | awk -F: -v user="$1" 'index("," $4 ",", "," user ",") {print $1}' | paste -sd,)" \
    --shell "$(getent passwd "$1" | cut -d: -f7)" "$1"
  if is_own_account "$1"; then usermod --groups "$2" "$1"; else [ -z "$2" ] || usermod --append --groups "$2" "$1"; fi
  [ -z "$shell" ] || usermod --shell "$shell" "$1"
  [ -z "$hash" ] || { on_undo put_password "$1" "$(getent shadow "$1" | cut -d: -f2)"; put_password "$1" "$hash"; }
  on_undo put_keys "$1" "$(runuser -u "$1" -- cat "$(key_file "$1")" 2>/dev/null || true)"
  put_keys "$1" "$5"
}
