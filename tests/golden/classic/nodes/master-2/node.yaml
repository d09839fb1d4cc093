role: master
parameters:
  ip: "10.0.0.12"
  role: master
files:
  "/etc/hostname": "0644"
  "/etc/kubekiln/etcd-backup.env": "0644"
  "/etc/kubekiln/node.env": "0644"
  "/etc/kubernetes/manifests/kube-apiserver.yaml": "0600"
  "/etc/systemd/system/etcd-member.service.d/10-kubekiln.conf": "0644"
