#cloud-config
write_files:
- path: "/etc/systemd/system/docker.service.d/10-kubekiln-flannel.conf"
  permissions: "0644"
  content: |
    [Unit]
    Wants=flanneld.service
    After=flanneld.service flannel-docker-opts.service
    StartLimitIntervalSec=0

    [Service]
    ExecStartPre=/usr/bin/test -s /run/flannel/flannel_docker_opts.env
    ExecStartPost=-/usr/bin/env ip link set docker0 promisc on
    RestartSec=10
- path: "/etc/systemd/system/flannel-docker-opts.service.d/10-kubekiln.conf"
  permissions: "0644"
  content: |
    [Service]
    Environment=FLANNEL_IMAGE_URL=docker://quay.io/coreos/flannel
    Environment=FLANNEL_IMAGE_TAG=v0.11.0
- path: "/etc/systemd/system/flanneld.service.d/10-kubekiln.conf"
  permissions: "0644"
  content: |
    [Unit]
    Wants=kubekiln-identify.service kubekiln-certificates.service
    After=kubekiln-identify.service kubekiln-certificates.service

    [Service]
    EnvironmentFile=/run/kubekiln/node.env
    Environment=FLANNEL_IMAGE_URL=docker://quay.io/coreos/flannel
    Environment=FLANNEL_IMAGE_TAG=v0.11.0
    Environment=ETCD_SSL_DIR=$KUBE_CERTS_PATH
    ExecStartPre=/opt/kubekiln/bin/fetch-image quay.io/coreos/flannel:v0.11.0
    ExecStartPre=/opt/kubekiln/bin/flannel-config
    ExecStart=
    ExecStart=/usr/lib/coreos/flannel-wrapper \
      --ip-masq=true \
      --etcd-endpoints=$ETCD_ENDPOINTS \
      --etcd-cafile=$KUBE_CERTS_PATH/etcd-ca.pem \
      --etcd-certfile=$KUBE_CERTS_PATH/etcd-client.pem \
      --etcd-keyfile=$KUBE_CERTS_PATH/etcd-client-key.pem \
      --iface=${NODE_IP}
    TimeoutStartSec=0
- path: "/opt/kubekiln/bin/flannel-config"
  permissions: "0755"
  content: |
    #!/bin/bash
    # Tells flannel, through etcd, which addresses pods get.
    # shellcheck source=/dev/null
    . /opt/kubekiln/lib.sh

    retry curl --silent --show-error --fail --max-time 10 --output /dev/null --request PUT \
      --cacert "${KUBE_CERTS_PATH}/etcd-ca.pem" \
      --cert "${KUBE_CERTS_PATH}/etcd-client.pem" --key "${KUBE_CERTS_PATH}/etcd-client-key.pem" \
      --data-urlencode 'value={"Network": "10.100.0.0/16", "SubnetLen": 24, "Backend": {"Type": "vxlan"}}' \
      https://127.0.0.1:2379/v2/keys/coreos.com/network/config ||
      fail "etcd does not take flannel's configuration; are most of the masters up?"
