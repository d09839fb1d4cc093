role: master
parameters:
  ip: "10.0.0.10, fd00::10"
  role: master
files:
  "/etc/NetworkManager/system-connections/kubekiln-enp1s0.nmconnection": "0600"
  "/etc/hostname": "0644"
  "/etc/kubekiln/etcd-backup.env": "0644"
  "/etc/kubekiln/node.env": "0644"
  "/etc/kubekiln/owned-here": "0644"
  "/etc/kubernetes/manifests/etcd.yaml": "0600"
  "/etc/kubernetes/manifests/kube-apiserver.yaml": "0600"
