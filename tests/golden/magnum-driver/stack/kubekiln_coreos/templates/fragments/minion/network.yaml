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
    Environment=FLANNEL_IMAGE_URL=docker://$COREOS_IMAGES/flannel
    Environment=FLANNEL_IMAGE_TAG=v0.11.0
- path: "/etc/systemd/system/flanneld.service.d/10-kubekiln.conf"
  permissions: "0644"
  content: |
    [Unit]
    Wants=kubekiln-identify.service kubekiln-certificates.service
    After=kubekiln-identify.service kubekiln-certificates.service

    [Service]
    EnvironmentFile=/run/kubekiln/node.env
    Environment=FLANNEL_IMAGE_URL=docker://$COREOS_IMAGES/flannel
    Environment=FLANNEL_IMAGE_TAG=v0.11.0
    Environment=ETCD_SSL_DIR=$KUBE_CERTS_PATH
    ExecStartPre=/opt/kubekiln/bin/fetch-image $COREOS_IMAGES/flannel:v0.11.0
    ExecStart=
    ExecStart=/usr/lib/coreos/flannel-wrapper \
      --ip-masq=true \
      --etcd-endpoints=$ETCD_ENDPOINTS \
      --etcd-cafile=$KUBE_CERTS_PATH/etcd-ca.pem \
      --etcd-certfile=$KUBE_CERTS_PATH/etcd-client.pem \
      --etcd-keyfile=$KUBE_CERTS_PATH/etcd-client-key.pem \
      --iface=${NODE_IP}
    TimeoutStartSec=0
