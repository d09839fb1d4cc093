files:
  "/etc/kubekiln/registration.env": "0644"
  "/etc/kubekiln/ticket": "0600 secret"
