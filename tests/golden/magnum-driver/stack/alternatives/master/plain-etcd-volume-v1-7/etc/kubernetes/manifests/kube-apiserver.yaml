apiVersion: v1
kind: Pod
metadata:
  name: kube-apiserver
  namespace: kube-system
  labels: {component: "kube-apiserver"}
spec:
  hostNetwork: true
  containers:
  - name: kube-apiserver
    image: "quay.io/coreos/hyperkube:v1.9.6_coreos.0"
    command:
    - "/hyperkube"
    - "apiserver"
    - "--advertise-address=$NODE_IP"
    - "--etcd-servers=https://127.0.0.1:2379"
    - "--service-cluster-ip-range=10.254.0.0/16"
    - "--allow-privileged=true"
    - "--kubelet-preferred-address-types=InternalIP,Hostname"
    - "--apiserver-count=$MASTER_COUNT"
    - "--admission-control=NamespaceLifecycle,LimitRanger,ServiceAccount,DefaultStorageClass,ResourceQuota"
    - "--secure-port=6443"
    - "--tls-cert-file=/etc/kubernetes/ssl/apiserver.pem"
    - "--tls-private-key-file=/etc/kubernetes/ssl/apiserver-key.pem"
    - "--client-ca-file=/etc/kubernetes/ssl/ca.pem"
    - "--etcd-cafile=/etc/kubernetes/ssl/etcd-ca.pem"
    - "--etcd-certfile=/etc/kubernetes/ssl/etcd-client.pem"
    - "--etcd-keyfile=/etc/kubernetes/ssl/etcd-client-key.pem"
    - "--kubelet-client-certificate=/etc/kubernetes/ssl/kubelet-client.pem"
    - "--kubelet-client-key=/etc/kubernetes/ssl/kubelet-client-key.pem"
    - "--service-account-key-file=/etc/kubernetes/ssl/service-account.pem"
    - "--proxy-client-cert-file=/etc/kubernetes/ssl/front-proxy-client.pem"
    - "--proxy-client-key-file=/etc/kubernetes/ssl/front-proxy-client-key.pem"
    - "--requestheader-client-ca-file=/etc/kubernetes/ssl/front-proxy-ca.pem"
    - "--requestheader-allowed-names=front-proxy-client"
    - "--requestheader-username-headers=X-Remote-User"
    - "--requestheader-group-headers=X-Remote-Group"
    - "--requestheader-extra-headers-prefix=X-Remote-Extra-"
    - "--anonymous-auth=false"
    - "--insecure-bind-address=127.0.0.1"
    - "--insecure-port=8080"
    - "--profiling=false"
    resources: {requests: {cpu: 250m}}
    livenessProbe:
      tcpSocket: {port: 6443}
      initialDelaySeconds: 30
      timeoutSeconds: 5
      failureThreshold: 12
    volumeMounts:
    - {name: config, mountPath: /etc/kubernetes/config, readOnly: true}
    - {name: certs, mountPath: "/etc/kubernetes/ssl", readOnly: true}
    - {name: host-certs, mountPath: /etc/ssl/certs, readOnly: true}
  volumes:
  - {name: config, hostPath: {path: /etc/kubernetes/config}}
  - {name: certs, hostPath: {path: "/etc/kubernetes/ssl"}}
  - {name: host-certs, hostPath: {path: "/usr/share/ca-certificates"}}
# Root only; no secret
