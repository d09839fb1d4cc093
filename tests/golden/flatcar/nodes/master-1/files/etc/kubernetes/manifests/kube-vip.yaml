apiVersion: v1
kind: Pod
metadata:
  name: kube-vip
  namespace: kube-system
  labels: {component: "kube-vip"}
spec:
  hostNetwork: true
  priority: 2000001000
  priorityClassName: system-node-critical
  hostAliases: [{ip: 127.0.0.1, hostnames: [kubernetes]}]
  containers:
  - name: kube-vip
    image: "ghcr.io/kube-vip/kube-vip:v1.0.3"
    args: [manager, --config-file=/run/kubekiln/kube-vip.yaml]
    env:
    - {name: address, value: "10.0.0.5"}
    - {name: port, value: "6443"}
    - {name: vip_subnet, value: "32"}
    - {name: vip_nodename, value: "master-1"}
    - {name: vip_arp, value: "true"}
    - {name: cp_enable, value: "true"}
    - {name: cp_namespace, value: kube-system}
    - {name: vip_leaderelection, value: "true"}
    - {name: vip_leaseduration, value: "15"}
    - {name: vip_renewdeadline, value: "10"}
    - {name: vip_retryperiod, value: "2"}
    securityContext: {capabilities: {add: [NET_ADMIN, NET_RAW], drop: [ALL]}}
    volumeMounts:
    - {name: certs, mountPath: "/etc/kubernetes/ssl", readOnly: true}
    - {name: kubeconfig, mountPath: /etc/kubernetes/admin.conf, readOnly: true}
    - {name: link, mountPath: /run/kubekiln/kube-vip.yaml, readOnly: true}
  volumes:
  - {name: certs, hostPath: {path: "/etc/kubernetes/ssl"}}
  - {name: kubeconfig, hostPath: {path: /etc/kubernetes/config/admin-kubeconfig.yaml, type: File}}
  - {name: link, hostPath: {path: /run/kubekiln/kube-vip.yaml, type: File}}
# Root only; no secret
