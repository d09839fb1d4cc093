"""A classic master and a pool's minion boot from cloud-config, with real Docker and hyperkube."""

import json
import shutil
from dataclasses import dataclass

import pytest

from harness.bed import BUSYBOX, Bed, Kubectl, Node, addresses
from harness.classic import container_linux
from harness.kubekiln import Kubekiln
from harness.process import run, wait_until

VERSION = "1.16.4"
MASTER, MINION = "master-0", "rack-7"
ADDRESSES = {MASTER: "10.77.0.10", MINION: "10.77.0.20"}
# The kubelet's container does not have this file.
HOST_FILE = "/etc/site.conf"
NO_ACCESS = "nobody:knows"
TAINT = {"key": "gpu", "value": "true", "effect": "NoSchedule"}
PARAMETERS = {
    "pools": {"gpu": {"labels": {"accelerator": "a100"}, "taints": ["gpu=true:NoSchedule"]}},
    "nodes": {MASTER: {"role": "master", "ip": ADDRESSES[MASTER]}},
    "files": {HOST_FILE: "from the host\n"},
    "etcd_backup": {"every": "1d"},
    "extra_volumes": {"scheduler": {HOST_FILE: {"read_only": True}}},
}
LAYERS = (container_linux.BED_PARAMETERS, PARAMETERS, {"kube_version": f"v{VERSION}"})
CHANGE = {
    "extra_args": {
        "scheduler": {"v": 2},
        "kubelet": {"v": 1},
        # What is stored from then on is in another format, so etcd is saved first.
        "apiserver": {"storage-media-type": "application/json"},
    }
}


