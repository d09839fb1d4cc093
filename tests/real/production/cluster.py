"""What the tests of this folder get from the `cluster` fixture."""

import functools
from dataclasses import dataclass
from pathlib import Path

from harness.bed import Bed, Kubectl, Node
from harness.issuer import Issuer
from harness.kubekiln import Kubekiln, Layer

VERSION = "1.34.3"
MASTER, MASTER_IP = "master-0", "10.77.0.10"
MINION, MINION_IP = "rack-7", "10.77.0.20"


@dataclass
class Cluster:
    bed: Bed
    kubectl: Kubectl
    kubekiln: Kubekiln
    layers: list[Path]
    issuer: Issuer

    @property
    def master(self) -> Node:
        return self.bed.nodes[MASTER]

    @property
    def minion(self) -> Node:
        return self.bed.nodes[MINION]

    @functools.cached_property
    def ca(self) -> str:
        return self.master.read("/etc/kubernetes/ssl/ca.pem")

    def update(self, node: Node, *changes: Layer) -> str:
        """Runs the node's update script, rendered with `changes` over the cluster's layers."""
        scripts = self.kubekiln.render(*self.layers, *changes, format="script")
        script = scripts / ("minion.sh" if node is self.minion else f"{MASTER}.sh")
        return node.run("bash", "-s", stdin=script.read_text(), timeout=600).stdout
