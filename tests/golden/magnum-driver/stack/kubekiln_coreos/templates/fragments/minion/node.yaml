#cloud-config
write_files:
- path: "/etc/hostname"
  permissions: "0644"
  content: |
    $NODE_NAME
- path: "/etc/kubekiln/cluster.env"
  permissions: "0644"
  content: |
    API_ADDRESS="$API_ADDRESS"
    API_SERVER="https://$API_ADDRESS:6443"
    KUBE_CERTS_PATH="$KUBE_CERTS_PATH"
    ADDRESS_FAMILIES="4"
- path: "/etc/kubekiln/node.env"
  permissions: "0644"
  content: |
    NODE_NAME="$NODE_NAME"
    NODE_IP="$NODE_IP"
    NODE_IPS="$NODE_IP"
- path: "/etc/kubekiln/provisioned"
  permissions: "0644"
  content: |
    # Changing any of these takes a newly provisioned machine.
    cluster_name=coreos
    role=minion
    os=container-linux
    certificates=magnum
    kube_certs_path=$KUBE_CERTS_PATH
    service_cidr=10.254.0.0/16
    pod_cidr=10.100.0.0/16
    flannel_network_subnetlen=24
    network_driver=flannel
    ignition_and_kernel_arguments=e3b0c44298fc1c14
- path: "/etc/kubekiln/registration.env"
  permissions: "0644"
  content: |
    REGISTRATION_FLAGS="--node-labels=$MINION_LABELS"
- path: "/etc/systemd/system/kubekiln-identify.service"
  permissions: "0644"
  content: |
    [Unit]
    Description=Find this node's name and addresses
    Wants=network-online.target
    After=network-online.target

    [Service]
    Type=oneshot
    RemainAfterExit=true
    ExecStart=/usr/bin/env /opt/kubekiln/bin/identify
    SyslogIdentifier=identify
- path: "/opt/kubekiln/bin/identify"
  permissions: "0755"
  content: |
    #!/bin/bash
    # Works out this node's name and addresses, unless its config gives them.
    # shellcheck source=/dev/null
    . /opt/kubekiln/lib.sh
    load /etc/kubekiln/node.env

    route_to_api() {
      local target=${API_ADDRESS}
      [[ $target == *:* || $target =~ ^[0-9.]+$ ]] || target=$(getent "ahostsv$1" "$target" | awk 'NR == 1 {print $1}')
      ip "-$1" -o route get "$target" 2>/dev/null | sed -n 's/.* dev \([^ ]*\).* src \([^ ]*\).*/\1 \2/p'
    }

    find_addresses() {
      local family device address found=
      read -r device address < <(route_to_api 4 || true; route_to_api 6 || true) || return 1
      for family in ${ADDRESS_FAMILIES}; do
        read -r _ address < <(route_to_api "$family") ||
          address=$(ip "-$family" -o address show dev "$device" scope global | awk '!/temporary|tentative/ {print $4; exit}')
        [ -n "$address" ] || return 1
        found+=,${address%/*}
      done
      NODE_IPS=${found#,}
      NODE_IP=${NODE_IPS%%,*}
    }

    [ -n "${NODE_IP}" ] || retry find_addresses || fail "this machine has no route to the API at ${API_ADDRESS}"

    if [ -z "${NODE_NAME}" ]; then
      NODE_NAME=$(uname -n | tr '[:upper:]_' '[:lower:]-')
      if [[ ${NODE_NAME%%.*} =~ ^(localhost|fedora|flatcar|coreos|linux|\(none\)|)$ ]]; then
        NODE_NAME=minion-${NODE_IP//[.:]/-}
        hostnamectl set-hostname "${NODE_NAME}" 2>/dev/null || hostname "${NODE_NAME}"
      fi
    fi

    printf 'NODE_NAME=%s\nNODE_IP=%s\nNODE_IPS=%s\n' "${NODE_NAME}" "${NODE_IP}" "${NODE_IPS}" >"$WORK/node.env"
    mv "$WORK/node.env" "$RUN/node.env"
- path: "/opt/kubekiln/lib.sh"
  permissions: "0644"
  content: |
    # shellcheck shell=bash
    # What kubekiln's scripts share. Each leaves its outcome in /run/kubekiln, as NAME.done or NAME.error.
    set -euo pipefail

    RUN=/run/kubekiln
    job=${0##*/}
    mkdir -p "$RUN" /var/lib/kubekiln
    WORK=$(mktemp -d "$RUN/$job.XXXXXX")

    finish() {
      if [ "$?" = 0 ]; then
        rm -f "$RUN/$job.error"
        touch "$RUN/$job.done"
      else
        cat "$WORK/reason" >"$RUN/$job.error" 2>/dev/null || echo "see the journal" >"$RUN/$job.error"
      fi
      rm -rf "$WORK"
    }
    trap finish EXIT
    trap 'exit 143' TERM INT

    fail() {
      echo "$*" | tee "$WORK/reason" >&2
      exit 1
    }

    load() {
      set -a
      # shellcheck source=/dev/null
      . "$1"
      set +a
    }

    retry() {
      local deadline=$((SECONDS + ${KUBEKILN_PATIENCE:-300}))
      until "$@"; do
        [ "$SECONDS" -lt "$deadline" ] || return 1
        sleep 2
      done
    }

    cloud_curl() {
      if [ -n "${OPENSTACK_CA:-}" ]; then
        cat /etc/ssl/certs/ca-certificates.crt /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem >"$WORK/trust" 2>/dev/null || true
        printf '\n%b\n' "${OPENSTACK_CA}" >>"$WORK/trust"
        set -- --cacert "$WORK/trust" "$@"
      fi
      curl --silent --show-error --max-time 60 --header 'Content-Type: application/json' "$@"
    }

    load /etc/kubekiln/cluster.env
    [ ! -e /etc/kubekiln/proxy.env ] || load /etc/kubekiln/proxy.env
