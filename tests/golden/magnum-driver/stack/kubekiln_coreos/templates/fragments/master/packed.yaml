#cloud-config
write_files:
- path: "/etc/coreos/update.conf"
  permissions: "0644"
  content: |
    REBOOT_STRATEGY=off
- path: "/etc/kubekiln/addons.plan"
  permissions: "0644"
  content: |
    file - - /etc/kubernetes/addons/coredns.yaml
- path: "/etc/kubekiln/certificates.plan"
  permissions: "0644"
  content: |
    # shellcheck shell=bash
    # This node's certificates. Part of /opt/kubekiln/bin/certificates.
    await /etc/kubekiln/pki/service-account.key
    authority ca
    authority etcd-ca
    issue etcd-client etcd-ca /CN=etcd-client clientAuth
    issue worker ca "/O=system:nodes/CN=system:node:${NODE_NAME:0:52}" clientAuth
    issue etcd etcd-ca /CN=etcd serverAuth,clientAuth "localhost,127.0.0.1,${NODE_NAME},${NODE_IPS}"
    issue apiserver ca /CN=kube-apiserver serverAuth "kubernetes,kubernetes.default,kubernetes.default.svc,localhost,127.0.0.1,kubernetes.default.svc.cluster.local,10.254.0.1,$API_ADDRESS,$API_PUBLIC_ADDRESS,${NODE_NAME},${NODE_IPS}"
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
    API_ADDRESS="$API_ADDRESS"
    API_SERVER="https://127.0.0.1:6443"
    KUBE_CERTS_PATH="$KUBE_CERTS_PATH"
    ADDRESS_FAMILIES="4"
- path: "/etc/kubekiln/node.env"
  permissions: "0644"
  content: |
    NODE_NAME="$NODE_NAME"
    NODE_IP="$NODE_IP"
    NODE_IPS="$NODE_IP"
- path: "/etc/kubekiln/pki/service-account.key"
  permissions: "0600"
  content: |
    $SERVICE_ACCOUNT_KEY
- path: "/etc/kubekiln/provisioned"
  permissions: "0644"
  content: |
    # Changing any of these takes a newly provisioned machine.
    cluster_name=coreos
    role=master
    os=container-linux
    certificates=magnum
    kube_certs_path=$KUBE_CERTS_PATH
    service_cidr=10.254.0.0/16
    pod_cidr=10.100.0.0/16
    flannel_network_subnetlen=24
    network_driver=flannel
    ignition_and_kernel_arguments=e3b0c44298fc1c14
- path: "/etc/kubekiln/registration.env"
  permissions: "0644"
  content: |
    REGISTRATION_FLAGS="--node-labels=node-role.kubernetes.io/master=,magnum.openstack.org/nodegroup=default-master,magnum.openstack.org/role=master --register-with-taints=node-role.kubernetes.io/master=:NoSchedule"
- path: "/etc/kubekiln/signal.env"
  permissions: "0600"
  content: |
    WAIT_URL="$WAIT_URL"
    WAIT_TOKEN="$WAIT_TOKEN"
    WAIT_SECONDS=$WAIT_CONDITION_TIMEOUT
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
            health :8080 {
                lameduck 5s
            }
            kubernetes cluster.local in-addr.arpa ip6.arpa {
                pods insecure
                fallthrough in-addr.arpa ip6.arpa
            }
            forward . /etc/resolv.conf
            prometheus :9153
            cache 30
            loop
            reload
            loadbalance
        }
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: coredns, namespace: kube-system, labels: {k8s-app: kube-dns}}
    spec:
      minReadySeconds: 5
      replicas: 2
      selector: {matchLabels: {k8s-app: kube-dns}}
      template:
        metadata: {labels: {k8s-app: kube-dns}}
        spec:
          dnsPolicy: Default
          serviceAccountName: coredns
          tolerations: [{key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}]
          affinity:
            podAntiAffinity:
              preferredDuringSchedulingIgnoredDuringExecution:
              - {weight: 100, podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {k8s-app: kube-dns}}}}
          containers:
          - name: coredns
            image: "$KUBERNETES_IMAGES/coredns:1.3.1"
            args: [-conf, /etc/coredns/Corefile]
            resources: {requests: {cpu: 50m, memory: 70Mi}, limits: {memory: 170Mi}}
            livenessProbe: {httpGet: {path: /health, port: 8080}, initialDelaySeconds: 60, timeoutSeconds: 5}
            volumeMounts: [{name: config, mountPath: /etc/coredns, readOnly: true}]
          volumes: [{name: config, configMap: {name: coredns}}]
    ---
    apiVersion: policy/v1beta1
    kind: PodDisruptionBudget
    metadata: {name: coredns, namespace: kube-system}
    spec: {minAvailable: 1, selector: {matchLabels: {k8s-app: kube-dns}}}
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
  permissions: "0600"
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
        certificate-authority: "$KUBE_CERTS_PATH/ca.pem"
    users:
    - name: default
      user:
        client-certificate: "$KUBE_CERTS_PATH/admin.pem"
        client-key: "$KUBE_CERTS_PATH/admin-key.pem"
    # Root only; no secret
