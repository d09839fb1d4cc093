{#- The token lets its holder ask, and read the masters' records. A node renews its own certificate. -#}
{#- `approve` has no subjects, which takes that right from the token in a cluster where it had it. -#}
{%- for binding in [
  {"name": "request", "group": "system:bootstrappers", "role": "system:node-bootstrapper"},
  {"name": "approve", "group": "", "role": "system:certificates.k8s.io:certificatesigningrequests:nodeclient"},
  {"name": "renew", "group": "system:nodes", "role": "system:certificates.k8s.io:certificatesigningrequests:selfnodeclient"},
  {"name": "records", "group": "system:bootstrappers", "role": "kubekiln:node-records"},
] -%}
---
apiVersion: rbac.authorization.k8s.io/v1
{%- if binding.name == "records" %}
kind: RoleBinding
metadata: {name: "kubekiln:node-{{ binding.name }}", namespace: kube-system}
{%- else %}
kind: ClusterRoleBinding
metadata: {name: "kubekiln:node-{{ binding.name }}"}
{%- endif %}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ binding.role | yaml }}}
subjects: [{% if binding.group %}{apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ binding.group | yaml }}}{% endif %}]
{% endfor -%}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "kubekiln:node-records"}
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [get], resourceNames: [kubekiln-nodes]}
