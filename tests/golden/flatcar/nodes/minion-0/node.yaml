role: minion
parameters:
  ip: "10.0.0.20"
  "labels.tier": storage
  mac: "52:54:00:00:00:20"
  "network.bond.interfaces": "eno1, eno2"
  "network.mtu": "9000"
  "network.vlan": "100"
  role: minion
files:
  "/etc/hostname": "0644"
  "/etc/kubekiln/node.env": "0644"
  "/etc/kubekiln/owned-here": "0644"
  "/etc/kubekiln/registration.env": "0644"
  "/etc/kubekiln/ticket": "0600 secret"
  "/etc/systemd/network/10-kubekiln-bond0.netdev": "0644"
  "/etc/systemd/network/10-kubekiln-bond0.network": "0644"
  "/etc/systemd/network/10-kubekiln-eno1.network": "0644"
  "/etc/systemd/network/10-kubekiln-eno2.network": "0644"
  "/etc/systemd/network/10-kubekiln-vlan100.netdev": "0644"
  "/etc/systemd/network/10-kubekiln-vlan100.network": "0644"
