"""One master as kubekiln runs it, and as kubeadm does, with the same system and images."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from harness import kubeadm, openssh
from harness.bed import Bed, Node, addresses, bed_parameters
from harness.kubekiln import Kubekiln

OLD, NEW = "v1.33.4", "v1.34.3"
NAME, IP = "master", "10.77.0.10"
# One tag for both releases, since the bed has only one etcd.
ETCD_TAG = "3.5.16-0"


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
    admin_kubeconfig = "/etc/kubernetes/admin.conf"

    def boot(self) -> None:
        super().boot()
        settings = kubeadm.settings(NAME, IP, OLD, etcd={"local": {"imageTag": ETCD_TAG}})
        kubeadm.take_over(self.node, OLD, "init", settings)

    def upgrade(self) -> None:
        kubeadm.install(self.node, NEW, "kubeadm")
        options = ("--yes", "--ignore-preflight-errors=all")
        self.node.run("kubeadm", "upgrade", "apply", NEW, *options, timeout=1200)
        kubeadm.install(self.node, NEW, "kubelet")
        kubeadm.install(self.node, NEW, "kubectl")
        self.node.run("systemctl", "restart", "kubelet.service")

    def _parameters(self) -> dict[str, Any]:
        # A minion requires an API's address. Nothing in the bed answers at this one.
        return {"api_address": "10.77.0.5", "nodes": {NAME: {"role": "minion", "ip": IP}}}
