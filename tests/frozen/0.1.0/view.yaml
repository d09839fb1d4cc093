secrets:
  http_proxy: "http://proxy.example:3128"
  https_proxy: "http://proxy.example:3128"
  trustee_password: ""
  trust_id: ""
  bootstrap_token_id: "<secret-id>"
  bootstrap_token_secret: "<secret>"
  registry_logins: {"registry.example:5000": "<secret>"}
  wait_url: ""
  wait_token: ""
item: proxy
node:
  name: master-0
  ip: "10.0.0.10"
  ips: "10.0.0.10"
  interface: eno1
  flags:
    apiserver:
      - "--advertise-address=10.0.0.10"
      - "--etcd-servers=https://127.0.0.1:2379"
      - "--service-cluster-ip-range=10.96.0.0/16"
      - "--allow-privileged=true"
      - "--kubelet-preferred-address-types=InternalIP,Hostname"
      - "--enable-admission-plugins=AlwaysPullImages,NodeRestriction"
      - "--secure-port=8443"
      - "--tls-cert-file=/etc/kubernetes/tls/apiserver.pem"
      - "--tls-private-key-file=/etc/kubernetes/tls/apiserver-key.pem"
      - "--client-ca-file=/etc/kubernetes/tls/ca.pem"
      - "--etcd-cafile=/etc/kubernetes/tls/etcd-ca.pem"
      - "--etcd-certfile=/etc/kubernetes/tls/etcd-client.pem"
      - "--etcd-keyfile=/etc/kubernetes/tls/etcd-client-key.pem"
      - "--kubelet-client-certificate=/etc/kubernetes/tls/kubelet-client.pem"
      - "--kubelet-client-key=/etc/kubernetes/tls/kubelet-client-key.pem"
      - "--service-account-key-file=/etc/kubernetes/tls/service-account.pem"
      - "--proxy-client-cert-file=/etc/kubernetes/tls/front-proxy-client.pem"
      - "--proxy-client-key-file=/etc/kubernetes/tls/front-proxy-client-key.pem"
      - "--requestheader-client-ca-file=/etc/kubernetes/tls/front-proxy-ca.pem"
      - "--requestheader-allowed-names=front-proxy-client"
      - "--requestheader-username-headers=X-Remote-User"
      - "--requestheader-group-headers=X-Remote-Group"
      - "--requestheader-extra-headers-prefix=X-Remote-Extra-"
      - "--authorization-mode=Node,RBAC"
      - "--enable-bootstrap-token-auth=true"
      - "--service-account-issuer=https://kubernetes.default.svc.wide.local"
      - "--service-account-signing-key-file=/etc/kubernetes/tls/service-account-key.pem"
      - "--encryption-provider-config=/etc/kubernetes/tls/encryption.yaml"
      - "--audit-log-maxage=7"
      - "--profiling=false"
    etcd:
      - "--name=master-0"
      - "--data-dir=/var/lib/etcd"
      - "--listen-metrics-urls=http://127.0.0.1:2381"
      - "--initial-cluster=master-0=https://10.0.0.10:2380"
      - "--initial-advertise-peer-urls=https://10.0.0.10:2380"
      - "--listen-peer-urls=https://10.0.0.10:2380"
      - "--advertise-client-urls=https://10.0.0.10:2379"
      - "--listen-client-urls=https://127.0.0.1:2379,https://10.0.0.10:2379"
      - "--cert-file=/etc/kubernetes/tls/etcd.pem"
      - "--key-file=/etc/kubernetes/tls/etcd-key.pem"
      - "--trusted-ca-file=/etc/kubernetes/tls/etcd-ca.pem"
      - "--client-cert-auth=true"
      - "--peer-cert-file=/etc/kubernetes/tls/etcd.pem"
      - "--peer-key-file=/etc/kubernetes/tls/etcd-key.pem"
      - "--peer-trusted-ca-file=/etc/kubernetes/tls/etcd-ca.pem"
      - "--peer-client-cert-auth=true"
      - "--snapshot-count=5000"
  links:
    - name: eno1
      kind: ethernet
      interface: eno1
      mac: ""
      mtu: 0
      member_of: ""
      bond_mode: ""
      vlan: ""
      vlan_id: 0
      parent: ""
      is_top: true
      dhcp: false
      ipv4:
        address: "10.0.0.10/24"
        gateway: "10.0.0.1"
        dns: ["10.0.0.2"]
      ipv6:
        address: ""
        gateway: ""
        dns: []
