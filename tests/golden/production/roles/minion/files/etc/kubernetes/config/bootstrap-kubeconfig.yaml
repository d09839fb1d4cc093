apiVersion: v1
kind: Config
current-context: default
contexts:
- name: default
  context: {cluster: default, user: default}
clusters:
- name: default
  cluster:
    server: "https://10.2.0.5:6443"
    certificate-authority: "/etc/kubernetes/ssl/ca.pem"
users:
- name: default
  user: {}
# Root only; no secret
