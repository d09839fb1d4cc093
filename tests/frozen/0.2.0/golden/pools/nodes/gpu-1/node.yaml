pool: gpu
parameters:
  ip: "10.0.0.31"
  pool: gpu
files:
  "/etc/hostname": "0644"
  "/etc/kubekiln/node.env": "0644"
