"""`kubekiln apply` over real ssh, from a cluster of the last release to the next minor."""

import contextlib
import json
import re
import threading

import pytest

from day_two.cluster import ADDRESSES, MASTERS, MINION, NEW, OLD
from harness.bed import BUSYBOX
from harness.intruder import Intruder, assert_is_only_itself
from harness.process import wait_until

FIRST, *OTHERS = MASTERS
API_MANIFEST = "/etc/kubernetes/manifests/kube-apiserver.yaml"
# kubekiln cannot know what this file should hold, and the API server exits over it.
BREAKS_THE_API = {
    "roles": {"master": {"files": {"/etc/kubernetes/config/users.csv": '"unclosed\n'}}},
    "extra_args": {"apiserver": {"token-auth-file": "/etc/kubernetes/config/users.csv"}},
}


def changed_at(cluster, name):
    """Every file that a script could touch, with the time of its last change."""
    folders = ("/etc", "/opt", "/var/lib/kubekiln")
    return sorted(
        cluster.nodes[name].run("find", *folders, "-printf", r"%p %C@\n").stdout.split("\n")
    )


def started_at(cluster, name):
    return cluster.nodes[name].run("systemctl", "show", "-P", "UserspaceTimestampMonotonic").stdout


def assert_no_drift(cluster):
    assert f"no drift on {len(ADDRESSES)} nodes" in cluster.apply("--dry-run").stderr


@contextlib.contextmanager
def reading_logs(cluster, pod):
    """Gives the list of errors, from a try every two seconds."""
    failures, is_over = [], threading.Event()

    def read():
        while not is_over.wait(2):
            if (result := cluster.kubectl("logs", pod, check=False)).returncode:
                failures.append(result.stderr)

    reader = threading.Thread(target=read)
    reader.start()
    try:
        yield failures
    finally:
        is_over.set()
        reader.join()
        print("logs that failed:", *failures)


def test_a_cluster_of_the_last_release_is_brought_up_to_date_by_a_run_that_is_killed_midway(
    released_cluster,
):
    cluster = released_cluster
    boots = {name: started_at(cluster, name) for name in ADDRESSES}
    # Whatever else has changed since that release, these reach the API servers and the minion.
    cluster.change({"extra_args": {"apiserver": {"v": 1}, "kubelet": {"v": 1}}})
    cluster.kubectl.start_web_pod("logging", MINION)
    cluster.kubectl.wait_ready("pod/logging")
    with cluster.writer() as writer, reading_logs(cluster, "logging") as failures:
        run = cluster.start_apply("--yes")
        manifest = cluster.nodes[FIRST].path(API_MANIFEST)
        wait_until(f"{FIRST} to stop its API server", lambda: not manifest.exists(), 240, 0.05)
        run.stop()
        assert f"{MINION} (10.77.0.20, config minion):" in run.log()
        assert "reprovision" not in run.log()

        second = cluster.apply("--yes")
        # Its script went on without the connection.
        assert f"{FIRST}:\n  last, once the kubelets of" in second.stdout
        assert "put it on the masters' record as a machine of the config minion" in second.stdout
        assert re.search(f"{MINION} .*: updated", second.stdout)
        writer.wait_for_a_write()
        writer.assert_none_lost()
    assert {name: started_at(cluster, name) for name in ADDRESSES} == boots
    assert_no_drift(cluster)
    # A kubelet or an API server that restarts is away for a moment. None is ever distrusted.
    assert not [error for error in failures if "x509" in error]
    assert len(failures) < 20, failures
    for name in MASTERS:
        assert "--kubelet-certificate-authority" in cluster.nodes[name].read(API_MANIFEST)
    assert cluster.kubectl("logs", "logging").stdout == "logging\n"
    cluster.kubectl("delete", "pod", "logging")


def test_after_that_change_its_minion_is_only_itself(cluster):
    def record(claim):
        patch = ("patch", "configmap", "kubekiln-nodes", "--namespace=kube-system", "--type=merge")
        cluster.kubectl(*patch, "-p", json.dumps({"data": {"vault-0": claim}}))

    # This cluster has one minion, so the other is one that is switched off.
    record("node:vault-0 vault 10.77.0.30")
    others = {FIRST: MASTERS[FIRST], "vault-0": "10.77.0.30"}
    assert_is_only_itself(Intruder(cluster.nodes[MINION], MINION), cluster.kubectl, others, "vault")
    record(None)


