files:
  "/etc/containerd/certs.d/docker.io/hosts.toml": "0644"
  "/etc/containerd/certs.d/registry.example:5000/hosts.toml": "0600 secret"
  "/etc/containerd/certs.d/scratch.example:5000/hosts.toml": "0644"
  "/etc/containerd/config.toml": "0644"
  "/etc/flatcar/update.conf": "0644"
  "/etc/hello.conf": "0640 root:core"
  "/etc/hello.key": "0600 secret"
  "/etc/kubekiln/certificates.plan": "0644"
  "/etc/kubekiln/checksums": "0644"
  "/etc/kubekiln/cluster.env": "0644"
  "/etc/kubekiln/downloads": "0644"
  "/etc/kubekiln/owned": "0644"
  "/etc/kubekiln/pki/bootstrap-token": "0600 secret"
  "/etc/kubekiln/pki/ca.pem": "0600 secret"
  "/etc/kubekiln/provisioned": "0644"
  "/etc/kubekiln/proxy.env": "0600 secret"
  "/etc/kubekiln/registration.env": "0644"
  "/etc/kubernetes/config/bootstrap-kubeconfig.yaml": "0644"
  "/etc/kubernetes/kubelet.yaml": "0644"
  "/etc/modules-load.d/kubekiln.conf": "0644"
  "/etc/motd": "0644"
  "/etc/ssl/certs/kubekiln.pem": "0644"
  "/etc/sysctl.d/90-kubekiln.conf": "0644"
  "/etc/systemd/system/containerd.service.d/10-kubekiln.conf": "0644"
  "/etc/systemd/system/containerd.service.d/20-kubekiln-proxy.conf": "0644"
  "/etc/systemd/system/hello.service": "0644"
  "/etc/systemd/system/kubekiln-certificates.service": "0644"
  "/etc/systemd/system/kubekiln-download.service": "0644"
  "/etc/systemd/system/kubekiln-identify.service": "0644"
  "/etc/systemd/system/kubekiln-trust.service": "0644"
  "/etc/systemd/system/kubelet.service": "0644"
  "/etc/systemd/system/kubelet.service.d/20-nice.conf": "0644"
  "/etc/systemd/system/update-engine.service.d/20-kubekiln-proxy.conf": "0644"
  "/etc/systemd/timesyncd.conf.d/kubekiln.conf": "0644"
  "/opt/bin/hello": "0755"
  "/opt/kubekiln/bin/certificates": "0755"
  "/opt/kubekiln/bin/download": "0755"
  "/opt/kubekiln/bin/identify": "0755"
  "/opt/kubekiln/lib.sh": "0644"
  "/opt/kubekiln/signer.sh": "0644"
  "/var/lib/kubelet/config.json": "0600 secret"
system:
  units:
    "hello.service": enabled
    "kubekiln-trust.service": enabled
    "kubelet.service": enabled
    "locksmithd.service": masked
  users:
    ops:
      ssh_authorized_keys:
        - "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA ops@example"
      groups: [sudo]
      shell: "/bin/bash"
  kernel_arguments: ["console=ttyS0,115200", "hugepages=512"]
  other:
    storage:
      files:
        - path: "/etc/issue.d/site.issue"
          mode: 420
          contents: {source: "data:,north"}
      directories:
        - path: "/var/lib/scratch"
          mode: 448
