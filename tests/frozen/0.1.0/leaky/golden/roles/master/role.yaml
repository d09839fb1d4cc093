files:
  "/etc/app.conf": "0640"
  "/etc/containerd/config.toml": "0644"
  "/etc/flatcar/update.conf": "0644"
  "/etc/kubekiln/addons.plan": "0644"
  "/etc/kubekiln/certificates.plan": "0644"
  "/etc/kubekiln/cluster.env": "0644"
  "/etc/kubekiln/downloads": "0644"
  "/etc/kubekiln/owned": "0644"
  "/etc/kubekiln/pki/ca-key.pem": "0600 secret"
  "/etc/kubekiln/pki/ca.pem": "0600 secret"
  "/etc/kubekiln/pki/encryption.key": "0600 secret"
  "/etc/kubekiln/pki/etcd-ca-key.pem": "0600 secret"
  "/etc/kubekiln/pki/etcd-ca.pem": "0600 secret"
  "/etc/kubekiln/pki/front-proxy-ca-key.pem": "0600 secret"
  "/etc/kubekiln/pki/front-proxy-ca.pem": "0600 secret"
  "/etc/kubekiln/pki/service-account.key": "0600 secret"
  "/etc/kubekiln/provisioned": "0644"
  "/etc/kubekiln/registration.env": "0644"
  "/etc/kubernetes/addons/bootstrap-token.yaml": "0600 secret"
  "/etc/kubernetes/addons/bootstrap.yaml": "0644"
  "/etc/kubernetes/addons/coredns.yaml": "0644"
  "/etc/kubernetes/addons/flannel.yaml": "0644"
  "/etc/kubernetes/addons/kube-proxy.yaml": "0644"
  "/etc/kubernetes/config/admin-kubeconfig.yaml": "0644"
  "/etc/kubernetes/config/controller-manager-kubeconfig.yaml": "0644"
  "/etc/kubernetes/config/scheduler-kubeconfig.yaml": "0644"
  "/etc/kubernetes/config/worker-kubeconfig.yaml": "0644"
  "/etc/kubernetes/kubelet.yaml": "0644"
  "/etc/kubernetes/manifests/kube-controller-manager.yaml": "0644"
  "/etc/kubernetes/manifests/kube-scheduler.yaml": "0644"
  "/etc/modules-load.d/kubekiln.conf": "0644"
  "/etc/sysctl.d/90-kubekiln.conf": "0644"
  "/etc/systemd/system/containerd.service.d/10-kubekiln.conf": "0644"
  "/etc/systemd/system/kubekiln-addons.service": "0644"
  "/etc/systemd/system/kubekiln-certificates.service": "0644"
  "/etc/systemd/system/kubekiln-download.service": "0644"
  "/etc/systemd/system/kubekiln-identify.service": "0644"
  "/etc/systemd/system/kubekiln-renew.service": "0644"
  "/etc/systemd/system/kubekiln-renew.timer": "0644"
  "/etc/systemd/system/kubekiln-roles.service": "0644"
  "/etc/systemd/system/kubekiln-roles.timer": "0644"
  "/etc/systemd/system/kubelet.service": "0644"
  "/etc/systemd/system/kubelet.service.d/aws.conf": "0644"
  "/opt/kubekiln/bin/addons": "0755"
  "/opt/kubekiln/bin/certificates": "0755"
  "/opt/kubekiln/bin/client": "0755"
  "/opt/kubekiln/bin/download": "0755"
  "/opt/kubekiln/bin/identify": "0755"
  "/opt/kubekiln/bin/roles": "0755"
  "/opt/kubekiln/lib.sh": "0644"
  "/opt/kubekiln/signer.sh": "0644"
system:
  units:
    "kubekiln-addons.service": enabled
    "kubekiln-renew.timer": enabled
    "kubekiln-roles.timer": enabled
    "kubelet.service": enabled
  kernel_arguments:
    - quiet
    - "rd.iscsi.password=hunter2"
    - "netroot=iscsi:user:hunter2@10.0.0.1::::iqn.example"
    - "rd.luks.pass=hunter2"
  other:
    storage:
      luks:
        - name: data
          device: "/dev/sdb"
          keyFile: {source: "<secret>"}
      files:
        - path: "/etc/app.key"
          mode: 384
          contents: {source: "data:,hunter2"}
        - path: "/etc/app.env"
          contents: {source: "data:,API_TOKEN=hunter2"}
