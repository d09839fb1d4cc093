# Your values. kubecluster.yaml says which may be changed.
parameters:
  kube_certs_path: "/etc/kubernetes/ssl"
  host_certs_path: "/usr/share/ca-certificates"
  fixed_network_cidr: "10.0.0.0/24"
  kube_version: "v1.36.5"
  number_of_masters: 3
  server_image: flatcar-stable
  master_flavor: "m1.medium"
  minion_flavor: "m1.large"
  ssh_key_name: ops
  ssh_allowed_cidr: "192.0.2.0/24"

# This makes an update fail where Heat would replace a server, a volume or an address.
# A later environment file with `resources` of its own takes its place, so copy it there.
resource_registry:
  resources:
    network: {restricted_actions: replace}
    subnet: {restricted_actions: replace}
    "router*": {restricted_actions: replace}
    api_lb: {restricted_actions: replace}
    api_floating_ip: {restricted_actions: replace}
    service_account_key: {restricted_actions: replace}
    encryption_key: {restricted_actions: replace}
    "server_group_of_*": {restricted_actions: replace}
    master_ports:
      restricted_actions: replace
      "*":
        restricted_actions: replace
        kube-master: {restricted_actions: replace}
        kube-minion: {restricted_actions: replace}
        boot_volume: {restricted_actions: replace}
        etcd_volume: {restricted_actions: replace}
        port: {restricted_actions: replace}
        floating_ip: {restricted_actions: replace}
        made_from: {restricted_actions: replace}
        wait_handle: {restricted_actions: replace}
    kube_masters:
      restricted_actions: replace
      "*":
        restricted_actions: replace
        kube-master: {restricted_actions: replace}
        kube-minion: {restricted_actions: replace}
        boot_volume: {restricted_actions: replace}
        etcd_volume: {restricted_actions: replace}
        port: {restricted_actions: replace}
        floating_ip: {restricted_actions: replace}
        made_from: {restricted_actions: replace}
        wait_handle: {restricted_actions: replace}
    kube_minions:
      restricted_actions: replace
      "*":
        restricted_actions: replace
        kube-master: {restricted_actions: replace}
        kube-minion: {restricted_actions: replace}
        boot_volume: {restricted_actions: replace}
        etcd_volume: {restricted_actions: replace}
        port: {restricted_actions: replace}
        floating_ip: {restricted_actions: replace}
        made_from: {restricted_actions: replace}
        wait_handle: {restricted_actions: replace}
    "pool_*":
      restricted_actions: replace
      "*":
        restricted_actions: replace
        kube-master: {restricted_actions: replace}
        kube-minion: {restricted_actions: replace}
        boot_volume: {restricted_actions: replace}
        etcd_volume: {restricted_actions: replace}
        port: {restricted_actions: replace}
        floating_ip: {restricted_actions: replace}
        made_from: {restricted_actions: replace}
        wait_handle: {restricted_actions: replace}
