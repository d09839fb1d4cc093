role: master
files:
  "/etc/hostname": "0644"
  "/etc/kubekiln/node.env": "0644"
  "/etc/kubernetes/manifests/etcd.yaml": "0644"
  "/etc/kubernetes/manifests/kube-apiserver.yaml": "0644"