- path: "/etc/kubernetes/config/controller-manager-kubeconfig.yaml"
  permissions: "0600"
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
        certificate-authority: "$KUBE_CERTS_PATH/ca.pem"
    users:
    - name: default
      user:
        client-certificate: "$KUBE_CERTS_PATH/controller-manager.pem"
        client-key: "$KUBE_CERTS_PATH/controller-manager-key.pem"
    # Root only; no secret
- path: "/etc/kubernetes/config/nodes-policy.jsonl"
  permissions: "0644"
  content: |
    {"apiVersion": "abac.authorization.kubernetes.io/v1beta1", "kind": "Policy", "spec": {"group": "system:nodes", "apiGroup": "*", "namespace": "*", "resource": "*", "nonResourcePath": "*"}}
- path: "/etc/kubernetes/config/scheduler-kubeconfig.yaml"
  permissions: "0600"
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
        certificate-authority: "$KUBE_CERTS_PATH/ca.pem"
    users:
    - name: default
      user:
        client-certificate: "$KUBE_CERTS_PATH/scheduler.pem"
        client-key: "$KUBE_CERTS_PATH/scheduler-key.pem"
    # Root only; no secret
- path: "/etc/kubernetes/config/worker-kubeconfig.yaml"
  permissions: "0600"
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
        certificate-authority: "$KUBE_CERTS_PATH/ca.pem"
    users:
    - name: default
      user:
        client-certificate: "$KUBE_CERTS_PATH/worker.pem"
        client-key: "$KUBE_CERTS_PATH/worker-key.pem"
    # Root only; no secret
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
        - {name: certs, mountPath: "$KUBE_CERTS_PATH", readOnly: true}
        - {name: host-certs, mountPath: /etc/ssl/certs, readOnly: true}
      volumes:
      - {name: config, hostPath: {path: /etc/kubernetes/config}}
      - {name: certs, hostPath: {path: "$KUBE_CERTS_PATH"}}
      - {name: host-certs, hostPath: {path: "$HOST_CERTS_PATH"}}
    # Root only; no secret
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
- path: "/etc/sysconfig/heat-params"
  permissions: "0600"
  content: |
    MAGNUM_URL="$MAGNUM_URL"
    AUTH_URL="$AUTH_URL"
    CLUSTER_UUID="$CLUSTER_UUID"
    TRUSTEE_USER_ID="$TRUSTEE_USER_ID"
    TRUSTEE_PASSWORD="$TRUSTEE_PASSWORD"
    TRUST_ID="$TRUST_ID"
    OPENSTACK_CA="$OPENSTACK_CA"
- path: "/etc/systemd/system/docker.service.d/10-kubekiln-flannel.conf"
  permissions: "0644"
  content: |
    [Unit]
    Wants=flanneld.service
    After=flanneld.service flannel-docker-opts.service
    StartLimitIntervalSec=0

    [Service]
    ExecStartPre=/usr/bin/test -s /run/flannel/flannel_docker_opts.env
    ExecStartPost=-/usr/bin/env ip link set docker0 promisc on
    RestartSec=10
