apiVersion: v1
kind: Config
current-context: default
contexts:
- name: default
  context: {cluster: default, user: default}
clusters:
- name: default
  cluster:
    server: "https://10.0.0.5:8443"
    certificate-authority: "/etc/kubernetes/tls/ca.pem"
users:
- name: default
  user:
    tokenFile: /etc/kubekiln/pki/bootstrap-token
