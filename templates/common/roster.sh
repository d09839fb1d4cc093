#!/bin/bash
{#- Deletes the Node of each minion that Heat has deleted. #}
{#- Heat lists a server from before it is made until after it is deleted. A silent node alone proves nothing. #}
# shellcheck source=/dev/null
. /opt/kubekiln/lib.sh
{#- The library's own trap would record a failure, and so fail the stack. #}
trap 'rm -rf "$WORK"' EXIT
load /etc/kubekiln/node.env
load /etc/kubekiln/signal.env
{%- if cluster.magnum %}
load /etc/sysconfig/heat-params
{#- A node group is a stack of its own, which only the cluster's owner can see. #}
[ -n "${WAIT_URL}" ] || exit 0
login='{auth_url: env.AUTH_URL, user_id: env.TRUSTEE_USER_ID, password: env.TRUSTEE_PASSWORD}'
scope='{"OS-TRUST:trust": {id: env.TRUST_ID} }'
{%- else %}
[ -n "${ROSTER_LOGIN:-}" ] || exit 0
login='env.ROSTER_LOGIN | split(",") | map(split("=") | {key: .[0], value: .[1]}) | from_entries'
scope='{project: {id: .project_id} }'
{%- endif %}
mark=kubekiln.node-restriction.kubernetes.io/in-stack
cd "$WORK" || exit

api() {
  curl -fsS --max-time 30 \
{%- if cluster.tls %}
    --cacert "${KUBE_CERTS_PATH}/ca.pem" --cert "${KUBE_CERTS_PATH}/admin.pem" --key "${KUBE_CERTS_PATH}/admin-key.pem" \
{%- endif %}
    "${@:2}" "${API_SERVER}/api/v1/nodes$1"
}

{# Only a node that was once on the list is marked, so a machine that joined from elsewhere is never deleted. -#}
api '' | jq -r --arg mark $mark '.items[] | if .metadata.labels[$mark] | not then "new " + .metadata.name
  elif any(.status.conditions[]?; .type == "Ready" and .status == "Unknown") then "silent " + .metadata.name else empty end' >nodes
[ -s nodes ] || exit 0

keystone=$(jq -nr "$login"' | .auth_url | rtrimstr("/") | rtrimstr("/v2.0") | rtrimstr("/v3")')
jq -n "$login"' | {auth: {identity: {methods: ["password"], password: {user: {id: .user_id, password} } }, scope: '"$scope} }" >body
project=$(cloud_curl --fail --data @body --dump-header headers "$keystone/v3/auth/tokens?nocatalog" | jq -r .token.project.id)
tr -d '\r' <headers | awk 'tolower($1) ~ /^x-subject-token/ {printf "header = \"X-Auth-Token: %s\"\n", $2}' >session
cloud_curl --fail --config session "${WAIT_URL%/*/stacks/*}/$project/software_deployments/metadata/kubekiln-roster" |
  jq -r '.metadata[].name' >roster
grep -qxF "${NODE_NAME}" roster || fail "Heat's list lacks this master, so it is not the stack's"

while read -r state name; do
  if grep -qxF "$name" roster; then
    [ "$state" != new ] || api "/$name" -X PATCH -H 'Content-Type: application/merge-patch+json' \
      -d '{"metadata": {"labels": {"'$mark'": "true"} } }' -o /dev/null
  elif [ "$state" = silent ]; then
    echo "deleting the node $name, whose server is gone"
    api "/$name" -X DELETE -o /dev/null
  fi
done <nodes
