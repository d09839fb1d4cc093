apiVersion: v1
kind: Pod
metadata:
  name: kube-apiserver
  namespace: kube-system
  labels: {component: "kube-apiserver"}
spec:
  hostNetwork: true
  priority: 2000001000
  priorityClassName: system-node-critical
  containers:
  - name: kube-apiserver
    image: "registry.k8s.io/kube-apiserver:v1.36.5"
    command:
    - "kube-apiserver"
    - "--advertise-address=10.0.0.10"
    - "--etcd-servers=https://127.0.0.1:2379"
    - "--service-cluster-ip-range=10.254.0.0/16"
    - "--allow-privileged=true"
    - "--kubelet-preferred-address-types=InternalIP,Hostname"
    - "--enable-admission-plugins=NodeRestriction"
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
    - "--authorization-mode=Node,RBAC"
    - "--enable-bootstrap-token-auth=true"
    - "--service-account-issuer=https://kubernetes.default.svc.cluster.local"
    - "--service-account-signing-key-file=/etc/kubernetes/ssl/service-account-key.pem"
    - "--encryption-provider-config=/etc/kubernetes/ssl/encryption.yaml"
    - "--kubelet-certificate-authority=/etc/kubernetes/ssl/ca.pem"
    - "--profiling=false"
    - "--shutdown-send-retry-after=true"
    resources: {requests: {cpu: 250m}}
    livenessProbe:
      httpGet: {scheme: HTTPS, host: 127.0.0.1, port: 6443, path: "/livez?exclude=etcd"}
      initialDelaySeconds: 30
      timeoutSeconds: 5
      failureThreshold: 12
    volumeMounts:
    - {name: config, mountPath: /etc/kubernetes/config, readOnly: true}
    - {name: certs, mountPath: "/etc/kubernetes/ssl", readOnly: true}
    - {name: ssl-certs, mountPath: /etc/ssl/certs, readOnly: true}
    - {name: host-certs, mountPath: "/usr/share/ca-certificates", readOnly: true}
  volumes:
  - {name: config, hostPath: {path: /etc/kubernetes/config}}
  - {name: certs, hostPath: {path: "/etc/kubernetes/ssl"}}
  - {name: host-certs, hostPath: {path: "/usr/share/ca-certificates"}}
  - {name: ssl-certs, hostPath: {path: /etc/ssl/certs}}
# Root only; no secret
