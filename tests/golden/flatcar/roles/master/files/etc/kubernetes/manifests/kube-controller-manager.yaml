apiVersion: v1
kind: Pod
metadata:
  name: kube-controller-manager
  namespace: kube-system
  labels: {component: "kube-controller-manager"}
spec:
  hostNetwork: true
  priority: 2000001000
  priorityClassName: system-node-critical
  containers:
  - name: kube-controller-manager
    image: "registry.k8s.io/kube-controller-manager:v1.36.5"
    command:
    - "kube-controller-manager"
    - "--kubeconfig=/etc/kubernetes/config/controller-manager-kubeconfig.yaml"
    - "--leader-elect=true"
    - "--bind-address=127.0.0.1"
    - "--authentication-kubeconfig=/etc/kubernetes/config/controller-manager-kubeconfig.yaml"
    - "--authorization-kubeconfig=/etc/kubernetes/config/controller-manager-kubeconfig.yaml"
    - "--root-ca-file=/etc/kubernetes/ssl/ca.pem"
    - "--service-account-private-key-file=/etc/kubernetes/ssl/service-account-key.pem"
    - "--use-service-account-credentials=true"
    - "--authentication-skip-lookup=true"
    - "--client-ca-file=/etc/kubernetes/ssl/ca.pem"
    - "--allocate-node-cidrs=true"
    - "--cluster-cidr=10.100.0.0/16"
    - "--service-cluster-ip-range=10.254.0.0/16"
    - "--node-cidr-mask-size-ipv4=24"
    - "--cluster-signing-cert-file=/etc/kubernetes/ssl/ca.pem"
    - "--cluster-signing-key-file=/etc/kubekiln/pki/ca-key.pem"
    - "--profiling=false"
    - "--kube-api-burst=200"
    - "--leader-elect-retry-period=1s"
    resources: {requests: {cpu: 100m}}
    livenessProbe:
      httpGet: {host: 127.0.0.1, path: /healthz, port: 10257, scheme: HTTPS}
      initialDelaySeconds: 30
      timeoutSeconds: 5
      failureThreshold: 12
    volumeMounts:
    - {name: config, mountPath: /etc/kubernetes/config, readOnly: true}
    - {name: certs, mountPath: "/etc/kubernetes/ssl", readOnly: true}
    - {name: ssl-certs, mountPath: /etc/ssl/certs, readOnly: true}
    - {name: host-certs, mountPath: "/usr/share/ca-certificates", readOnly: true}
    - {name: ca-key, mountPath: /etc/kubekiln/pki/ca-key.pem, readOnly: true}
  volumes:
  - {name: config, hostPath: {path: /etc/kubernetes/config}}
  - {name: certs, hostPath: {path: "/etc/kubernetes/ssl"}}
  - {name: host-certs, hostPath: {path: "/usr/share/ca-certificates"}}
  - {name: ssl-certs, hostPath: {path: /etc/ssl/certs}}
  - {name: ca-key, hostPath: {path: /etc/kubekiln/pki/ca-key.pem, type: File}}
# Root only; no secret
