apiVersion: v1
kind: Secret
metadata: {name: "bootstrap-token-<secret-id>", namespace: kube-system}
type: bootstrap.kubernetes.io/token
data:
  token-id: "PHNlY3JldC1pZD4="
  token-secret: "PHNlY3JldD4="
  usage-bootstrap-authentication: "dHJ1ZQ=="
