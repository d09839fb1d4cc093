apiVersion: v1
kind: Pod
metadata:
  name: kube-scheduler
  namespace: kube-system
  labels: {component: "kube-scheduler"}
spec:
  hostNetwork: true
  containers:
  - name: kube-scheduler
    image: "quay.io/coreos/hyperkube:v1.9.6_coreos.0"
    command:
    - "/hyperkube"
    - "scheduler"
    - "--kubeconfig=/etc/kubernetes/config/scheduler-kubeconfig.yaml"
    - "--leader-elect=true"
    - "--address=127.0.0.1"
    - "--profiling=false"
    resources: {requests: {cpu: 100m}}
    livenessProbe:
      httpGet: {host: 127.0.0.1, path: /healthz, port: 10251}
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
