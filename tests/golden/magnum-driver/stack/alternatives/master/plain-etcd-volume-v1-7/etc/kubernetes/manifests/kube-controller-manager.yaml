apiVersion: v1
kind: Pod
metadata:
  name: kube-controller-manager
  namespace: kube-system
  labels: {component: "kube-controller-manager"}
spec:
  hostNetwork: true
  containers:
  - name: kube-controller-manager
    image: "quay.io/coreos/hyperkube:v1.9.6_coreos.0"
    command:
    - "/hyperkube"
    - "controller-manager"
    - "--kubeconfig=/etc/kubernetes/config/controller-manager-kubeconfig.yaml"
    - "--leader-elect=true"
    - "--address=127.0.0.1"
    - "--root-ca-file=/etc/kubernetes/ssl/ca.pem"
    - "--service-account-private-key-file=/etc/kubernetes/ssl/service-account-key.pem"
    - "--profiling=false"
    - "--kube-api-burst=200"
    - "--leader-elect-retry-period=1s"
    resources: {requests: {cpu: 100m}}
    livenessProbe:
      httpGet: {host: 127.0.0.1, path: /healthz, port: 10252}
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
