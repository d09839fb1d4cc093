# shellcheck shell=bash disable=SC2154
# Has Magnum sign. Part of /opt/kubekiln/bin/certificates. No credential goes on a command line.
await /etc/sysconfig/heat-params
load /etc/sysconfig/heat-params

attempt() {
  local code=0
  status=$(cloud_curl --output "$WORK/answer" --dump-header "$WORK/headers" --write-out '%{http_code}' "$@" 2>"$WORK/said") || code=$?
  [[ $code != 51 && $code != 60 ]] || fail "cannot verify ${*: -1}: $(head -n 1 "$WORK/said"); set openstack_ca"
  [[ $code == 0 && $status != 5* && $status != 429 ]]
}

ask() {
  retry attempt "${@:2}" || fail "$1 gives no answer (HTTP $status) $(head -n 1 "$WORK/said")"
  [[ $status == 2* ]] || fail "$1 refused with HTTP $status: check the trustee's credentials, trust_id and cluster_uuid"
}

log_in() {
  local keystone=${AUTH_URL%/}
  keystone=${keystone%/v2.0}
  [ -n "${TRUST_ID}" ] || fail "trust_id is empty: Magnum needs cluster_user_trust = true in its [trust] section"
  jq -n '{auth: {identity: {methods: ["password"], password: {user: {id: env.TRUSTEE_USER_ID, password: env.TRUSTEE_PASSWORD} } },
    scope: {"OS-TRUST:trust": {id: env.TRUST_ID} } } }' >"$WORK/login"
  ask Keystone --data "@$WORK/login" "${keystone%/v3}/v3/auth/tokens"
  tr -d '\r' <"$WORK/headers" | awk 'tolower($1) ~ /^x-subject-token/ {printf "header = \"X-Auth-Token: %s\"\n", $2}' >"$WORK/session"
  [ -s "$WORK/session" ] || fail "Keystone gave no token"
}

magnum() {
  [ -s "$WORK/session" ] || log_in
  ask Magnum --config "$WORK/session" --header 'OpenStack-API-Version: container-infra latest' "${@:2}"
  jq -r .pem "$WORK/answer" 2>/dev/null | openssl x509 -out "$WORK/$1" 2>/dev/null || fail "Magnum's answer holds no certificate for $1"
}

ca_type() {
  if [ "$1" = ca ]; then echo kubernetes; else echo "${1%-ca}"; fi
}

authority() {
  ! openssl x509 -in "$certs/$1.pem" -noout 2>/dev/null || return 0
  magnum "$1.pem" "${MAGNUM_URL%/}/certificates/${CLUSTER_UUID}?ca_cert_type=$(ca_type "$1")"
  place "$1.pem" 0644
}

sign() {
  jq -Rs --arg type "$(ca_type "$2")" '{cluster_uuid: env.CLUSTER_UUID, csr: .} + if $type == "kubernetes" then {} else {ca_cert_type: $type} end' \
    "$WORK/$1.csr" >"$WORK/signing"
  magnum "$1.pem" --data "@$WORK/signing" "${MAGNUM_URL%/}/certificates"
}
