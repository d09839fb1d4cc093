#cloud-config
write_files:
- path: "/etc/coreos/update.conf"
  permissions: "0644"
  content: |
    REBOOT_STRATEGY=off
- path: "/etc/hostname"
  permissions: "0644"
  content: |
    master-0
- path: "/etc/kubekiln/addons.plan"
  permissions: "0644"
  content: |
    file - - /etc/kubernetes/addons/coredns.yaml
- path: "/etc/kubekiln/certificates.plan"
  permissions: "0644"
  content: |
    # shellcheck shell=bash
    # This node's certificates. Part of /opt/kubekiln/bin/certificates.
    await /etc/kubekiln/pki/ca.pem
    await /etc/kubekiln/pki/ca-key.pem
    await /etc/kubekiln/pki/etcd-ca.pem
    await /etc/kubekiln/pki/etcd-ca-key.pem
    await /etc/kubekiln/pki/front-proxy-ca.pem
    await /etc/kubekiln/pki/front-proxy-ca-key.pem
    await /etc/kubekiln/pki/service-account.key
    authority ca
    authority etcd-ca
    issue etcd-client etcd-ca /CN=etcd-client clientAuth
    issue worker ca "/O=system:nodes/CN=system:node:${NODE_NAME:0:52}" clientAuth
    issue etcd etcd-ca /CN=etcd serverAuth,clientAuth "localhost,127.0.0.1,${NODE_NAME},${NODE_IPS}"
    issue apiserver ca /CN=kube-apiserver serverAuth "kubernetes,kubernetes.default,kubernetes.default.svc,localhost,127.0.0.1,kubernetes.default.svc.cluster.local,10.254.0.1,api.classic.example,api.classic.example,${NODE_NAME},${NODE_IPS}"
    issue kubelet-client ca /O=system:masters/CN=kube-apiserver-kubelet-client clientAuth
    issue controller-manager ca /CN=system:kube-controller-manager clientAuth
    issue scheduler ca /CN=system:kube-scheduler clientAuth
    issue admin ca /O=system:masters/CN=kubernetes-admin clientAuth
    authority front-proxy-ca
    issue front-proxy-client front-proxy-ca /CN=front-proxy-client clientAuth
    service_account_key
- path: "/etc/kubekiln/cluster.env"
  permissions: "0644"
  content: |
    API_ADDRESS="api.classic.example"
    API_SERVER="https://127.0.0.1:6443"
    KUBE_CERTS_PATH="/etc/kubernetes/ssl"
    ADDRESS_FAMILIES="4"
- path: "/etc/kubekiln/node.env"
  permissions: "0644"
  content: |
    NODE_NAME="master-0"
    NODE_IP="10.0.0.10"
    NODE_IPS="10.0.0.10"
- path: "/etc/kubekiln/owned"
  permissions: "0644"
  content: |
    /etc/kubekiln/node.env
    /etc/kubekiln/registration.env
    /etc/kubekiln/cluster.env
    /etc/kubekiln/provisioned
    /opt/kubekiln/lib.sh
    /opt/kubekiln/bin/identify
    /etc/systemd/system/kubekiln-identify.service
    /etc/coreos/update.conf
    /etc/kubekiln/proxy.env
    /etc/systemd/system/docker.service.d/20-kubekiln-proxy.conf
    /etc/systemd/system/kubelet.service.d/20-kubekiln-proxy.conf
    /etc/systemd/system/update-engine.service.d/20-kubekiln-proxy.conf
    /etc/systemd/system/etcd-member.service.d/20-kubekiln-proxy.conf
    /etc/systemd/system/flanneld.service.d/20-kubekiln-proxy.conf
    /opt/kubekiln/bin/certificates
    /opt/kubekiln/signer.sh
    /etc/kubekiln/certificates.plan
    /etc/systemd/system/kubekiln-certificates.service
    /etc/systemd/system/kubekiln-renew.service
    /etc/systemd/system/kubekiln-renew.timer
    /etc/kubernetes/config/worker-kubeconfig.yaml
    /etc/kubernetes/config/admin-kubeconfig.yaml
    /etc/kubernetes/config/controller-manager-kubeconfig.yaml
    /etc/kubernetes/config/scheduler-kubeconfig.yaml
    /etc/systemd/system/etcd-member.service.d/10-kubekiln.conf
    /opt/kubekiln/bin/flannel-config
    /etc/systemd/system/flanneld.service.d/10-kubekiln.conf
    /etc/systemd/system/flannel-docker-opts.service.d/10-kubekiln.conf
    /etc/systemd/system/docker.service.d/10-kubekiln-flannel.conf
    /opt/kubekiln/bin/fetch-image
    /etc/systemd/system/kubelet.service
    /etc/kubernetes/manifests/kube-apiserver.yaml
    /etc/kubernetes/config/nodes-policy.jsonl
    /etc/kubernetes/manifests/kube-controller-manager.yaml
    /etc/kubernetes/manifests/kube-scheduler.yaml
    /etc/kubernetes/manifests/kube-proxy.yaml
    /etc/kubernetes/addons/coredns.yaml
    /opt/kubekiln/bin/client
    /opt/kubekiln/bin/addons
    /etc/systemd/system/kubekiln-addons.service
    /etc/kubekiln/pki/ca.pem
    /etc/kubekiln/pki/ca-key.pem
    /etc/kubekiln/pki/etcd-ca.pem
    /etc/kubekiln/pki/etcd-ca-key.pem
    /etc/kubekiln/pki/front-proxy-ca.pem
    /etc/kubekiln/pki/front-proxy-ca-key.pem
    /etc/kubekiln/pki/service-account.key
    /etc/motd
    /etc/kubekiln/addons.plan
    enabled etcd-member.service
    enabled flanneld.service
    enabled kubekiln-addons.service
    enabled kubekiln-renew.timer
    enabled kubelet.service
    masked locksmithd.service
    user core
