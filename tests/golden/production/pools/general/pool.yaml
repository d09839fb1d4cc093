files:
  "/etc/kubekiln/owned": "0644"
  "/etc/kubekiln/registration.env": "0644"
  "/etc/kubernetes/kubelet.yaml": "0600"
  "/etc/systemd/system/kubekiln-swap.service": "0644"
  "/opt/kubekiln/bin/swap": "0755"
system:
  units:
    "kubekiln-metadata-guard.service": enabled
    "kubekiln-swap.service": enabled
    "kubelet.service": enabled
  users:
    core:
      ssh_authorized_keys:
        - "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA ops@example"
