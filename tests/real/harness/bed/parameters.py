"""What a cluster needs in order to run in the bed, as ordinary kubekiln parameters."""

from typing import Any

from harness.bed import addresses

BUSYBOX = f"{addresses.IMAGE_REPOSITORY}/busybox:1"
CNI_TEMPLATE_PATH = "/etc/bed/cni.template"

# flannel is not packaged. In its place containerd fills this Go template with the ranges that
# the controller manager gave the node.
CNI_TEMPLATE = """\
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
"""
# A node asks the switch for any pod that is not its own, and the pod's node answers by proxy
# ARP. So no node has to learn the others' ranges. IPv6 has nothing like it: between nodes, pods
# have only IPv4.
PROXY_ARP = """\
net.ipv4.conf.eth0.proxy_arp = 1
net.ipv4.neigh.eth0.proxy_delay = 0
"""
ROUTES_UNIT = """\
[Unit]
Description=Routes to the pods of other nodes
Wants=network-online.target
After=network-online.target

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/usr/lib/systemd/systemd-sysctl /etc/bed/proxy-arp.conf
ExecStart=/usr/sbin/ip route replace {pod_cidr} dev eth0

[Install]
WantedBy=multi-user.target
"""


def bed_parameters(pod_cidr: str = addresses.POD_CIDR) -> dict[str, Any]:
    """A layer to put under a test's own. `pod_cidr` is the IPv4 range."""
    return {
        "image_repository": addresses.IMAGE_REPOSITORY,
        "insecure_registry_url": addresses.REGISTRY,
        "download_mirror": addresses.MIRROR,
        # The mirror is plain HTTP. A layer with an `allow` of its own must repeat this.
        "allow": ["unverified-download"],
        "pod_cidr": pod_cidr,
        "network_driver": "none",
        "files": {
            CNI_TEMPLATE_PATH: {"content": CNI_TEMPLATE},
            "/etc/bed/proxy-arp.conf": {"content": PROXY_ARP},
        },
        "units": {
            "bed-pod-routes.service": {
                "content": ROUTES_UNIT.format(pod_cidr=pod_cidr),
                "enabled": True,
            },
        },
        # kube-proxy is privileged, and the size of the connection table is the machine's.
        "extra_args": {"proxy": {"conntrack-max-per-core": 0}},
        # The kubelet sees the machine's swap and disk, whose state is none of its business.
        # From 1.35 it also needs failCgroupV1: false, which older ones do not all know.
        "kubelet_config": {
            "failSwapOn": False,
            "evictionHard": {f"{it}.available": "100Mi" for it in ("memory", "nodefs", "imagefs")},
            "imageGCHighThresholdPercent": 100,
        },
        "containerd_config": {
            "plugins": {
                "io.containerd.grpc.v1.cri": {
                    # Without CAP_SYS_RESOURCE, no sandbox starts otherwise.
                    "restrict_oom_score_adj": True,
                    "disable_hugetlb_controller": True,
                    "cni": {"conf_template": CNI_TEMPLATE_PATH},
                },
            },
        },
    }
