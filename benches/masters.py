"""One master as kubekiln runs it, and as kubeadm does, with the same system and images."""

import shutil
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import yaml

from harness import openssh, tools
from harness.bed import Bed, Node, addresses, bed_parameters
from harness.kubekiln import Kubekiln

OLD, NEW = "v1.33.4", "v1.34.3"
NAME, IP = "master", "10.77.0.10"
# One tag for both releases, since the bed has only one etcd.
ETCD_TAG = "3.5.16-0"

# What kubeadm's packages install, in one file.
KUBEADM_KUBELET = """\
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


class Master(ABC):
    """Only `boot` and `upgrade` are timed."""

    admin_kubeconfig: str

    def __init__(self, bed: Bed, folder: Path) -> None:
        self.bed = bed
        self.folder = folder
        self._kubekiln = Kubekiln(folder)
        self._ssh = openssh.Client(bed.site, folder / "ssh")
        shared = {"kube_version": OLD, "ssh_authorized_keys": [self._ssh.public_key]}
        self._layers = [bed_parameters(), shared, self._parameters()]
        self._config = self._kubekiln.render(*self._layers, format="ignition") / f"{NAME}.ign"

    @property
    def node(self) -> Node:
        return self.bed.nodes[NAME]

    def boot(self) -> None:
        self.bed.boot(NAME, self._config, IP)

    def prepare_upgrade(self) -> None:
        self._ssh.trust(self.node)

    @abstractmethod
    def upgrade(self) -> None: ...

    @abstractmethod
    def _parameters(self) -> dict[str, Any]: ...


class KubekilnMaster(Master):
    admin_kubeconfig = "/etc/kubernetes/config/admin-kubeconfig.yaml"

    def upgrade(self) -> None:
        kubekiln = self._kubekiln
        files = kubekiln.params(*self._layers, {"kube_version": NEW})
        options = ("--secrets", kubekiln.secrets(), "--ssh", self._ssh.command, "--yes")
        self.bed.site.run(
            kubekiln.binary, "apply", *files, *options, env=self._ssh.env, timeout=900
        )

    def _parameters(self) -> dict[str, Any]:
        return {
            "nodes": {NAME: {"role": "master", "ip": IP}},
            "images": {"etcd": f"{addresses.IMAGE_REPOSITORY}/etcd:{ETCD_TAG}"},
        }


class KubeadmMaster(Master):
    """Boots as a minion of kubekiln's, which sets up containerd and downloads the kubelet."""

    admin_kubeconfig = "/etc/kubernetes/admin.conf"

    def boot(self) -> None:
        super().boot()
        node = self.node
        node.run("systemctl", "start", "kubekiln-download.service")
        node.path("/etc/systemd/system/kubelet.service").write_text(KUBEADM_KUBELET)
        node.path("/etc/kubeadm.yaml").write_text(yaml.safe_dump_all(_kubeadm_settings()))
        node.run("systemctl", "daemon-reload")
        node.run("systemctl", "stop", "kubelet.service")
        node.run("sh", "-c", "rm -rf /var/lib/kubelet/*")
        self._install(OLD, "kubeadm")
        node.run("kubeadm", "init", "--config=/etc/kubeadm.yaml", timeout=900)

    def upgrade(self) -> None:
        self._install(NEW, "kubeadm")
        options = ("--yes", "--ignore-preflight-errors=all")
        self.node.run("kubeadm", "upgrade", "apply", NEW, *options, timeout=1200)
        self._install(NEW, "kubelet")
        self._install(NEW, "kubectl")
        self.node.run("systemctl", "restart", "kubelet.service")

    def _install(self, version: str, program: str) -> None:
        """By a rename, since the old program may be running."""
        path = f"/opt/bin/{program}"
        shutil.copy(tools.kubernetes(version) / program, self.node.path(f"{path}.new"))
        self.node.run("mv", f"{path}.new", path)

    def _parameters(self) -> dict[str, Any]:
        # A minion requires an API's address. Nothing in the bed answers at this one.
        return {"api_address": "10.77.0.5", "nodes": {NAME: {"role": "minion", "ip": IP}}}


def _kubeadm_settings() -> list[dict[str, Any]]:
    """kubeadm's defaults, but for what the bed and a read-only /usr require."""
    plugins = "/opt/volume-plugins"
    return [
        {
            "apiVersion": "kubeadm.k8s.io/v1beta4",
            "kind": "InitConfiguration",
            "localAPIEndpoint": {"advertiseAddress": IP},
            "nodeRegistration": {"name": NAME, "ignorePreflightErrors": ["all"]},
        },
        {
            "apiVersion": "kubeadm.k8s.io/v1beta4",
            "kind": "ClusterConfiguration",
            "kubernetesVersion": OLD,
            "imageRepository": addresses.IMAGE_REPOSITORY,
            "etcd": {"local": {"imageTag": ETCD_TAG}},
            "networking": {"podSubnet": addresses.POD_CIDR, "serviceSubnet": "10.254.0.0/16"},
            "controllerManager": {
                "extraArgs": [{"name": "flex-volume-plugin-dir", "value": plugins}]
            },
        },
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
