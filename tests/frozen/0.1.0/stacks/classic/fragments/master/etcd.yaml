#cloud-config
write_files:
- path: "/etc/systemd/system/etcd-member.service.d/10-kubekiln.conf"
  permissions: "0644"
  content: |
    [Unit]
    Wants=kubekiln-identify.service kubekiln-certificates.service
    After=kubekiln-identify.service kubekiln-certificates.service

    [Service]
    Environment=ETCD_IMAGE_URL=docker://quay.io/coreos/etcd
    Environment=ETCD_IMAGE_TAG=v3.3.20
    Environment=ETCD_NAME=$NODE_NAME
    Environment=ETCD_ENABLE_V2=true
    Environment="RKT_RUN_ARGS=--insecure-options=image \
      --volume certs,kind=host,source=$KUBE_CERTS_PATH,readOnly=true --mount volume=certs,target=$KUBE_CERTS_PATH \
      --uuid-file-save=/var/lib/coreos/etcd-member-wrapper.uuid"
    ExecStartPre=/opt/kubekiln/bin/fetch-image quay.io/coreos/etcd:v3.3.20
    ExecStart=
    ExecStart=/usr/lib/coreos/etcd-wrapper \
      --initial-cluster=$ETCD_MEMBERS \
      --initial-advertise-peer-urls=https://$NODE_IP:2380 \
      --listen-peer-urls=https://$NODE_IP:2380 \
      --advertise-client-urls=https://$NODE_IP:2379 \
      --listen-client-urls=https://127.0.0.1:2379,https://$NODE_IP:2379 \
      --cert-file=$KUBE_CERTS_PATH/etcd.pem \
      --key-file=$KUBE_CERTS_PATH/etcd-key.pem \
      --trusted-ca-file=$KUBE_CERTS_PATH/etcd-ca.pem \
      --client-cert-auth=true \
      --peer-cert-file=$KUBE_CERTS_PATH/etcd.pem \
      --peer-key-file=$KUBE_CERTS_PATH/etcd-key.pem \
      --peer-trusted-ca-file=$KUBE_CERTS_PATH/etcd-ca.pem \
      --peer-client-cert-auth=true
