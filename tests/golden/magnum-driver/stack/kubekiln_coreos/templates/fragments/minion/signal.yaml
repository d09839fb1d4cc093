#cloud-config
write_files:
- path: "/etc/kubekiln/signal.env"
  permissions: "0600"
  content: |
    WAIT_URL="$WAIT_URL"
    WAIT_TOKEN="$WAIT_TOKEN"
    WAIT_SECONDS=$WAIT_CONDITION_TIMEOUT
- path: "/etc/systemd/system/kubekiln-metadata-guard.service"
  permissions: "0644"
  content: |
    [Unit]
    Description=Keep pods from the metadata service, which serves this node's secrets
    Before=kubelet.service

    [Service]
    Type=oneshot
    RemainAfterExit=true
    # PREROUTING sees what pods send, and not what the host itself does.
    ExecStart=/usr/sbin/iptables -w -t raw -I PREROUTING -d 169.254.169.254 -p tcp --dport 80 -j DROP
    ExecStart=-/usr/sbin/ip6tables -w -t raw -I PREROUTING -d fe80::a9fe:a9fe -p tcp --dport 80 -j DROP

    [Install]
    WantedBy=multi-user.target
- path: "/etc/systemd/system/kubekiln-signal.service"
  permissions: "0644"
  content: |
    [Unit]
    Description=Tell Heat whether this node is healthy
    ConditionPathExists=!/var/lib/kubekiln/signalled
    Wants=network-online.target
    After=network-online.target

    [Service]
    ExecStart=/usr/bin/env /opt/kubekiln/bin/signal
    SyslogIdentifier=signal

    [Install]
    WantedBy=multi-user.target
- path: "/opt/kubekiln/bin/signal"
  permissions: "0755"
  content: |
    #!/bin/bash
    # Tells Heat, once, that this node is healthy, or why it is not.
    # shellcheck source=/dev/null
    . /opt/kubekiln/lib.sh
    load /etc/kubekiln/node.env
    load /etc/kubekiln/signal.env
    [ -n "${WAIT_URL}" ] || exit 0
    load /etc/sysconfig/heat-params
    deadline=$((SECONDS + (WAIT_SECONDS < 3600 ? WAIT_SECONDS : 3600) * 4 / 5))

    api() {
      curl --silent --show-error --fail --max-time 10 \
        --cacert "${KUBE_CERTS_PATH}/ca.pem" --cert "${KUBE_CERTS_PATH}/worker.pem" --key "${KUBE_CERTS_PATH}/worker-key.pem" \
        --output "$WORK/node" "${API_SERVER}$1" 2>"$WORK/said"
    }

    is_healthy() {
      api "/api/v1/nodes/${NODE_NAME}" || { reason="not registered: $(head -n 1 "$WORK/said")"; return 1; }
      jq -r '.status.conditions[]? | select(.type == "Ready") | .status + " " + .message' "$WORK/node" >"$WORK/ready"
      grep -q ^True "$WORK/ready" || { reason="not Ready: $(cut -d ' ' -f 2- "$WORK/ready")"; return 1; }
    }

    status=FAILURE
    until errors=$(cd "$RUN" && grep -sH . -- *.error || true) && [ -n "$errors" ] && reason=$errors; do
      if is_healthy; then
        status=SUCCESS reason=healthy
        break
      fi
      [ "$SECONDS" -lt "$deadline" ] || break
      sleep 2
    done

    echo "$status: $reason"
    jq -n --arg status "$status" --arg reason "${NODE_NAME}: ${reason:0:2000}" '{status: $status, reason: $reason}' >"$WORK/body"
    echo "header = \"X-Auth-Token: ${WAIT_TOKEN}\"" >"$WORK/session"
    retry cloud_curl --fail --config "$WORK/session" --data "@$WORK/body" --output /dev/null "${WAIT_URL}" || fail "Heat does not take the signal"
    touch /var/lib/kubekiln/signalled
    [ "$status" = SUCCESS ]
