pool: general
files:
  "/etc/kubekiln/node.env": "0644"
  "/etc/kubekiln/ticket": "0600 secret"
