apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: kubekiln-nodes}
spec:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [nodes, nodes/status]}
    - {apiGroups: [certificates.k8s.io], apiVersions: [v1], operations: [CREATE], resources: [certificatesigningrequests]}
  matchConditions:
  - {name: kubelet, expression: "request.userInfo.username.startsWith('system:node:')"}
  variables:
  - {name: name, expression: "request.userInfo.username.substring(12)"}
  - {name: record, expression: "params.?data[?variables.name].orValue('none - -').split(' ')"}
  - {name: labels, expression: "request.kind.kind != 'Node' ? [] : object.metadata.?labels.orValue({}).filter(key,
      oldObject == null || oldObject.metadata.?labels[?key] != object.metadata.?labels[?key]).map(key, [key, object.metadata.labels[key]])"}
  validations:
  - message: this node was removed
    expression: variables.record[0] != 'removed'
  - message: a node cannot give itself another pool, role or host name
    expression: "variables.labels.all(it, it[0] == 'node.kubernetes.io/pool' ? it[1] == variables.record[1] :
      it[0] == 'kubernetes.io/hostname' ? it[1] == variables.name : it != ['node.kubernetes.io/role', 'master'] || variables.record[0] == 'none')"
  - message: a node cannot give itself another address
    expression: request.kind.kind != 'Node' || variables.record[0] == 'none' || dyn(object).?status.?addresses.orValue([]).all(it,
      it.address == variables.name && it.type == 'Hostname' || it.address in variables.record[2].split(',')
      || oldObject != null && it in dyn(oldObject).?status.?addresses.orValue([]))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: kubekiln-nodes}
spec:
  policyName: kubekiln-nodes
  validationActions: [Deny]
  paramRef: {name: kubekiln-nodes, namespace: kube-system, parameterNotFoundAction: Allow}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: kubekiln-flannel}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [nodes, nodes/status]}
  matchConditions:
  - {name: flannel, expression: "request.userInfo.username == 'system:serviceaccount:kube-system:flannel'"}
  validations:
  - message: flannel can change only its own Node
    expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([]) == [request.name]
  - message: a node cannot give itself another pool, role or address
    expression: object.metadata.?labels == oldObject.metadata.?labels && object.?status.?addresses == oldObject.?status.?addresses
      && object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: kubekiln-flannel}
spec:
  policyName: kubekiln-flannel
  validationActions: [Deny]
