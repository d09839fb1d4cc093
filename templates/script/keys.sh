# The steps of a key rotation. Each of these files lists the keys that the node trusts, with the one in use first, so
# the node's file and the wanted one say which step this is.

pki=/etc/kubekiln/pki
key_files=(ca.pem etcd-ca.pem front-proxy-ca.pem service-account.key encryption.key token-signers)
# The steps that have begun and are not settled: FILE KINDS DIGEST-BEFORE DIGEST-AFTER.
key_record=/var/lib/kubekiln/key-steps
# For each file, which of trust, switch, drop, undo and rejoin this run does, and which an earlier run has left unsettled.
declare -A new_key_steps unsettled_key_steps
key_record_lines=()

key_name() {
  case $1 in
    service-account.key | token-signers) echo service-account-key ;;
    encryption.key) echo encryption-key ;;
    *) echo "${1%.pem}" ;;
  esac
}

key_failure() {
  echo "$*" >&2
  exit 1
}

# A variable of /etc/kubekiln/cluster.env, as it is to be.
wanted_variable() { (eval "$(content /etc/kubekiln/cluster.env)" && echo "${!1}"); }
holds_ca_keys() { is_wanted "$pki/ca-key.pem"; }
begins_step() { [[ ,${new_key_steps[$1]}, == *,$2,* ]]; }
settles_step() { [[ ,${new_key_steps[$1]},${unsettled_key_steps[$1]}, == *,$2,* ]]; }

# Prints a line for each key on standard input, which is the same in whatever form the key is written.
key_ids() {
  local line block=
  while IFS= read -r line || [ -n "$line" ]; do
    line=${line%$'\r'}
    [[ $line != -----BEGIN* ]] || block=
    block+=$line$'\n'
    case $line in
      -----END\ CERTIFICATE*) openssl x509 -noout -pubkey <<<"$block" | sha256sum ;;
      -----END*PRIVATE\ KEY*) openssl pkey -pubout <<<"$block" | sha256sum ;;
      -----END\ PUBLIC\ KEY*) openssl pkey -pubin -pubout <<<"$block" | sha256sum ;;
      ?*) [[ $block == -----BEGIN* || $1 == *.pem ]] || sha256sum <<<"$line" ;;
    esac
  done | cut -c-64
}

# Whether every line of $1 is among those of $2.
are_among() { ! grep -qvxFf <(echo "$2") <<<"$1"; }

