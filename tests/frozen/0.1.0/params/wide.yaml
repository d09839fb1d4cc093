# Uses as many parameters, aliases and spellings at once as fit one cluster.
CLUSTER_NAME: wide
kube_tag: 1.33.4
os: flatcar
certificates: local
certificate_days: "400"
kube_certs_path: /etc/kubernetes/tls/
host_certs_path: /usr/share/ca-certificates
ca_certificates:
- |
  -----BEGIN CERTIFICATE-----
  MIIBezCCASGgAwIBAgIUV27LkAt/fBqHpVyc8edRuLCdwkgwCgYIKoZIzj0EAwIw
  EjEQMA4GA1UEAwwHc2l0ZS1jYTAgFw0yNjEyMjUxMjEyNTlaGA8yMTI2MTIwMTEy
  MTI1OVowEjEQMA4GA1UEAwwHc2l0ZS1jYTBZMBMGByqGSM49AgEGCCqGSM49AwEH
  A0IABEVc6QUfLK7CivtRdYlcaRpTvFaM8Ig6qLJQh1wNKZfV2qLde965c+KWOkrf
  +oJ2c/bDyFrOykuUAEBRzjGuwFGjUzBRMB0GA1UdDgQWBBT6AaiHNV/pCjpLLUOp
  e7UgLj5ikzAfBgNVHSMEGDAWgBT6AaiHNV/pCjpLLUOpe7UgLj5ikzAPBgNVHRMB
  Af8EBTADAQH/MAoGCCqGSM49BAMCA0gAMEUCIQDflqi4e5RdbgtyiD3JJTNYMnDU
  K0gFERjkc1NZX+4DggIgOHkTNvdwNUQJOcetCtraQ0lqfoOJyrSXbfOYZr5f7eo=
  -----END CERTIFICATE-----
api_address: 10.0.0.5
api_public_address: api.wide.example
api_extra_names: k8s.wide.example,192.0.2.5
api_vip: yes
KUBE_API_PORT: 8443
admission_control_list: [AlwaysPullImages]
system_pods_initial_delay: 20
system_pods_timeout: 10
schedulable_masters: on
portal_network_cidr: 10.96.0.0/16
flannel_network_cidr: 10.64.0.0/14
flannel_network_subnetlen: 23
fixed_network_cidr: 10.0.0.0/24
flannel_backend: host-gw
dns_cluster_domain: wide.local
dns_service_ip: 10.96.0.53
container_infra_prefix: registry.example:5000/k8s/
images: {coredns: "registry.example:5000/dns/coredns:v1.12.0"}
insecure_registry: http://scratch.example:5000
registries:
  registry.example:5000: {username: puller, password: {file: registry-password}}
  docker.io: {mirrors: ["https://registry.example:5000"]}
download_mirror: https://mirror.example
checksums:
  kubelet-v1.33.4-amd64: sha256:0000000000000000000000000000000000000000000000000000000000000001
cni_plugins_version: 1.8.0
http_proxy: proxy.example:3128
https_proxy: http://proxy.example:3128
no_proxy: [.example]
reboot_strategy: reboot
reboot_window: Sun 03:00
reboot_window_minutes: 90
addons: {manifests: [addons], timeout: 600, kubectl: {command: [/opt/bin/kubectl, --v=2]}}
netboot: {channel: lts, os_version: "4081.3.6"}
max_user_data_bytes: 0
vars: {site: north}

x-link: &link {interface: eno1, subnet: 10.0.0.0/24, gateway: 10.0.0.1, dns: [10.0.0.2]}
network: *link
ntp_servers: [ntp.example]
sysctls: {vm.max_map_count: 262144}
install_disk: /dev/sda
extra_args:
  kube_apiserver: {--audit-log-maxage: 7, profiling: "false"}
  controller_manager: {terminated-pod-gc-threshold: 100}
  scheduler: {v: 2}
  proxy: {conntrack-max-per-core: 0}
  etcd: {snapshot-count: 5000}
  kubelet: {v: 1}
kubelet_config: {maxPods: 200, systemReserved: {cpu: 500m}}
containerd_config: {oom_score: -999}
files:
  /etc/motd: "Managed by kubekiln.\n"
  /opt/bin/hello: {content: "#!/bin/sh\ncat /etc/hello.conf\n", permissions: 0755}
  /etc/hello.conf: {content: "greeting = hello\n", mode: "0640", owner: "root:core"}
  /etc/hello.key: {content: {file: registry-password}}
units:
  hello.service:
    enabled: true
    content: "[Service]\nExecStart=/opt/bin/hello\n\n[Install]\nWantedBy=multi-user.target\n"
  kubelet.service: {drop_ins: {20-nice.conf: "[Service]\nNice=-5\n"}}
  locksmithd.service: {mask: true}
users:
  ops:
    groups: [sudo]
    shell: /bin/bash
    ssh_authorized_keys:
    - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA ops@example

roles:
  worker:
    labels: {tier: web}
    kernel_arguments: ["console=ttyS0,115200", hugepages=512]
    ignition:
      storage:
        files: [{path: /etc/issue.d/site.issue, mode: 0644, contents: {source: "data:,north"}}]
        directories: [{path: /var/lib/scratch, mode: 0700}]
nodes:
  master-0: {role: control-plane, ip: 10.0.0.10, mac: 52-54-00-00-00-10}
  minion-0: {role: worker, ip: 10.0.0.20, mac: "525400000020", taints: ["gpu:NoSchedule"], kube_version: v1.33.4}
  minion: {role: minion}
