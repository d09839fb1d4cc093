{#- The ConfigMap has no `data` here, so applying it again leaves the holder alone. -#}
apiVersion: v1
kind: ConfigMap
metadata: {name: kubekiln-reboot-lock, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "kubekiln:reboot-lock", namespace: kube-system}
rules: [{apiGroups: [""], resources: [configmaps], resourceNames: [kubekiln-reboot-lock], verbs: [get, update]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: "kubekiln:reboot-lock", namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "kubekiln:reboot-lock"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:nodes"}]
{#- A minion has to see whether the holder's Node is gone, and newer releases let it read only its own. #}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "kubekiln:reboot-lock"}
rules: [{apiGroups: [""], resources: [nodes], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "kubekiln:reboot-lock"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "kubekiln:reboot-lock"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:nodes"}]
