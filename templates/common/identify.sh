#!/bin/bash
{#- Works out this node's name and addresses, unless its config gives them. #}
# shellcheck source=/dev/null
. /opt/kubekiln/lib.sh
load /etc/kubekiln/node.env
{#- Heat gives a server both. #}
{%- if not cluster.in_stack %}

{# The interface and source address of the route to the API in one family. -#}
route_to_api() {
  local target=${API_ADDRESS}
  [[ $target == *:* || $target =~ ^[0-9.]+$ ]] || target=$(getent "ahostsv$1" "$target" | awk 'NR == 1 {print $1}')
  ip "-$1" -o route get "$target" 2>/dev/null | sed -n 's/.* dev \([^ ]*\).* src \([^ ]*\).*/\1 \2/p'
}

find_addresses() {
{%- if machine.node_subnet %}
  local family range address ranges found=
  for family in ${ADDRESS_FAMILIES}; do
    address='' ranges=''
    for range in ${NODE_SUBNET}; do
      [[ $family$range == 6*:* || ($family == 4 && $range != *:*) ]] || continue
      ranges=yes
      address=${address:-$(ip -o address show to "$range" scope global | awk '!/temporary|tentative/ {print $4; exit}')}
    done
    [ -n "$ranges" ] || read -r _ address < <(route_to_api "$family") ||
      address=$(ip "-$family" -o address show scope global | awk '!/temporary|tentative/ {print $4; exit}')
{%- else %}
  local family device address found=
  read -r device address < <(route_to_api 4 || true; route_to_api 6 || true) || return 1
  for family in ${ADDRESS_FAMILIES}; do
    read -r _ address < <(route_to_api "$family") ||
      address=$(ip "-$family" -o address show dev "$device" scope global | awk '!/temporary|tentative/ {print $4; exit}')
{%- endif %}
    [ -n "$address" ] || return 1
    found+=,${address%/*}
  done
  NODE_IPS=${found#,}
  NODE_IP=${NODE_IPS%%,*}
}

[ -n "${NODE_IP}" ] || retry find_addresses || fail "this machine has no {% if machine.node_subnet %}address in ${NODE_SUBNET}{% else %}route to the API at ${API_ADDRESS}{% endif %}"

if [ -z "${NODE_NAME}" ]; then
{%- if cluster.openstack and params.os == "fedora-coreos" %}
{#- Unlike Flatcar, it takes its host name from DHCP, where Neutron makes one up of the address. #}
  if [ ! -s /etc/hostname ]; then
    no_proxy='*' NO_PROXY='*' retry afterburn --provider=openstack --hostname="$WORK/hostname" ||
      fail "OpenStack does not say this server's name, which the cloud controller needs"
    hostnamectl set-hostname "$(cut -d. -f1 "$WORK/hostname")"
  fi
{%- endif %}
  NODE_NAME=$(uname -n | tr '[:upper:]_' '[:lower:]-')
{%- if cluster.openstack %}
{#- The cloud controller asks Nova for a server of just this name, and Nova adds a domain such as .novalocal. #}
  NODE_NAME=${NODE_NAME%%.*}
{%- endif %}
{#- Machines that nobody has named all have the same name, and would replace each other in the cluster. #}
  if [[ ${NODE_NAME%%.*} =~ ^(localhost|fedora|flatcar|coreos|linux|\(none\)|)$ ]]; then
{%- if cluster.openstack %}
    fail "the host name is '${NODE_NAME}', and the cloud controller needs the server's name in Nova"
{%- else %}
    NODE_NAME=minion-${NODE_IP//[.:]/-}
    hostnamectl set-hostname "${NODE_NAME}" 2>/dev/null || hostname "${NODE_NAME}"
{%- endif %}
  fi
fi
{%- endif %}

printf 'NODE_NAME=%s\nNODE_IP=%s\nNODE_IPS=%s\n' "${NODE_NAME}" "${NODE_IP}" "${NODE_IPS}" >"$WORK/node.env"
mv "$WORK/node.env" "$RUN/node.env"