- path: "/etc/systemd/system/etcd-member.service.d/10-kubekiln.conf"
  permissions: "0644"
  content: |
    [Unit]
    Wants=kubekiln-identify.service kubekiln-certificates.service
    After=kubekiln-identify.service kubekiln-certificates.service

    [Service]
    Environment=ETCD_IMAGE_URL=docker://$COREOS_IMAGES/etcd
    Environment=ETCD_IMAGE_TAG=v3.3.20
    Environment=ETCD_NAME=$NODE_NAME
    Environment=ETCD_ENABLE_V2=true
    Environment="RKT_RUN_ARGS=--insecure-options=image \
      --volume certs,kind=host,source=$KUBE_CERTS_PATH,readOnly=true --mount volume=certs,target=$KUBE_CERTS_PATH \
      --uuid-file-save=/var/lib/coreos/etcd-member-wrapper.uuid"
    ExecStartPre=/opt/kubekiln/bin/fetch-image $COREOS_IMAGES/etcd:v3.3.20
    ExecStart=
    ExecStart=/usr/lib/coreos/etcd-wrapper \
      --initial-cluster=$ETCD_MEMBERS \
      --initial-advertise-peer-urls=https://$NODE_IP:2380 \
      --listen-peer-urls=https://$NODE_IP:2380 \
      --advertise-client-urls=https://$NODE_IP:2379 \
      --listen-client-urls=https://127.0.0.1:2379,https://$NODE_IP:2379 \
      --cert-file=$KUBE_CERTS_PATH/etcd.pem \
      --key-file=$KUBE_CERTS_PATH/etcd-key.pem \
      --trusted-ca-file=$KUBE_CERTS_PATH/etcd-ca.pem \
      --client-cert-auth=true \
      --peer-cert-file=$KUBE_CERTS_PATH/etcd.pem \
      --peer-key-file=$KUBE_CERTS_PATH/etcd-key.pem \
      --peer-trusted-ca-file=$KUBE_CERTS_PATH/etcd-ca.pem \
      --peer-client-cert-auth=true
- path: "/etc/systemd/system/etcd-member.service.d/20-etcd-join.conf"
  permissions: "0644"
  content: |
    [Service]
    ExecStartPre=/usr/bin/env /opt/kubekiln/bin/etcd-join
- path: "/etc/systemd/system/flannel-docker-opts.service.d/10-kubekiln.conf"
  permissions: "0644"
  content: |
    [Service]
    Environment=FLANNEL_IMAGE_URL=docker://$COREOS_IMAGES/flannel
    Environment=FLANNEL_IMAGE_TAG=v0.11.0
- path: "/etc/systemd/system/flanneld.service.d/10-kubekiln.conf"
  permissions: "0644"
  content: |
    [Unit]
    Wants=kubekiln-identify.service kubekiln-certificates.service
    After=kubekiln-identify.service kubekiln-certificates.service

    [Service]
    EnvironmentFile=/run/kubekiln/node.env
    Environment=FLANNEL_IMAGE_URL=docker://$COREOS_IMAGES/flannel
    Environment=FLANNEL_IMAGE_TAG=v0.11.0
    Environment=ETCD_SSL_DIR=$KUBE_CERTS_PATH
    ExecStartPre=/opt/kubekiln/bin/fetch-image $COREOS_IMAGES/flannel:v0.11.0
    ExecStartPre=/opt/kubekiln/bin/flannel-config
    ExecStart=
    ExecStart=/usr/lib/coreos/flannel-wrapper \
      --ip-masq=true \
      --etcd-endpoints=$ETCD_ENDPOINTS \
      --etcd-cafile=$KUBE_CERTS_PATH/etcd-ca.pem \
      --etcd-certfile=$KUBE_CERTS_PATH/etcd-client.pem \
      --etcd-keyfile=$KUBE_CERTS_PATH/etcd-client-key.pem \
      --iface=${NODE_IP}
    TimeoutStartSec=0
