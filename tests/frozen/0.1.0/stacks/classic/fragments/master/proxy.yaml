#cloud-config
write_files:
- path: "/etc/kubekiln/proxy.env"
  permissions: "0600"
  content: |
    HTTP_PROXY="$HTTP_PROXY"
    HTTPS_PROXY="$HTTPS_PROXY"
    NO_PROXY="localhost,127.0.0.1,::1,.svc,.cluster.local,10.100.0.0/16,10.254.0.0/16,$API_ADDRESS,$MASTER_ADDRESSES,$FIXED_NETWORK_CIDR"
    http_proxy="$HTTP_PROXY"
    https_proxy="$HTTPS_PROXY"
    no_proxy="localhost,127.0.0.1,::1,.svc,.cluster.local,10.100.0.0/16,10.254.0.0/16,$API_ADDRESS,$MASTER_ADDRESSES,$FIXED_NETWORK_CIDR"
- path: "/etc/systemd/system/docker.service.d/20-kubekiln-proxy.conf"
  permissions: "0644"
  content: |
    [Service]
    EnvironmentFile=-/etc/kubekiln/proxy.env
- path: "/etc/systemd/system/etcd-member.service.d/20-kubekiln-proxy.conf"
  permissions: "0644"
  content: |
    [Service]
    EnvironmentFile=-/etc/kubekiln/proxy.env
- path: "/etc/systemd/system/flanneld.service.d/20-kubekiln-proxy.conf"
  permissions: "0644"
  content: |
    [Service]
    EnvironmentFile=-/etc/kubekiln/proxy.env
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
