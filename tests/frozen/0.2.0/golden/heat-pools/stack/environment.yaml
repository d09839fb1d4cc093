# Your values. kubecluster.yaml says which may be changed.
parameters:
  kube_certs_path: "/etc/kubernetes/ssl"
  host_certs_path: "/usr/share/ca-certificates"
  fixed_network_cidr: "10.0.0.0/24"
  kube_version: "v1.34.3"
  number_of_masters: 3
  number_of_minions: 0
  server_image: flatcar-stable
  master_flavor: "m1.medium"
  minion_flavor: "m1.large"
  floating_ip_enabled: false
  master_lb_floating_ip_enabled: true
  api_allowed_cidr: "192.0.2.0/24,198.51.100.0/24"
  ssh_allowed_cidr: "10.0.0.0/24"
  boot_volume_size: 40
  etcd_volume_size: 10
  etcd_volume_type: ssd
  pool_web_count: 2
  pool_gpu_count: 1
  pool_gpu_flavor: "g1.xlarge"
  pool_gpu_availability_zone: zone-b
  pool_gpu_boot_volume_size: "100"
