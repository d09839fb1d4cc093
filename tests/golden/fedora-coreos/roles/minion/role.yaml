files:
  "/etc/containerd/certs.d/docker.io/hosts.toml": "0644"
  "/etc/containerd/config.toml": "0644"
  "/etc/kubekiln/certificates.plan": "0644"
  "/etc/kubekiln/cluster.env": "0644"
  "/etc/kubekiln/downloads": "0644"
  "/etc/kubekiln/kubelet-version": "0644"
  "/etc/kubekiln/owned": "0644"
  "/etc/kubekiln/owned-here": "0644"
  "/etc/kubekiln/pki/bootstrap-token": "0600 secret"
  "/etc/kubekiln/pki/ca.pem": "0600 secret"
  "/etc/kubekiln/provisioned": "0644"
  "/etc/kubekiln/registration.env": "0644"
  "/etc/kubernetes/config/bootstrap-kubeconfig.yaml": "0600"
  "/etc/kubernetes/kubelet.yaml": "0600"
  "/etc/modules-load.d/kubekiln.conf": "0644"
  "/etc/sysctl.d/90-kubekiln.conf": "0644"
  "/etc/systemd/network/50-kubekiln-flannel.link": "0644"
  "/etc/systemd/system/kubekiln-certificates.service": "0644"
  "/etc/systemd/system/kubekiln-download.service": "0644"
  "/etc/systemd/system/kubekiln-identify.service": "0644"
  "/etc/systemd/system/kubekiln-metadata-guard.service": "0644"
  "/etc/systemd/system/kubekiln-reboot-lock.socket": "0644"
  "/etc/systemd/system/kubekiln-reboot-lock@.service": "0644"
  "/etc/systemd/system/kubekiln-trust.service": "0644"
  "/etc/systemd/system/kubelet.service": "0644"
  "/etc/systemd/system/kubelet.service.d/10-kubekiln-join.conf": "0644"
  "/etc/systemd/system/var-data.mount": "0644"
  "/etc/systemd/zram-generator.conf": "0644"
  "/etc/zincati/config.d/90-kubekiln.toml": "0644"
  "/etc/zincati/config.d/91-kubekiln-lock.toml": "0644"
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
    "kubekiln-reboot-lock.socket": enabled
    "kubekiln-trust.service": enabled
    "kubelet.service": enabled
    "var-data.mount": enabled
  users:
    core:
      ssh_authorized_keys:
        - "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA ops@example"
  kernel_arguments: ["hugepages=512"]
  other:
    storage:
      filesystems:
        - device: "/dev/sdb"
          format: xfs
          label: data