- path: "/etc/kubekiln/pki/ca-key.pem"
  permissions: "0600"
  content: |
    -----BEGIN PRIVATE KEY-----
    MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQg/4JhE8cbAHJTII7a
    G3OfKI76/jIdnmaXpsWgpaMa4umhRANCAASwcGaRKH6HNFXkAxpFbmnvN67gaH9u
    yojDj7GLQlH02o/jHXfb7MyL5Xc/XO3uXYb4ffJ+rd1oSRXjpKgItIaH
    -----END PRIVATE KEY-----
- path: "/etc/kubekiln/pki/ca.pem"
  permissions: "0600"
  content: |
    -----BEGIN CERTIFICATE-----
    MIIBbjCCARSgAwIBAgIUCjzwDfvkCsmsF3XpPCHWrL57HAEwCgYIKoZIzj0EAwIw
    FTETMBEGA1UEAwwKa3ViZXJuZXRlczAeFw0yNjEyMjQxMjE3MzRaFw0zNjEyMjIx
    MjE3MzRaMBUxEzARBgNVBAMMCmt1YmVybmV0ZXMwWTATBgcqhkjOPQIBBggqhkjO
    PQMBBwNCAASwcGaRKH6HNFXkAxpFbmnvN67gaH9uyojDj7GLQlH02o/jHXfb7MyL
    5Xc/XO3uXYb4ffJ+rd1oSRXjpKgItIaHo0IwQDAOBgNVHQ8BAf8EBAMCAYYwHQYD
    VR0OBBYEFJBa2TL/xJNSKWHDhZdmaGSzIe12MA8GA1UdEwEB/wQFMAMBAf8wCgYI
    KoZIzj0EAwIDSAAwRQIgXtdLwtgZCf6O7lW+95FeLyLdjPusU/YaM33dI4k6Mp8C
    IQCqx9PjQk9um3aPj7DGl5177ieS+1OU+j7nLmtqmGz03g==
    -----END CERTIFICATE-----
- path: "/etc/kubekiln/pki/etcd-ca-key.pem"
  permissions: "0600"
  content: |
    -----BEGIN PRIVATE KEY-----
    MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQgqW94Z8oxkQaQrdrp
    UayB46cdliNSEgFW0qBgpBHB4v+hRANCAAQkcpgmLkxCaq45Q3Vblis8Oa0OIzZC
    2aCVTuSGIsPQ1l/7MLncxWwGX85p65uVO/M9ATsWG0779yGGhU3+aB61
    -----END PRIVATE KEY-----
- path: "/etc/kubekiln/pki/etcd-ca.pem"
  permissions: "0600"
  content: |
    -----BEGIN CERTIFICATE-----
    MIIBaDCCAQ6gAwIBAgIUUDnMErmQRNAWVmXpLRz8Kiiq0NAwCgYIKoZIzj0EAwIw
    EjEQMA4GA1UEAwwHZXRjZC1jYTAeFw0yNjEyMjQxMjE3MzRaFw0zNjEyMjIxMjE3
    MzRaMBIxEDAOBgNVBAMMB2V0Y2QtY2EwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNC
    AAQkcpgmLkxCaq45Q3Vblis8Oa0OIzZC2aCVTuSGIsPQ1l/7MLncxWwGX85p65uV
    O/M9ATsWG0779yGGhU3+aB61o0IwQDAOBgNVHQ8BAf8EBAMCAYYwHQYDVR0OBBYE
    FPKVCnwly0OWMPr2pMmPjAZR8z9jMA8GA1UdEwEB/wQFMAMBAf8wCgYIKoZIzj0E
    AwIDSAAwRQIhAL1dXJyF1KAIRgKA2+KZiz74FMReXzOoLHDXkKKXy6zfAiBS5K00
    vxxfFUhqXpWYQ5TDdjdxu+B6f8eQFdxDelxuUg==
    -----END CERTIFICATE-----
- path: "/etc/kubekiln/pki/front-proxy-ca-key.pem"
  permissions: "0600"
  content: |
    -----BEGIN PRIVATE KEY-----
    MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQg0o8ELwH9ubUe15yk
    ngP1sHeTiXA96bPDlxB65E+2EXehRANCAAQkb84Vd4NBa5kdYNEJE7rEtz/8Ulh2
    VR6BxPcXwCB9awlz8LFw0nxfzVpAdDav23lEHie4kqOJQFz8MbtyppOs
    -----END PRIVATE KEY-----
- path: "/etc/kubekiln/pki/front-proxy-ca.pem"
  permissions: "0600"
  content: |
    -----BEGIN CERTIFICATE-----
    MIIBdjCCARygAwIBAgIUce3dK2o05maUiNwrdeA28qO4YK8wCgYIKoZIzj0EAwIw
    GTEXMBUGA1UEAwwOZnJvbnQtcHJveHktY2EwHhcNMjYxMjI0MTIxNzM0WhcNMzYx
    MjIyMTIxNzM0WjAZMRcwFQYDVQQDDA5mcm9udC1wcm94eS1jYTBZMBMGByqGSM49
    AgEGCCqGSM49AwEHA0IABCRvzhV3g0FrmR1g0QkTusS3P/xSWHZVHoHE9xfAIH1r
    CXPwsXDSfF/NWkB0Nq/beUQeJ7iSo4lAXPwxu3Kmk6yjQjBAMA4GA1UdDwEB/wQE
    AwIBhjAdBgNVHQ4EFgQU/21iq9QsVTfLhu1f9EGwRZmS8GcwDwYDVR0TAQH/BAUw
    AwEB/zAKBggqhkjOPQQDAgNIADBFAiEApIyzuhjkNzAqgjQTuP4NOzHOcVUW9Qbs
    7iLcQwUuV6ECIDnxSU+jwRf4SoDSpA61f47yhVLX4nQnrVwtMas0YKoj
    -----END CERTIFICATE-----
