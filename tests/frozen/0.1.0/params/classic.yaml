# Container Linux and hyperkube on bare metal: three masters behind a load balancer, and a proxy.
cluster_name: classic
kube_version: v1.18.8
api_address: api.classic.example
http_proxy: http://proxy.example:3128
https_proxy: http://proxy.example:3128
no_proxy: [.example]
fixed_network_cidr: 10.0.0.0/24
ssh_authorized_keys:
  - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA ops@example

extra_args:
  kubelet: {max-pods: 64}
files:
  /etc/motd: {content: "This machine is configured by kubekiln.\n"}
units:
  locksmithd.service: {mask: true}

roles:
  minion:
    labels: {tier: web}
nodes:
  master-0: {role: master, ip: 10.0.0.10}
  master-1: {role: master, ip: 10.0.0.11}
  master-2: {role: master, ip: 10.0.0.12}
  minion-0: {role: minion, ip: 10.0.0.20, taints: ["gpu=true:NoSchedule"]}
