{#- What lets a holder of the token get a node's certificate, and a node renew its own. -#}
{%- for binding in [
  {"name": "request", "group": "system:bootstrappers", "role": "system:node-bootstrapper"},
  {"name": "approve", "group": "system:bootstrappers", "role": "system:certificates.k8s.io:certificatesigningrequests:nodeclient"},
  {"name": "renew", "group": "system:nodes", "role": "system:certificates.k8s.io:certificatesigningrequests:selfnodeclient"},
] -%}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "kubekiln:node-{{ binding.name }}"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ binding.role | yaml }}}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ binding.group | yaml }}}]
{% endfor -%}
