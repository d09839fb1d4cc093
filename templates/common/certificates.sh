#!/bin/bash
{#- Makes the certificates that are missing, near their end or issued for other names, and leaves the rest. #}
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

{# Installs $WORK/NAME by renaming, so that no reader sees half a file. -#}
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

{# Only a CA's first certificate issues. During a rotation the file also has the other CA's. -#}
is_issued_by() {
  [ "$(openssl verify -partial_chain -CAfile <(openssl x509 -in "$certs/$2.pem") "$certs/$1.pem" 2>&1)" = "$certs/$1.pem: OK" ]
}

is_good() {
  local certificate=$certs/$1.pem
  [ -s "$certificate" ] &&
    [ "$(cat "$WORK/$1.request")" = "$(cat "$certs/$1.request" 2>/dev/null)" ] &&
    [ "$(openssl x509 -in "$certificate" -noout -pubkey)" = "$(openssl pkey -in "$certs/$1-key.pem" -pubout)" ] &&
    is_issued_by "$1" "$2" &&
    openssl x509 -in "$certificate" -noout -checkend $((30 * 86400)) >/dev/null
}

{# issue NAME AUTHORITY SUBJECT USAGE [NAMES] -#}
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
{#- A renewal keeps the key, so that one rename switches to the new certificate. #}
{#- A new CA gets a new key, since the old one may have leaked with the old CA's. #}
  if ! openssl pkey -in "$certs/$1-key.pem" -noout 2>/dev/null{% if not cluster.magnum %} || ! is_issued_by "$1" "$2"{% endif %}; then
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
  if grep -qs BEGIN "$source"; then
{#- Old controller managers read an EC key only in the form that 'openssl ec' writes. #}
    sed '/BEGIN PUBLIC/,/END/d' "$source" >"$WORK/signing"
    openssl ec -in "$WORK/signing" -out "$key" 2>/dev/null || cp "$WORK/signing" "$key"
{%- if cluster.magnum %}
  elif [ ! -e "$source" ]; then
    openssl genrsa -out "$key" 2048
  else
{#- Heat can make a random number but no key. This is the number as a P-256 key, in DER. #}
    printf '%b' "$(sed 's/.*/30310201010420&a00a06082a8648ce3d030107/; s/../\\x&/g' "$source")" |
      openssl ec -inform DER -out "$key" 2>/dev/null
{%- endif %}
  fi
  openssl pkey -in "$key" -pubout -out "$WORK/service-account.pem"
{#- During a rotation, the other key's public half follows the key that signs. #}
  [ ! -e "$source" ] || sed -n '/BEGIN PUBLIC/,/END/p' "$source" >>"$WORK/service-account.pem"
  place service-account-key.pem 0600
  place service-account.pem 0644
}
{%- if not cluster.classic %}

encryption_key() {
  local file=$certs/encryption.yaml
  if [ -e "$file" ]; then
    [ -e "$given/encryption.key" ] || return 0
    grep -qFf "$given/encryption.key" "$file" ||
      fail "$file has another key, without which the cluster's Secrets are lost: use that one"
{#- One that was edited by hand stays. #}
    [ "$(grep -v '# kubeadm' "$file")" = "$(grep -Eo '[A-Za-z0-9+/]{43}=' "$file" | encryption_config{% if cluster.kubeadm %} | grep -v '# kubeadm'{% endif %})" ] || return 0
  fi
{%- if cluster.magnum %}
{#- Not a random one: a master that takes this one's place must be able to read its snapshots. #}
  { cat "$given/encryption.key" 2>/dev/null ||
    echo "encryption ${CLUSTER_UUID} ${TRUST_ID} ${TRUSTEE_PASSWORD}" | openssl dgst -sha256 -binary | base64; } |
    encryption_config >"$WORK/encryption.yaml"
{%- else %}
  encryption_config <"$given/encryption.key" >"$WORK/encryption.yaml"
{%- endif %}
  place encryption.yaml 0600
}

{# The first key encrypts. All have one name, so that the name in a stored Secret fits whichever is left. The API server
   tries each provider that has the name, and secretbox tells a wrong key. -#}
encryption_config() {
  local key
  cat <<END
apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
- resources: [secrets]
  providers:
{%- if cluster.kubeadm %}
  - identity: {} # kubeadm's masters have no key
{%- endif %}
END
  while read -r key; do
    echo "  - secretbox: {keys: [{name: key1, secret: \"$key\"}]}"
  done
  echo '  - identity: {}'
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

{# These releases read their certificates once. The kubelet starts the stopped containers again. -#}
if [ -e "$changed" ] && systemctl --quiet is-active docker.service; then
  docker ps --quiet --filter 'name=^/?k8s_kube-(apiserver|controller-manager|scheduler|proxy)[._]' | xargs -r docker stop
  systemctl --no-block try-restart kubelet.service flanneld.service
fi
{%- elif params.kubelet_serving_certificates and not machine.bootstraps %}

{# Older kubelets read their serving certificate once. -#}
if [ -e "$changed" ] && systemctl --quiet is-active kubelet.service; then
  systemctl --no-block try-restart kubelet.service
fi
{%- endif %}
rm -f "$changed"