- path: "/opt/kubekiln/bin/addons"
  permissions: "0755"
  content: |
    #!/bin/bash
    # Takes the steps in /etc/kubekiln/addons.plan, and goes on trying those that fail until a deadline.
    # shellcheck source=/dev/null
    . /opt/kubekiln/lib.sh
    deadline=$((SECONDS + 900))
    export HOME=$WORK
    cd "$WORK" || exit

    client() {
      local code=0
      /opt/kubekiln/bin/client --request-timeout=30s "$@" </dev/null >out 2>said || code=$?
      [[ $code != 126 && $code != 127 ]] || fail "cannot run the client: $(cat said)"
      return "$code"
    }

    errors() {
      sed -r '/^Warning: /d; /error when (applying patch|retrieving current)/,/for: "/{/for: "/!d}
        s/,? (error found in #|got &).*//' said | tr '\n' ' ' | cut -c-2000
    }

    has_time() {
      [ "$SECONDS" -lt "$deadline" ] && sleep "$1"
    }

    apply() {
      client apply -f "$1" || { grep -q 'annotations: Too long' said && client apply --server-side --force-conflicts -f "$1"; } &&
        cat out said
    }

    plain() {
      local wait
      sed -n "${2#-}p" "$4" >manifest 2>said && apply "$WORK/manifest" || return 1
      [ "$1" = crd ] || return 0
      for wait in 1 1 2 3 5 0; do
        client get customresourcedefinition "$3" -o 'jsonpath={.status.conditions[?(@.type=="Established")].status}' &&
          grep -q True out && return 0
        sleep "$wait"
      done
      echo "the CRD $3 is not established" >>said
      return 1
    }

    step() {
      case $1 in
        *) plain "$@" ;;
      esac
    }

    # The cluster lists the digests of the add-ons that it has had, the latest last.
    take_turn() {
      local history
      client get secret kubekiln-addons --namespace=kube-system -o 'jsonpath={.metadata.annotations.digests}' || grep -q 'not found' said || return
      history=$(cat out)
      [ "${history##* }" != "$digest" ] || return 0
      if [[ -n $is_boot && $history == *"$digest"* ]]; then
        echo "the cluster has had these add-ons, and has newer ones now; run 'kubekiln apply'"
        exit
      fi
      cat >manifest <<END
    apiVersion: v1
    kind: Secret
    metadata: {name: kubekiln-addons, namespace: kube-system, annotations: {digests: "$(tail -c 1700 <<<"$history") $digest"}}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: kubekiln, namespace: kube-system}
    data: {cluster: "$(grep ^cluster_name= /etc/kubekiln/provisioned);"}
    END
      apply "$WORK/manifest" >/dev/null
    }

    is_boot=yes
    [[ ! -e $RUN/addons.done && ! -e $RUN/addons.error ]] || is_boot=
    digest=$(find /etc/kubekiln/addons.plan /etc/kubernetes/addons -type f -exec sha256sum {} + | sort | sha256sum | cut -c-16)
    echo "$digest" >/var/lib/kubekiln/addons.digest
    echo "waiting for the API at ${API_SERVER}"
    until client get --raw /healthz && take_turn; do
      has_time 0.5 || fail "the client cannot reach the API at ${API_SERVER}: $(cat said)"
    done

    cp /etc/kubekiln/addons.plan pending
    touch told hopeless
    while [ -s pending ]; do
      : >again
      : >errors
      while read -r kind how name file; do
        step "$kind" "$how" "$name" "$file" && continue
        [ $? != 99 ] || { echo "$file: $(errors)" | tee -a hopeless >&2 && continue; }
        echo "$kind $how $name $file" >>again
        echo "$file: $(errors)" >>errors
      done <pending
      mv again pending
      [ -s pending ] || break
      has_time 2 || break
      grep -vxFf told errors | tee fresh | sed 's/^/will try again: /' >&2 || true
      cat fresh >>told
    done
    [[ ! -s pending && ! -s hopeless ]] || fail "cannot apply $(cat hopeless errors)"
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

    is_issued_by() {
      [ "$(openssl verify -partial_chain -CAfile <(openssl x509 -in "$certs/$2.pem") "$certs/$1.pem" 2>&1)" = "$certs/$1.pem: OK" ]
    }

    is_good() {
      local certificate=$certs/$1.pem
      [ -s "$certificate" ] &&
        [ "$(cat "$WORK/$1.request")" = "$(cat "$certs/$1.request" 2>/dev/null)" ] &&
        [ "$(openssl x509 -in "$certificate" -noout -pubkey)" = "$(openssl pkey -in "$certs/$1-key.pem" -pubout)" ] &&
        is_issued_by "$1" "$2" &&
        openssl x509 -in "$certificate" -noout -checkend $((30 * 86400)) >/dev/null
    }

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
        sed '/BEGIN PUBLIC/,/END/d' "$source" >"$WORK/signing"
        openssl ec -in "$WORK/signing" -out "$key" 2>/dev/null || cp "$WORK/signing" "$key"
      else
        printf '%b' "$(sed 's/.*/30310201010420&a00a06082a8648ce3d030107/; s/../\\x&/g' "$source")" |
          openssl ec -inform DER -out "$key" 2>/dev/null
      fi
      openssl pkey -in "$key" -pubout -out "$WORK/service-account.pem"
      [ ! -e "$source" ] || sed -n '/BEGIN PUBLIC/,/END/p' "$source" >>"$WORK/service-account.pem"
      place service-account-key.pem 0600
      place service-account.pem 0644
    }

    # shellcheck source=/dev/null
    . /opt/kubekiln/signer.sh
    # shellcheck source=/dev/null
    . /etc/kubekiln/certificates.plan
    ! id etcd >/dev/null 2>&1 || chown etcd "$certs/etcd-key.pem"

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
    image='$HYPERKUBE_IMAGE_REPO:$KUBE_VERSION'
    mkdir -p /run/kubekiln
    folders=(/etc/kubernetes /run/kubekiln '$KUBE_CERTS_PATH')
    options=()
    for index in "${!folders[@]}"; do
      options+=("--volume=v$index,kind=host,source=${folders[index]},readOnly=true" "--mount=volume=v$index,target=${folders[index]}")
    done

    /opt/kubekiln/bin/fetch-image "$image" >/dev/null
    uuid=$(mktemp)
    trap '/usr/bin/rkt rm "--uuid-file=$uuid" >/dev/null 2>&1 || true; rm -f "$uuid"' EXIT
    unshare --mount /usr/bin/rkt run --insecure-options=image --stage1-from-dir=stage1-fly.aci --net=host "--uuid-file-save=$uuid" \
      "${options[@]}" "docker://$image" "--exec=$program" -- "$@"
