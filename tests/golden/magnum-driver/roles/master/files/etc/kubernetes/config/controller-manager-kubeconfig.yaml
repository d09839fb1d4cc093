apiVersion: v1
kind: Config
current-context: default
contexts:
- name: default
  context: {cluster: default, user: default}
clusters:
- name: default
  cluster:
    server: "https://127.0.0.1:6443"
    certificate-authority: "/etc/kubernetes/ssl/ca.pem"
users:
- name: default
  user:
    client-certificate: "/etc/kubernetes/ssl/controller-manager.pem"
    client-key: "/etc/kubernetes/ssl/controller-manager-key.pem"
# Root only; no secret