- path: "/etc/kubekiln/pki/service-account.key"
  permissions: "0600"
  content: |
    -----BEGIN PRIVATE KEY-----
    MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQg38eyDEqYvwV4/aND
    WsqFnZTFr231QFixV/vJ2UKE08qhRANCAASTOPFuMg/cBV72oRWEJolNjLlqm8Gi
    0XIU4uy/7UC6JdRul32hJjKf7rkZHXaCfJDbSFExQ0zF88F4fKevVc2Q
    -----END PRIVATE KEY-----
- path: "/etc/kubekiln/provisioned"
  permissions: "0644"
  content: |
    # Changing any of these takes a newly provisioned machine.
    cluster_name=classic
    role=master
    os=container-linux
    certificates=local
    kube_certs_path=/etc/kubernetes/ssl
    service_cidr=10.254.0.0/16
    pod_cidr=10.100.0.0/16
    flannel_network_subnetlen=24
    network_driver=flannel
    ignition_and_kernel_arguments=e3b0c44298fc1c14
- path: "/etc/kubekiln/proxy.env"
  permissions: "0600"
  content: |
    HTTP_PROXY="http://proxy.example:3128"
    HTTPS_PROXY="http://proxy.example:3128"
    NO_PROXY="localhost,127.0.0.1,::1,.svc,.cluster.local,10.100.0.0/16,10.254.0.0/16,api.classic.example,10.0.0.10,10.0.0.11,10.0.0.12,10.0.0.0/24,.example"
    http_proxy="http://proxy.example:3128"
    https_proxy="http://proxy.example:3128"
    no_proxy="localhost,127.0.0.1,::1,.svc,.cluster.local,10.100.0.0/16,10.254.0.0/16,api.classic.example,10.0.0.10,10.0.0.11,10.0.0.12,10.0.0.0/24,.example"
- path: "/etc/kubekiln/registration.env"
  permissions: "0644"
  content: |
    REGISTRATION_FLAGS="--node-labels=node.kubernetes.io/role=master --register-with-taints=node-role.kubernetes.io/master=:NoSchedule"
- path: "/etc/kubernetes/addons/coredns.yaml"
  permissions: "0644"
  content: |
    apiVersion: v1
    kind: ServiceAccount
    metadata: {name: coredns, namespace: kube-system}
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: "kubekiln:coredns"}
    rules:
    - {apiGroups: [""], resources: [endpoints, services, pods, namespaces], verbs: [list, watch]}
    - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: "kubekiln:coredns"}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "kubekiln:coredns"}
    subjects: [{kind: ServiceAccount, name: coredns, namespace: kube-system}]
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: coredns, namespace: kube-system}
    data:
      Corefile: |
        .:1053 {
            errors
            health :8080
            kubernetes cluster.local in-addr.arpa ip6.arpa {
                pods insecure
                fallthrough in-addr.arpa ip6.arpa
            }
            forward . /etc/resolv.conf
            prometheus :9153
            cache 30
            reload
            loadbalance
        }
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: coredns, namespace: kube-system, labels: {k8s-app: kube-dns}}
    spec:
      replicas: 2
      selector: {matchLabels: {k8s-app: kube-dns}}
      template:
        metadata: {labels: {k8s-app: kube-dns}}
        spec:
          dnsPolicy: Default
          serviceAccountName: coredns
          tolerations: [{key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}]
          containers:
          - name: coredns
            image: "registry.k8s.io/coredns:1.6.7"
            args: [-conf, /etc/coredns/Corefile]
            resources: {requests: {cpu: 50m, memory: 70Mi}, limits: {memory: 170Mi}}
            livenessProbe: {httpGet: {path: /health, port: 8080}, initialDelaySeconds: 60, timeoutSeconds: 5}
            volumeMounts: [{name: config, mountPath: /etc/coredns, readOnly: true}]
          volumes: [{name: config, configMap: {name: coredns}}]
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: kube-dns, namespace: kube-system, labels: {k8s-app: kube-dns}}
    spec:
      clusterIP: "10.254.0.10"
      selector: {k8s-app: kube-dns}
      ports:
      - {name: dns, protocol: UDP, port: 53, targetPort: 1053}
      - {name: dns-tcp, protocol: TCP, port: 53, targetPort: 1053}
- path: "/etc/kubernetes/config/admin-kubeconfig.yaml"
  permissions: "0644"
  content: |
    apiVersion: v1
    kind: Config
    current-context: default
    contexts:
    - name: default
      context: {cluster: default, user: default}
    clusters:
    - name: default
      cluster:
        server: "https://127.0.0.1:6443"
        certificate-authority: "/etc/kubernetes/ssl/ca.pem"
    users:
    - name: default
      user:
        client-certificate: "/etc/kubernetes/ssl/admin.pem"
        client-key: "/etc/kubernetes/ssl/admin-key.pem"
- path: "/etc/kubernetes/config/controller-manager-kubeconfig.yaml"
  permissions: "0644"
  content: |
    apiVersion: v1
    kind: Config
    current-context: default
    contexts:
    - name: default
      context: {cluster: default, user: default}
    clusters:
    - name: default
      cluster:
        server: "https://127.0.0.1:6443"
        certificate-authority: "/etc/kubernetes/ssl/ca.pem"
    users:
    - name: default
      user:
        client-certificate: "/etc/kubernetes/ssl/controller-manager.pem"
        client-key: "/etc/kubernetes/ssl/controller-manager-key.pem"
- path: "/etc/kubernetes/config/nodes-policy.jsonl"
  permissions: "0644"
  content: |
    {"apiVersion": "abac.authorization.kubernetes.io/v1beta1", "kind": "Policy", "spec": {"group": "system:nodes", "apiGroup": "*", "namespace": "*", "resource": "*", "nonResourcePath": "*"}}
- path: "/etc/kubernetes/config/scheduler-kubeconfig.yaml"
  permissions: "0644"
  content: |
    apiVersion: v1
    kind: Config
    current-context: default
    contexts:
    - name: default
      context: {cluster: default, user: default}
    clusters:
    - name: default
      cluster:
        server: "https://127.0.0.1:6443"
        certificate-authority: "/etc/kubernetes/ssl/ca.pem"
    users:
    - name: default
      user:
        client-certificate: "/etc/kubernetes/ssl/scheduler.pem"
        client-key: "/etc/kubernetes/ssl/scheduler-key.pem"
