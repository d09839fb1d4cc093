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
    image: "registry.example:5000/k8s/kube-apiserver:v1.33.4"
    command:
    - "kube-apiserver"
    - "--advertise-address=10.0.0.10"
    - "--etcd-servers=https://127.0.0.1:2379"
    - "--service-cluster-ip-range=10.96.0.0/16"
    - "--allow-privileged=true"
    - "--kubelet-preferred-address-types=InternalIP,Hostname"
    - "--enable-admission-plugins=AlwaysPullImages,NodeRestriction"
    - "--secure-port=8443"
    - "--tls-cert-file=/etc/kubernetes/tls/apiserver.pem"
    - "--tls-private-key-file=/etc/kubernetes/tls/apiserver-key.pem"
    - "--client-ca-file=/etc/kubernetes/tls/ca.pem"
    - "--etcd-cafile=/etc/kubernetes/tls/etcd-ca.pem"
    - "--etcd-certfile=/etc/kubernetes/tls/etcd-client.pem"
    - "--etcd-keyfile=/etc/kubernetes/tls/etcd-client-key.pem"
    - "--kubelet-client-certificate=/etc/kubernetes/tls/kubelet-client.pem"
    - "--kubelet-client-key=/etc/kubernetes/tls/kubelet-client-key.pem"
    - "--service-account-key-file=/etc/kubernetes/tls/service-account.pem"
    - "--proxy-client-cert-file=/etc/kubernetes/tls/front-proxy-client.pem"
    - "--proxy-client-key-file=/etc/kubernetes/tls/front-proxy-client-key.pem"
    - "--requestheader-client-ca-file=/etc/kubernetes/tls/front-proxy-ca.pem"
    - "--requestheader-allowed-names=front-proxy-client"
    - "--requestheader-username-headers=X-Remote-User"
    - "--requestheader-group-headers=X-Remote-Group"
    - "--requestheader-extra-headers-prefix=X-Remote-Extra-"
    - "--authorization-mode=Node,RBAC"
    - "--enable-bootstrap-token-auth=true"
    - "--service-account-issuer=https://kubernetes.default.svc.wide.local"
    - "--service-account-signing-key-file=/etc/kubernetes/tls/service-account-key.pem"
    - "--encryption-provider-config=/etc/kubernetes/tls/encryption.yaml"
    - "--audit-log-maxage=7"
    - "--profiling=false"
    resources: {requests: {cpu: 250m}}
    livenessProbe:
      httpGet: {scheme: HTTPS, host: 127.0.0.1, port: 8443, path: "/livez?exclude=etcd"}
      initialDelaySeconds: 20
      timeoutSeconds: 10
      failureThreshold: 12
    volumeMounts:
    - {name: config, mountPath: /etc/kubernetes/config, readOnly: true}
    - {name: certs, mountPath: "/etc/kubernetes/tls", readOnly: true}
    - {name: ssl-certs, mountPath: /etc/ssl/certs, readOnly: true}
    - {name: host-certs, mountPath: "/usr/share/ca-certificates", readOnly: true}
  volumes:
  - {name: config, hostPath: {path: /etc/kubernetes/config}}
  - {name: certs, hostPath: {path: "/etc/kubernetes/tls"}}
  - {name: host-certs, hostPath: {path: "/usr/share/ca-certificates"}}
  - {name: ssl-certs, hostPath: {path: /etc/ssl/certs}}