def test_a_hand_edit_shows_as_drift_without_the_bundle(cluster):
    minion, master = cluster.nodes[MINION], cluster.nodes[FIRST]
    assert "no secret was read" in cluster.apply("--dry-run", secrets=False).stderr
    minion.run("sh", "-c", "echo '# by hand' >>/etc/sysctl.d/90-kubekiln.conf")
    master.run("touch", "/etc/kubernetes/manifests/forgotten.yaml~")
    master.run("chmod", "0644", "/etc/kubekiln/pki/ca-key.pem")
    before = {name: changed_at(cluster, name) for name in (FIRST, MINION)}

    drift = cluster.apply("--dry-run", secrets=False, check=False)
    assert drift.returncode == 1, drift.stderr
    assert re.findall(r"write (\S+)", drift.stdout) == [
        "/etc/kubekiln/pki/ca-key.pem",
        "/etc/sysctl.d/90-kubekiln.conf",
    ]
    assert "the kubelet runs /etc/kubernetes/manifests/forgotten.yaml~" in drift.stdout
    assert cluster.apply(stdin="n\n", check=False).returncode == 1
    assert {name: changed_at(cluster, name) for name in before} == before

    master.run("rm", "/etc/kubernetes/manifests/forgotten.yaml~")
    master.run("chmod", "0600", "/etc/kubekiln/pki/ca-key.pem")
    cluster.apply(stdin="y\n")
    assert_no_drift(cluster)


@pytest.mark.slow
def test_a_change_that_breaks_the_api_is_rolled_back_and_never_reaches_the_second_master(cluster):
    manifest = cluster.nodes[FIRST].read(API_MANIFEST)
    before = {name: changed_at(cluster, name) for name in OTHERS}
    cluster.change(BREAKS_THE_API)
    try:
        with cluster.writer() as writer:
            result = cluster.apply("--yes", check=False)
            writer.wait_for_a_write()
            writer.assert_none_lost()
    finally:
        cluster.layers.pop()
    assert result.returncode == 1, result.stderr
    assert re.search(rf"{FIRST}: +\| .*parse error on line 1", result.stderr)
    assert f"{FIRST}: rolled back, and healthy" in result.stdout
    assert not OTHERS or f"{', '.join(OTHERS)}: not started" in result.stdout
    assert {name: changed_at(cluster, name) for name in OTHERS} == before
    assert cluster.nodes[FIRST].read(API_MANIFEST) == manifest
    assert not cluster.nodes[FIRST].path("/etc/kubernetes/config/users.csv").exists()
    ready = cluster.kubectl("get", "--raw=/readyz", f"--server=https://{MASTERS[FIRST]}:6443")
    assert ready.stdout == "ok"
    assert_no_drift(cluster)


def test_no_master_restarts_while_etcd_has_no_majority_to_spare(cluster):
    if not OTHERS:
        pytest.skip("one master has none at any time")
    down = cluster.nodes[OTHERS[-1]]
    etcd = down.run("pidof", "etcd").stdout.strip()
    before = changed_at(cluster, FIRST)
    cluster.change({"extra_args": {"scheduler": {"v": 1}}})
    down.run("kill", "-STOP", etcd)
    try:
        result = cluster.apply("--yes", "--node", FIRST, "--patience", "1", check=False)
    finally:
        down.run("kill", "-CONT", etcd)
        cluster.layers.pop()
    assert result.returncode == 1, result.stderr
    assert (
        f"etcd has no majority without {FIRST}: it is not healthy on {OTHERS[-1]}" in result.stdout
    )
    assert changed_at(cluster, FIRST) == before
    cluster.wait_until_healthy()