- path: "/etc/kubernetes/config/worker-kubeconfig.yaml"
  permissions: "0644"
  content: |
    apiVersion: v1
    kind: Config
    current-context: default
    contexts:
    - name: default
      context: {cluster: default, user: default}
    clusters:
    - name: default
      cluster:
        server: "https://127.0.0.1:6443"
        certificate-authority: "/etc/kubernetes/ssl/ca.pem"
    users:
    - name: default
      user:
        client-certificate: "/etc/kubernetes/ssl/worker.pem"
        client-key: "/etc/kubernetes/ssl/worker-key.pem"
- path: "/etc/kubernetes/manifests/kube-apiserver.yaml"
  permissions: "0644"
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
        image: "registry.k8s.io/hyperkube:v1.18.8"
        command:
        - "/hyperkube"
        - "kube-apiserver"
        - "--advertise-address=10.0.0.10"
        - "--etcd-servers=https://127.0.0.1:2379"
        - "--service-cluster-ip-range=10.254.0.0/16"
        - "--allow-privileged=true"
        - "--kubelet-preferred-address-types=InternalIP,Hostname"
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
        - "--anonymous-auth=false"
        - "--insecure-port=0"
        - "--authorization-mode=RBAC,ABAC"
        - "--authorization-policy-file=/etc/kubernetes/config/nodes-policy.jsonl"
        resources: {requests: {cpu: 250m}}
        livenessProbe:
          tcpSocket: {port: 6443}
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
- path: "/etc/kubernetes/manifests/kube-controller-manager.yaml"
  permissions: "0644"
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
        image: "registry.k8s.io/hyperkube:v1.18.8"
        command:
        - "/hyperkube"
        - "kube-controller-manager"
        - "--kubeconfig=/etc/kubernetes/config/controller-manager-kubeconfig.yaml"
        - "--leader-elect=true"
        - "--address=127.0.0.1"
        - "--root-ca-file=/etc/kubernetes/ssl/ca.pem"
        - "--service-account-private-key-file=/etc/kubernetes/ssl/service-account-key.pem"
        - "--use-service-account-credentials=true"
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
- path: "/etc/kubernetes/manifests/kube-proxy.yaml"
  permissions: "0644"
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
        image: "registry.k8s.io/hyperkube:v1.18.8"
        command:
        - "/hyperkube"
        - "kube-proxy"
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
- path: "/etc/kubernetes/manifests/kube-scheduler.yaml"
  permissions: "0644"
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
        image: "registry.k8s.io/hyperkube:v1.18.8"
        command:
        - "/hyperkube"
        - "kube-scheduler"
        - "--kubeconfig=/etc/kubernetes/config/scheduler-kubeconfig.yaml"
        - "--leader-elect=true"
        - "--address=127.0.0.1"
        resources: {requests: {cpu: 100m}}
        livenessProbe:
          httpGet: {host: 127.0.0.1, path: /healthz, port: 10251}
          initialDelaySeconds: 30
          timeoutSeconds: 5
          failureThreshold: 12
        volumeMounts:
        - {name: config, mountPath: /etc/kubernetes/config, readOnly: true}
        - {name: certs, mountPath: "/etc/kubernetes/ssl", readOnly: true}
      volumes:
      - {name: config, hostPath: {path: /etc/kubernetes/config}}
      - {name: certs, hostPath: {path: "/etc/kubernetes/ssl"}}
- path: "/etc/motd"
  permissions: "0644"
  content: |
    This machine is configured by kubekiln.
- path: "/etc/systemd/system/docker.service.d/10-kubekiln-flannel.conf"
  permissions: "0644"
  content: |
    [Unit]
    Wants=flanneld.service
    After=flanneld.service flannel-docker-opts.service

    [Service]
    ExecStartPre=/usr/bin/test -s /run/flannel/flannel_docker_opts.env
- path: "/etc/systemd/system/docker.service.d/20-kubekiln-proxy.conf"
  permissions: "0644"
  content: |
    [Service]
    EnvironmentFile=-/etc/kubekiln/proxy.env
- path: "/etc/systemd/system/etcd-member.service.d/10-kubekiln.conf"
  permissions: "0644"
  content: |
    [Unit]
    Wants=kubekiln-identify.service kubekiln-certificates.service
    After=kubekiln-identify.service kubekiln-certificates.service

    [Service]
    Environment=ETCD_IMAGE_URL=docker://quay.io/coreos/etcd
    Environment=ETCD_IMAGE_TAG=v3.3.20
    Environment=ETCD_NAME=master-0
    Environment=ETCD_ENABLE_V2=true
    Environment="RKT_RUN_ARGS=--insecure-options=image \
      --volume certs,kind=host,source=/etc/kubernetes/ssl,readOnly=true --mount volume=certs,target=/etc/kubernetes/ssl \
      --uuid-file-save=/var/lib/coreos/etcd-member-wrapper.uuid"
    ExecStartPre=/opt/kubekiln/bin/fetch-image quay.io/coreos/etcd:v3.3.20
    ExecStart=
    ExecStart=/usr/lib/coreos/etcd-wrapper \
      --initial-cluster=master-0=https://10.0.0.10:2380,master-1=https://10.0.0.11:2380,master-2=https://10.0.0.12:2380 \
      --initial-advertise-peer-urls=https://10.0.0.10:2380 \
      --listen-peer-urls=https://10.0.0.10:2380 \
      --advertise-client-urls=https://10.0.0.10:2379 \
      --listen-client-urls=https://127.0.0.1:2379,https://10.0.0.10:2379 \
      --cert-file=/etc/kubernetes/ssl/etcd.pem \
      --key-file=/etc/kubernetes/ssl/etcd-key.pem \
      --trusted-ca-file=/etc/kubernetes/ssl/etcd-ca.pem \
      --client-cert-auth=true \
      --peer-cert-file=/etc/kubernetes/ssl/etcd.pem \
      --peer-key-file=/etc/kubernetes/ssl/etcd-key.pem \
      --peer-trusted-ca-file=/etc/kubernetes/ssl/etcd-ca.pem \
      --peer-client-cert-auth=true
