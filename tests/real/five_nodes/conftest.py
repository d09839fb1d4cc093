"""Boots the cluster once for all its files."""

from collections.abc import Iterator

import pytest

from five_nodes.cluster import (
    ADDRESSES,
    API,
    MASTERS,
    MINION,
    MIRROR_PORT,
    PARAMETERS,
    PASSWORD,
    PRIVATE_PORT,
    UNLISTED,
    Cluster,
    registry_settings,
)
from harness import nodeos, tls, tools
from harness.bed import Bed, addresses, bed_parameters, turn_to_boot
from harness.bed.registry import Registry
from harness.kubekiln import Kubekiln


@pytest.fixture(scope="package")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    kubekiln = Kubekiln(tmp_path_factory.mktemp("cluster"))
    certificate = tls.self_signed(tmp_path_factory.mktemp("registry"), addresses.SITE)
    layers = (bed_parameters(), PARAMETERS, registry_settings(certificate.read_text()))
    configs = kubekiln.render(*layers, format="ignition")
    private, mirror = Registry(), Registry()
    private.login = f"nodes:{PASSWORD}"
    with Bed(layers=[tools.containerd_2_layer(), *nodeos.layers()]) as bed:
        bed.site.serve(private.handler, PRIVATE_PORT, certificate=certificate)
        bed.site.serve(mirror.handler, MIRROR_PORT, certificate=certificate)
        bed.load_balancer(list(MASTERS.values()), API)
        kubectl = bed.kubectl(kubekiln.kubeconfig(*layers))
        with turn_to_boot():
            for name, ip in ADDRESSES.items():
                bed.boot(name, configs / f"{'batch' if name == UNLISTED else name}.ign", ip)
            kubectl.wait_ready(*(f"node/{name}" for name in ADDRESSES), timeout=720)
        kubectl.start_web_pod("near", MINION)
        kubectl.start_web_pod("far", UNLISTED)
        kubectl("expose", "pod", "far", "--port=80", "--target-port=8080")
        kubectl("create", "secret", "generic", "vault", "--from-literal=word=swordfish")
        kubectl.wait_ready("pod/near", "pod/far")
        yield Cluster(bed, kubectl, configs, private, mirror, kubekiln, kubekiln.params(*layers))
