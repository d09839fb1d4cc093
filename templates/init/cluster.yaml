# `kubekiln schema --report markdown` lists every parameter, and `kubekiln explain` shows the values in effect.
cluster_name: demo
os: flatcar
kube_version: v1.36.5

# Stops a colleague, or CI, from rendering this cluster with an older kubekiln.
# min_kubekiln_version: 0.3.0

# The secrets bundle. Name it here if this file is a layer over others.
# secrets: secrets.yaml

# Who may log in as `core`. Each is a public key, such as the line in ~/.ssh/id_ed25519.pub. `apply` needs yours.
ssh_authorized_keys: []

# Neither may overlap the nodes' own network.
service_cidr: 10.254.0.0/16
pod_cidr: 10.100.0.0/16

# With several masters, nodes need one address for the API: a load balancer or a DNS name.
# api_address: 10.0.0.5

# Refuses pods that could take over their node, outside kube-system. To lift that for one namespace, label it
# pod-security.kubernetes.io/enforce=privileged.
pod_security: baseline

# Kept from pods, so that they cannot starve the system or the kubelet. This fits a machine of 2 GiB; raise it on larger ones.
kubelet_config:
  systemReserved: {cpu: 50m, memory: 192Mi}
  kubeReserved: {cpu: 50m, memory: 256Mi}

nodes:
  master-0: {role: master, ip: 10.0.0.10}
  # With no `ip`, this config serves any number of machines.
  minion: {role: minion}

# extra_args:
#   kubelet: {max-pods: 64}
# files:
#   /etc/motd: {content: "hello\n"}
# addons:
#   manifests: [addons]