- path: "/etc/systemd/system/etcd-member.service.d/20-kubekiln-proxy.conf"
  permissions: "0644"
  content: |
    [Service]
    EnvironmentFile=-/etc/kubekiln/proxy.env
- path: "/etc/systemd/system/flannel-docker-opts.service.d/10-kubekiln.conf"
  permissions: "0644"
  content: |
    [Service]
    Environment=FLANNEL_IMAGE_URL=docker://quay.io/coreos/flannel
    Environment=FLANNEL_IMAGE_TAG=v0.11.0
- path: "/etc/systemd/system/flanneld.service.d/10-kubekiln.conf"
  permissions: "0644"
  content: |
    [Unit]
    Wants=kubekiln-identify.service kubekiln-certificates.service
    After=kubekiln-identify.service kubekiln-certificates.service

    [Service]
    EnvironmentFile=/run/kubekiln/node.env
    Environment=FLANNEL_IMAGE_URL=docker://quay.io/coreos/flannel
    Environment=FLANNEL_IMAGE_TAG=v0.11.0
    Environment=ETCD_SSL_DIR=/etc/kubernetes/ssl
    ExecStartPre=/opt/kubekiln/bin/fetch-image quay.io/coreos/flannel:v0.11.0
    ExecStartPre=/opt/kubekiln/bin/flannel-config
    ExecStart=
    ExecStart=/usr/lib/coreos/flannel-wrapper \
      --ip-masq=true \
      --etcd-endpoints=https://10.0.0.10:2379,https://10.0.0.11:2379,https://10.0.0.12:2379 \
      --etcd-cafile=/etc/kubernetes/ssl/etcd-ca.pem \
      --etcd-certfile=/etc/kubernetes/ssl/etcd-client.pem \
      --etcd-keyfile=/etc/kubernetes/ssl/etcd-client-key.pem \
      --iface=${NODE_IP}
    TimeoutStartSec=0
- path: "/etc/systemd/system/flanneld.service.d/20-kubekiln-proxy.conf"
  permissions: "0644"
  content: |
    [Service]
    EnvironmentFile=-/etc/kubekiln/proxy.env
- path: "/etc/systemd/system/kubekiln-addons.service"
  permissions: "0644"
  content: |
    [Unit]
    Description=Apply the cluster's add-ons
    Wants=kubelet.service
    After=kubelet.service

    [Service]
    Type=oneshot
    RemainAfterExit=true
    ExecStart=/opt/kubekiln/bin/addons

    [Install]
    WantedBy=multi-user.target
- path: "/etc/systemd/system/kubekiln-certificates.service"
  permissions: "0644"
  content: |
    [Unit]
    Description=Make this node's Kubernetes certificates
    Wants=kubekiln-identify.service
    After=kubekiln-identify.service time-sync.target

    [Service]
    Type=oneshot
    RemainAfterExit=true
    ExecStart=/opt/kubekiln/bin/certificates
- path: "/etc/systemd/system/kubekiln-identify.service"
  permissions: "0644"
  content: |
    [Unit]
    Description=Find this node's name and addresses
    Wants=network-online.target
    After=network-online.target

    [Service]
    Type=oneshot
    RemainAfterExit=true
    ExecStart=/opt/kubekiln/bin/identify
- path: "/etc/systemd/system/kubekiln-renew.service"
  permissions: "0644"
  content: |
    [Unit]
    Description=Renew Kubernetes certificates that are near their end
    After=kubekiln-certificates.service

    [Service]
    Type=oneshot
    ExecStart=/opt/kubekiln/bin/certificates
- path: "/etc/systemd/system/kubekiln-renew.timer"
  permissions: "0644"
  content: |
    [Unit]
    Description=Check the Kubernetes certificates daily

    [Timer]
    OnCalendar=daily
    RandomizedDelaySec=6h

    [Install]
    WantedBy=timers.target
- path: "/etc/systemd/system/kubelet.service"
  permissions: "0644"
  content: |
    [Unit]
    Description=Kubernetes kubelet
    Wants=docker.service kubekiln-identify.service kubekiln-certificates.service
    After=docker.service kubekiln-identify.service kubekiln-certificates.service

    [Service]
    EnvironmentFile=/run/kubekiln/node.env
    EnvironmentFile=/etc/kubekiln/registration.env
    Environment=KUBELET_IMAGE_URL=docker://registry.k8s.io/hyperkube
    Environment=KUBELET_IMAGE_TAG=v1.18.8
    Environment=KUBELET_IMAGE_ARGS=--exec=/usr/local/bin/kubelet
    Environment="RKT_RUN_ARGS=--insecure-options=image --uuid-file-save=/run/kubekiln/kubelet.uuid \
      --volume certs,kind=host,source=/etc/kubernetes/ssl,readOnly=true --mount volume=certs,target=/etc/kubernetes/ssl \
      --volume resolv,kind=host,source=/etc/resolv.conf --mount volume=resolv,target=/etc/resolv.conf"
    ExecStartPre=/usr/bin/mkdir -p /etc/kubernetes/manifests /var/log/containers
    ExecStartPre=-/usr/bin/rkt rm --uuid-file=/run/kubekiln/kubelet.uuid
    ExecStartPre=/opt/kubekiln/bin/fetch-image registry.k8s.io/hyperkube:v1.18.8
    ExecStart=/usr/lib/coreos/kubelet-wrapper \
      --hostname-override=${NODE_NAME} \
      --node-ip=${NODE_IP} \
      --kubeconfig=/etc/kubernetes/config/worker-kubeconfig.yaml \
      --pod-manifest-path=/etc/kubernetes/manifests \
      --pod-infra-container-image=registry.k8s.io/pause:3.1 \
      --volume-plugin-dir=/var/lib/kubelet/volumeplugins \
      --read-only-port=0 \
      --anonymous-auth=false \
      --client-ca-file=/etc/kubernetes/ssl/ca.pem \
      --cluster-dns=10.254.0.10 \
      --cluster-domain=cluster.local \
      --max-pods=64 \
      $REGISTRATION_FLAGS
    ExecStop=-/usr/bin/rkt stop --uuid-file=/run/kubekiln/kubelet.uuid
    TimeoutStartSec=0
    Restart=always
    RestartSec=10

    [Install]
    WantedBy=multi-user.target
