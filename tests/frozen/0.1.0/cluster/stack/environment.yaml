# Your values. kubecluster.yaml says which may be changed.
parameters:
  kube_certs_path: "/etc/kubernetes/ssl"
  host_certs_path: "/usr/share/ca-certificates"
  fixed_network_cidr: "10.77.0.0/24"
  insecure_registry_url: "10.77.0.1:5000"
  kube_version: "v1.34.0"
  number_of_masters: 1
  number_of_minions: 1
  flannel_network_cidr: "10.100.0.0/16"
  network_driver: none
