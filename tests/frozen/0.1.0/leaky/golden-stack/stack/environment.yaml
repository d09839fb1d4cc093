# Your values. kubecluster.yaml says which may be changed.
parameters:
  kube_certs_path: "/etc/kubernetes/ssl"
  host_certs_path: "/usr/share/ca-certificates"
  fixed_network_cidr: "10.0.0.0/24"
  kube_version: "v1.34.3"
  number_of_masters: 1
  number_of_minions: 1
