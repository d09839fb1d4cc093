pool: gpu
parameters:
  ip: "10.0.0.30"
  pool: gpu
files:
  "/etc/hostname": "0644"
  "/etc/kubekiln/node.env": "0644"
