"""Real kubeadm on a machine of the bed."""

import shutil
from typing import Any

import yaml

from harness import tools
from harness.bed import Node, addresses, bed_parameters

CONFIG = "/etc/kubeadm.yaml"

# What kubeadm's packages install, in one file.
KUBELET = """\
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/opt/bin/kubelet --config=/var/lib/kubelet/config.yaml \\
  --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf \\
  --kubeconfig=/etc/kubernetes/kubelet.conf $KUBELET_KUBEADM_ARGS
Restart=always
RestartSec=10

[Install]
WantedBy=multi-user.target
"""


def document(kind: str, **fields: Any) -> dict[str, Any]:
    return {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": kind, **fields}


def settings(name: str, ip: str, version: str, **cluster: Any) -> list[dict[str, Any]]:
    """kubeadm's defaults, but for what the bed and a read-only /usr require."""
    plugins = "/opt/volume-plugins"
    return [
        document(
            "InitConfiguration",
            localAPIEndpoint={"advertiseAddress": ip},
            nodeRegistration={"name": name, "ignorePreflightErrors": ["all"]},
        ),
        document(
            "ClusterConfiguration",
            kubernetesVersion=version,
            imageRepository=addresses.IMAGE_REPOSITORY,
            networking={"podSubnet": addresses.POD_CIDR, "serviceSubnet": "10.254.0.0/16"},
            controllerManager={"extraArgs": [{"name": "flex-volume-plugin-dir", "value": plugins}]},
            **cluster,
        ),
        {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "resolvConf": "/etc/resolv.conf",
            "volumePluginDir": plugins,
            **bed_parameters()["kubelet_config"],
        },
        {
            "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
            "kind": "KubeProxyConfiguration",
            "conntrack": {"maxPerCore": 0},
        },
    ]


def install(node: Node, version: str, program: str) -> None:
    """By a rename, since the old program may be running."""
    path = f"/opt/bin/{program}"
    shutil.copy(tools.kubernetes(version) / program, node.path(f"{path}.new"))
    node.run("mv", f"{path}.new", path)


def take_over(node: Node, version: str, command: str, documents: list[dict[str, Any]]) -> None:
    """`node` has booted as a minion of kubekiln's, which sets up containerd and the kubelet."""
    node.run("systemctl", "start", "kubekiln-download.service")
    node.path("/etc/systemd/system/kubelet.service").write_text(KUBELET)
    node.path(CONFIG).write_text(yaml.safe_dump_all(documents))
    node.run("systemctl", "daemon-reload")
    node.run("systemctl", "stop", "kubelet.service")
    node.run("sh", "-c", "rm -rf /var/lib/kubelet/*")
    install(node, version, "kubeadm")
    node.run("kubeadm", command, f"--config={CONFIG}", timeout=900)
