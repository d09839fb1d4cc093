{#- The first rule that fits a request decides. -#}
apiVersion: {{ item.api_version }}
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: None, verbs: [get], nonResourceURLs: ["/healthz*", "/livez*", "/readyz*"]}
- level: None
  userGroups: ["system:nodes"]
  resources: [{group: coordination.k8s.io, resources: [leases]}]
  namespaces: [kube-node-lease]
- level: None
  users: ["system:kube-controller-manager", "system:kube-scheduler", "system:apiserver"]
  resources: [{group: coordination.k8s.io, resources: [leases]}]
{%- if item.name != "metadata" %}
- level: Metadata
  resources:
  - {group: "", resources: [secrets, configmaps, serviceaccounts/token]}
  - {group: authentication.k8s.io}
- level: {% if item.name == "request" %}Request{% else %}RequestResponse{% endif %}
  verbs: [create, update, patch, delete, deletecollection]
{%- endif %}
- level: Metadata
