apiVersion: v1
kind: Pod
metadata:
  name: kube-scheduler
  namespace: kube-system
  labels: {component: "kube-scheduler"}
spec:
  hostNetwork: true
  priority: 2000001000
  priorityClassName: system-node-critical
  containers:
  - name: kube-scheduler
    image: "registry.k8s.io/kube-scheduler:v1.36.5"
    command:
    - "kube-scheduler"
    - "--kubeconfig=/etc/kubernetes/config/scheduler-kubeconfig.yaml"
    - "--leader-elect=true"
    - "--bind-address=127.0.0.1"
    - "--authentication-kubeconfig=/etc/kubernetes/config/scheduler-kubeconfig.yaml"
    - "--authorization-kubeconfig=/etc/kubernetes/config/scheduler-kubeconfig.yaml"
    - "--profiling=false"
    resources: {requests: {cpu: 100m}}
    livenessProbe:
      httpGet: {host: 127.0.0.1, path: /healthz, port: 10259, scheme: HTTPS}
      initialDelaySeconds: 30
      timeoutSeconds: 5
      failureThreshold: 12
    volumeMounts:
    - {name: config, mountPath: /etc/kubernetes/config, readOnly: true}
    - {name: certs, mountPath: "/etc/kubernetes/ssl", readOnly: true}
  volumes:
  - {name: config, hostPath: {path: /etc/kubernetes/config}}
  - {name: certs, hostPath: {path: "/etc/kubernetes/ssl"}}
# Root only; no secret
