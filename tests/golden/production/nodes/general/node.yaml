pool: general
files: {"/etc/kubekiln/node.env": "0644"}
