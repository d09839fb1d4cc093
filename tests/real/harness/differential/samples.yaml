# Values for flags whose type does not say enough: what operators write, right and wrong.
# Nothing here says which is which. A name may begin with its program.
#
# Every address is the test host's own. No cloud provider that a binary still holds is named, as it would look for its cloud.
address: [127.0.0.1, localhost, 0.0.0.0:10250, ""]
admission-control: [NodeRestriction]
advertise-address: [10.0.0.10, master-0, 10.0.0.10:6443, 127.0.0.1, "fd00::10"]
advertise-client-urls: ["https://master-0:2379", 10.0.0.10:2379, "https://10.0.0.10", "https://:2379", ""]
allow-metric-labels: ["workqueue_adds_total,name=a", "workqueue_adds_total=a", lots]
allowed-unsafe-sysctls: ["net.core.somaxconn,kernel.msg*", vm.swappiness, "net core"]
api-audiences: ["a,b", 'a"b']
auth-token: [simple, jwt, token, "jwt,priv-key"]
authentication-token-webhook-version: [v1, v2]
authorization-always-allow-paths: ["/healthz,/metrics/*", "/*/metrics"]
authorization-mode: ["Node,RBAC,AlwaysDeny", "Node,RBCA", rbac, "RBAC,RBAC", "Node, RBAC", "Node,Webhook", ABAC]
kubelet.authorization-mode: [AlwaysAllow, RBAC, webhook, ""]
auto-compaction-mode: [revision, hourly, ""]
auto-compaction-retention: ["8", 30m, 1d, "-1", ""]
backend-bbolt-freelist-type: [array, list]
bind-address: [0.0.0.0, localhost, 127.0.0.1:1234, 10.0.0.0/24, ""]
cgroup-driver: [cgroupfs, system]
cgroup-root: [/]
cidr-allocator-type: [RangeAllocator, CloudAllocator, range, ""]
cipher-suites: &ciphers
- TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256
- ECDHE-RSA-AES128-GCM-SHA256
- TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256
- TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384
- TLS_DHE_RSA_WITH_AES_128_GCM_SHA256
cloud-provider: [external, openstack, External]
cloud-provider-gce-l7lb-src-cidrs: &ranges ["10.0.0.0/8,192.168.0.0/16", 10.0.0.1]
cloud-provider-gce-lb-src-cidrs: *ranges
cluster-cidr: [10.100.0.0/17, 10.100.0.0, 10.100.0.0/25, "10.100.0.0/16,10.101.0.0/16", ""]
cluster-dns: ["10.254.0.10,10.254.0.11", dns.example]
container-log-max-size: [50Mi, 50MB, "-1", ""]
container-runtime-endpoint: [/run/containerd/containerd.sock, "http://127.0.0.1:1", ""]
controllers: ["*,bootstrapsigner,tokencleaner", "*,-ttl-after-finished-controller", "*,tokencleaners", "*, ttl", "*,-nosuch"]
cors: ["*", "https://a.example", "://"]
cors-allowed-origins: ['//a\.example$', ".*", "*", "^(a$"]
cpu-manager-policy: [none, Static, dynamic, ""]
cpu-manager-policy-options: [full-pcpus-only=true, full-pcpus-only]
detect-local-mode: [NodeCIDR, ClusterCidr, BridgeInterface, InterfaceNamePrefix]
disable-admission-plugins: [DefaultStorageClass, PodSecurityPolicy, NodeRestriction]
discovery: ["http://127.0.0.1:1"]
discovery-fallback: [exit, never]
discovery-proxy: ["http://127.0.0.1:1"]
emulated-version: ["1.33", kube=1.34, "1.35", "1.20", 1.33.1, latest, other=1.33]
enable-admission-plugins: ["NodeRestriction,AlwaysPullImages", NodeRestrictoin, PodSecurityPolicy, "NodeRestriction, PodSecurity", SecurityContextDeny, MutatingAdmissionPolicy, ImagePolicyWebhook, EventRateLimit]
endpoint-reconciler-type: [none, master-count, leases, ""]
enforce-node-allocatable: [none, "pods,none", pod, "pods,kube-reserved", '""']
etcd-servers: ["https://127.0.0.1:2379,https://10.0.0.10:2379", ""]
etcd-servers-overrides: ["/events#https://10.0.0.10:2379", "events#https://10.0.0.10:2379", "/events=https://10.0.0.10:2379"]
event-storage-age-limit: [default=1h, lots]
eviction-hard: &thresholds ["memory.available<200Mi,nodefs.available<10%", memory.available=200Mi, memory.available<200MB, memory.free<1Gi, nodefs.available<110%]
eviction-minimum-reclaim: [memory.available=100Mi, memory.available<100Mi, memory.free=1Gi, memory.available=lots]
eviction-soft: *thresholds
eviction-soft-grace-period: [memory.available=1m, memory.available=60, memory.free=1m]
external-hostname: [api.example, "api.example:6443"]
feature-gates: [ContextualLogging=true, "AllBeta=true", NoSuchGate=true, NodeSwap, NodeSwap=yes, PodSecurity=true, SidecarContainers=false, APIListChunking=false, "kube:NodeSwap=true", nodeswap=true, PodLevelResources=true]
hairpin-mode: [hairpin-veth, veth, ""]
healthz-bind-address: [127.0.0.1, "127.0.0.1:10300", localhost, "127.0.0.1:0", "127.0.0.1:http"]
hostname-override: [master-0, MASTER-0, " "]
image-service-endpoint: ["unix:///run/containerd/containerd.sock", "http://127.0.0.1:1"]
initial-advertise-peer-urls: ["https://10.0.0.10:2380/", 10.0.0.10:2380]
initial-cluster: ["master-0=https://10.0.0.10:2380,b=https://10.0.0.10:2380", "other=https://10.0.0.10:2380", "https://10.0.0.10:2380", "master-0=10.0.0.10:2380", ""]
initial-cluster-state: [new, old, ""]
ipvs-exclude-cidrs: *ranges
kube-api-content-type: [application/json, json, ""]
kube-reserved: &reservations ["cpu=100m,memory=256Mi", memory=256MB, "cpu:100m", gpu=1, cpu=-1]
kubelet-preferred-address-types: ["InternalIP,ExternalIP", InternalIp]
leader-elect-resource-lock: [leases, endpoints, lease, ""]
listen-client-http-urls: &listeners ["https://127.0.0.1:2390", "http://localhost:2390", 127.0.0.1:2390, "http://master-0:2390", "http://127.0.0.1", "tcp://127.0.0.1:2390", "http://127.0.0.1:2390/metrics", "https://10.0.0.10:2380"]
listen-client-urls: *listeners
listen-metrics-urls: *listeners
listen-peer-urls: ["https://0.0.0.0:2380", 10.0.0.10:2380, "https://master-0:2380", "https://10.0.0.10:99999"]
log-level: [debug, warning, verbose, INFO]
log-outputs: [stderr, /var/log/etcd.log, "default,stderr"]
logger: [zap, capnslog, json]
logging-format: [json, JSON, logfmt, ""]
manifest-url: ["http://127.0.0.1:1/pods", "://"]
manifest-url-header: ["a:b,c:d", a=b]
master: ["https://127.0.0.1:6443"]
memory-manager-policy: [None, none, Static, static]
metrics: [extensive, all]
metrics-bind-address: [0.0.0.0, "0.0.0.0:10249", ":10249", "localhost:10249", "0.0.0.0:70000", ""]
node-ip: [10.0.0.10, "10.0.0.10,10.0.0.11", master-0, "0.0.0.0,::"]
node-labels: ["tier=web,example.com/rack=", node.kubernetes.io/pool=a, "node-role.kubernetes.io/worker=", tier, "tier=a b", "a/b/c=d", "tier:web"]
nodeport-addresses: [10.0.0.0/24, primary, 10.0.0.10, "primary,10.0.0.0/24"]
oidc-issuer-url: ["https://127.0.0.1:1"]
oidc-required-claim: [a=b, a]
peer-advertise-ip: [10.0.0.10]
peer-advertise-port: ["6443"]
pod-cidr: [10.100.0.0/24, 10.100.0.0]
proxy: [off, never]
proxy-mode: [nftables, ipvss, userspace, IPTABLES, ""]
proxy-port-range: &ports [20000-22767, "30000:32767", 32767-30000, 1-70000, 30000+100]
qos-reserved: [memory=50%, memory]
register-with-taints: ["a=b:NoSchedule,c:NoExecute", a=b, a=b:Never, "a b=c:NoSchedule"]
requestheader-allowed-names: &headers ["a,b", "a,,b"]
requestheader-extra-headers-prefix: *headers
requestheader-group-headers: *headers
requestheader-uid-headers: [X-Remote-Uid, X-Uid]
requestheader-username-headers: *headers
reserved-cpus: ["0", "1-0", "0, 1", first]
reserved-memory: ["0:memory=1Gi", memory=1Gi, "0:memory=1GB", "0:cpu=1"]
runtime-config: [api/all=true, "batch/v1=true,api/alpha=false", api/all=false, api/all=yes, batch/v2alpha1=true, nosuch.example/v1=true, batch, batch/v1=maybe, batch/v1/CronJobs=true, resource.k8s.io/v1alpha2, api/all]
service-account-issuer: [kubernetes, "https://a b", ""]
service-account-jwks-uri: ["https://10.0.0.10/keys", "http://10.0.0.10/keys", keys]
service-account-signing-endpoint: ["@signer"]
service-cluster-ip-range: [10.254.0.0/17, 10.254.0.0, 10.254.0.0/30, "10.254.0.0/16,10.253.0.0/16", "10.254.0.0/16,fd00::/112,10.1.0.0/16"]
service-node-port-range: *ports
show-hidden-metrics-for-version: ["1.28", "1.33", v1.33]
storage-backend: [etcd3, etcd2, etcd]
storage-media-type: [application/json, json]
strict-transport-security-directives: ["max-age=31536000,includeSubDomains", "max-age=1; preload", includeSubdomains]
system-reserved: *reservations
tls-cipher-suites: *ciphers
tls-max-version: [TLS1.3, "1.3", TLS1.1]
tls-min-version: [VersionTLS13, "1.2", TLS1.2, VersionTLS14]
tls-sni-cert-key:
- /etc/kubernetes/ssl/apiserver.pem,/etc/kubernetes/ssl/apiserver-key.pem:a.example,b.example
- /etc/kubernetes/ssl/apiserver.pem
- "/etc/kubernetes/ssl/apiserver.pem,/etc/kubernetes/ssl/apiserver-key.pem:"
topology-manager-policy: [best-effort, besteffort, ""]
topology-manager-policy-options: [prefer-closest-numa-nodes=true, prefer]
topology-manager-scope: [pod, Pod]
v: ["2", "-1", debug, "0x2"]
v2-deprecation: [not-yet, never]
version: ["false", "true", v1.34.3]
vmodule: ["server*=2,a=1", server, server=high]
volume-host-cidr-denylist: *ranges
watch-cache-sizes: ["secrets#0", secrets=0, "secrets#-1"]
