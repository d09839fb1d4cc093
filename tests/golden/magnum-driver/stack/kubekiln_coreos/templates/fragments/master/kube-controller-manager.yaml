#cloud-config
write_files:
- path: "/etc/kubernetes/manifests/kube-controller-manager.yaml"
  permissions: "0600"
  content: |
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
        image: "$HYPERKUBE_IMAGE_REPO:$KUBE_VERSION"
        command:
        - "/hyperkube"
        - "controller-manager"
        - "--kubeconfig=/etc/kubernetes/config/controller-manager-kubeconfig.yaml"
        - "--leader-elect=true"
        - "--address=127.0.0.1"
        - "--root-ca-file=$KUBE_CERTS_PATH/ca.pem"
        - "--service-account-private-key-file=$KUBE_CERTS_PATH/service-account-key.pem"
        - "--use-service-account-credentials=true"
        - "--profiling=false"
        resources: {requests: {cpu: 100m}}
        livenessProbe:
          httpGet: {host: 127.0.0.1, path: /healthz, port: 10252}
          initialDelaySeconds: 30
          timeoutSeconds: 5
          failureThreshold: 12
        volumeMounts:
        - {name: config, mountPath: /etc/kubernetes/config, readOnly: true}
        - {name: certs, mountPath: "$KUBE_CERTS_PATH", readOnly: true}
        - {name: host-certs, mountPath: /etc/ssl/certs, readOnly: true}
      volumes:
      - {name: config, hostPath: {path: /etc/kubernetes/config}}
      - {name: certs, hostPath: {path: "$KUBE_CERTS_PATH"}}
      - {name: host-certs, hostPath: {path: "$HOST_CERTS_PATH"}}
    # Root only; no secret
