#cloud-config
write_files:
- path: "/etc/kubernetes/manifests/kube-proxy.yaml"
  permissions: "0600"
  content: |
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
        image: "$HYPERKUBE_IMAGE_REPO:$KUBE_VERSION"
        command:
        - "/hyperkube"
        - "proxy"
        - "--kubeconfig=/etc/kubernetes/config/worker-kubeconfig.yaml"
        - "--proxy-mode=iptables"
        - "--cluster-cidr=10.100.0.0/16"
        securityContext: {privileged: true}
        volumeMounts:
        - {name: config, mountPath: /etc/kubernetes/config, readOnly: true}
        - {name: certs, mountPath: "$KUBE_CERTS_PATH", readOnly: true}
        - {name: host-certs, mountPath: /etc/ssl/certs, readOnly: true}
        - {name: modules, mountPath: /lib/modules, readOnly: true}
      volumes:
      - {name: config, hostPath: {path: /etc/kubernetes/config}}
      - {name: certs, hostPath: {path: "$KUBE_CERTS_PATH"}}
      - {name: host-certs, hostPath: {path: "$HOST_CERTS_PATH"}}
      - {name: modules, hostPath: {path: /lib/modules}}
    # Root only; no secret