@pytest.mark.slow
def test_several_runs_at_once_take_turns_at_the_masters(cluster):
    if not OTHERS:
        pytest.skip("the node's own lock is enough for one master")
    cluster.change({"extra_args": {"scheduler": {"v": 2}}})
    runs = [cluster.start_apply("--yes", "--node", name) for name in MASTERS]
    at_work = set()

    def have_ended():
        logs = [run.log() for run in runs]
        at_work.add(sum("starting, as" in log and " is updated" not in log for log in logs))
        return not any(run.running for run in runs)

    wait_until("the runs to end", have_ended, 900, 0.2)
    assert [run.wait() for run in runs] == [0] * len(runs), [run.log() for run in runs]
    assert max(at_work) == 1


def test_a_change_that_takes_reprovisioning_can_be_held_back(cluster):
    patch = {"nodes": {"minion": {"files": {"/etc/patched": "yes\n"}}}}
    cluster.change(
        {"service_cidr": "10.253.0.0/16", "ignition": {"passwd": {"groups": [{"name": "new"}]}}}
    )
    cluster.change(patch)
    try:
        refused = cluster.apply("--yes", check=False)
        assert (refused.returncode, "takes reprovisioning" in refused.stdout) == (2, True)
        assert not cluster.nodes[MINION].path("/etc/patched").exists()
        held = cluster.apply("--yes", "--hold-back").stdout
        assert "hold back: keep service_cidr=" in held and "restart" not in held
        assert cluster.nodes[MINION].read("/etc/patched") == "yes\n"
    finally:
        del cluster.layers[-2:]
    cluster.change(patch)
    assert_no_drift(cluster)


def versions(cluster):
    """A packager's build may add a suffix."""
    kubelets = [
        node["status"]["nodeInfo"]["kubeletVersion"]
        for node in cluster.kubectl.get("nodes")["items"]
    ]
    served = [
        cluster.kubectl("get", "--raw=/version", f"--server=https://{ip}:6443")
        for ip in MASTERS.values()
    ]
    apis = [json.loads(answer.stdout)["gitVersion"] for answer in served]
    return {version.partition("-")[0] for version in (*kubelets, *apis)}


def start_workload(cluster):
    container = {"name": "sleep", "image": BUSYBOX, "command": ["sleep", "86400"]}
    labels = {"app": "workload"}
    pod = {"terminationGracePeriodSeconds": 0, "containers": [container]}
    template = {"metadata": {"labels": labels}, "spec": pod}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    cluster.kubectl.apply(
        {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": "workload"},
            "spec": spec,
        }
    )


def running_workload(cluster):
    def running():
        pods = cluster.kubectl.get(
            "pods", "--selector=app=workload", "--field-selector=status.phase=Running"
        )
        return [pod["metadata"]["name"] for pod in pods["items"]]

    return wait_until("the workload", running, 180, 1.5)


def test_a_minor_upgrade_drains_the_minion_and_reboots_it_if_asked(cluster):
    assert versions(cluster) == {OLD}
    start_workload(cluster)
    pod = running_workload(cluster)
    boots = {name: started_at(cluster, name) for name in ADDRESSES}
    needs_reboot = {"files": {"/etc/modprobe.d/unused.conf": "blacklist floppy\n"}}
    cluster.change({"kube_version": NEW, "nodes": {"minion": needs_reboot}})

    early = cluster.apply("--yes", "--node", "minion", check=False)
    assert (early.returncode, "upgrade the masters first" in early.stderr) == (2, True)
    with cluster.writer() as writer:
        result = cluster.apply("--yes", "--reboot")
        writer.wait_for_a_write()
        writer.assert_none_lost()
    assert re.findall(r"^(\S+): starting", result.stderr, re.M) == list(ADDRESSES)
    assert versions(cluster) == {NEW}
    assert [name for name in ADDRESSES if started_at(cluster, name) != boots[name]] == [MINION]
    assert "unschedulable" not in cluster.kubectl.get(f"node/{MINION}")["spec"]
    assert running_workload(cluster) != pod
    cluster.kubectl("delete", "deployment/workload")
    assert_no_drift(cluster)

    cluster.change({"kube_version": OLD})
    back = cluster.apply("--yes", check=False)
    cluster.layers.pop()
    assert (back.returncode, "is a downgrade" in back.stdout) == (2, True)