# A node may take a step only if it trusts the key that will be in use, and will still trust the one that is. Then
# nodes before and after the step understand each other, in whichever direction it goes.
judge_key_step() {
  local name present wanted kinds=
  name=$(key_name "$1")
  present=$(key_ids "$1" <"$pki/$1") && wanted=$(content "$pki/$1" | key_ids "$1") && [ -n "$present" ] ||
    refuse "$pki/$1 is damaged; remove it, and run this again"
  grep -qxFf <(echo "$present") <<<"$wanted" ||
    refuse "$node does not know this $name: it missed a step of a rotation, or this is another cluster's bundle." \
      "'kubekiln secrets rotate FILE $name --back' goes back a step"
  { are_among "${wanted%%$'\n'*}" "$present" && are_among "${present%%$'\n'*}" "$wanted"; } ||
    refuse "$node missed a step of the rotation of $name, or this bundle is an older copy." \
      "Go to the step between, as with 'kubekiln secrets rotate FILE $name --back', and apply that first"
  are_among "$wanted" "$present" || kinds+=,trust
  [ "${wanted%%$'\n'*}" = "${present%%$'\n'*}" ] || kinds+=,switch
  are_among "$present" "$wanted" || kinds+=,drop
  new_key_steps[$1]=${kinds#,}
}

check_key_file() {
  local path=$pki/$1 present wanted kinds before after
  wanted=$(content "$path" | sha256sum | cut -c-64)
  if [ ! -e "$path" ]; then
    if [ ! -e "$certs/ca.pem" ]; then
      # A netbooted master is waiting for its keys, and has started nothing that would need a restart.
      effects[$path]=kubekiln-certificates.service
    else
      # There is no token-signers before the first rotation. Any other file has been removed by hand, so that a node
      # which was left behind takes the cluster's keys at once.
      new_key_steps[$1]=rejoin
      key_record_lines+=("$1 rejoin none $wanted")
    fi
    return 0
  fi
  present=$(sha256sum <"$path" | cut -c-64)
  read -r _ kinds before after < <(grep -s "^$1 " "$key_record") || true
  if [ "$present" = "$wanted" ]; then
    [ "$after" = "$present" ] || return 0
    unsettled_key_steps[$1]=$kinds
    key_record_lines+=("$1 $kinds $before $after")
    return 0
  fi
  [[ $after != "$present" || $before == "$wanted" ]] ||
    refuse "$node has not finished the last step of the rotation of $(key_name "$1")." \
      "Go back to that step with 'kubekiln secrets rotate FILE $(key_name "$1") --back', and apply it again"
  judge_key_step "$1"
  # The pods have had both CAs since that step began, and the API may be what it broke.
  [[ $after != "$present" || ${new_key_steps[$1]} != switch ]] || new_key_steps[$1]+=,undo
  [ -z "${new_key_steps[$1]}" ] || key_record_lines+=("$1 ${new_key_steps[$1]} $present $wanted")
}

# certificates leaves an encryption.yaml alone if it has more in it than the keys of encryption.key.
check_encryption_config() {
  local usual='(apiVersion|kind): .*|resources:|- resources: \[secrets\]|  providers:|  - identity: \{\}'
  local provider='  - secretbox: \{keys: \[\{name: key1, secret: "([^"]*)"\}\]\}'
  [ -e "$certs/encryption.yaml" ] || return 0
  grep -Evx "$usual" "$certs/encryption.yaml" | sed -r "s/^$provider\$/\\1/" | grep -vxFf "$pki/encryption.key" >/dev/null ||
    return 0
  refuse "$certs/encryption.yaml has been edited, so encryption-key cannot be rotated. Rewrite what the edit" \
    "encrypts, remove the file, and restart kubekiln-certificates.service and the API server"
}

note_key_steps() {
  local file
  for file in "${key_files[@]}"; do
    ! begins_step "$file" trust || notes+=("$(key_name "$file"): the node will trust another key too")
    ! begins_step "$file" switch || notes+=("$(key_name "$file"): the node will switch to the other key")
    ! begins_step "$file" drop || notes+=("$(key_name "$file"): the node will stop trusting the other key")
  done
  if ! holds_ca_keys; then
    ! renews_kubelet_certificates begins_step || notes+=("the kubelet gets new certificates, with the bootstrap token")
    return 0
  fi
  ! begins_step ca.pem switch || note_pods_with_old_trust
  ! begins_step service-account.key drop ||
    notes+=("Secrets of the type service-account-token get new tokens, and copies of the old ones stop working")
  ! begins_step encryption.key drop ||
    notes+=("every Secret is rewritten first. Take a new backup of etcd afterwards: older ones need the dropped key")
}

check_keys() {
  local file
  # With Magnum as the signer, a changed key takes reprovisioning.
  is_wanted "$pki/ca.pem" || return 0
  certs=$(wanted_variable KUBE_CERTS_PATH)
  for file in "${key_files[@]}"; do
    ! is_wanted "$pki/$file" || check_key_file "$file"
  done
  [ -n "$(printf %s "${new_key_steps[@]}")" ] || return 0
  ! holds_ca_keys || [[ $(content /opt/kubekiln/bin/certificates) == *is_issued_by* ]] ||
    refuse "your own common/certificates.sh is from a kubekiln that could not rotate keys; export that template again"
  [ -z "${new_key_steps[encryption.key]}" ] || check_encryption_config
  note_key_steps
}

prepare_keys() {
  if holds_ca_keys; then
    ! begins_step ca.pem switch || begins_step ca.pem undo || prepare_pods_for_new_ca
    ! begins_step encryption.key drop || rewrite_secrets
    ! begins_step service-account.key drop || reissue_stored_tokens
  elif renews_kubelet_certificates begins_step; then
    check_bootstrap
    # Otherwise it keeps them until the rest of the update has proved healthy.
    ! begins_step ca.pem rejoin || forget_kubelet_certificates
  fi
  [ "${#key_record_lines[@]}" != 0 ] || { rm -f "$key_record" && return; }
  mkdir -p "${key_record%/*}" && printf '%s\n' "${key_record_lines[@]}" >"$key_record.new" && sync "$key_record.new" &&
    mv "$key_record.new" "$key_record"
}

settle_keys() {
  if holds_ca_keys; then
    ! settles_step encryption.key drop || check_secrets_are_readable
    ! settles_step front-proxy-ca.pem drop || publish_client_ca requestheader-client-ca-file front-proxy-ca.pem
    ! settles_step ca.pem drop || { publish_client_ca client-ca-file ca.pem && take_old_ca_from_pods; }
    if is_classic; then
      # Its pods read their token once.
      ! settles_step service-account.key drop || restart_own_pods token-signer "$(token_signer)" >/dev/null
    elif settles_step service-account.key switch; then
      await_pod_tokens "$(token_signer)"
    fi
  else
    ! renews_kubelet_certificates settles_step || renew_kubelet_certificates
    if settles_step token-signers switch || settles_step token-signers rejoin; then
      await_pod_tokens "$(head -n 1 "$pki/token-signers")"
    fi
  fi
  rm -f "$key_record"
}
