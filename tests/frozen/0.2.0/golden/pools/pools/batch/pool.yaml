files:
  "/etc/kubekiln/registration.env": "0644"
  "/etc/kubernetes/kubelet.yaml": "0600"
