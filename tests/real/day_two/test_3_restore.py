"""Every master loses etcd's data, and docs/operate/backup.md brings the cluster back."""

import base64
import re
import shlex

import pytest

from day_two.cluster import MASTERS, MINION
from harness.kubekiln import CHECKOUT
from harness.process import wait_until

# Without stopping anything first, as a dead disk or a slip of the hand would.
WIPE = "sudo rm -r /var/lib/etcd/member && sudo kill -KILL $(pidof etcd)"


def documented(heading):
    """The commands in the first block under a heading, with the bed's addresses."""
    page = (CHECKOUT / "docs/operate/backup.md").read_text()
    block = re.search(rf"^#+ {heading}\n.*?```console\n(.*?)```", page, re.M | re.S)[1]
    return [line.removeprefix("$ ").replace("10.0.0.", "10.77.0.") for line in block.splitlines()]


def type_in(cluster, command, check=True):
    """In the operator's shell, whose ssh has its usual settings."""
    ssh = f'ssh() {{ command {cluster.ssh.command} "$@"; }}'
    script = f"{ssh}; cd {shlex.quote(str(cluster.kubekiln.folder))}; {command}"
    return cluster.bed.site.run("bash", "-c", script, env=cluster.ssh.env, check=check, timeout=700)


def take_snapshot(cluster):
    """Leaves it with the operator, as snapshot.db."""
    take, list_all = documented("Snapshots")
    path = type_in(cluster, take).stdout.strip()
    assert path.rpartition("/")[2] in type_in(cluster, list_all).stdout.split()
    (fetch,) = documented("Restore")
    type_in(cluster, re.sub(r"/var/\S+\.db", path, fetch))


def assert_refused(result, reason):
    assert (result.returncode, reason in result.stderr) == (2, True), result.stderr


def restore_three_masters(cluster):
    """With the slips that an operator can make on the way."""
    *stops, first, second, third = documented("Three masters")
    assert_refused(type_in(cluster, first, check=False), "--stop")
    for command in stops:
        type_in(cluster, command)
    assert "waits for a majority" in type_in(cluster, first).stdout
    other = second.replace("snapshot.db", "earlier.db")
    assert_refused(type_in(cluster, other, check=False), "not from this snapshot")
    assert "etcd is healthy" in type_in(cluster, second).stdout
    assert "3 of 3 masters" in type_in(cluster, third).stdout
    assert_refused(type_in(cluster, third, check=False), "already joined")


@pytest.fixture(scope="module")
def backed_up(cluster):
    cluster.change({"etcd_backup": {"every": "6h", "keep": 28}})
    for name in MASTERS:
        cluster.run_script(name, cluster.script(name))
    take_snapshot(cluster)
    type_in(cluster, "mv snapshot.db earlier.db")
    return cluster


def test_the_documented_restore_brings_the_secrets_back(backed_up):
    cluster, kubectl = backed_up, backed_up.kubectl
    with cluster.writer() as writer:
        kubectl("create", "secret", "generic", "vault", "--from-literal=word=swordfish")
        writer.wait_for_a_write()
    take_snapshot(cluster)
    kubectl("create", "secret", "generic", "too-late")
    kubelet = ("systemctl", "show", "--property=InvocationID", "kubelet.service")
    minions_kubelet = cluster.nodes[MINION].run(*kubelet).stdout

    for name in MASTERS:
        cluster.run(name, WIPE)
    gone = ("get", "secret", "vault")
    wait_until("an empty etcd", lambda: "NotFound" in kubectl(*gone, check=False).stderr, 240, 2)

    if len(MASTERS) == 1:
        type_in(cluster, *documented("One master"))
    else:
        restore_three_masters(cluster)

    cluster.wait_until_healthy()
    assert base64.b64decode(kubectl.get("secret/vault")["data"]["word"]) == b"swordfish"
    writer.assert_none_lost()
    assert "NotFound" in kubectl("get", "secret", "too-late", check=False).stderr
    # The Node's status is the snapshot's. Only a new pod shows that the kubelet follows again.
    kubectl.start_web_pod("after-the-restore", MINION)
    kubectl.wait_ready("pod/after-the-restore")
    assert cluster.nodes[MINION].run(*kubelet).stdout == minions_kubelet
