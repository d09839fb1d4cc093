# Your values. kubecluster.yaml says which may be changed.
parameters:
  kube_certs_path: "/etc/kubernetes/ssl"
  host_certs_path: "/usr/share/ca-certificates"
  fixed_network_cidr: "10.0.0.0/24"
  hyperkube_image_repo: "quay.io/coreos/hyperkube"
  magnum_url: "https://magnum.invalid:9511/v1"
  auth_url: "https://keystone.invalid:5000/v3"
  cluster_uuid: "00000000-0000-4000-8000-000000000000"
  trustee_user_id: example-trustee
  kube_version: "v1.5.2_coreos.1"
  number_of_masters: 1
  number_of_minions: 2
  server_image: CoreOS
  master_flavor: "m1.medium"
  minion_flavor: "m1.medium"
  ssh_key_name: ops
  external_network: public
  tls_disabled: false
  kube_allow_priv: true
  portal_network_cidr: "10.254.0.0/16"
  flannel_network_cidr: "10.100.0.0/16"
  flannel_backend: vxlan
