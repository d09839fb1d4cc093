apiVersion: v1
kind: Config
current-context: default
contexts:
- name: default
  context: {cluster: default, user: default}
clusters:
- name: default
  cluster:
    server: "https://127.0.0.1:8443"
    certificate-authority: "/etc/kubernetes/tls/ca.pem"
users:
- name: default
  user:
    client-certificate: "/etc/kubernetes/tls/scheduler.pem"
    client-key: "/etc/kubernetes/tls/scheduler-key.pem"
