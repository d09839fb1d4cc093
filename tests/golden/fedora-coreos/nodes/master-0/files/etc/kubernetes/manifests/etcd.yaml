apiVersion: v1
kind: Pod
metadata:
  name: etcd
  namespace: kube-system
  labels: {component: "etcd"}
spec:
  hostNetwork: true
  priority: 2000001000
  priorityClassName: system-node-critical
  containers:
  - name: etcd
    image: "registry.example:5000/k8s/etcd:3.6.16-0"
    command:
    - etcd
    - "--name=master-0"
    - "--data-dir=/var/lib/etcd"
    - "--listen-metrics-urls=http://127.0.0.1:2381"
    - "--initial-cluster=master-0=https://10.0.0.10:2380"
    - "--initial-advertise-peer-urls=https://10.0.0.10:2380"
    - "--listen-peer-urls=https://10.0.0.10:2380"
    - "--advertise-client-urls=https://10.0.0.10:2379"
    - "--listen-client-urls=https://127.0.0.1:2379,https://10.0.0.10:2379"
    - "--cert-file=/etc/kubernetes/ssl/etcd.pem"
    - "--key-file=/etc/kubernetes/ssl/etcd-key.pem"
    - "--trusted-ca-file=/etc/kubernetes/ssl/etcd-ca.pem"
    - "--client-cert-auth=true"
    - "--peer-cert-file=/etc/kubernetes/ssl/etcd.pem"
    - "--peer-key-file=/etc/kubernetes/ssl/etcd-key.pem"
    - "--peer-trusted-ca-file=/etc/kubernetes/ssl/etcd-ca.pem"
    - "--peer-client-cert-auth=true"
    resources: {requests: {cpu: 100m}}
    livenessProbe:
      httpGet: {host: 127.0.0.1, port: 2381, path: "/health?serializable=true&exclude=NOSPACE"}
      initialDelaySeconds: 30
      timeoutSeconds: 5
      failureThreshold: 12
    volumeMounts:
    - {name: certs, mountPath: "/etc/kubernetes/ssl", readOnly: true}
    - {name: data, mountPath: /var/lib/etcd}
  volumes:
  - {name: certs, hostPath: {path: "/etc/kubernetes/ssl"}}
  - {name: data, hostPath: {path: /var/lib/etcd, type: DirectoryOrCreate}}
# Root only; no secret
