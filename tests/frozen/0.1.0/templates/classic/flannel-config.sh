#!/bin/bash
# Tells flannel, through etcd, which addresses pods get.
# shellcheck source=/dev/null
. /opt/kubekiln/lib.sh

retry curl --silent --show-error --fail --max-time 10 --output /dev/null --request PUT \
{%- if cluster.tls %}
  --cacert "${KUBE_CERTS_PATH}/etcd-ca.pem" \
  --cert "${KUBE_CERTS_PATH}/etcd-client.pem" --key "${KUBE_CERTS_PATH}/etcd-client-key.pem" \
{%- endif %}
  --data-urlencode 'value={"Network": "{{ cluster.pod_cidr_ipv4 }}", "SubnetLen": {{ params.flannel_network_subnetlen }}, "Backend": {"Type": "{{ params.flannel_backend }}"}}' \
  http{% if cluster.tls %}s{% endif %}://127.0.0.1:2379/v2/keys/coreos.com/network/config ||
  fail "etcd does not take flannel's configuration; are most of the masters up?"
