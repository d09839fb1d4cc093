"addons.dns": "true"
"addons.timeout": "900"
allow_overlapping_ranges: "false"
api_address: "10.0.0.10"
api_public_address: "10.0.0.10"
api_vip: "false"
arch: arm64
certificate_days: "365"
certificates: local
cinder_csi: "true"
cloud_provider: none
"cluster_dns.port": "1053"
"cluster_dns.replicas": "2"
cluster_domain: "cluster.local"
cluster_name: airgap
cni_plugins_version: "v1.9.1"
dns_service_ip: "10.254.0.10"
download_mirror: "https://mirror.example"
"etcd_backup.every": "6h"
"etcd_backup.folder": "/var/lib/etcd-backups"
"etcd_backup.keep": "28"
flannel_backend: vxlan
flannel_network_subnetlen: "24"
format: ignition
hardening: none
host_certs_path: "/etc/pki"
image_repository: "registry.example:5000/k8s"
kube_allow_priv: "true"
kube_certs_path: "/etc/kubernetes/ssl"
kube_proxy: iptables
kube_version: "v1.36.5"
kubelet_serving_certificates: "true"
kubernetes_port: "6443"
metadata_guard: "true"
"netboot.channel": stable
"network.dns": "10.0.0.2"
"network.gateway": "10.0.0.1, fd00::1"
"network.interface": enp1s0
"network.subnet": "10.0.0.0/24, fd00::/64"
network_driver: flannel
os: fedora-coreos
os_updates: "true"
pod_cidr: "10.100.0.0/16, fd00:100::/56"
reboot_strategy: reboot
reboot_window: "Sun 03:00"
reboot_window_minutes: "60"
"registries.docker.io.mirrors": "https://registry.example:5000"
"roles.minion.ignition.storage.filesystems.0.device": "/dev/sdb"
"roles.minion.ignition.storage.filesystems.0.format": xfs
"roles.minion.ignition.storage.filesystems.0.label": data
"roles.minion.kernel_arguments": "hugepages=512"
"roles.minion.sysctls.vm.max_map_count": "262144"
"roles.minion.units.var-data.mount.content": "<text>"
"roles.minion.units.var-data.mount.enabled": "true"
schedulable_masters: "false"
service_cidr: "10.254.0.0/16, fd00:254::/112"
ssh_authorized_keys: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA ops@example"
system_pods_initial_delay: "30"
system_pods_timeout: "5"
