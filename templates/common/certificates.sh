#!/bin/bash
# Makes the certificates that are missing, near their end or issued for other names, and leaves the rest.
# shellcheck source=/dev/null
. /opt/kubekiln/lib.sh
load "$RUN/node.env"
given=/etc/kubekiln/pki
certs=${KUBE_CERTS_PATH}
changed=/var/lib/kubekiln/certificates-changed
[ -d "$certs" ] || (umask 022 && mkdir -p "$certs")
umask 077
exec 9>"$RUN/certificates.lock"
flock 9

# Installs $WORK/NAME by renaming, so that no reader sees half a file.
place() {
  if [ -e "$certs/$1" ]; then
    [ "$(cat "$WORK/$1")" != "$(cat "$certs/$1")" ] || return 0
    touch "$changed"
  fi
  install -m "$2" "$WORK/$1" "$certs/.$1"
  sync "$certs/.$1"
  mv "$certs/.$1" "$certs/$1"
}

await() {
  [ -e "$1" ] || echo "waiting for $1: run this node's script from 'kubekiln render --format script'"
  until [ -e "$1" ]; do sleep 1; done
}

copy() {
  cp "$given/$1" "$WORK/$1"
  place "$1" "$2"
}

is_good() {
  local certificate=$certs/$1.pem
  [ -s "$certificate" ] &&
    [ "$(cat "$WORK/$1.request")" = "$(cat "$certs/$1.request" 2>/dev/null)" ] &&
    [ "$(openssl x509 -in "$certificate" -noout -pubkey)" = "$(openssl pkey -in "$certs/$1-key.pem" -pubout)" ] &&
    [ "$(openssl verify -partial_chain -CAfile "$certs/$2.pem" "$certificate" 2>&1)" = "$certificate: OK" ] &&
    openssl x509 -in "$certificate" -noout -checkend $((30 * 86400)) >/dev/null
}

# issue NAME AUTHORITY SUBJECT USAGE [NAMES]
issue() {
  local name names=
  for name in $(tr , '\n' <<<"${5:-}" | sort -u); do
    if [[ $name == *:* || $name =~ ^[0-9.]+$ ]]; then names+=,IP:$name; else names+=,DNS:$name; fi
  done
  cat >"$WORK/$1.request" <<END
# $3
{%- if not cluster.classic %}
{#- A node's name and its prefix can pass the 64 characters that OpenSSL allows by default. #}
openssl_conf = init
[init]
stbl_section = limits
[limits]
commonName = max:300
{%- endif %}
[req]
distinguished_name = subject
[subject]
[leaf]
basicConstraints = CA:FALSE
keyUsage = critical,digitalSignature
extendedKeyUsage = $4
${names:+subjectAltName = ${names#,}}
END
  # A renewal keeps the key, so that one rename switches to the new certificate.
  if ! openssl pkey -in "$certs/$1-key.pem" -noout 2>/dev/null; then
    openssl ecparam -name prime256v1 -genkey -noout -out "$WORK/$1-key.pem"
    place "$1-key.pem" 0600
  fi
  ! is_good "$1" "$2" || return 0
  openssl req -new -sha256 -key "$certs/$1-key.pem" -subj "$3" -config "$WORK/$1.request" -reqexts leaf -out "$WORK/$1.csr"
  sign "$1" "$2"
  [[ $(openssl verify -partial_chain -CAfile "$certs/$2.pem" "$WORK/$1.pem" 2>&1) =~ (: OK$|not yet valid) ]] ||
    fail "the new $1.pem is not signed by $certs/$2.pem"
  place "$1.pem" 0644
  place "$1.request" 0644
  echo "issued $certs/$1.pem"
}
{%- if machine.master %}

service_account_key() {
  local source=$given/service-account.key key=$WORK/service-account-key.pem
  [ -e "$source" ] || source=$certs/service-account-key.pem
  if [ ! -e "$source" ]; then
    openssl genrsa -out "$key" 2048
  elif grep -q BEGIN "$source"; then
    # Old controller managers read an EC key only in the form that 'openssl ec' writes.
    openssl ec -in "$source" -out "$key" 2>/dev/null || cp "$source" "$key"
  else
    # Heat can make a random number but no key. This is the number as a P-256 key, in DER.
    printf '%b' "$(sed 's/.*/30310201010420&a00a06082a8648ce3d030107/; s/../\\x&/g' "$source")" |
      openssl ec -inform DER -out "$key" 2>/dev/null
  fi
  openssl pkey -in "$key" -pubout -out "$WORK/service-account.pem"
  place service-account-key.pem 0600
  place service-account.pem 0644
}
{%- if not cluster.classic %}

encryption_key() {
  local key
  if [ -e "$certs/encryption.yaml" ]; then
    [ ! -e "$given/encryption.key" ] || grep -qFf "$given/encryption.key" "$certs/encryption.yaml" ||
      fail "$certs/encryption.yaml has another key, without which the cluster's Secrets are lost: use that one"
    return
  fi
  key=$(cat "$given/encryption.key" 2>/dev/null || openssl rand -base64 32)
  cat >"$WORK/encryption.yaml" <<END
apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
- resources: [secrets]
  providers:
  - secretbox: {keys: [{name: key1, secret: "$key"}]}
  - identity: {}
END
  place encryption.yaml 0600
}
{%- endif %}
{%- endif %}

# shellcheck source=/dev/null
. /opt/kubekiln/signer.sh
# shellcheck source=/dev/null
. /etc/kubekiln/certificates.plan
{%- if cluster.classic %}
{%- if machine.master %}
! id etcd >/dev/null 2>&1 || chown etcd "$certs/etcd-key.pem"
{%- endif %}

# These releases read their certificates once. The kubelet starts the stopped containers again.
if [ -e "$changed" ] && systemctl --quiet is-active docker.service; then
  docker ps --quiet --filter 'name=^/?k8s_kube-(apiserver|controller-manager|scheduler|proxy)[._]' | xargs -r docker stop
  systemctl --no-block try-restart kubelet.service flanneld.service
fi
{%- elif params.kubelet_serving_certificates and not machine.bootstraps %}

# Older kubelets read their serving certificate once.
if [ -e "$changed" ] && systemctl --quiet is-active kubelet.service; then
  systemctl --no-block try-restart kubelet.service
fi
{%- endif %}
rm -f "$changed"
