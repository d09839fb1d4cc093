# Sound files for flags to name. A question gets those that it mentions, under /etc/kubernetes/config.
abac.jsonl: |
  {"apiVersion": "abac.authorization.kubernetes.io/v1beta1", "kind": "Policy", "spec": {"user": "a", "readonly": true}}
admission.yaml: |
  apiVersion: apiserver.config.k8s.io/v1
  kind: AdmissionConfiguration
  plugins:
  - name: EventRateLimit
    configuration:
      apiVersion: eventratelimit.admission.k8s.io/v1alpha1
      kind: Configuration
      limits: [{type: Server, qps: 50, burst: 100}]
audit.yaml: |
  apiVersion: audit.k8s.io/v1
  kind: Policy
  rules: [{level: Metadata}]
authentication.yaml: |
  apiVersion: apiserver.config.k8s.io/v1alpha1
  kind: AuthenticationConfiguration
  jwt: []
authorization.yaml: |
  apiVersion: apiserver.config.k8s.io/v1alpha1
  kind: AuthorizationConfiguration
  authorizers: [{type: Node, name: node}, {type: RBAC, name: rbac}]
tokens.csv: |
  example,someone,1
webhook.yaml: |
  apiVersion: v1
  kind: Config
  current-context: hook
  contexts: [{name: hook, context: {cluster: hook}}]
  clusters: [{name: hook, cluster: {server: "https://127.0.0.1:1"}}]
