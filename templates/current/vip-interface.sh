#!/bin/bash
# Tells kube-vip which link has this node's address. Given none, it takes that of the default route.
# shellcheck source=/dev/null
. /run/kubekiln/node.env
until link=$(ip -o address show to "${NODE_IP}" | awk '{print $2; exit}') && [[ $link || $SECONDS -gt 30 ]]; do sleep 1; done
[ "$link" != lo ] || link=
echo "interface: \"$link\"" >/run/kubekiln/kube-vip.yaml