- path: "/opt/kubekiln/bin/etcd-join"
  permissions: "0755"
  content: |
    #!/bin/bash
    # Runs before etcd. With no data, this master joins the others' etcd. It starts a new one only once all have said that they are blank.
    # shellcheck source=/dev/null
    . /opt/kubekiln/lib.sh
    load "$RUN/node.env"
    trap 'rm -rf "$WORK"' EXIT
    cd "$WORK" || exit
    joining=/var/lib/kubekiln/joining
    unit=etcd-member file=/etc/systemd/system/etcd-member.service.d/10-kubekiln.conf edited=/run/systemd/system/etcd-member.service.d/90-join.conf

    flag() { sed -rn "s/.*--$1=([^\"' ]*).*/\\1/p" "$file" | tail -n 1; }
    ask() {
      curl --http1.1 -sg --noproxy '*' --connect-timeout 2 -m 8 --cacert "${KUBE_CERTS_PATH}/etcd-ca.pem" --cert "$certificate" --key "$key" "$@"
    }
    is_blank() { ! compgen -G "${wal:-$data/member/wal}/*.wal" >/dev/null; }
    runs_etcd() { [[ $(ask "$1/members") == *peerURLs* ]]; }
    waits() { grep -qsxF "$*" "$RUN/etcd.waiting" || echo "$*" | tee "$RUN/etcd.waiting"; return 1; }

    look() {
      local member
      silent=
      for member in ${listed//,/ }; do
        [ "${member#*=}" != "$own" ] || continue
        ask "${member#*=}/members" >answer || true
        ! grep -q peerURLs answer || { sed -r 's/"id":([0-9]+)/"id":"\1"/g' answer >members && return; }
        ! grep -q s_server answer || blank+=" $member "
        [[ $blank == *" $member "* ]] || silent+=" ${member%%=*}"
      done
      return 1
    }

    change() {
      local url
      : >answer
      for url in $(jq -r '.[] | select(.isLearner | not) | .clientURLs[0] // empty' members); do
        ask "$url/v3beta/cluster/member/$1" -d "$2" >one || continue
        mv one answer
        ! grep -q '"header"' answer || return 0
      done
      waits "etcd cannot $1 this master: $(jq -r '.message // .error' answer) (are the other members up?)"
    }

    present() { jq -r --arg own "$own" --arg name "$name" '[.[] | .id as $id | .peerURLs[] | "\(if . == $own then $name else $id end)=\(.)"] | join(",")' members; }

    founders() { for member in ${listed//,/ }; do printf '%u\n' "0x$(printf %s "${member#*=}${salt:-etcd-cluster}" | sha1sum | cut -c-16)"; done | sort; }

    join() {
      local id url has_run
      read -r id url has_run < <(jq -r --arg own "$own" --arg name "$name" \
        '.[] | select(.name == $name or .peerURLs[0] == $own) | "\(.id) \(.peerURLs[0]) \(.clientURLs != null)"' members) || true
      if [ -z "$id" ]; then
        ! grep -q isLearner members || waits "another master is joining etcd" || return
        touch $joining
        change add "{\"peerURLs\": [\"$own\"]}"
        return 1
      elif [[ $url != "$own" || $has_run = true ]]; then
        if runs_etcd "$url"; then waits "etcd runs as $name at $url"; else change remove "{\"ID\": \"$id\"}"; fi
        return 1
      fi
      [ "$(founders)" != "$(jq -r '.[].id' members | sort)" ] || return 0
      touch $joining
      [ ! -e "$data/member" ] || mv "$data/member" "$data/before-join-$(date +%s)"
      sed -r "1i# Edited by etcd-join.
        /--initial-cluster=/{s|=[^\"' ]*|=$(present)|p; s|--init[^\"' ]*|--initial-cluster-state=existing|}
        s/(--initial-cluster-state=)new/\1existing/" "$file" >edited
      sed -n '1i[Service]
        /^ExecStart=$/,$p' edited | install -D -m 644 /dev/stdin "$edited"
      systemctl daemon-reload
    }

    undo_edit() {
      [ ! -e "$edited" ] || { rm "$edited" && systemctl daemon-reload; }
    }

    [ $# = 1 ] || { for verb in stop reset-failed; do systemctl $verb kubekiln-join.service 2>/dev/null || true; done; undo_edit; }
    listed=$(flag initial-cluster) own=$(flag initial-advertise-peer-urls) salt=$(flag initial-cluster-token)
    name=$(flag name) data=$(flag data-dir) wal=$(flag wal-dir) blank=''
    : "${name:=$NODE_NAME}" "${data:=${ETCD_DATA_DIR:-/var/lib/etcd}}" "${wal:=${ETCD_WAL_DIR:-}}"
    certificate=${KUBE_CERTS_PATH}/etcd.pem key=${KUBE_CERTS_PATH}/etcd-key.pem

    if [ $# = 1 ]; then
      until look && jq -e --arg own "$own" '.[] | select(.peerURLs[0] == $own).clientURLs' members >/dev/null; do
        ! is_blank || [ ! -e members ] || grep -qF -- "=$(present)" "$edited" || exec systemctl --no-block try-restart $unit.service
        sleep 1
      done
      undo_edit
      rm -f $joining "$RUN/etcd.waiting"
      exit
    fi

    if [[ $listed == *,* && $data == /* && -z $(flag config-file)${ETCD_CONFIG_FILE:-} ]] && is_blank && { [ -e $joining ] || ! runs_etcd "$own"; }; then
      until
        if look; then join; else
          [ -n "${listener:-}" ] || { openssl s_server -quiet -www -accept "${own##*:}" -cert "$certificate" -key "$key" &>/dev/null & listener=$!; }
          { [[ -z $silent || -e $RUN/new-etcd ]] && sleep 2; } || waits "etcd has no data here, and waits to hear whether it has any on:$silent"
        fi
      do
        [ "$SECONDS" -lt 45 ] || exit 1
        sleep 0.5
      done
      [ -z "${listener:-}" ] || kill "$listener" || true
    fi
    rm -f "$RUN/etcd.waiting"
    [ ! -e $joining ] || systemd-run --quiet --no-block --unit=kubekiln-join /usr/bin/env "$0" finish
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
      if [[ ${NODE_NAME%%.*} =~ ^(localhost|fedora|flatcar|coreos|linux|\(none\)|)$ ]]; then
        NODE_NAME=minion-${NODE_IP//[.:]/-}
        hostnamectl set-hostname "${NODE_NAME}" 2>/dev/null || hostname "${NODE_NAME}"
      fi
    fi

    printf 'NODE_NAME=%s\nNODE_IP=%s\nNODE_IPS=%s\n' "${NODE_NAME}" "${NODE_IP}" "${NODE_IPS}" >"$WORK/node.env"
    mv "$WORK/node.env" "$RUN/node.env"
- path: "/opt/kubekiln/bin/roster"
  permissions: "0755"
  content: |
    #!/bin/bash
    # Deletes the Node of each minion that Heat has deleted.
    # shellcheck source=/dev/null
    . /opt/kubekiln/lib.sh
    trap 'rm -rf "$WORK"' EXIT
    load /etc/kubekiln/node.env
    load /etc/kubekiln/signal.env
    load /etc/sysconfig/heat-params
    [ -n "${WAIT_URL}" ] || exit 0
    login='{auth_url: env.AUTH_URL, user_id: env.TRUSTEE_USER_ID, password: env.TRUSTEE_PASSWORD}'
    scope='{"OS-TRUST:trust": {id: env.TRUST_ID} }'
    mark=kubekiln.node-restriction.kubernetes.io/in-stack
    cd "$WORK" || exit

    api() {
      curl -fsS --max-time 30 \
        --cacert "${KUBE_CERTS_PATH}/ca.pem" --cert "${KUBE_CERTS_PATH}/admin.pem" --key "${KUBE_CERTS_PATH}/admin-key.pem" \
        "${@:2}" "${API_SERVER}/api/v1/nodes$1"
    }

    api '' | jq -r --arg mark $mark '.items[] | if .metadata.labels[$mark] | not then "new " + .metadata.name
      elif any(.status.conditions[]?; .type == "Ready" and .status == "Unknown") then "silent " + .metadata.name else empty end' >nodes
    [ -s nodes ] || exit 0

    keystone=$(jq -nr "$login"' | .auth_url | rtrimstr("/") | rtrimstr("/v2.0") | rtrimstr("/v3")')
    jq -n "$login"' | {auth: {identity: {methods: ["password"], password: {user: {id: .user_id, password} } }, scope: '"$scope} }" >login
    project=$(cloud_curl --fail --data @login --dump-header headers "$keystone/v3/auth/tokens?nocatalog" | jq -r .token.project.id)
    tr -d '\r' <headers | awk 'tolower($1) ~ /^x-subject-token/ {printf "header = \"X-Auth-Token: %s\"\n", $2}' >session
    cloud_curl --fail --config session "${WAIT_URL%/*/stacks/*}/$project/software_deployments/metadata/kubekiln-roster" |
      jq -r '.metadata[].name' >roster
    grep -qxF "${NODE_NAME}" roster || fail "Heat's list lacks this master, so it is not the stack's"

    while read -r state name; do
      if grep -qxF "$name" roster; then
        [ "$state" != new ] || api "/$name" -X PATCH -H 'Content-Type: application/merge-patch+json' \
          -d '{"metadata": {"labels": {"'$mark'": "true"} } }' -o /dev/null
      elif [ "$state" = silent ]; then
        echo "deleting the node $name, whose server is gone"
        api "/$name" -X DELETE -o /dev/null
      fi
    done <nodes
- path: "/opt/kubekiln/bin/signal"
  permissions: "0755"
  content: |
    #!/bin/bash
    # Tells Heat, once, that this node is healthy, or why it is not.
    # shellcheck source=/dev/null
    . /opt/kubekiln/lib.sh
    load /etc/kubekiln/node.env
    load /etc/kubekiln/signal.env
    [ -n "${WAIT_URL}" ] || exit 0
    load /etc/sysconfig/heat-params
    deadline=$((SECONDS + (WAIT_SECONDS < 3600 ? WAIT_SECONDS : 3600) * 4 / 5))

    api() {
      curl --silent --show-error --fail --max-time 10 \
        --cacert "${KUBE_CERTS_PATH}/ca.pem" --cert "${KUBE_CERTS_PATH}/worker.pem" --key "${KUBE_CERTS_PATH}/worker-key.pem" \
        --output "$WORK/node" "${API_SERVER}$1" 2>"$WORK/said"
    }

    is_healthy() {
      api "/api/v1/nodes/${NODE_NAME}" || { reason="not registered: $(head -n 1 "$WORK/said")"; return 1; }
      jq -r '.status.conditions[]? | select(.type == "Ready") | .status + " " + .message' "$WORK/node" >"$WORK/ready"
      grep -q ^True "$WORK/ready" || { reason="not Ready: $(cut -d ' ' -f 2- "$WORK/ready")"; return 1; }
      [ -e "$RUN/addons.done" ] || { reason="the add-ons are not applied yet"; return 1; }
    }

    status=FAILURE
    until errors=$(cd "$RUN" && grep -sH . -- *.error || true) && [ -n "$errors" ] && reason=$errors; do
      if is_healthy; then
        status=SUCCESS reason=healthy
        break
      fi
      [ "$SECONDS" -lt "$deadline" ] || break
      sleep 2
    done

    echo "$status: $reason"
    jq -n --arg status "$status" --arg reason "${NODE_NAME}: ${reason:0:2000}" '{status: $status, reason: $reason}' >"$WORK/body"
    echo "header = \"X-Auth-Token: ${WAIT_TOKEN}\"" >"$WORK/session"
    retry cloud_curl --fail --config "$WORK/session" --data "@$WORK/body" --output /dev/null "${WAIT_URL}" || fail "Heat does not take the signal"
    touch /var/lib/kubekiln/signalled
    [ "$status" = SUCCESS ]
- path: "/opt/kubekiln/late-defaults"
  permissions: "0644"
  content: |
    kube_certs_path /etc/kubernetes/ssl
    host_certs_path /usr/share/ca-certificates
    hyperkube_image_repo quay.io/coreos/hyperkube
    kube_version v1.9.6_coreos.0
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

    retry() {
      local deadline=$((SECONDS + ${KUBEKILN_PATIENCE:-300}))
      until "$@"; do
        [ "$SECONDS" -lt "$deadline" ] || return 1
        sleep 2
      done
    }

    cloud_curl() {
      if [ -n "${OPENSTACK_CA:-}" ]; then
        cat /etc/ssl/certs/ca-certificates.crt /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem >"$WORK/trust" 2>/dev/null || true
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
    # Has Magnum sign. Part of /opt/kubekiln/bin/certificates. No credential goes on a command line.
    await /etc/sysconfig/heat-params
    load /etc/sysconfig/heat-params

    attempt() {
      local code=0
      status=$(cloud_curl --output "$WORK/answer" --dump-header "$WORK/headers" --write-out '%{http_code}' "$@" 2>"$WORK/said") || code=$?
      [[ $code != 51 && $code != 60 ]] || fail "cannot verify ${*: -1}: $(head -n 1 "$WORK/said"); set openstack_ca"
      [[ $code == 0 && $status != 5* && $status != 429 ]]
    }

    ask() {
      retry attempt "${@:2}" || fail "$1 gives no answer (HTTP $status) $(head -n 1 "$WORK/said")"
      [[ $status == 2* ]] || fail "$1 refused with HTTP $status: check the trustee's credentials, trust_id and cluster_uuid"
    }

    log_in() {
      local keystone=${AUTH_URL%/}
      keystone=${keystone%/v2.0}
      [ -n "${TRUST_ID}" ] || fail "trust_id is empty: Magnum needs cluster_user_trust = true in its [trust] section"
      jq -n '{auth: {identity: {methods: ["password"], password: {user: {id: env.TRUSTEE_USER_ID, password: env.TRUSTEE_PASSWORD} } },
        scope: {"OS-TRUST:trust": {id: env.TRUST_ID} } } }' >"$WORK/login"
      ask Keystone --data "@$WORK/login" "${keystone%/v3}/v3/auth/tokens"
      tr -d '\r' <"$WORK/headers" | awk 'tolower($1) ~ /^x-subject-token/ {printf "header = \"X-Auth-Token: %s\"\n", $2}' >"$WORK/session"
      [ -s "$WORK/session" ] || fail "Keystone gave no token"
    }

    magnum() {
      [ -s "$WORK/session" ] || log_in
      ask Magnum --config "$WORK/session" --header 'OpenStack-API-Version: container-infra latest' "${@:2}"
      jq -r .pem "$WORK/answer" 2>/dev/null | openssl x509 -out "$WORK/$1" 2>/dev/null || fail "Magnum's answer holds no certificate for $1"
    }

    ca_type() {
      if [ "$1" = ca ]; then echo kubernetes; else echo "${1%-ca}"; fi
    }

    authority() {
      ! openssl x509 -in "$certs/$1.pem" -noout 2>/dev/null || return 0
      magnum "$1.pem" "${MAGNUM_URL%/}/certificates/${CLUSTER_UUID}?ca_cert_type=$(ca_type "$1")"
      place "$1.pem" 0644
    }

    sign() {
      jq -Rs --arg type "$(ca_type "$2")" '{cluster_uuid: env.CLUSTER_UUID, csr: .} + if $type == "kubernetes" then {} else {ca_cert_type: $type} end' \
        "$WORK/$1.csr" >"$WORK/signing"
      magnum "$1.pem" --data "@$WORK/signing" "${MAGNUM_URL%/}/certificates"
    }
