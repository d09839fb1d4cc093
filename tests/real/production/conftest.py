"""Boots the cluster once for the whole folder: a master, and a minion with no address given."""

from collections.abc import Iterator

import pytest

from harness.bed import Bed, addresses, bed_parameters
from harness.issuer import Issuer
from harness.kubekiln import Kubekiln
from production import addons_setup
from production.cluster import MASTER, MASTER_IP, MINION, MINION_IP, VERSION, Cluster

NODES = {
    "os": "flatcar",
    "kube_version": f"v{VERSION}",
    "nodes": {MASTER: {"role": "master", "ip": MASTER_IP}, "minion": {"role": "minion"}},
}
HARDENED = {
    "hardening": "cis",
    "audit": {"policy": "request-response"},
    "pod_security": {"enforce": "baseline", "warn": "restricted"},
}


@pytest.fixture(scope="package")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    kubekiln = Kubekiln(tmp_path_factory.mktemp("production"))
    with Bed([VERSION]) as bed:
        issuer = Issuer(bed.site, addresses.SITE, kubekiln.folder / "issuer")
        issuer.serve()
        logins = {"oidc": issuer.parameters(required_claims={"site": "hall-2"})}
        addons = addons_setup.prepare(bed, kubekiln.folder)
        layers = kubekiln.params(bed_parameters(), NODES, HARDENED, logins, addons)
        configs = kubekiln.render(*layers, format="ignition")
        bed.boot(MASTER, configs / f"{MASTER}.ign", MASTER_IP)
        bed.boot(MINION, configs / "minion.ign", MINION_IP, dhcp_hostname=MINION)
        kubectl = bed.kubectl(kubekiln.kubeconfig(*layers))
        kubectl.wait_ready(f"node/{MASTER}", f"node/{MINION}", timeout=600)
        yield Cluster(bed, kubectl, kubekiln, layers, issuer)
