"""Minions are installed again, come back late, and are removed."""

import json
import shutil

import pytest

from five_nodes.cluster import ADDRESSES, MINION, UNLISTED
from harness.intruder import CLIENT, CURRENT, Intruder
from harness.process import wait_until


def wait_for_logs(cluster, name):
    """They need the kubelet's two certificates, and its address on its Node."""
    # Kubernetes deletes a pod whose Node has been missing for 40 seconds.
    wait_until("the Node", lambda: cluster.kubectl("get", "node", name).stdout, 240, 1)
    cluster.kubectl("delete", "pod", "again", "--ignore-not-found", "--force")
    cluster.kubectl.start_web_pod("again", name)
    wait_until("a log", lambda: cluster.kubectl("logs", "again").stdout == "again\n", 240, 1)


def install_again(cluster, name, config, ip):
    old = cluster.bed.nodes.pop(name)
    old.stop()
    shutil.rmtree(old.disk)
    return cluster.bed.boot(name, cluster.configs / f"{config}.ign", ip, dhcp_hostname=name)


@pytest.mark.parametrize(
    ("name", "config"), [pytest.param(MINION, MINION, marks=pytest.mark.slow), (UNLISTED, "batch")]
)
def test_a_minion_that_is_installed_again_joins_under_its_name(cluster, name, config):
    install_again(cluster, name, config, ADDRESSES[name])
    wait_for_logs(cluster, name)


def test_a_minion_that_was_off_until_its_certificate_ended_joins_at_another_address(cluster):
    master, node = cluster.bed.nodes["master-0"], cluster.bed.nodes[UNLISTED]
    ca = ("-CA", "/etc/kubekiln/pki/ca.pem", "-CAkey", "/etc/kubekiln/pki/ca-key.pem")
    dates = ("-not_before", "20200101000000Z", "-not_after", "20210101000000Z")
    key = node.run("openssl", "pkey", "-in", CURRENT).stdout
    ended = master.run("openssl", "x509", *ca, *dates, stdin=node.read(CURRENT)).stdout
    node.run("tee", CURRENT, stdin=ended + key)
    node.ip, node.dhcp_hostname = "10.77.0.23", UNLISTED
    node.reboot()
    wait_for_logs(cluster, UNLISTED)
    assert cluster.kubectl.get("pod/again")["status"]["hostIP"] == node.ip


def test_after_its_removal_neither_its_certificate_nor_its_config_lets_a_minion_in(cluster):
    node, kubectl = cluster.bed.nodes[UNLISTED], cluster.kubectl
    remove = ("remove", "--node", UNLISTED, "--skip", UNLISTED, "--drain", "never", "--yes")
    assert cluster.run(*remove).returncode == 0
    intruder = Intruder(node, UNLISTED)
    back = json.dumps({"apiVersion": "v1", "kind": "Node", "metadata": {"name": UNLISTED}})
    assert "was removed" in intruder.kubectl("create", "-f-", stdin=back).stderr
    assert "was removed" in intruder.send(intruder.request(UNLISTED), CLIENT).stderr
    assert "Forbidden" in intruder.kubectl("get", "secret", "vault").stderr

    node.run("systemctl", "restart", "kubelet")
    assert "was removed" in node.read("/run/kubekiln/node-join.waiting")
    assert "NotFound" in kubectl("get", "node", UNLISTED, check=False).stderr
    assert (
        f"join as {UNLISTED}, and is refused: {UNLISTED} was removed"
        in cluster.run("status").stdout
    )

    assert cluster.run("remove", "--node", UNLISTED, "--free-name", "--yes").returncode == 0
    wait_for_logs(cluster, UNLISTED)
    records = ("configmap/kubekiln-nodes", "--namespace=kube-system")
    assert kubectl.get(*records)["data"][UNLISTED] == f"config:batch batch {node.ip}"


@pytest.mark.slow
def test_a_new_token_ends_the_old_configs_and_disturbs_no_node(cluster):
    def kubelets():
        started = ("systemctl", "show", "--property=InvocationID", "kubelet")
        return [cluster.bed.nodes[name].run(*started).stdout for name in ADDRESSES]

    before, old = kubelets(), Intruder(cluster.bed.nodes[UNLISTED], UNLISTED)
    cluster.kubekiln.run("secrets", "update", cluster.kubekiln.secrets(), "--token")
    result = cluster.run("apply", "--yes")
    assert result.returncode == 0, result.stdout + result.stderr
    assert kubelets() == before
    assert "Unauthorized" in old.kubectl("get", "csr", token=old.token).stderr
    old.token = Intruder(old.node, UNLISTED).token
    assert "ticket is not from" in old.join("newcomer", "10.77.0.24")

    configs = cluster.kubekiln.render(*cluster.layers, format="ignition")
    cluster.bed.boot("newcomer", configs / "batch.ign", "10.77.0.24", dhcp_hostname="newcomer")
    wait_for_logs(cluster, "newcomer")
