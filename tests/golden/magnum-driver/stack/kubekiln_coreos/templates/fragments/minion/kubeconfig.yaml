#cloud-config
write_files:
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
        server: "https://$API_ADDRESS:6443"
        certificate-authority: "$KUBE_CERTS_PATH/ca.pem"
    users:
    - name: default
      user:
        client-certificate: "$KUBE_CERTS_PATH/worker.pem"
        client-key: "$KUBE_CERTS_PATH/worker-key.pem"
    # Root only; no secret
