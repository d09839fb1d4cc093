role: minion
parameters:
  ip: "10.0.0.20, fd00::20"
  role: minion
files:
  "/etc/NetworkManager/system-connections/kubekiln-enp1s0.nmconnection": "0600"
  "/etc/hostname": "0644"
  "/etc/kubekiln/node.env": "0644"
  "/etc/kubekiln/owned-here": "0644"
  "/etc/kubekiln/ticket": "0600 secret"
