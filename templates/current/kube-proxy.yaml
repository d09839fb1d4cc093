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
{#- The API's Service does not work until kube-proxy runs. In the pod's template, a new address also replaces the pods. #}
      annotations:
        kubeconfig: |
          apiVersion: v1
          kind: Config
          current-context: default
          contexts: [{name: default, context: {cluster: default, user: default}}]
          clusters:
          - name: default
            cluster:
              server: {{ cluster.api_endpoint | yaml }}
              certificate-authority: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt
          users: [{name: default, user: {tokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token}}]
    spec:
      hostNetwork: true
      serviceAccountName: kube-proxy
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      containers:
      - name: kube-proxy
        image: {{ machine.images.proxy.name | yaml }}
        command:
        - kube-proxy
        - --hostname-override=$(NODE)
{%- for flag in machine.flags.proxy %}
        - {{ flag | pod_arg }}
{%- endfor %}
        env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}{% for name, value in machine.env.proxy %}, {name: {{ name | yaml }}, value: {{ value | pod_arg }}}{% endfor %}]
{%- if machine.probes.proxy.port %}
{#- A pod that crashes never becomes ready, which stops a rollout. The threshold is over eleven days: a slow start is no fault. #}
        startupProbe: {tcpSocket: {host: {{ machine.probes.proxy.host | yaml }}, port: {{ machine.probes.proxy.port }}}, periodSeconds: 1, failureThreshold: 999999}
{%- endif %}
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
