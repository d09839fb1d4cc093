apiVersion: v1
kind: ServiceAccount
metadata: {name: flannel, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "kubekiln:flannel"}
rules:
- {apiGroups: [""], resources: [pods], verbs: [get]}
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "kubekiln:flannel"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "kubekiln:flannel"}
subjects: [{kind: ServiceAccount, name: flannel, namespace: kube-system}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: flannel, namespace: kube-system}
data:
  net-conf.json: |
    {
      "Network": "10.100.0.0/16",
      "Backend": {"Type": "vxlan"}
    }
  cni-conf.json: |
    {"cniVersion": "0.3.1", "name": "pods", "plugins": [
      {"type": "flannel", "delegate": {"hairpinMode": true, "isDefaultGateway": true}},
      {"type": "portmap", "capabilities": {"portMappings": true}}
    ]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: flannel, namespace: kube-system}
spec:
  minReadySeconds: 5
  selector: {matchLabels: {k8s-app: flannel}}
  template:
    metadata: {labels: {k8s-app: flannel}}
    spec:
      hostNetwork: true
      serviceAccountName: flannel
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      initContainers:
      - name: plugin
        image: "ghcr.io/flannel-io/flannel-cni-plugin:v1.9.1-flannel3"
        command: [cp, -f, /flannel, /opt/cni/bin/flannel]
        volumeMounts: [{name: cni-bin, mountPath: /opt/cni/bin}]
      - name: conflist
        image: "ghcr.io/flannel-io/flannel:v0.28.9"
        command: [cp, -f, /etc/kube-flannel/cni-conf.json, /etc/cni/net.d/10-flannel.conflist]
        volumeMounts: [{name: cni-conf, mountPath: /etc/cni/net.d}, {name: config, mountPath: /etc/kube-flannel}]
      containers:
      - name: flannel
        image: "ghcr.io/flannel-io/flannel:v0.28.9"
        command:
        - /opt/bin/flanneld
        - "--ip-masq=true"
        - "--kube-subnet-mgr=true"
        - --iface=$(ADDRESS)
        env:
        - {name: ADDRESS, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        resources: {requests: {cpu: 50m, memory: 50Mi}}
        securityContext: {capabilities: {add: [NET_ADMIN, NET_RAW]}}
        volumeMounts:
        - {name: run, mountPath: /run/flannel}
        - {name: config, mountPath: /etc/kube-flannel}
        - {name: lock, mountPath: /run/xtables.lock}
      volumes:
      - {name: config, configMap: {name: flannel}}
      - {name: run, hostPath: {path: /run/flannel}}
      - {name: cni-bin, hostPath: {path: /opt/cni/bin}}
      - {name: cni-conf, hostPath: {path: /etc/cni/net.d}}
      - {name: lock, hostPath: {path: /run/xtables.lock, type: FileOrCreate}}