- path: "/etc/systemd/system/kubelet.service.d/20-kubekiln-proxy.conf"
  permissions: "0644"
  content: |
    [Service]
    EnvironmentFile=-/etc/kubekiln/proxy.env
- path: "/etc/systemd/system/update-engine.service.d/20-kubekiln-proxy.conf"
  permissions: "0644"
  content: |
    [Service]
    EnvironmentFile=-/etc/kubekiln/proxy.env
- path: "/opt/kubekiln/bin/addons"
  permissions: "0755"
  content: |
    #!/bin/bash
    # Applies the manifests in /etc/kubekiln/addons.plan, and goes on trying those that fail until a deadline.
    # shellcheck source=/dev/null
    . /opt/kubekiln/lib.sh
    deadline=$((SECONDS + 900))
    export HOME=$WORK

    client() {
      local code=0
      /opt/kubekiln/bin/client --request-timeout=30s "$@" </dev/null >"$WORK/said" 2>&1 || code=$?
      [[ $code != 126 && $code != 127 ]] || fail "cannot run the client: $(cat "$WORK/said")"
      return "$code"
    }

    # The client's errors on one line, less the objects that it quotes: they may be Secrets.
    errors() {
      sed -r '/ (created|configured|unchanged)$/d; /error when (applying patch|retrieving current)/,/for: "/{/for: "/!d}
        s/,? error found in #.*//' "$WORK/said" | tr '\n' ' '
    }

    has_time() {
      [ "$SECONDS" -lt "$deadline" ] && sleep 2
    }

    # apply KIND LINES NAME FILE. A namespace or CRD is cut out of its file, so that it can go first.
    apply() {
      local file=$4 wait
      if [[ $1 != file || $4 == *[,\"]* ]]; then
        file=$WORK/document.yaml
        sed -n "${2#-}p" "$4" >"$file" 2>"$WORK/said" || return 1
      fi
      client apply -f "$file" || return 1
      cat "$WORK/said"
      [ "$1" = crd ] || return 0
      for wait in 1 1 2 3 5 0; do
        client get customresourcedefinition "$3" -o 'jsonpath={.status.conditions[?(@.type=="Established")].status}' &&
          grep -q True "$WORK/said" && return 0
        sleep "$wait"
      done
      echo "the CRD $3 is not established" >>"$WORK/said"
      return 1
    }

    echo "waiting for the API at ${API_SERVER}"
    until client get --raw /healthz; do
      has_time || fail "the client cannot reach the API at ${API_SERVER}: $(cat "$WORK/said")"
    done

    cp /etc/kubekiln/addons.plan "$WORK/pending"
    while [ -s "$WORK/pending" ]; do
      : >"$WORK/again"
      : >"$WORK/errors"
      while read -r kind lines name file; do
        apply "$kind" "$lines" "$name" "$file" && continue
        echo "$kind $lines $name $file" >>"$WORK/again"
        echo "$file: $(errors)" >>"$WORK/errors"
      done <"$WORK/pending"
      mv "$WORK/again" "$WORK/pending"
      [ -s "$WORK/pending" ] || break
      has_time || fail "cannot apply $(cat "$WORK/errors")"
      # Each error once, however often it comes back.
      touch "$WORK/told"
      grep -vxFf "$WORK/told" "$WORK/errors" | tee "$WORK/new" | sed 's/^/will try again: /' >&2 || true
      cat "$WORK/new" >>"$WORK/told"
    done
- path: "/opt/kubekiln/bin/certificates"
  permissions: "0755"
  content: |
    #!/bin/bash
    # Makes the certificates that are missing, near their end or issued for other names, and leaves the rest.
    # shellcheck source=/dev/null
    . /opt/kubekiln/lib.sh
    load "$RUN/node.env"
    given=/etc/kubekiln/pki
    certs=${KUBE_CERTS_PATH}
    changed=/var/lib/kubekiln/certificates-changed
    [ -d "$certs" ] || (umask 022 && mkdir -p "$certs")
    umask 077
    exec 9>"$RUN/certificates.lock"
    flock 9

    # Installs $WORK/NAME by renaming, so that no reader sees half a file.
    place() {
      if [ -e "$certs/$1" ]; then
        [ "$(cat "$WORK/$1")" != "$(cat "$certs/$1")" ] || return 0
        touch "$changed"
      fi
      install -m "$2" "$WORK/$1" "$certs/.$1"
      sync "$certs/.$1"
      mv "$certs/.$1" "$certs/$1"
    }

    await() {
      [ -e "$1" ] || echo "waiting for $1: run this node's script from 'kubekiln render --format script'"
      until [ -e "$1" ]; do sleep 1; done
    }

    copy() {
      cp "$given/$1" "$WORK/$1"
      place "$1" "$2"
    }

    is_good() {
      local certificate=$certs/$1.pem
      [ -s "$certificate" ] &&
        [ "$(cat "$WORK/$1.request")" = "$(cat "$certs/$1.request" 2>/dev/null)" ] &&
        [ "$(openssl x509 -in "$certificate" -noout -pubkey)" = "$(openssl pkey -in "$certs/$1-key.pem" -pubout)" ] &&
        [ "$(openssl verify -partial_chain -CAfile "$certs/$2.pem" "$certificate" 2>&1)" = "$certificate: OK" ] &&
        openssl x509 -in "$certificate" -noout -checkend $((30 * 86400)) >/dev/null
    }

    # issue NAME AUTHORITY SUBJECT USAGE [NAMES]
    issue() {
      local name names=
      for name in $(tr , '\n' <<<"${5:-}" | sort -u); do
        if [[ $name == *:* || $name =~ ^[0-9.]+$ ]]; then names+=,IP:$name; else names+=,DNS:$name; fi
      done
      cat >"$WORK/$1.request" <<END
    # $3
    [req]
    distinguished_name = subject
    [subject]
    [leaf]
    basicConstraints = CA:FALSE
    keyUsage = critical,digitalSignature
    extendedKeyUsage = $4
    ${names:+subjectAltName = ${names#,}}
    END
      # A renewal keeps the key, so that one rename switches to the new certificate.
      if ! openssl pkey -in "$certs/$1-key.pem" -noout 2>/dev/null; then
        openssl ecparam -name prime256v1 -genkey -noout -out "$WORK/$1-key.pem"
        place "$1-key.pem" 0600
      fi
      ! is_good "$1" "$2" || return 0
      openssl req -new -sha256 -key "$certs/$1-key.pem" -subj "$3" -config "$WORK/$1.request" -reqexts leaf -out "$WORK/$1.csr"
      sign "$1" "$2"
      [[ $(openssl verify -partial_chain -CAfile "$certs/$2.pem" "$WORK/$1.pem" 2>&1) =~ (: OK$|not yet valid) ]] ||
        fail "the new $1.pem is not signed by $certs/$2.pem"
      place "$1.pem" 0644
      place "$1.request" 0644
      echo "issued $certs/$1.pem"
    }

    service_account_key() {
      local source=$given/service-account.key key=$WORK/service-account-key.pem
      [ -e "$source" ] || source=$certs/service-account-key.pem
      if [ ! -e "$source" ]; then
        openssl genrsa -out "$key" 2048
      elif grep -q BEGIN "$source"; then
        # Old controller managers read an EC key only in the form that 'openssl ec' writes.
        openssl ec -in "$source" -out "$key" 2>/dev/null || cp "$source" "$key"
      else
        # Heat can make a random number but no key. This is the number as a P-256 key, in DER.
        printf '%b' "$(sed 's/.*/30310201010420&a00a06082a8648ce3d030107/; s/../\\x&/g' "$source")" |
          openssl ec -inform DER -out "$key" 2>/dev/null
      fi
      openssl pkey -in "$key" -pubout -out "$WORK/service-account.pem"
      place service-account-key.pem 0600
      place service-account.pem 0644
    }

    # shellcheck source=/dev/null
    . /opt/kubekiln/signer.sh
    # shellcheck source=/dev/null
    . /etc/kubekiln/certificates.plan
    ! id etcd >/dev/null 2>&1 || chown etcd "$certs/etcd-key.pem"

    # These releases read their certificates once. The kubelet starts the stopped containers again.
    if [ -e "$changed" ] && systemctl --quiet is-active docker.service; then
      docker ps --quiet --filter 'name=^/?k8s_kube-(apiserver|controller-manager|scheduler|proxy)[._]' | xargs -r docker stop
      systemctl --no-block try-restart kubelet.service flanneld.service
    fi
    rm -f "$changed"
- path: "/opt/kubekiln/bin/client"
  permissions: "0755"
  content: |
    #!/bin/bash
    # Runs the cluster's client with the administrator's credentials.
    set -euo pipefail
    program='/hyperkube'
    set -- 'kubectl' --kubeconfig=/etc/kubernetes/config/admin-kubeconfig.yaml "$@"
    image='registry.k8s.io/hyperkube:v1.18.8'
    mkdir -p /run/kubekiln
    folders=(/etc/kubernetes /run/kubekiln '/etc/kubernetes/ssl')
    options=()
    for index in "${!folders[@]}"; do
      options+=("--volume=v$index,kind=host,source=${folders[index]},readOnly=true" "--mount=volume=v$index,target=${folders[index]}")
    done

    /opt/kubekiln/bin/fetch-image "$image" >/dev/null
    uuid=$(mktemp)
    trap '/usr/bin/rkt rm "--uuid-file=$uuid" >/dev/null 2>&1 || true; rm -f "$uuid"' EXIT
    /usr/bin/rkt run --insecure-options=image --stage1-from-dir=stage1-fly.aci --net=host "--uuid-file-save=$uuid" \
      "${options[@]}" "docker://$image" "--exec=$program" -- "$@"
- path: "/opt/kubekiln/bin/fetch-image"
  permissions: "0755"
  content: |
    #!/bin/bash
    # Puts an image into rkt's store. The system's wrappers cannot be told that a registry is insecure.
    set -euo pipefail
    options=image
    exec /usr/bin/rkt fetch --pull-policy=new "--insecure-options=$options" "docker://$1"
- path: "/opt/kubekiln/bin/flannel-config"
  permissions: "0755"
  content: |
    #!/bin/bash
    # Tells flannel, through etcd, which addresses pods get.
    # shellcheck source=/dev/null
    . /opt/kubekiln/lib.sh

    retry curl --silent --show-error --fail --max-time 10 --output /dev/null --request PUT \
      --cacert "${KUBE_CERTS_PATH}/etcd-ca.pem" \
      --cert "${KUBE_CERTS_PATH}/etcd-client.pem" --key "${KUBE_CERTS_PATH}/etcd-client-key.pem" \
      --data-urlencode 'value={"Network": "10.100.0.0/16", "SubnetLen": 24, "Backend": {"Type": "vxlan"}}' \
      https://127.0.0.1:2379/v2/keys/coreos.com/network/config ||
      fail "etcd does not take flannel's configuration; are most of the masters up?"
- path: "/opt/kubekiln/bin/identify"
  permissions: "0755"
  content: |
    #!/bin/bash
    # Works out this node's name and addresses, unless its config gives them.
    # shellcheck source=/dev/null
    . /opt/kubekiln/lib.sh
    load /etc/kubekiln/node.env

    # The interface and source address of the route to the API in one family.
    route_to_api() {
      local target=${API_ADDRESS}
      [[ $target == *:* || $target =~ ^[0-9.]+$ ]] || target=$(getent "ahostsv$1" "$target" | awk 'NR == 1 {print $1}')
      ip "-$1" -o route get "$target" 2>/dev/null | sed -n 's/.* dev \([^ ]*\).* src \([^ ]*\).*/\1 \2/p'
    }

    find_addresses() {
      local family device address found=
      read -r device address < <(route_to_api 4 || true; route_to_api 6 || true) || return 1
      for family in ${ADDRESS_FAMILIES}; do
        read -r _ address < <(route_to_api "$family") ||
          address=$(ip "-$family" -o address show dev "$device" scope global | awk '!/temporary|tentative/ {print $4; exit}')
        [ -n "$address" ] || return 1
        found+=,${address%/*}
      done
      NODE_IPS=${found#,}
      NODE_IP=${NODE_IPS%%,*}
    }

    [ -n "${NODE_IP}" ] || retry find_addresses || fail "this machine has no route to the API at ${API_ADDRESS}"

    if [ -z "${NODE_NAME}" ]; then
      NODE_NAME=$(uname -n | tr '[:upper:]_' '[:lower:]-')
      # Machines that nobody has named all have the same name, and would replace each other in the cluster.
      if [[ ${NODE_NAME%%.*} =~ ^(localhost|fedora|flatcar|coreos|linux|\(none\)|)$ ]]; then
        NODE_NAME=minion-${NODE_IP//[.:]/-}
        hostnamectl set-hostname "${NODE_NAME}" 2>/dev/null || hostname "${NODE_NAME}"
      fi
    fi

    printf 'NODE_NAME=%s\nNODE_IP=%s\nNODE_IPS=%s\n' "${NODE_NAME}" "${NODE_IP}" "${NODE_IPS}" >"$WORK/node.env"
    mv "$WORK/node.env" "$RUN/node.env"
- path: "/opt/kubekiln/lib.sh"
  permissions: "0644"
  content: |
    # shellcheck shell=bash
    # What kubekiln's scripts share. Each leaves its outcome in /run/kubekiln, as NAME.done or NAME.error.
    set -euo pipefail

    RUN=/run/kubekiln
    job=${0##*/}
    mkdir -p "$RUN" /var/lib/kubekiln
    WORK=$(mktemp -d "$RUN/$job.XXXXXX")

    finish() {
      if [ "$?" = 0 ]; then
        rm -f "$RUN/$job.error"
        touch "$RUN/$job.done"
      else
        cat "$WORK/reason" >"$RUN/$job.error" 2>/dev/null || echo "see the journal" >"$RUN/$job.error"
      fi
      rm -rf "$WORK"
    }
    trap finish EXIT
    trap 'exit 143' TERM INT

    fail() {
      echo "$*" | tee "$WORK/reason" >&2
      exit 1
    }

    load() {
      set -a
      # shellcheck source=/dev/null
      . "$1"
      set +a
    }

    # Repeats a command until it succeeds, for five minutes at most.
    retry() {
      local deadline=$((SECONDS + ${KUBEKILN_PATIENCE:-300}))
      until "$@"; do
        [ "$SECONDS" -lt "$deadline" ] || return 1
        sleep 2
      done
    }

    # curl for the cloud's APIs. It always verifies them, with the cloud's own CA if there is one.
    cloud_curl() {
      if [ -n "${OPENSTACK_CA:-}" ]; then
        cat /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt >"$WORK/trust" 2>/dev/null || true
        printf '\n%b\n' "${OPENSTACK_CA}" >>"$WORK/trust"
        set -- --cacert "$WORK/trust" "$@"
      fi
      curl --silent --show-error --max-time 60 --header 'Content-Type: application/json' "$@"
    }

    load /etc/kubekiln/cluster.env
    [ ! -e /etc/kubekiln/proxy.env ] || load /etc/kubekiln/proxy.env
- path: "/opt/kubekiln/signer.sh"
  permissions: "0644"
  content: |
    # shellcheck shell=bash disable=SC2154
    # Signs with the CAs of the secrets bundle. Part of /opt/kubekiln/bin/certificates.

    authority() {
      copy "$1.pem" 0644
    }

    sign() {
      openssl x509 -req -sha256 -in "$WORK/$1.csr" -CA "$given/$2.pem" -CAkey "$given/$2-key.pem" \
        -set_serial "0x$(openssl rand -hex 16)" -days 365 \
        -extfile "$WORK/$1.request" -extensions leaf -out "$WORK/$1.pem" 2>"$WORK/said" ||
        fail "cannot sign $1.pem: $(cat "$WORK/said")"
    }
hostname: "master-0"
ssh_authorized_keys:
- "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA ops@example"
coreos:
  units:
  - name: "etcd-member.service"
    enable: true
  - name: "flanneld.service"
    enable: true
  - name: "kubekiln-addons.service"
    enable: true
  - name: "kubekiln-renew.timer"
    enable: true
  - name: "kubelet.service"
    enable: true
  - name: "locksmithd.service"
    mask: true
  - name: kubekiln-start.service
    runtime: true
    command: start
    content: |
      [Unit]
      Description=Put this cloud-config into effect

      [Service]
      Type=oneshot
      ExecStart=-/bin/sh -c 'test -e /var/lib/kubekiln/started || systemctl --no-block try-restart "$$@"' - docker.service etcd-member.service flannel-docker-opts.service flanneld.service locksmithd.service update-engine.service
      ExecStart=-/usr/bin/systemctl --no-block stop locksmithd.service
      ExecStart=/usr/bin/install -D -m 0644 /dev/null /var/lib/kubekiln/started
      ExecStart=/usr/bin/systemctl --no-block start etcd-member.service flanneld.service kubekiln-addons.service kubekiln-renew.timer kubelet.service