params:
  cluster_name: wide
  os: flatcar
  format: ignition
  certificates: local
  certificate_days: 400
  kube_certs_path: "/etc/kubernetes/tls"
  host_certs_path: "/usr/share/ca-certificates"
  tls_disabled: false
  ca_certificates:
    - "-----BEGIN CERTIFICATE-----\nMIIBezCCASGgAwIBAgIUV27LkAt/fBqHpVyc8edRuLCdwkgwCgYIKoZIzj0EAwIw\nEjEQMA4GA1UEAwwHc2l0ZS1jYTAgFw0yNjEyMjUxMjEyNTlaGA8yMTI2MTIwMTEy\nMTI1OVowEjEQMA4GA1UEAwwHc2l0ZS1jYTBZMBMGByqGSM49AgEGCCqGSM49AwEH\nA0IABEVc6QUfLK7CivtRdYlcaRpTvFaM8Ig6qLJQh1wNKZfV2qLde965c+KWOkrf\n+oJ2c/bDyFrOykuUAEBRzjGuwFGjUzBRMB0GA1UdDgQWBBT6AaiHNV/pCjpLLUOp\ne7UgLj5ikzAfBgNVHSMEGDAWgBT6AaiHNV/pCjpLLUOpe7UgLj5ikzAPBgNVHRMB\nAf8EBTADAQH/MAoGCCqGSM49BAMCA0gAMEUCIQDflqi4e5RdbgtyiD3JJTNYMnDU\nK0gFERjkc1NZX+4DggIgOHkTNvdwNUQJOcetCtraQ0lqfoOJyrSXbfOYZr5f7eo=\n-----END CERTIFICATE-----\n"
  api_address: "10.0.0.5"
  api_public_address: "api.wide.example"
  api_extra_names: ["k8s.wide.example", "192.0.2.5"]
  api_vip: true
  kubernetes_port: 8443
  kube_allow_priv: true
  admission_control_list: [AlwaysPullImages]
  system_pods_initial_delay: 20
  system_pods_timeout: 10
  schedulable_masters: true
  service_cidr: ["10.96.0.0/16"]
  pod_cidr: ["10.64.0.0/14"]
  flannel_network_subnetlen: 23
  fixed_network_cidr: "10.0.0.0/24"
  allow_overlapping_ranges: false
  network_driver: flannel
  flannel_backend: host-gw
  cluster_domain: "wide.local"
  dns_service_ip: "10.96.0.53"
  hyperkube_image_repo: ""
  hyperkube_tag: ""
  image_repository: "registry.example:5000/k8s"
  images:
    etcd: ""
    pause: ""
    coredns: "registry.example:5000/dns/coredns:v1.12.0"
    flannel: ""
    flannel_cni_plugin: ""
    kube_vip: ""
  insecure_registry_url: "http://scratch.example:5000"
  download_mirror: "https://mirror.example"
  checksums:
    "kubelet-v1.33.4-amd64": "0000000000000000000000000000000000000000000000000000000000000001"
  cni_plugins_version: "v1.8.0"
  no_proxy: [".example"]
  os_updates: true
  reboot_strategy: reboot
  reboot_window: "Sun 03:00"
  reboot_window_minutes: 90
  magnum_url: ""
  auth_url: ""
  cluster_uuid: ""
  trustee_user_id: ""
  openstack_ca: ""
  addons:
    dns: true
    manifests: [addons]
    timeout: 600
    kubectl:
      image: ""
      command: ["/opt/bin/kubectl", "--v=2"]
  netboot:
    channel: lts
    os_version: "4081.3.6"
    os_url: ""
  max_user_data_bytes: 0
  vars: {site: north}
  number_of_masters: 1
  number_of_minions: 2
  minions_to_remove: []
  server_image: flatcar
  master_flavor: "m1.small"
  minion_flavor: "m1.small"
  ssh_key_name: ""
  availability_zone: ""
  external_network: public
  fixed_network: ""
  fixed_subnet: ""
  dns_nameserver: []
  floating_ip_enabled: true
  master_lb_enabled: false
  api_allowed_cidr: "0.0.0.0/0"
  ssh_allowed_cidr: "0.0.0.0/0"
  node_port_allowed_cidr: ""
  wait_condition_timeout: 6000
