# A Heat stack on plain OpenStack: three masters behind a load balancer, and Flatcar.
cluster_name: cloud
format: heat
kube_version: v1.36.5
server_image: flatcar-stable
master_flavor: m1.medium
minion_flavor: m1.large
number_of_masters: 3
number_of_minions: 2
ssh_key_name: ops
ssh_allowed_cidr: 192.0.2.0/24