@dataclass
class Cluster:
    bed: Bed
    kubectl: Kubectl
    master: Node
    minion: Node
    kubekiln: Kubekiln

    def command(self, words, *changes, check=True):
        layers = self.kubekiln.params(*LAYERS, *changes)
        options = ("--ssh", self.bed.console_ssh(), "--secrets", self.kubekiln.secrets())
        return run([self.kubekiln.binary, *words, *layers, *options], check=check, timeout=900)

    def apply(self, *changes):
        result = self.command(("apply", "--yes", "--report", "json"), *changes, check=False)
        nodes = json.loads(result.stdout)["nodes"]
        return result, {node["name"]: node["outcome"] for node in nodes}

    def address_of(self, pod):
        return self.kubectl.get(f"pod/{pod}")["status"]["podIP"]

    def service_address(self, name):
        return self.kubectl.get(f"service/{name}")["spec"]["clusterIP"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    kubekiln = Kubekiln(tmp_path_factory.mktemp("cluster"))
    configs = kubekiln.render(*LAYERS, format="cloud-config")
    with container_linux.bed(VERSION) as bed:
        # The minion is up first, and has to wait for the registry and then for etcd.
        bed.registry.login = NO_ACCESS
        minion = bed.boot(MINION, configs / "gpu.yaml", ADDRESSES[MINION], dhcp_hostname=MINION)
        wait_until("Docker to fail", lambda: "Failed to start" in minion.journal("docker"), 180)
        bed.registry.login = None
        master = bed.boot(MASTER, configs / f"{MASTER}.yaml", ADDRESSES[MASTER])
        kubectl = bed.kubectl(kubekiln.kubeconfig(*LAYERS))
        kubectl.wait_ready(f"node/{MASTER}", f"node/{MINION}", timeout=400)
        # Pods are refused until their account has a token.
        wait_until("a token", lambda: kubectl.get("serviceaccount/default").get("secrets"), 180)
        for name, node in (("near", MINION), ("far", MASTER)):
            kubectl.start_web_pod(name, node)
            kubectl("expose", "pod", name, "--port=80", "--target-port=8080")
        kubectl.wait_ready("pod/near", "pod/far")
        yield Cluster(bed, kubectl, master, minion, kubekiln)


def test_docker_gives_pods_addresses_from_flannels_lease(cluster):
    for pod, node in (("near", cluster.minion), ("far", cluster.master)):
        lease = dict(line.split("=") for line in node.read("/run/flannel/subnet.env").split())
        assert cluster.address_of(pod).startswith(lease["FLANNEL_SUBNET"].removesuffix("1/24"))
        mtu = cluster.kubectl("exec", pod, "--", "cat", "/sys/class/net/eth0/mtu").stdout
        assert mtu.strip() == lease["FLANNEL_MTU"]


def test_every_node_guards_the_metadata_address_before_its_kubelet_starts(cluster):
    for node in (cluster.master, cluster.minion):
        node.assert_guards_metadata()


def test_docker_goes_on_trying_while_flannel_is_down(cluster):
    journal = cluster.minion.journal("docker")
    assert "Failed to start" in journal
    assert "repeated too quickly" not in journal


def test_pods_reach_a_service_on_the_other_node(cluster):
    cluster.kubectl.wait_for_page("near", cluster.service_address("far"), "far")
    cluster.kubectl.wait_for_page("far", cluster.service_address("near"), "near")


def test_a_pod_reaches_a_service_by_name(cluster):
    cluster.kubectl.wait_for_page("near", "far.default.svc.cluster.local", "far")


def test_dockers_bridge_is_promiscuous(cluster):
    # On Container Linux's kernel, this lets a pod reach itself through a Service. Kernels since
    # 2024 forget the connection of such a packet, so the bed cannot show more.
    for node in (cluster.master, cluster.minion):
        assert "PROMISC" in node.run("ip", "link", "show", "docker0").stdout


def test_logs_come_from_both_nodes(cluster):
    for pod in ("near", "far"):
        assert cluster.kubectl("logs", pod).stdout == f"{pod}\n"


def test_a_pools_node_gets_its_labels_and_taints(cluster):
    def labelled():
        node = cluster.kubectl.get(f"node/{MINION}")
        return "node-role.kubernetes.io/gpu" in node["metadata"]["labels"] and node

    node = wait_until("the pool's role label", labelled, 180, interval=2)
    assert node["metadata"]["labels"]["accelerator"] == "a100"
    assert TAINT in node["spec"]["taints"]
    master = cluster.kubectl.get(f"node/{MASTER}")
    assert "node-role.kubernetes.io/gpu" not in master["metadata"]["labels"]
    assert "node-role.kubernetes.io/master" in [taint["key"] for taint in master["spec"]["taints"]]


def test_docker_pulls_over_http_only_from_the_insecure_registry(cluster):
    assert (
        BUSYBOX
        in cluster.minion.run("docker", "images", "--format={{.Repository}}:{{.Tag}}").stdout
    )
    other = "10.77.0.2"
    cluster.bed.site.namespaces.ip(f"address add {other} dev switch")
    refused = cluster.minion.run(
        "docker", "pull", BUSYBOX.replace(addresses.SITE, other), check=False
    )
    assert refused.returncode != 0
    assert f"https://{other}:" in refused.stderr


def test_a_static_pod_gets_a_file_that_the_kubelet_cannot_see(cluster):
    pod = f"kube-scheduler-{MASTER}"
    cluster.kubectl.wait_ready("--namespace=kube-system", f"pod/{pod}")
    read = ("sh", "-c", f"read -r line <{HOST_FILE}; echo $line")
    assert (
        cluster.kubectl("exec", "-n", "kube-system", pod, "--", *read).stdout == "from the host\n"
    )


def test_rkt_leaves_no_mounts_on_the_host(cluster):
    """A volume inside another one would be passed on to the host, and double with each run."""
    master = cluster.master
    assert MINION in master.run("/opt/kubekiln/bin/client", "get", "nodes").stdout
    mounts = json.loads(master.run("findmnt", "--json", "--list").stdout)["filesystems"]
    assert [mount["target"] for mount in mounts if mount["target"].startswith("/etc/")] == []


def test_a_snapshot_brings_back_what_was_deleted(cluster):
    """The next test does the reboots that a restore on Container Linux asks for."""
    kubectl, master = cluster.kubectl, cluster.master
    kubectl("create", "configmap", "kept", "--from-literal=word=kiln")
    saved = master.run("/opt/kubekiln/bin/etcd-backup").stdout.strip()
    snapshot = shutil.copy(master.path(saved), cluster.kubekiln.folder)
    kubectl("delete", "configmap", "kept")
    cluster.command(("backup", "--out", cluster.kubekiln.folder / "later.db"))
    cluster.command(("restore", "--yes", "--snapshot", snapshot))
    found = wait_until("the ConfigMap", lambda: kubectl.get("configmap/kept"), 240, interval=2)
    assert found["data"] == {"word": "kiln"}


@pytest.mark.slow
def test_both_nodes_boot_again_with_the_registry_down(cluster):
    kubectl, nodes = cluster.kubectl, (cluster.minion, cluster.master)
    # From here on the nodes have every image that they need.
    kubectl.wait_for_page("near", "far.default.svc.cluster.local", "far")
    digests = ("bash", "-c", "sha256sum /etc/kubernetes/ssl/* /run/flannel/subnet.env")
    before = [node.run(*digests).stdout for node in nodes]
    cluster.bed.registry.login = NO_ACCESS
    for node in nodes:
        node.stop()
    for node in nodes:
        node.start()
    kubectl.wait_for_page("near", "far.default.svc.cluster.local", "far", timeout=400)
    cluster.master.wait_for_unit("kubekiln-addons.service")
    assert [node.run(*digests).stdout for node in nodes] == before

    def no_unit_has_failed():
        for node in nodes:
            assert node.run("systemctl", "--failed", "--no-legend").stdout == ""
        return True

    # A timer's job may have met an API that was still starting. Its next run clears that.
    wait_until("no unit to have failed", no_unit_has_failed, 120, interval=2)


def command_line(node, program):
    return node.run("pgrep", "-af", f"^[^ ]*(hyperkube )?{program} ").stdout


def test_apply_brings_a_change_to_both_nodes(cluster):
    cluster.bed.registry.login = None
    result, outcomes = cluster.apply(CHANGE)
    assert result.returncode == 0, result.stderr
    assert "--v=2" in command_line(cluster.master, "kube-scheduler")
    for node in (cluster.master, cluster.minion):
        assert "--v=1" in command_line(node, "kubelet")
    assert b"/registry/pods/default/near" in (
        cluster.master.path(outcomes[MASTER]["snapshot"]).read_bytes()
    )
    cluster.kubectl.wait_for_page("near", "far.default.svc.cluster.local", "far")


def test_a_change_that_breaks_the_api_is_rolled_back(cluster):
    users = "/etc/kubernetes/config/users.csv"
    broken = {
        "files": {users: '"unclosed\n'},
        "extra_args": {"apiserver": {"token-auth-file": users}},
    }
    result, outcomes = cluster.apply(CHANGE, broken)
    assert (result.returncode, "parse error" in result.stderr) == (1, True), result.stderr
    assert [outcome["standing"] for outcome in outcomes.values()] == ["rolled-back", "not-started"]
    assert "token-auth-file" not in command_line(cluster.master, "kube-apiserver")
    assert not cluster.master.path(users).exists()
    assert cluster.kubectl("get", "--raw=/healthz").stdout == "ok"
    assert json.loads(cluster.apply(CHANGE)[0].stdout)["result"] == "nothing-to-do"


@pytest.mark.slow
def test_a_blank_master_joins_by_itself_and_is_removed_again(cluster):
    second = {"role": "master", "ip": "10.77.0.11"}
    grown = (CHANGE, {"api_address": ADDRESSES[MASTER], "nodes": {"master-1": second}})
    configs = cluster.kubekiln.render(*LAYERS, *grown, format="cloud-config")
    node = cluster.bed.boot("master-1", configs / "master-1.yaml", second["ip"])
    cluster.kubectl.wait_ready("node/master-1", timeout=600)
    # Its own API server asks only its own etcd.
    assert "kept" in node.run("/opt/kubekiln/bin/client", "get", "configmaps").stdout

    def members():
        status = cluster.command(("status", "--report", "json"), *grown, check=False).stdout
        return {it["name"]: it["healthy"] for it in json.loads(status)["etcd"]["members"]}

    wait_until("two members", lambda: members() == {MASTER: True, "master-1": True}, interval=2)
    cluster.command(("remove", "--yes", "--node", "master-1"), *grown)
    wait_until("one member", lambda: members() == {MASTER: True}, interval=2)
    assert not node.path("/var/lib/etcd/member").exists()
    assert not list(node.path("/etc/kubernetes/ssl").glob("*-key.pem"))
