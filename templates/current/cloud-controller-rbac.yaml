apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "kubekiln:cloud-controller"}
rules:
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch, update, delete]}
- {apiGroups: [""], resources: [services], verbs: [get, list, watch, patch, update]}
- {apiGroups: [""], resources: [nodes/status, services/status], verbs: [patch, update]}
- {apiGroups: [""], resources: [events], verbs: [create, patch, update]}
- {apiGroups: [authentication.k8s.io, authorization.k8s.io], resources: [tokenreviews, subjectaccessreviews], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "kubekiln:cloud-controller"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "kubekiln:cloud-controller"}
subjects: [{kind: User, name: "kubekiln:cloud-controller"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "kubekiln:cloud-leases", namespace: kube-system}
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: "kubekiln:cloud-leases", namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "kubekiln:cloud-leases"}
subjects: [{kind: User, name: "kubekiln:cloud-controller"}, {kind: User, name: "kubekiln:cinder-csi"}]
