# An environment file as operators wrote it for Magnum's CoreOS driver. kubekiln reads it as it is:
# add `--format heat` for a stack that takes this same file, or `--set api_address=10.0.0.10` for two nodes.
parameters:
  kube_version: v1.5.2_coreos.1
  hyperkube_image_repo: quay.io/coreos/hyperkube
  server_image: CoreOS
  external_network: public
  ssh_key_name: ops
  master_flavor: m1.medium
  minion_flavor: m1.medium
  number_of_masters: 1
  number_of_minions: 2
  portal_network_cidr: 10.254.0.0/16
  flannel_network_cidr: 10.100.0.0/16
  flannel_backend: vxlan
  tls_disabled: False
  kube_allow_priv: "true"
  http_proxy: ""
  discovery_url: https://discovery.invalid/example
  magnum_url: https://magnum.invalid:9511/v1
  auth_url: https://keystone.invalid:5000/v3
  cluster_uuid: 00000000-0000-4000-8000-000000000000
  trustee_user_id: example-trustee
  trustee_password: example-password
  trust_id: example-trust
