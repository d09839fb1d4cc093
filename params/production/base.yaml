# What staging and production share. Give one of their files after this one.
# The hosts under .example and the digests stand for your own.
os: flatcar
kube_version: v1.36.5
api_vip: true
install_disk: /dev/sda
# Bare metal has no limit, unlike OpenStack.
max_user_data_bytes: 0
ssh_authorized_keys:
  - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA ops@example

hardening: cis
audit: {policy: metadata}
pod_security: {enforce: baseline, warn: restricted}
oidc:
  issuer_url: https://id.example
  client_id: kubernetes
  username_claim: email
  username_prefix: "oidc:"
  groups_claim: groups
  groups_prefix: "oidc:"

# Cilium provides the pods' network and Services.
network_driver: none
kube_proxy: none
addons:
  manifests:
    - url: https://manifests.example/cilium-1.20.0.yaml
      sha256: "1111111111111111111111111111111111111111111111111111111111111111"
    # Argo CD upgrades itself from then on.
    - url: https://manifests.example/argocd-3.5.1.yaml
      sha256: "2222222222222222222222222222222222222222222222222222222222222222"
      namespace: argocd
      apply: once
    - addons/admins.yaml
    - {path: addons/team, namespace: team}

# Masters take turns, so the API stays up.
reboot_strategy: reboot

roles:
  master:
    mounts:
      /var/lib/etcd: {device: /dev/nvme0n1}

pools:
  general:
    swap: {zram: true}
  storage:
    labels: {tier: storage}
    taints: ["storage=true:NoSchedule"]
    mounts:
      /var/lib/data: {device: /dev/sdb, format: xfs}
    networks:
      storage: {interface: eno2, mtu: 9000}
  gpu:
    labels: {accelerator: nvidia}
    taints: ["gpu=true:NoSchedule"]
    system_extensions:
      nvidia-drivers-570: {}
