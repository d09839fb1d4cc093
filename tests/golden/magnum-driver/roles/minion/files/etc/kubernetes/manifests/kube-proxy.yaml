apiVersion: v1
kind: Pod
metadata:
  name: kube-proxy
  namespace: kube-system
  labels: {component: "kube-proxy"}
spec:
  hostNetwork: true
  containers:
  - name: kube-proxy
    image: "quay.io/coreos/hyperkube:v1.9.6_coreos.0"
    command:
    - "/hyperkube"
    - "proxy"
    - "--kubeconfig=/etc/kubernetes/config/worker-kubeconfig.yaml"
    - "--proxy-mode=iptables"
    - "--cluster-cidr=10.100.0.0/16"
    securityContext: {privileged: true}
    volumeMounts:
    - {name: config, mountPath: /etc/kubernetes/config, readOnly: true}
    - {name: certs, mountPath: "/etc/kubernetes/ssl", readOnly: true}
    - {name: host-certs, mountPath: /etc/ssl/certs, readOnly: true}
    - {name: modules, mountPath: /lib/modules, readOnly: true}
  volumes:
  - {name: config, hostPath: {path: /etc/kubernetes/config}}
  - {name: certs, hostPath: {path: "/etc/kubernetes/ssl"}}
  - {name: host-certs, hostPath: {path: "/usr/share/ca-certificates"}}
  - {name: modules, hostPath: {path: /lib/modules}}
# Root only; no secret
