#cloud-config
write_files:
- path: "/etc/systemd/system/kubelet.service"
  permissions: "0644"
  content: |
    [Unit]
    Description=Kubernetes kubelet
    Wants=docker.service kubekiln-identify.service kubekiln-certificates.service
    After=docker.service kubekiln-identify.service kubekiln-certificates.service

    [Service]
    EnvironmentFile=/run/kubekiln/node.env
    EnvironmentFile=/etc/kubekiln/registration.env
    Environment=KUBELET_IMAGE_URL=docker://$HYPERKUBE_IMAGE_REPO
    Environment=KUBELET_IMAGE_TAG=$KUBE_VERSION
    Environment="RKT_RUN_ARGS=--insecure-options=image --uuid-file-save=/run/kubekiln/kubelet.uuid \
      --volume certs,kind=host,source=$KUBE_CERTS_PATH,readOnly=true --mount volume=certs,target=$KUBE_CERTS_PATH \
      --volume resolv,kind=host,source=/etc/resolv.conf --mount volume=resolv,target=/etc/resolv.conf"
    EnvironmentFile=-/run/kubekiln/kubelet.env
    ExecStartPre=/usr/bin/rm -f /run/kubekiln/kubelet.env
    ExecStartPre=/bin/sh -c 'echo "RKT_RUN_ARGS=$$RKT_RUN_ARGS" | sed -r "s:--mount volume=certs,target=(/etc/kubernetes|/var/lib/docker|/var/lib/kubelet|/var/log)(/[^ ]*)? ::" >/run/kubekiln/kubelet.env'
    ExecStartPre=/usr/bin/mkdir -p /etc/kubernetes/manifests /var/log/containers
    ExecStartPre=-/usr/bin/rkt rm --uuid-file=/run/kubekiln/kubelet.uuid
    ExecStartPre=/opt/kubekiln/bin/fetch-image $HYPERKUBE_IMAGE_REPO:$KUBE_VERSION
    ExecStart=/usr/lib/coreos/kubelet-wrapper \
      --hostname-override=${NODE_NAME} \
      --node-ip=${NODE_IP} \
      --kubeconfig=/etc/kubernetes/config/worker-kubeconfig.yaml \
      --pod-manifest-path=/etc/kubernetes/manifests \
      --pod-infra-container-image=$KUBERNETES_IMAGES/pause:3.1 \
      --volume-plugin-dir=/var/lib/kubelet/volumeplugins \
      --read-only-port=0 \
      --allow-privileged=true \
      --cadvisor-port=0 \
      --anonymous-auth=false \
      --client-ca-file=$KUBE_CERTS_PATH/ca.pem \
      --cluster-dns=10.254.0.10 \
      --cluster-domain=cluster.local \
      $REGISTRATION_FLAGS
    ExecStop=-/usr/bin/rkt stop --uuid-file=/run/kubekiln/kubelet.uuid
    TimeoutStartSec=0
    Restart=always
    RestartSec=10

    [Install]
    WantedBy=multi-user.target
