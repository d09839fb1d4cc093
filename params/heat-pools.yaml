# A Heat stack with pools, volumes and no public nodes: only the API has a floating IP.
cluster_name: shop
format: heat
kube_version: v1.36.5
server_image: flatcar-stable
master_flavor: m1.medium
minion_flavor: m1.large
ssh_authorized_keys:
  - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA ops@example
number_of_masters: 3
# Every minion is in a pool, so each can be replaced by one of another flavor, image or version.
number_of_minions: 0
pools:
  web:
    count: 2
  gpu:
    count: 1
    flavor: g1.xlarge
    availability_zone: zone-b
    boot_volume_size: 100
    labels: {accelerator: a100}
    taints: ["gpu=true:NoSchedule"]

boot_volume_size: 40
etcd_volume_size: 10
etcd_volume_type: ssd
anti_affinity: true

floating_ip_enabled: false
master_lb_floating_ip_enabled: true
api_allowed_cidr: [192.0.2.0/24, 198.51.100.0/24]
ssh_allowed_cidr: 10.0.0.0/24
