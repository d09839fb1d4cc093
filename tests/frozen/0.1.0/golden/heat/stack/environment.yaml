# Your values. kubecluster.yaml says which may be changed.
parameters:
  kube_certs_path: "/etc/kubernetes/ssl"
  host_certs_path: "/usr/share/ca-certificates"
  fixed_network_cidr: "10.0.0.0/24"
  kube_version: "v1.34.3"
  number_of_masters: 3
  number_of_minions: 2
  server_image: flatcar-stable
  master_flavor: "m1.medium"
  minion_flavor: "m1.large"
  ssh_key_name: ops
  ssh_allowed_cidr: "192.0.2.0/24"
