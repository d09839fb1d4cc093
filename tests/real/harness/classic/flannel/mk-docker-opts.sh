#!/bin/bash
# Plays flannel's script of this name, as Container Linux calls it: -d FILE -i
set -euo pipefail
# shellcheck source=/dev/null
. /run/flannel/subnet.env
if $FLANNEL_IPMASQ; then masquerade=false; else masquerade=true; fi
printf '%s\n' "DOCKER_OPT_BIP=--bip=$FLANNEL_SUBNET" "DOCKER_OPT_MTU=--mtu=$FLANNEL_MTU" \
  "DOCKER_OPT_IPMASQ=--ip-masq=$masquerade" >"$2"
