#cloud-config
write_files:
- path: "/etc/kubekiln/addons.plan"
  permissions: "0644"
  content: |
    file - - /etc/kubernetes/addons/coredns.yaml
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
            image: "registry.k8s.io/coredns:1.3.1"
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
    ExecStart=/usr/bin/env /opt/kubekiln/bin/addons
    SyslogIdentifier=addons

    [Install]
    WantedBy=multi-user.target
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

    # The client's errors on one line, less the values that it quotes: they may be Secrets.
    errors() {
      sed -r '/^Warning: /d; /error when (applying patch|retrieving current)/,/for: "/{/for: "/!d}
        s/,? (error found in #|got &).*//' said | tr '\n' ' ' | cut -c-2000
    }

    has_time() {
      [ "$SECONDS" -lt "$deadline" ] && sleep 2
    }

    apply() {
      client apply -f "$1" || { grep -q 'annotations: Too long' said && client apply --server-side --force-conflicts -f "$1"; } &&
        cat out said
    }

    # plain KIND LINES NAME FILE. A namespace or CRD is cut out of its file, so that it can go first.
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

    # Returns 99 if trying again cannot help.
    step() {
      case $1 in
        *) plain "$@" ;;
      esac
    }

    echo "waiting for the API at ${API_SERVER}"
    until client get --raw /healthz; do
      has_time || fail "the client cannot reach the API at ${API_SERVER}: $(cat said)"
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
      has_time || break
      # Each error once, however often it comes back.
      grep -vxFf told errors | tee fresh | sed 's/^/will try again: /' >&2 || true
      cat fresh >>told
    done
    [[ ! -s pending && ! -s hopeless ]] || fail "cannot apply $(cat hopeless errors)"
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
