role: minion
parameters:
  ip: "10.0.0.20"
  role: minion
files:
  "/etc/hostname": "0644"
  "/etc/kubekiln/node.env": "0644"
