#cloud-config
write_files:
- path: "/etc/kubernetes/manifests/kube-scheduler.yaml"
  permissions: "0600"
  content: |
    apiVersion: v1
    kind: Pod
    metadata:
      name: kube-scheduler
      namespace: kube-system
      labels: {component: "kube-scheduler"}
    spec:
      hostNetwork: true
      containers:
      - name: kube-scheduler
        image: "$HYPERKUBE_IMAGE_REPO:$KUBE_VERSION"
        command:
        - "/hyperkube"
        - "scheduler"
        - "--kubeconfig=/etc/kubernetes/config/scheduler-kubeconfig.yaml"
        - "--leader-elect=true"
        - "--address=127.0.0.1"
        - "--profiling=false"
        resources: {requests: {cpu: 100m}}
        livenessProbe:
          httpGet: {host: 127.0.0.1, path: /healthz, port: 10251}
          initialDelaySeconds: 30
          timeoutSeconds: 5
          failureThreshold: 12
        volumeMounts:
        - {name: config, mountPath: /etc/kubernetes/config, readOnly: true}
        - {name: certs, mountPath: "$KUBE_CERTS_PATH", readOnly: true}
      volumes:
      - {name: config, hostPath: {path: /etc/kubernetes/config}}
      - {name: certs, hostPath: {path: "$KUBE_CERTS_PATH"}}
    # Root only; no secret
