pool: batch
files: {"/etc/kubekiln/node.env": "0644"}
