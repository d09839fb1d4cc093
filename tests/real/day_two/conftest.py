"""Boots one cluster for the whole folder, from the unedited output of the last release.

The files run in the order of their names, and each can also run alone. A test leaves the cluster
healthy, and true to `cluster.layers` and `cluster.bundle`.
"""

from collections.abc import Iterator

import pytest

from day_two.cluster import ADDRESSES, API, MASTERS, NEW, OLD, RELEASE, SIZE, Cluster, config_of
from harness import openssh
from harness.bed import Bed, turn_to_boot
from harness.bed.firmware import firmware
from harness.kubekiln import Kubekiln


@pytest.fixture(scope="package")
def released_cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    """As the last release booted it, until a test updates it."""
    kubekiln = Kubekiln(tmp_path_factory.mktemp("day-two"))
    with Bed([NEW, OLD], layers=openssh.layers()) as bed:
        bed.load_balancer(list(MASTERS.values()), API)
        cluster = Cluster(bed, kubekiln)
        with turn_to_boot():
            for name, ip in ADDRESSES.items():
                bed.boot(name, RELEASE / f"cluster/{SIZE}/{config_of(name)}.ign", ip)
            for node in bed.nodes.values():
                cluster.ssh.trust(node)
            cluster.wait_until_healthy(timeout=720)
        with firmware(bed):
            yield cluster


@pytest.fixture(scope="module")
def cluster(released_cluster: Cluster) -> Cluster:
    """The same cluster, brought to today's config if no earlier file has done that."""
    released_cluster.update()
    return released_cluster
