apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "kubekiln:cinder-csi"}
rules:
- {apiGroups: [""], resources: [persistentvolumes], verbs: [get, list, watch, create, patch, update, delete]}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, watch, update]}
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [events], verbs: [create, patch, update]}
- {apiGroups: ["", storage.k8s.io], resources: [persistentvolumeclaims/status, volumeattachments, volumeattachments/status], verbs: [patch]}
- {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes, volumeattachments], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "kubekiln:cinder-csi"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "kubekiln:cinder-csi"}
subjects: [{kind: User, name: "kubekiln:cinder-csi"}]
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: cinder.csi.openstack.org}
spec: {attachRequired: true, podInfoOnMount: true}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: cinder
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: cinder.csi.openstack.org
allowVolumeExpansion: true
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: cinder-csi-node, namespace: kube-system}
spec:
{#- With no readiness probe, only this stops a rollout at a pod that crashes. #}
  minReadySeconds: 5
  selector: {matchLabels: {k8s-app: cinder-csi-node}}
  template:
    metadata: {labels: {k8s-app: cinder-csi-node}}
    spec:
{#- The driver asks the metadata service for the server's ID, and the guard lets only the host through. #}
      hostNetwork: true
      automountServiceAccountToken: false
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      containers:
      - name: driver
        image: {{ machine.images.cinder_node.name | yaml }}
        command:
        - /bin/cinder-csi-plugin
        - --endpoint=unix://csi/csi.sock
        - --provide-controller-service=false
{%- if item.needs_no_client_flag %}
        - --node-service-no-os-client
        - --cloud-config=/dev/null
{%- endif %}
        securityContext: {privileged: true}
        volumeMounts:
        - {name: socket, mountPath: /csi}
        - {name: kubelet, mountPath: /var/lib/kubelet, mountPropagation: Bidirectional}
        - {name: dev, mountPath: /dev, mountPropagation: HostToContainer}
      - name: registrar
        image: {{ machine.images.csi_registrar.name | yaml }}
        args: [--csi-address=/csi/csi.sock, --kubelet-registration-path=/var/lib/kubelet/plugins/cinder.csi.openstack.org/csi.sock]
        volumeMounts:
        - {name: socket, mountPath: /csi}
        - {name: registry, mountPath: /registration}
      volumes:
      - {name: socket, hostPath: {path: /var/lib/kubelet/plugins/cinder.csi.openstack.org, type: DirectoryOrCreate}}
      - {name: registry, hostPath: {path: /var/lib/kubelet/plugins_registry}}
      - {name: kubelet, hostPath: {path: /var/lib/kubelet}}
      - {name: dev, hostPath: {path: /dev}}
