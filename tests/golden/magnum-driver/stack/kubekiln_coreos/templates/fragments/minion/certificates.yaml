#cloud-config
write_files:
- path: "/etc/kubekiln/certificates.plan"
  permissions: "0644"
  content: |
    # shellcheck shell=bash
    # This node's certificates. Part of /opt/kubekiln/bin/certificates.
    authority ca
    authority etcd-ca
    issue etcd-client etcd-ca /CN=etcd-client clientAuth
    issue worker ca "/O=system:nodes/CN=system:node:${NODE_NAME:0:52}" clientAuth
- path: "/etc/sysconfig/heat-params"
  permissions: "0600"
  content: |
    MAGNUM_URL="$MAGNUM_URL"
    AUTH_URL="$AUTH_URL"
    CLUSTER_UUID="$CLUSTER_UUID"
    TRUSTEE_USER_ID="$TRUSTEE_USER_ID"
    TRUSTEE_PASSWORD="$TRUSTEE_PASSWORD"
    TRUST_ID="$TRUST_ID"
    OPENSTACK_CA="$OPENSTACK_CA"
- path: "/etc/systemd/system/kubekiln-certificates.service"
  permissions: "0644"
  content: |
    [Unit]
    Description=Make this node's Kubernetes certificates
    Wants=kubekiln-identify.service
    After=kubekiln-identify.service time-sync.target

    [Service]
    Type=oneshot
    RemainAfterExit=true
    ExecStart=/usr/bin/env /opt/kubekiln/bin/certificates
    SyslogIdentifier=certificates
- path: "/etc/systemd/system/kubekiln-renew.service"
  permissions: "0644"
  content: |
    [Unit]
    Description=Renew Kubernetes certificates that are near their end
    After=kubekiln-certificates.service

    [Service]
    Type=oneshot
    ExecStart=/usr/bin/env /opt/kubekiln/bin/certificates
    SyslogIdentifier=certificates
- path: "/etc/systemd/system/kubekiln-renew.timer"
  permissions: "0644"
  content: |
    [Unit]
    Description=Check the Kubernetes certificates daily

    [Timer]
    OnCalendar=daily
    RandomizedDelaySec=6h

    [Install]
    WantedBy=timers.target
- path: "/opt/kubekiln/bin/certificates"
  permissions: "0755"
  content: |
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

    issue() {
      local name names=
      for name in $(tr , '\n' <<<"${5:-}" | sort -u); do
        if [[ $name == *:* || $name =~ ^[0-9.]+$ ]]; then names+=,IP:$name; else names+=,DNS:$name; fi
      done
      cat >"$WORK/$1.request" <<END
    # $3
    [req]
    distinguished_name = subject
    [subject]
    [leaf]
    basicConstraints = CA:FALSE
    keyUsage = critical,digitalSignature
    extendedKeyUsage = $4
    ${names:+subjectAltName = ${names#,}}
    END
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

    # shellcheck source=/dev/null
    . /opt/kubekiln/signer.sh
    # shellcheck source=/dev/null
    . /etc/kubekiln/certificates.plan

    if [ -e "$changed" ] && systemctl --quiet is-active docker.service; then
      docker ps --quiet --filter 'name=^/?k8s_kube-(apiserver|controller-manager|scheduler|proxy)[._]' | xargs -r docker stop
      systemctl --no-block try-restart kubelet.service flanneld.service
    fi
    rm -f "$changed"
- path: "/opt/kubekiln/signer.sh"
  permissions: "0644"
  content: |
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
