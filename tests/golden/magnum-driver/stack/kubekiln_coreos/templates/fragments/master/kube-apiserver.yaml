#cloud-config
write_files:
- path: "/etc/kubernetes/config/nodes-policy.jsonl"
  permissions: "0644"
  content: |
    {"apiVersion": "abac.authorization.kubernetes.io/v1beta1", "kind": "Policy", "spec": {"group": "system:nodes", "apiGroup": "*", "namespace": "*", "resource": "*", "nonResourcePath": "*"}}
- path: "/etc/kubernetes/manifests/kube-apiserver.yaml"
  permissions: "0600"
  content: |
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
        image: "$HYPERKUBE_IMAGE_REPO:$KUBE_VERSION"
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
        - "--tls-cert-file=$KUBE_CERTS_PATH/apiserver.pem"
        - "--tls-private-key-file=$KUBE_CERTS_PATH/apiserver-key.pem"
        - "--client-ca-file=$KUBE_CERTS_PATH/ca.pem"
        - "--etcd-cafile=$KUBE_CERTS_PATH/etcd-ca.pem"
        - "--etcd-certfile=$KUBE_CERTS_PATH/etcd-client.pem"
        - "--etcd-keyfile=$KUBE_CERTS_PATH/etcd-client-key.pem"
        - "--kubelet-client-certificate=$KUBE_CERTS_PATH/kubelet-client.pem"
        - "--kubelet-client-key=$KUBE_CERTS_PATH/kubelet-client-key.pem"
        - "--service-account-key-file=$KUBE_CERTS_PATH/service-account.pem"
        - "--proxy-client-cert-file=$KUBE_CERTS_PATH/front-proxy-client.pem"
        - "--proxy-client-key-file=$KUBE_CERTS_PATH/front-proxy-client-key.pem"
        - "--requestheader-client-ca-file=$KUBE_CERTS_PATH/front-proxy-ca.pem"
        - "--requestheader-allowed-names=front-proxy-client"
        - "--requestheader-username-headers=X-Remote-User"
        - "--requestheader-group-headers=X-Remote-Group"
        - "--requestheader-extra-headers-prefix=X-Remote-Extra-"
        - "--anonymous-auth=false"
        - "--insecure-port=0"
        - "--authorization-mode=RBAC,ABAC"
        - "--authorization-policy-file=/etc/kubernetes/config/nodes-policy.jsonl"
        - "--profiling=false"
        resources: {requests: {cpu: 250m}}
        livenessProbe:
          tcpSocket: {port: 6443}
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
