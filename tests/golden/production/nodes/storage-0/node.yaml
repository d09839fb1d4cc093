pool: storage
parameters:
  ip: "10.2.0.30"
  mac: "52:54:00:02:00:30"
  "networks.storage.address": "10.3.0.30/24"
  "networks.storage.routes.0.to": "10.4.0.0/16"
  "networks.storage.routes.0.via": "10.3.0.1"
  pool: storage
files:
  "/etc/hostname": "0644"
  "/etc/kubekiln/node.env": "0644"
  "/etc/kubekiln/owned-here": "0644"
  "/etc/kubekiln/ticket": "0600 secret"
  "/etc/systemd/network/20-kubekiln-eno2.network": "0644"
