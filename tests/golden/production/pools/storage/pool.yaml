files:
  "/etc/kubekiln/owned": "0644"
  "/etc/kubekiln/registration.env": "0644"
  "/etc/systemd/system/kubekiln-disk-var-lib-data.service": "0644"
  "/etc/systemd/system/var-lib-data.mount": "0644"
  "/opt/kubekiln/bin/disk": "0755"
system:
  units:
    "kubekiln-disk-var-lib-data.service": enabled
    "kubekiln-metadata-guard.service": enabled
    "kubelet.service": enabled
    "var-lib-data.mount": enabled
  users:
    core:
      ssh_authorized_keys:
        - "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA ops@example"
