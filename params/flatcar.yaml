# Flatcar in a rack: static addresses, a virtual address for the API, and installation by netboot.
cluster_name: rack
os: flatcar
kube_version: v1.36.5
api_address: 10.0.0.5
api_vip: true
ssh_authorized_keys:
  - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA ops@example
install_disk: /dev/sda
ntp_servers: [ntp.example]
network:
  subnet: 10.0.0.0/24
  gateway: 10.0.0.1
  dns: [10.0.0.2]
addons:
  manifests: [addons]

nodes:
  master-0: {role: master, ip: 10.0.0.10, mac: "52:54:00:00:00:10"}
  master-1: {role: master, ip: 10.0.0.11, mac: "52:54:00:00:00:11"}
  master-2: {role: master, ip: 10.0.0.12, mac: "52:54:00:00:00:12"}
  minion-0:
    role: minion
    ip: 10.0.0.20
    mac: "52:54:00:00:00:20"
    labels: {tier: storage}
    network: {bond: {interfaces: [eno1, eno2]}, vlan: 100, mtu: 9000}
  # Any other machine becomes a minion, with its address from DHCP.
  minion: {role: minion}
