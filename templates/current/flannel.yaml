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
{%- if cluster.pod_cidr_ipv4 %}
      "Network": {{ cluster.pod_cidr_ipv4 | json }},
{%- else %}
      "EnableIPv4": false,
{%- endif %}
{%- if cluster.pod_cidr_ipv6 %}
      "EnableIPv6": true,
      "IPv6Network": {{ cluster.pod_cidr_ipv6 | json }},
{%- endif %}
      "Backend": {"Type": {{ params.flannel_backend | json }}}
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
{#- With no readiness probe, only this stops a rollout at a pod that crashes. #}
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
        image: {{ machine.images.flannel_cni_plugin.name | yaml }}
        command: [cp, -f, /flannel, /opt/cni/bin/flannel]
        volumeMounts: [{name: cni-bin, mountPath: /opt/cni/bin}]
      - name: conflist
        image: {{ machine.images.flannel.name | yaml }}
        command: [cp, -f, /etc/kube-flannel/cni-conf.json, /etc/cni/net.d/10-flannel.conflist]
        volumeMounts: [{name: cni-conf, mountPath: /etc/cni/net.d}, {name: config, mountPath: /etc/kube-flannel}]
      containers:
      - name: flannel
        image: {{ machine.images.flannel.name | yaml }}
        command:
        - /opt/bin/flanneld
{%- for flag in machine.flags.flannel %}
        - {{ flag | pod_arg }}
{%- endfor %}
{#- Left to itself it takes the default route's interface. In a dual stack it finds one only by its IPv4 address. #}
{%- if cluster.families != [6, 4] %}
        - --iface=$(ADDRESS)
{%- endif %}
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
