files:
  "/etc/gpu.conf": "0644"
  "/etc/kubekiln/owned": "0644"
  "/etc/kubekiln/registration.env": "0644"
