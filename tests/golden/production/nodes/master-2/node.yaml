role: master
parameters:
  ip: "10.2.0.12"
  mac: "52:54:00:02:00:12"
  role: master
files:
  "/etc/hostname": "0644"
  "/etc/kubekiln/etcd-backup.env": "0644"
  "/etc/kubekiln/node.env": "0644"
  "/etc/kubekiln/owned-here": "0644"
  "/etc/kubernetes/manifests/etcd.yaml": "0600"
  "/etc/kubernetes/manifests/kube-apiserver.yaml": "0600"
  "/etc/kubernetes/manifests/kube-vip.yaml": "0600"
  "/etc/systemd/system/kubekiln-identify.service.d/vip-interface.conf": "0644"
  "/opt/kubekiln/bin/vip-interface": "0755"
