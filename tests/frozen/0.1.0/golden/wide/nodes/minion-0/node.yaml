role: minion
parameters:
  ip: "10.0.0.20"
  kube_version: "v1.33.4"
  mac: "52:54:00:00:00:20"
  role: minion
  taints: "gpu=:NoSchedule"
files:
  "/etc/hostname": "0644"
  "/etc/kubekiln/node.env": "0644"
  "/etc/kubekiln/owned-here": "0644"
  "/etc/kubekiln/registration.env": "0644"
  "/etc/systemd/network/10-kubekiln-eno1.network": "0644"
