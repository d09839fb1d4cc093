pool: gpu
files: {"/etc/kubekiln/node.env": "0644"}
