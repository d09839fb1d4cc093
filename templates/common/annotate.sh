#!/bin/bash
# Gives this machine's Node its annotations, once it has registered.
# shellcheck source=/dev/null
. /opt/kubekiln/lib.sh
load "$RUN/node.env"

annotate() {
  jq '{metadata: {annotations: .}}' /etc/kubekiln/annotations.json |
    curl --silent --fail --globoff --max-time 10 --output /dev/null \
{%- if machine.bootstraps %}
      --cacert "${KUBE_CERTS_PATH}/ca.pem" --cert /var/lib/kubelet/pki/kubelet-client-current.pem \
{%- elif cluster.tls %}
      --cacert "${KUBE_CERTS_PATH}/ca.pem" --cert "${KUBE_CERTS_PATH}/worker.pem" --key "${KUBE_CERTS_PATH}/worker-key.pem" \
{%- endif %}
      --request PATCH --header 'Content-Type: application/merge-patch+json' --data-binary @- "${API_SERVER}/api/v1/nodes/${NODE_NAME}"
}

# An update may take the annotations away meanwhile.
until [ ! -e /etc/kubekiln/annotations.json ] || annotate; do sleep 3; done
