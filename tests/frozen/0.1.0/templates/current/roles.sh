#!/bin/bash
# Sets the role labels that kubelets may not set. Only a master's own run makes it a control plane.
# shellcheck source=/dev/null
. /opt/kubekiln/lib.sh
load "$RUN/node.env"
export HOME=$WORK
prefix=node-role.kubernetes.io

/opt/kubekiln/bin/client --request-timeout=30s label nodes --overwrite \
  --selector "kubernetes.io/hostname=${NODE_NAME},!$prefix/control-plane" "$prefix/control-plane="
/opt/kubekiln/bin/client --request-timeout=30s label nodes --overwrite \
  --selector "node.kubernetes.io/role=minion,!$prefix/worker" "$prefix/worker="
