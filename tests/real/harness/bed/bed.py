"""A site and its nodes."""

import contextlib
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from harness import machine, nodeos, tools
from harness.bed import addresses, cgroups
from harness.bed.kubectl import Kubectl
from harness.bed.node import Node
from harness.bed.site import Site
from harness.consumers import Config
from harness.diagnostics import Diagnosable


class Bed(Diagnosable):
    """`versions` are installed up front, so that no node times out waiting for a download.

    `layers` is the nodes' root file system, topmost first, if it is not to stand for Flatcar.
    """

    def __init__(
        self,
        versions: Sequence[str] = ("1.34.3",),
        *,
        dual_stack: bool = False,
        layers: Sequence[Path] = (),
    ) -> None:
        machine.need_root("to boot a node")
        cgroups.hierarchies()
        if not Path("/proc/sys/net/bridge").exists():
            # A node cannot load it, and without it pods miss the Services on their own node.
            raise machine.Unavailable("needs a kernel module: run `modprobe br_netfilter` as root")
        self._layers = layers or nodeos.layers()
        tools.coredns()
        for version in versions:
            tools.kubernetes(version)
        self._client_version = versions[-1]
        self.nodes: dict[str, Node] = {}
        with contextlib.ExitStack() as cleanup:
            self._disks = Path(tempfile.mkdtemp(prefix="kubekiln-bed-"))
            cleanup.callback(shutil.rmtree, self._disks)
            self._site = Site(dual_stack)
            cleanup.callback(self._site.close)
            self._cleanup = cleanup.pop_all()
        self.site = self._site.host
        self.mirror, self.registry = self._site.mirror, self._site.registry

    def boot(
        self,
        name: str,
        config: Config,
        ip: str | None = None,
        *,
        mac: str | None = None,
        dhcp_hostname: str | None = None,
        containerd_root: Path | None = None,
    ) -> Node:
        """Boots a new machine from Ignition or a cloud-config.

        It finds `ip` (10.77.0.2 and up) on eth0, as if from DHCP. With no `ip` it needs a `mac`,
        and runs systemd-networkd, which its config must tell what to do. `containerd_root`
        becomes its /var/lib/containerd, for images that have been pulled ahead.
        """
        mac = mac or (addresses.mac_for(ip) if ip else None)
        if not mac:
            raise ValueError(f"{name} needs an ip or a mac")
        disk = self._disks / name
        disk.mkdir()
        if containerd_root:
            (disk / "plain/var/lib").mkdir(parents=True)
            (disk / "plain/var/lib/containerd").symlink_to(containerd_root)
        node = self.nodes[name] = Node(name, disk, self._site, ip, mac, dhcp_hostname, self._layers)
        self._cleanup.callback(node.stop)
        node.set_config(config)
        node.start()
        return node

    def load_balancer(
        self, backends: Sequence[str], address: str = addresses.SITE, port: int = 6443
    ) -> None:
        """Spreads connections over the `backends` that answer. The site takes on `address`."""
        self._site.balance(address, port, backends)

    def kubectl(self, kubeconfig: Path) -> Kubectl:
        return Kubectl(self.site, kubeconfig, self._client_version)

    def console_ssh(self) -> str:
        """For `apply --ssh` where the nodes have no sshd. It works from outside the site."""
        cases = [
            f'core@{node.ip}) shift 2; exec {shlex.join(node.command())} "$@" ;;'
            for node in self.nodes.values()
            if node.running
        ]
        script = self._disks / "ssh"
        script.write_text("\n".join(["case $1 in", *cases, "esac; exit 255\n"]))
        return shlex.join(["sh", str(script)])

    def diagnostics(self) -> str:
        requests = (*self.mirror.requests, *self.registry.requests)
        missing = sorted({request.path for request in requests if request.status != 200})
        sections = [node.diagnostics() for node in self.nodes.values()]
        sections.append(self.site.diagnostics())
        if missing:
            sections += ["--- site: asked for, and not given", *missing]
        return "\n".join(sections)

    def close(self) -> None:
        self._cleanup.close()
