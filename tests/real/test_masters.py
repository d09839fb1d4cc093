"""A cluster grows from one master to three, replaces one, is restored, and shrinks again.

Only the parameters and kubekiln's commands are used. The tests follow each other.
"""

import base64
import json
import shutil
import time

import pytest

from harness.operated import ADDRESSES, listing, operated
from harness.process import wait_until

MASTERS = ("master-0", "master-1", "master-2")
SSL = "/etc/kubernetes/ssl"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with operated(tmp_path_factory.mktemp("masters"), {"nodes": listing("master-0")}) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def writer(cluster):
    with cluster.writer() as writer:
        yield writer


def members(node):
    """As etcd itself lists them: the ID of each voting member, by name."""
    login = ("--cacert", f"{SSL}/etcd-ca.pem", "--cert", f"{SSL}/etcd-client.pem")
    url = "https://127.0.0.1:2379/v3/cluster/member/list"
    answer = node.run("curl", "-fsS", *login, "--key", f"{SSL}/etcd-client-key.pem", "-d{}", url)
    listed = json.loads(answer.stdout)["members"]
    assert not any(member.get("isLearner") for member in listed), listed
    return {member["name"]: member["ID"] for member in listed}


def node_names(cluster):
    nodes = wait_until("the Nodes", lambda: cluster.kubectl.get("nodes"), 60)
    return {node["metadata"]["name"] for node in nodes["items"]}


def has_data(node):
    return node.path("/var/lib/etcd/member").exists()


def test_two_blank_masters_that_cannot_reach_the_running_one_start_no_etcd(cluster, writer):
    first = cluster.nodes["master-0"]
    partition = ("INPUT", "-p", "tcp", "--dport", "2380", "-j", "DROP")
    first.run("iptables", "-I", *partition)
    cluster.parameters["nodes"] = listing(*MASTERS)
    blank = cluster.boot("master-1", "master-2")
    reason = "waits to hear whether it has any on: master-0\n"
    for node in blank:
        wait_until("a wait", lambda it=node: reason in it.read("/run/kubekiln/etcd.waiting"), 300)
    # Each has heard that the other is blank, and together they would be a majority.
    time.sleep(8)
    assert not any(map(has_data, blank))
    said = cluster.run("apply", "--dry-run", status=1).stdout
    assert "unwell: it has not joined etcd" in said and "any on: master-0" in said
    first.run("iptables", "-D", *partition)


def test_they_join_by_themselves_and_apply_completes_the_three(cluster, writer):
    cluster.run("apply", "--yes", "--patience", "600")
    listed = [members(cluster.nodes[name]) for name in MASTERS]
    assert set(listed[0]) == set(MASTERS) and listed == 3 * listed[:1]
    assert node_names(cluster) == set(MASTERS)
    cluster.wait_until_well()
    cluster.run("apply", "--dry-run")
    writer.wait_for_a_write()
    writer.assert_none_lost()


def test_fewer_masters_are_refused_until_they_are_removed(cluster):
    cluster.parameters["nodes"] = listing("master-0")
    try:
        assert "kubekiln remove" in cluster.run("apply", "--yes", status=2).stderr
    finally:
        cluster.parameters["nodes"] = listing(*MASTERS)
    cluster.run("apply", "--dry-run")


@pytest.mark.slow
def test_a_blank_master_takes_the_place_of_one_that_is_lost(cluster, writer):
    before = members(cluster.nodes["master-1"])
    cluster.nodes["master-0"].stop()
    writer.wait_for_a_write()
    problems = cluster.status()["problems"]
    assert any(it["nodes"] == ["master-0"] and "be reached" in it["cause"] for it in problems)
    refusal = cluster.run("remove", "--node", "master-1", "--yes", status=2).stderr
    assert "no majority without master-1" in refusal

    cluster.boot("master-0")
    cluster.run("apply", "--yes", "--patience", "600")
    after = members(cluster.nodes["master-0"])
    assert after.pop("master-0") != before.pop("master-0") and after == before
    writer.wait_for_a_write()
    writer.assert_none_lost()


@pytest.fixture(scope="module")
def snapshot(cluster, writer):
    cluster.kubectl("create", "secret", "generic", "vault", "--from-literal=word=swordfish")
    path = cluster.kubekiln.folder / "etcd.db"
    written = set(writer.acknowledged)
    cluster.run("backup", "--out", path, keys=False)
    assert path.stat().st_mode & 0o777 == 0o600
    assert "exists already" in cluster.run("backup", "--out", path, status=2).stderr
    assert cluster.status()["last_backup"]["path"] is None
    return path, written


