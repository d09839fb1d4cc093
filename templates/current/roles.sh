#!/bin/bash
{#- Sets the role labels that kubelets may not set. Only a master's own run makes it a control plane. #}
# shellcheck source=/dev/null
. /opt/kubekiln/lib.sh
load "$RUN/node.env"
export HOME=$WORK
prefix=node-role.kubernetes.io
{%- if not cluster.classic %}

/opt/kubekiln/bin/client --request-timeout=30s label nodes --overwrite \
  --field-selector "metadata.name=${NODE_NAME}" --selector "!$prefix/control-plane" "$prefix/control-plane="
/opt/kubekiln/bin/client --request-timeout=30s label nodes --overwrite \
  --selector "node.kubernetes.io/role=minion,!$prefix/worker" "$prefix/worker="
{%- endif %}
{%- if cluster.pools %}

{# The pools are taken from the nodes, so that another pool changes nothing here. -#}
/opt/kubekiln/bin/client --request-timeout=30s get nodes --selector node.kubernetes.io/pool \
  -o 'jsonpath={range .items[*]}{.metadata.labels.node\.kubernetes\.io/pool}{"\n"}{end}' | sort -u >"$WORK/pools"
while read -r pool; do
{#- With Magnum as the signer a kubelet chooses this label itself, and must not become a master by it. #}
  [[ $pool =~ ^[-a-z0-9]+$ && $pool != control-plane && $pool != master ]] || continue
  /opt/kubekiln/bin/client --request-timeout=30s label nodes --overwrite \
    --selector "node.kubernetes.io/pool=$pool,!$prefix/$pool" "$prefix/$pool=" </dev/null
done <"$WORK/pools"
{%- endif %}
