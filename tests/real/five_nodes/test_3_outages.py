"""The cluster outlives a stopped master, a reboot and a corrupt download."""

from five_nodes.cluster import ADDRESSES, CERTS, UNLISTED
from harness.process import wait_until


def certificates(node):
    files = f"{CERTS}/* /var/lib/kubelet/pki/*"
    return node.run("bash", "-c", f"shopt -s nullglob; sha256sum {files}").stdout


def test_the_cluster_outlives_a_master_and_nodes_come_back_as_they_were(cluster):
    kubectl, nodes = cluster.kubectl, cluster.bed.nodes
    restarted = ("master-0", UNLISTED)
    before = {name: certificates(nodes[name]) for name in restarted}

    nodes["master-0"].stop()
    nodes[UNLISTED].reboot()
    write = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "meanwhile"}}
    wait_until("a write", lambda: kubectl.apply(write) or kubectl.get("configmap/meanwhile"), 120)
    nodes["master-0"].start()

    # A master's own client asks only that master's API server, which asks only its own etcd.
    ask = ("/opt/kubekiln/bin/client", "--request-timeout=10s", "get", "configmap/meanwhile")
    wait_until("master-0 to catch up", lambda: nodes["master-0"].run(*ask), 240, interval=2)
    kubectl.wait_for_page("far", "far.default.svc.cluster.local", "far")
    kubectl.wait_ready(*(f"node/{name}" for name in ADDRESSES))
    nodes["master-0"].wait_for_unit("kubekiln-addons.service")
    assert {name: certificates(nodes[name]) for name in restarted} == before
    pulling = (
        "systemctl",
        "show",
        "--value",
        "--property=ConditionResult",
        "kubekiln-pull.service",
    )
    assert [nodes[name].run(*pulling).stdout for name in ("master-0", "master-1")] == [
        "no\n",
        "yes\n",
    ]


def test_a_node_refuses_a_corrupt_download_and_joins_once_it_is_fixed(cluster):
    cluster.bed.mirror.corrupted.add(".tgz")
    node = cluster.bed.boot("late", cluster.configs / "minion.ign", "10.77.0.22")
    wait_until("a refusal", lambda: "wrong checksum" in node.journal("kubekiln-download.service"))
    assert node.run("ls", "-A", "/opt/cni/bin").stdout == ""
    cluster.bed.mirror.corrupted.clear()
    cluster.kubectl.wait_ready("node/minion-10-77-0-22")
