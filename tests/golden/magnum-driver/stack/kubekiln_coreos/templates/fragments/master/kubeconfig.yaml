#cloud-config
write_files:
- path: "/etc/kubernetes/config/admin-kubeconfig.yaml"
  permissions: "0600"
  content: |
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
        certificate-authority: "$KUBE_CERTS_PATH/ca.pem"
    users:
    - name: default
      user:
        client-certificate: "$KUBE_CERTS_PATH/admin.pem"
        client-key: "$KUBE_CERTS_PATH/admin-key.pem"
    # Root only; no secret
- path: "/etc/kubernetes/config/controller-manager-kubeconfig.yaml"
  permissions: "0600"
  content: |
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
        certificate-authority: "$KUBE_CERTS_PATH/ca.pem"
    users:
    - name: default
      user:
        client-certificate: "$KUBE_CERTS_PATH/controller-manager.pem"
        client-key: "$KUBE_CERTS_PATH/controller-manager-key.pem"
    # Root only; no secret
- path: "/etc/kubernetes/config/scheduler-kubeconfig.yaml"
  permissions: "0600"
  content: |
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
        certificate-authority: "$KUBE_CERTS_PATH/ca.pem"
    users:
    - name: default
      user:
        client-certificate: "$KUBE_CERTS_PATH/scheduler.pem"
        client-key: "$KUBE_CERTS_PATH/scheduler-key.pem"
    # Root only; no secret
- path: "/etc/kubernetes/config/worker-kubeconfig.yaml"
  permissions: "0600"
  content: |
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
        certificate-authority: "$KUBE_CERTS_PATH/ca.pem"
    users:
    - name: default
      user:
        client-certificate: "$KUBE_CERTS_PATH/worker.pem"
        client-key: "$KUBE_CERTS_PATH/worker-key.pem"
    # Root only; no secret
