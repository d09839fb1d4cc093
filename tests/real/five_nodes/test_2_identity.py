"""With all that is on a minion's disk, one gets no other name, pool or address."""

import pytest

from five_nodes.cluster import ADDRESSES, MINION, UNLISTED, UNLISTED_IP
from harness.intruder import (
    POOL,
    Intruder,
    assert_flannel_changes_only_its_node,
    assert_is_only_itself,
)


@pytest.mark.parametrize(("name", "other"), [(MINION, UNLISTED), (UNLISTED, MINION)])
def test_a_minion_is_only_itself(cluster, name, other):
    others = {it: ADDRESSES[it] for it in (other, "master-1")}
    assert_is_only_itself(Intruder(cluster.bed.nodes[name], name), cluster.kubectl, others, "vault")


def test_flannels_token_changes_no_other_node(cluster):
    intruder = Intruder(cluster.bed.nodes[MINION], MINION)
    assert_flannel_changes_only_its_node(intruder, cluster.kubectl, cluster.kubekiln, "master-0")


@pytest.mark.parametrize(
    ("name", "address", "reason"),
    [
        ("spare", "10.254.0.1", "the API's or a Service's"),
        ("spare", "10.254.0.10", "the API's or a Service's"),
        ("spare", "10.77.0.99", "does not answer at"),
        ("spare", UNLISTED_IP, f"is the address of {UNLISTED}"),
        ("kubernetes.default", UNLISTED_IP, "a master's name, or the API's"),
        ("kube-dns.kube-system", UNLISTED_IP, "taken for a Service"),
        ("webhook.later.svc", UNLISTED_IP, "taken for a Service"),
    ],
)
def test_an_address_free_config_gives_only_a_free_name_at_its_own_address(
    cluster, name, address, reason
):
    assert reason in Intruder(cluster.bed.nodes[UNLISTED], UNLISTED).join(name, address)


def test_a_node_that_misreports_its_pool_is_sent_nothing_of_that_pool(cluster):
    node, registration = cluster.bed.nodes[UNLISTED], "/etc/kubekiln/registration.env"
    node.run("sed", "-i", "s/batch/vault/", registration, "/etc/kubekiln/ticket")
    result = cluster.run("apply", "--yes", "--node", UNLISTED)
    assert result.returncode == 0, result.stderr
    assert not node.path("/etc/vault").exists()
    assert f"{POOL}=batch" in node.read(registration)
