# What the bed asked of every cluster when this one was frozen.
image_repository: 10.77.0.1:5000/k8s
insecure_registry_url: 10.77.0.1:5000
download_mirror: http://10.77.0.1:8080
pod_cidr: 10.100.0.0/16
network_driver: none
files:
  /etc/bed/cni.template:
    content: |
      {
        "cniVersion": "1.0.0",
        "name": "pods",
        "plugins": [{
          "type": "bridge",
          "bridge": "cni0",
          "isDefaultGateway": true,
          "hairpinMode": true,
          "ipam": {
            "type": "host-local",
            "ranges": [
              {{range $i, $r := .PodCIDRRanges}}{{if $i}},{{end}}[{"subnet": "{{$r}}"}]{{end}}
            ]
          }
        }]
      }
  /etc/bed/proxy-arp.conf:
    content: |
      net.ipv4.conf.eth0.proxy_arp = 1
      net.ipv4.neigh.eth0.proxy_delay = 0
units:
  bed-pod-routes.service:
    content: |
      [Unit]
      Description=Routes to the pods of other nodes
      Wants=network-online.target
      After=network-online.target

      [Service]
      Type=oneshot
      RemainAfterExit=yes
      ExecStart=/usr/lib/systemd/systemd-sysctl /etc/bed/proxy-arp.conf
      ExecStart=/usr/sbin/ip route replace 10.100.0.0/16 dev eth0

      [Install]
      WantedBy=multi-user.target
    enabled: true
extra_args:
  proxy:
    conntrack-max-per-core: 0
kubelet_config:
  failSwapOn: false
  evictionHard:
    nodefs.available: 100Mi
    imagefs.available: 100Mi
  imageGCHighThresholdPercent: 100
containerd_config:
  plugins:
    io.containerd.grpc.v1.cri:
      restrict_oom_score_adj: true
      disable_hugetlb_controller: true
      cni:
        conf_template: /etc/bed/cni.template
