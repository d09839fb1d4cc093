# Fedora CoreOS on Arm, dual stack, with no way out to the internet.
cluster_name: airgap
os: fedora-coreos
kube_version: v1.36.5
arch: arm64
ssh_authorized_keys:
  - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA ops@example
service_cidr: [10.254.0.0/16, "fd00:254::/112"]
pod_cidr: [10.100.0.0/16, "fd00:100::/56"]
image_repository: registry.example:5000/k8s
download_mirror: https://mirror.example
registries:
  docker.io: {mirrors: ["https://registry.example:5000"]}
reboot_strategy: reboot
reboot_window: Sun 03:00
network:
  interface: enp1s0
  subnet: [10.0.0.0/24, "fd00::/64"]
  gateway: [10.0.0.1, "fd00::1"]
  dns: [10.0.0.2]

roles:
  minion:
    kernel_arguments: [hugepages=512]
    sysctls: {vm.max_map_count: 262144}
    ignition:
      storage:
        filesystems: [{device: /dev/sdb, format: xfs, label: data}]
    units:
      var-data.mount:
        enabled: true
        content: |
          [Mount]
          What=/dev/disk/by-label/data
          Where=/var/data

          [Install]
          WantedBy=local-fs.target
nodes:
  master-0: {role: master, ip: [10.0.0.10, "fd00::10"]}
  minion-0: {role: minion, ip: [10.0.0.20, "fd00::20"]}
