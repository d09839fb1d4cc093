role: minion
files: {"/etc/kubekiln/node.env": "0644"}
