files:
  "/etc/containerd/config.toml": "0644"
  "/etc/flatcar/update.conf": "0644"
  "/etc/kubekiln/certificates.plan": "0644"
  "/etc/kubekiln/cluster.env": "0644"
  "/etc/kubekiln/downloads": "0644"
  "/etc/kubekiln/kubelet-version": "0644"
  "/etc/kubekiln/no-kube-proxy": "0644"
  "/etc/kubekiln/owned": "0644"
  "/etc/kubekiln/pki/bootstrap-token": "0600 secret"
  "/etc/kubekiln/pki/ca.pem": "0600 secret"
  "/etc/kubekiln/provisioned": "0644"
  "/etc/kubekiln/registration.env": "0644"
  "/etc/kubernetes/config/bootstrap-kubeconfig.yaml": "0600"
  "/etc/kubernetes/kubelet.yaml": "0600"
  "/etc/modules-load.d/kubekiln.conf": "0644"
  "/etc/sysctl.d/90-kubekiln.conf": "0644"
  "/etc/systemd/system/containerd.service.d/10-kubekiln.conf": "0644"
  "/etc/systemd/system/kubekiln-certificates.service": "0644"
  "/etc/systemd/system/kubekiln-download.service": "0644"
  "/etc/systemd/system/kubekiln-identify.service": "0644"
  "/etc/systemd/system/kubekiln-metadata-guard.service": "0644"
  "/etc/systemd/system/kubelet.service": "0600"
  "/etc/systemd/system/kubelet.service.d/10-kubekiln-join.conf": "0600"
  "/etc/systemd/system/locksmithd.service.d/10-kubekiln.conf": "0644"
  "/opt/kubekiln/bin/certificates": "0755"
  "/opt/kubekiln/bin/download": "0755"
  "/opt/kubekiln/bin/identify": "0755"
  "/opt/kubekiln/bin/node-join": "0755"
  "/opt/kubekiln/bin/reboot-lock": "0755"
  "/opt/kubekiln/lib.sh": "0644"
  "/opt/kubekiln/signer.sh": "0644"
system:
  units:
    "kubekiln-metadata-guard.service": enabled
    "kubelet.service": enabled
  users:
    core:
      ssh_authorized_keys:
        - "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA ops@example"
