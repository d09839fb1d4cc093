role: minion
parameters:
  ip: "10.0.0.20"
  role: minion
  taints: "gpu=true:NoSchedule"
files:
  "/etc/hostname": "0644"
  "/etc/kubekiln/node.env": "0644"
  "/etc/kubekiln/registration.env": "0644"
