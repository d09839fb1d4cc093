#!/bin/bash
{#- Tells Heat, once, that this node is healthy, or why it is not. #}
# shellcheck source=/dev/null
. /opt/kubekiln/lib.sh
load /etc/kubekiln/node.env
load /etc/kubekiln/signal.env
[ -n "${WAIT_URL}" ] || exit 0
{%- if cluster.magnum %}
load /etc/sysconfig/heat-params
{%- endif %}
{#- Heat's clock started before this machine did, and its own time-out gives no reason. The token lasts an hour. #}
deadline=$((SECONDS + (WAIT_SECONDS < 3600 ? WAIT_SECONDS : 3600) * 4 / 5))

api() {
  curl --silent --show-error --fail --max-time 10 \
{%- if machine.bootstraps %}
    --cacert "${KUBE_CERTS_PATH}/ca.pem" --cert /var/lib/kubelet/pki/kubelet-client-current.pem \
{%- elif cluster.tls %}
    --cacert "${KUBE_CERTS_PATH}/ca.pem" --cert "${KUBE_CERTS_PATH}/worker.pem" --key "${KUBE_CERTS_PATH}/worker-key.pem" \
{%- endif %}
    --output "$WORK/node" "${API_SERVER}$1" 2>"$WORK/said"
}

is_healthy() {
  api "/api/v1/nodes/${NODE_NAME}" || { reason="not registered: $({% if machine.bootstraps %}grep -s . "$RUN/node-join.waiting" || {% endif %}head -n 1 "$WORK/said")"; return 1; }
{%- if cluster.openstack %}
  jq -e '.spec | .providerID and all(.taints[]?; .key != "node.cloudprovider.kubernetes.io/uninitialized")' "$WORK/node" >/dev/null ||
    { reason="no provider ID: the cloud controller must log in, and find just one server of this name"; return 1; }
{%- endif %}
{%- if cluster.flannel or params.addons.manifests %}
  jq -r '.status.conditions[]? | select(.type == "Ready") | .status + " " + .message' "$WORK/node" >"$WORK/ready"
  grep -q ^True "$WORK/ready" || { reason="not Ready: $(cut -d ' ' -f 2- "$WORK/ready")"; return 1; }
{%- else %}
{#- With no pod network the node cannot be Ready until someone installs one, so being registered must do. #}
{%- endif %}
{%- if machine.master and (params.addons.dns or params.addons.manifests or not cluster.classic) %}
  [ -e "$RUN/addons.done" ] || { reason="the add-ons are not applied yet"; return 1; }
{%- endif %}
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
