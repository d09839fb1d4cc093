# What other installers tell these programs, as flags, by default and when hardened. All of it must pass.
# Their paths and addresses are replaced with the test host's. Flags that kubekiln gives too are left out.
Kubespray:
  etcd: {metrics: basic, election-timeout: "5000", heartbeat-interval: "250", auto-compaction-retention: "8", snapshot-count: "100000", quota-backend-bytes: "2147483648", max-request-bytes: "1572864", log-level: info, initial-cluster-token: k8s_etcd, proxy: "off", experimental-initial-corrupt-check: "true", experimental-watch-progress-notify-interval: 5s}
  apiserver: {etcd-compaction-interval: 5m0s, default-not-ready-toleration-seconds: "300", default-unreachable-toleration-seconds: "300", anonymous-auth: "True", bind-address: "::", endpoint-reconciler-type: lease, service-node-port-range: 30000-32767, profiling: "False", request-timeout: 1m0s, enable-aggregator-routing: "False", service-account-lookup: "True", storage-backend: etcd3, event-ttl: 1h0m0s}
  controller_manager: {node-monitor-grace-period: 40s, node-monitor-period: 5s, profiling: "False", terminated-pod-gc-threshold: "12500", bind-address: "::", leader-elect-lease-duration: 15s, leader-elect-renew-deadline: 10s, configure-cloud-routes: "false"}
  scheduler: {bind-address: "::", profiling: "False"}
Kubespray, hardened:
  apiserver:
    request-timeout: 120s
    audit-policy-file: CONFIG/audit.yaml
    audit-log-path: /var/log/kube-apiserver-log.json
    audit-log-maxage: "30"
    audit-log-maxbackup: "10"
    audit-log-maxsize: "100"
    tls-min-version: VersionTLS12
    tls-cipher-suites: &ciphers TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305
    enable-admission-plugins: EventRateLimit,AlwaysPullImages,ServiceAccount,NamespaceLifecycle,NodeRestriction,LimitRanger,ResourceQuota,MutatingAdmissionWebhook,ValidatingAdmissionWebhook,PodNodeSelector,PodSecurity
    admission-control-config-file: CONFIG/admission.yaml
  controller_manager: {terminated-pod-gc-threshold: "50", feature-gates: RotateKubeletServerCertificate=true, tls-min-version: VersionTLS12, tls-cipher-suites: *ciphers}
  scheduler: {tls-min-version: VersionTLS12, tls-cipher-suites: *ciphers}
  kubelet: {authorization-mode: Webhook, authentication-token-webhook: "true", read-only-port: "0", rotate-server-certificates: "true", protect-kernel-defaults: "true", event-qps: "1", streaming-connection-idle-timeout: 5m, make-iptables-util-chains: "true", feature-gates: RotateKubeletServerCertificate=true, seccomp-default: "true", tls-min-version: VersionTLS12, tls-cipher-suites: *ciphers}
kOps:
  apiserver:
    anonymous-auth: "false"
    api-audiences: kubernetes.svc.default
    apiserver-count: "1"
    bind-address: 0.0.0.0
    enable-admission-plugins: DefaultStorageClass,DefaultTolerationSeconds,LimitRanger,MutatingAdmissionWebhook,NamespaceLifecycle,NodeRestriction,ResourceQuota,RuntimeClass,ServiceAccount,ValidatingAdmissionPolicy,ValidatingAdmissionWebhook
    etcd-servers-overrides: /events#https://10.0.0.10:2379
    kubelet-preferred-address-types: InternalIP,Hostname,ExternalIP
    service-account-issuer: https://master-0
    service-account-jwks-uri: https://master-0/openid/v1/jwks
    storage-backend: etcd3
    v: "2"
  controller_manager: {attach-detach-reconcile-sync-period: 1m0s, cloud-provider: external, cluster-name: minimal.example.com, configure-cloud-routes: "true", flex-volume-plugin-dir: /usr/libexec/kubernetes/kubelet-plugins/volume/exec/, v: "2"}
  scheduler: {authentication-skip-lookup: "false", authentication-tolerate-lookup-failure: "false", v: "2"}
  proxy: {conntrack-max-per-core: "131072", master: "https://127.0.0.1:6443", oom-score-adj: "-998", v: "2"}
  kubelet: {cloud-provider: external, runtime-request-timeout: 15m0s, v: "2"}
Talos:
  etcd: {auto-tls: "false", peer-auto-tls: "false", tls-min-version: TLS1.3}
  apiserver: {bind-address: 0.0.0.0, tls-min-version: VersionTLS13, audit-policy-file: CONFIG/audit.yaml, audit-log-path: /var/log/audit/kube/kube-apiserver.log, audit-log-maxage: "30", audit-log-maxbackup: "10", audit-log-maxsize: "100", profiling: "false", kubelet-preferred-address-types: "InternalIP,ExternalIP,Hostname"}
  controller_manager: {controllers: "*", configure-cloud-routes: "false", profiling: "false", terminated-pod-gc-threshold: "100", tls-min-version: VersionTLS13}
  scheduler: {authentication-tolerate-lookup-failure: "false", profiling: "false", tls-min-version: VersionTLS13}
  proxy: {conntrack-max-per-core: "0"}