def test_a_damaged_snapshot_changes_nothing(cluster, snapshot):
    damaged = snapshot[0].with_name("damaged.db")
    whole = snapshot[0].read_bytes()
    for content in (whole[:-4096], whole[:9000] + bytes([whole[9000] ^ 1]) + whole[9001:], b""):
        damaged.write_bytes(content)
        assert "damaged" in cluster.run("restore", "--snapshot", damaged, "--yes", status=2).stderr
    assert not list(cluster.nodes["master-0"].path("/var/lib/etcd").glob("before-restore*"))


@pytest.mark.slow
def test_restore_brings_the_secrets_back_to_three_blank_masters(cluster, writer, snapshot):
    path, written = snapshot
    writer.assert_none_lost()
    for name in MASTERS:
        cluster.nodes[name].stop()
    cluster.boot(*MASTERS)
    gone = ("get", "secret", "vault")
    wait_until("a new etcd", lambda: "NotFound" in cluster.kubectl(*gone, check=False).stderr, 600)

    cluster.run("restore", "--snapshot", path, "--yes", keys=False)
    vault = wait_until("the Secret", lambda: cluster.kubectl.get("secret/vault"), 120)
    assert base64.b64decode(vault["data"]["word"]) == b"swordfish"
    writer.forget(but=written)
    writer.wait_for_a_write()
    writer.assert_none_lost()
    assert not cluster.nodes["master-0"].path("/var/lib/kubekiln/restore").exists()
    cluster.wait_until_well()


@pytest.mark.slow
def test_the_cluster_shrinks_to_one_master(cluster, writer):
    cluster.nodes["master-2"].stop()
    writer.wait_for_a_write()
    assert "keeps its keys" in cluster.run("remove", "--node", "master-2", "--yes").stdout
    cluster.parameters["nodes"] = listing("master-1")
    cluster.run("remove", "--node", "master-0", "--yes", keys=False)
    cluster.run("apply", "--yes")
    assert set(members(cluster.nodes["master-1"])) == node_names(cluster) == {"master-1"}
    assert "last master" in cluster.run("remove", "--node", "master-1", status=2).stderr

    removed = cluster.nodes["master-0"]
    assert not list(removed.path("/var/lib/etcd-backups").glob("etcd-*Z-master-0-r*.db"))
    removed.reboot()
    removed.wait_for_unit("multi-user.target")
    search = ("grep", "-rlE", "--exclude=ssh_host*", "^-----BEGIN .*PRIVATE KEY|secretbox: ")
    folders = ("/etc", "/var/lib/kubelet", "/var/lib/kubekiln")
    assert removed.run(*search, *folders, check=False).stdout == ""
    assert not has_data(removed) and not cluster.bed.site.listening(ADDRESSES["master-0"], 10250)
    writer.wait_for_a_write()
    writer.assert_none_lost()
    cluster.wait_until_well()


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (["encryption.yaml"], "encryption keys cannot read"),
        (["encryption.yaml", "ca.pem"], "is another cluster's"),
    ],
)
@pytest.mark.slow
def test_a_snapshot_that_the_masters_keys_do_not_fit_is_refused(cluster, snapshot, files, reason):
    """The master gets other keys for a moment. Its running programs have loaded their own."""
    master = cluster.nodes["master-1"]
    key = base64.b64encode(bytes(32)).decode()
    others = {
        "encryption.yaml": master.run(
            "sed", "-E", f"s|[A-Za-z0-9+/]{{43}}=|{key}|", f"{SSL}/encryption.yaml"
        ).stdout,
        "ca.pem": master.read(f"{SSL}/etcd-ca.pem"),
    }
    for name in files:
        master.path(f"/run/{name}").write_text(others[name])
        master.run("mount", "--bind", f"/run/{name}", f"{SSL}/{name}")
    try:
        copy = shutil.copy(snapshot[0], snapshot[0].with_name("copy.db"))
        assert reason in cluster.run("restore", "--snapshot", copy, "--yes", status=2).stderr
    finally:
        master.run("umount", *(f"{SSL}/{name}" for name in files))
    assert len(list(master.path("/var/lib/etcd").glob("before-restore*"))) == 1