registration: {flags: ["--node-labels=node.kubernetes.io/role=master"]}
cluster:
  classic: false
  fedora: false
  in_stack: false
  tls: true
  magnum: false
  flannel: true
  proxy: true
  no_proxy: "localhost,127.0.0.1,::1,.svc,.wide.local,10.0.0.0/24,10.64.0.0/14,10.96.0.0/16,10.0.0.5,10.0.0.10,10.0.0.0/24,.example"
  api_endpoint: "https://10.0.0.5:8443"
  api_names: "kubernetes,kubernetes.default,kubernetes.default.svc,localhost,127.0.0.1,kubernetes.default.svc.wide.local,10.96.0.1,10.0.0.5,api.wide.example,k8s.wide.example,192.0.2.5"
  etcd_endpoints: "https://10.0.0.10:2379"
  families: [4]
  pod_cidr_ipv4: "10.64.0.0/14"
  pod_cidr_ipv6: ""
  insecure_registry:
    host: "scratch.example:5000"
    http: true
    https: false
  reboot_window:
    day: Sun
    time: "03:00"
machine:
  role: master
  master: true
  bootstraps: false
  kube_version: "v1.33.4"
  has:
    taints: true
    rbac: true
    apps_v1: true
    aggregation: true
    split_hyperkube: true
  api_server: "https://127.0.0.1:8443"
  commands:
    apiserver: [kube-apiserver]
    controller_manager: [kube-controller-manager]
    scheduler: [kube-scheduler]
    proxy: [kube-proxy]
  flags:
    kubelet:
      - "--config=/etc/kubernetes/kubelet.yaml"
      - "--kubeconfig=/etc/kubernetes/config/worker-kubeconfig.yaml"
      - "--v=1"
    controller_manager:
      - "--kubeconfig=/etc/kubernetes/config/controller-manager-kubeconfig.yaml"
      - "--leader-elect=true"
      - "--bind-address=127.0.0.1"
      - "--authentication-kubeconfig=/etc/kubernetes/config/controller-manager-kubeconfig.yaml"
      - "--authorization-kubeconfig=/etc/kubernetes/config/controller-manager-kubeconfig.yaml"
      - "--root-ca-file=/etc/kubernetes/tls/ca.pem"
      - "--service-account-private-key-file=/etc/kubernetes/tls/service-account-key.pem"
      - "--use-service-account-credentials=true"
      - "--authentication-skip-lookup=true"
      - "--client-ca-file=/etc/kubernetes/tls/ca.pem"
      - "--allocate-node-cidrs=true"
      - "--cluster-cidr=10.64.0.0/14"
      - "--service-cluster-ip-range=10.96.0.0/16"
      - "--node-cidr-mask-size-ipv4=23"
      - "--cluster-signing-cert-file=/etc/kubernetes/tls/ca.pem"
      - "--cluster-signing-key-file=/etc/kubekiln/pki/ca-key.pem"
      - "--terminated-pod-gc-threshold=100"
    scheduler:
      - "--kubeconfig=/etc/kubernetes/config/scheduler-kubeconfig.yaml"
      - "--leader-elect=true"
      - "--bind-address=127.0.0.1"
      - "--authentication-kubeconfig=/etc/kubernetes/config/scheduler-kubeconfig.yaml"
      - "--authorization-kubeconfig=/etc/kubernetes/config/scheduler-kubeconfig.yaml"
      - "--v=2"
    proxy:
      - "--kubeconfig=/etc/kube-proxy/kubeconfig"
      - "--proxy-mode=iptables"
      - "--cluster-cidr=10.64.0.0/14"
      - "--conntrack-max-per-core=0"
    flannel: ["--ip-masq=true", "--kube-subnet-mgr=true"]
  images:
    kubelet:
      repository: ""
      tag: ""
      name: ""
    apiserver:
      repository: "registry.example:5000/k8s/kube-apiserver"
      tag: "v1.33.4"
      name: "registry.example:5000/k8s/kube-apiserver:v1.33.4"
    controller_manager:
      repository: "registry.example:5000/k8s/kube-controller-manager"
      tag: "v1.33.4"
      name: "registry.example:5000/k8s/kube-controller-manager:v1.33.4"
    scheduler:
      repository: "registry.example:5000/k8s/kube-scheduler"
      tag: "v1.33.4"
      name: "registry.example:5000/k8s/kube-scheduler:v1.33.4"
    proxy:
      repository: "registry.example:5000/k8s/kube-proxy"
      tag: "v1.33.4"
      name: "registry.example:5000/k8s/kube-proxy:v1.33.4"
    etcd:
      repository: "registry.example:5000/k8s/etcd"
      tag: "3.5.24-0"
      name: "registry.example:5000/k8s/etcd:3.5.24-0"
    pause:
      repository: "registry.example:5000/k8s/pause"
      tag: "3.10"
      name: "registry.example:5000/k8s/pause:3.10"
    coredns:
      repository: "registry.example:5000/dns/coredns"
      tag: "v1.12.0"
      name: "registry.example:5000/dns/coredns:v1.12.0"
    flannel:
      repository: "registry.example:5000/k8s/flannel"
      tag: "v0.28.9"
      name: "registry.example:5000/k8s/flannel:v0.28.9"
    flannel_cni_plugin:
      repository: "registry.example:5000/k8s/flannel-cni-plugin"
      tag: "v1.9.1-flannel3"
      name: "registry.example:5000/k8s/flannel-cni-plugin:v1.9.1-flannel3"
    kube_vip:
      repository: "registry.example:5000/k8s/kube-vip"
      tag: "v1.0.3"
      name: "registry.example:5000/k8s/kube-vip:v1.0.3"
  client:
    image: ""
    program: "/opt/bin/kubectl"
    arguments: ["--v=2"]
  downloads:
    - program: kubectl
      name: "kubectl-v1.33.4-amd64"
      url: "https://mirror.example/dl.k8s.io/release/v1.33.4/bin/linux/amd64/kubectl"
    - program: cni-plugins
      name: "cni-plugins-v1.8.0-amd64"
      url: "https://mirror.example/github.com/containernetworking/plugins/releases/download/v1.8.0/cni-plugins-linux-amd64-v1.8.0.tgz"
    - program: kubelet
      name: "kubelet-v1.33.4-amd64"
      url: "https://mirror.example/dl.k8s.io/release/v1.33.4/bin/linux/amd64/kubelet"
  registries:
    - host: "registry.example:5000"
      server: "https://registry.example:5000"
      endpoints:
        - url: "https://registry.example:5000"
          is_mirror: false
          skip_verify: false
      ca: ""
      has_login: true
    - host: "docker.io"
      server: "https://registry-1.docker.io"
      endpoints:
        - url: "https://registry.example:5000"
          is_mirror: true
          skip_verify: false
        - url: "https://registry-1.docker.io"
          is_mirror: false
          skip_verify: false
      ca: ""
      has_login: false
    - host: "scratch.example:5000"
      server: "http://scratch.example:5000"
      endpoints:
        - url: "http://scratch.example:5000"
          is_mirror: false
          skip_verify: false
      ca: ""
      has_login: false
  given:
    - "ca.pem"
    - "ca-key.pem"
    - "etcd-ca.pem"
    - "etcd-ca-key.pem"
    - "front-proxy-ca.pem"
    - "front-proxy-ca-key.pem"
    - "service-account.key"
    - "encryption.key"
  sysctls: {"vm.max_map_count": "262144"}
  ntp_servers: ["ntp.example"]
  first_boot_digest: e3b0c44298fc1c14
# master-0 1
