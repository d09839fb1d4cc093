apiVersion: v1
kind: Secret
metadata: {name: {{ ("bootstrap-token-" ~ secrets.bootstrap_token_id) | yaml }}, namespace: kube-system}
type: bootstrap.kubernetes.io/token
{#- With stringData, every apply would count as a change. #}
data:
  token-id: {{ secrets.bootstrap_token_id | base64 | yaml }}
  token-secret: {{ secrets.bootstrap_token_secret | base64 | yaml }}
  usage-bootstrap-authentication: {{ "true" | base64 | yaml }}
