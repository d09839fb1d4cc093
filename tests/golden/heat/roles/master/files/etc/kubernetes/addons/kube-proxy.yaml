apiVersion: v1
kind: ServiceAccount
metadata: {name: kube-proxy, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "kubekiln:kube-proxy"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:node-proxier"}
subjects: [{kind: ServiceAccount, name: kube-proxy, namespace: kube-system}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kube-proxy, namespace: kube-system}
spec:
  minReadySeconds: 2
  selector: {matchLabels: {k8s-app: kube-proxy}}
  template:
    metadata:
      labels: {k8s-app: kube-proxy}
      annotations:
        kubeconfig: |
          apiVersion: v1
          kind: Config
          current-context: default
          contexts: [{name: default, context: {cluster: default, user: default}}]
          clusters:
          - name: default
            cluster:
              server: "https://$API_ADDRESS:6443"
              certificate-authority: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt
          users: [{name: default, user: {tokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token}}]
    spec:
      hostNetwork: true
      serviceAccountName: kube-proxy
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      containers:
      - name: kube-proxy
        image: "registry.k8s.io/kube-proxy:v1.36.5"
        command:
        - kube-proxy
        - --hostname-override=$(NODE)
        - "--kubeconfig=/etc/kube-proxy/kubeconfig"
        - "--proxy-mode=iptables"
        - "--cluster-cidr=10.100.0.0/16"
        env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
        startupProbe: {tcpSocket: {host: "127.0.0.1", port: 10256}, periodSeconds: 1, failureThreshold: 999999}
        securityContext: {privileged: true}
        volumeMounts:
        - {name: config, mountPath: /etc/kube-proxy}
        - {name: lock, mountPath: /run/xtables.lock}
        - {name: modules, mountPath: /lib/modules, readOnly: true}
      volumes:
      - name: config
        downwardAPI: {items: [{path: kubeconfig, fieldRef: {fieldPath: "metadata.annotations['kubeconfig']"}}]}
      - {name: lock, hostPath: {path: /run/xtables.lock, type: FileOrCreate}}
      - {name: modules, hostPath: {path: /lib/modules}}
