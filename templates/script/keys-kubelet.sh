# What a rotation takes of a kubelet: its own certificates on a minion, and its pods' tokens on every node.

# within_seconds SECONDS COMMAND...
within_seconds() {
  local deadline=$((SECONDS + $1))
  until "${@:2}"; do
    [ "$SECONDS" -lt "$deadline" ] || return 1
    sleep 1
  done
}

from_base64url() {
  local text=$1
  while ((${#text} % 4)); do text+='='; done
  tr _- /+ <<<"$text" | base64 --decode
}

# $1 is begins_step or settles_step.
renews_kubelet_certificates() {
  is_wanted "$pki/bootstrap-token" && { "$1" ca.pem switch || "$1" ca.pem rejoin; }
}

# The link to the kubelet's client or server certificate.
kubelet_certificate() {
  local folder
  folder=$(content "$units/kubelet.service" | sed -rn 's/.*--cert[-_]dir=([^" ]+).*/\1/p')
  echo "${folder:-/var/lib/kubelet/pki}/kubelet-$1-current.pem"
}

wanted_issuer() { content "$pki/ca.pem" | openssl x509; }

is_from_other_ca() {
  [[ -e $1 && ! $(openssl verify -partial_chain -CAfile <(wanted_issuer) "$1" 2>&1) =~ (: OK$|not yet valid) ]]
}

can_bootstrap() {
  key_answer=$(curl --silent --show-error --fail --globoff --noproxy '*' --max-time 20 --output /dev/null \
    --cacert "$1" --capath /var/empty --config <(echo "header = \"Authorization: Bearer $(content "$pki/bootstrap-token")\"") \
    "$(wanted_variable API_SERVER)/apis/certificates.k8s.io/v1/certificatesigningrequests?limit=1" 2>&1)
}

# The kubelet gives its certificate up only when it can be sure of another.
check_bootstrap() {
  local issuer=/run/kubekiln/issuer.pem
  mkdir -p "${issuer%/*}"
  wanted_issuer >"$issuer"
  within_seconds 30 can_bootstrap "$issuer" ||
    key_failure "the API does not take the bootstrap token under the wanted CA, so update the masters first: ${key_answer%%$'\n'*}"
}

# A running kubelet keeps them in memory. At its next start it asks for new ones, for new keys.
forget_kubelet_certificates() {
  local link
  for link in "$(kubelet_certificate client)" "$(kubelet_certificate server)"; do
    ! is_from_other_ca "$link" || rm -f "${link%current.pem}"*.pem
  done
}

renew_kubelet_certificates() {
  local client server
  client=$(kubelet_certificate client) server=$(kubelet_certificate server)
  if is_from_other_ca "$client" || is_from_other_ca "$server"; then
    check_bootstrap
    forget_kubelet_certificates
    systemctl restart kubelet.service || key_failure "kubelet.service did not restart"
  fi
  within_seconds 180 test -e "$client" ||
    key_failure "the kubelet has got no certificate: see 'journalctl -u kubelet' and 'kubectl get csr'"
  if grep -q '^serverTLSBootstrap: true' /etc/kubernetes/kubelet.yaml && ! within_seconds 90 test -e "$server"; then
    echo "note: the kubelet's request for a serving certificate is not approved yet: see 'kubectl get csr'"
  fi
  if is_from_other_ca "$client" || is_from_other_ca "$server"; then
    key_failure "the kubelet's new certificate is from the other CA: update every master first"
  fi
  echo "the kubelet has new certificates"
}

# Sorts the tokens in this node's pods by whether the key with the ID $1 signed them. It fails if any is stale.
sort_pod_tokens() {
  local file
  fresh_tokens=() stale_tokens=()
  for file in /var/lib/kubelet/pods/*/volumes/kubernetes.io~projected/*/token; do
    [[ $(head -c 3 "$file" 2>/dev/null) == eyJ ]] || continue
    if [[ $(from_base64url "$(cut -d. -f1 "$file")") == *"\"$1\""* ]]; then fresh_tokens+=("$file"); else stale_tokens+=("$file"); fi
  done
  [ "${#stale_tokens[@]}" = 0 ]
}

await_pod_tokens() {
  ! within_seconds 30 sort_pod_tokens "$1" || return 0
  # The kubelet keeps a token for most of an hour, and may have got it from a master that had not switched.
  systemctl restart kubelet.service || key_failure "kubelet.service did not restart"
  ! within_seconds 60 sort_pod_tokens "$1" || return 0
  [ "${#fresh_tokens[@]}" != 0 ] ||
    key_failure "this node's pods still get tokens from the other service account key: update every master first"
  printf 'note: the kubelet has not renewed %s\n' "${stale_tokens[@]}"
}
