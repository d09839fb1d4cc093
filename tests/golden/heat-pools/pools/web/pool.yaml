files: {"/etc/kubekiln/registration.env": "0644"}
