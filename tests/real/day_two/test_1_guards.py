"""Changes that would break the cluster are refused, or undone by the first node that gets them."""

import contextlib
import json
import re
import shlex
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from day_two.cluster import ADDRESSES, MASTERS, MINION, MINION_IP
from day_two.test_1_apply import assert_no_drift, changed_at, started_at
from harness.bed import BUSYBOX, addresses
from harness.process import wait_until

FIRST, *OTHERS = MASTERS
MANIFESTS = "/etc/kubernetes/manifests"
IDLE_POD = f"""\
apiVersion: v1
kind: Pod
metadata: {{name: idle}}
spec:
  hostNetwork: true
  terminationGracePeriodSeconds: 0
  containers: [{{name: idle, image: {BUSYBOX}, command: [sleep, "86400"]}}]
"""
NOBODYS_KEY = (
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA a@example"
)


def on(name, settings):
    return {"nodes": {name: settings}}


@contextlib.contextmanager
def trying(cluster, *layers):
    kept = list(cluster.layers)
    for layer in layers:
        cluster.change(layer)
    try:
        yield
    finally:
        cluster.layers[:] = kept


def review(cluster, *layers):
    golden = ("--dir", cluster.kubekiln.folder / "golden")
    cluster.kubekiln.run("golden", "update", *cluster.layers, *golden, "--new-cluster")
    new = cluster.kubekiln.params(*cluster.layers, *layers)
    check = ("golden", "check", *new, *golden, "--report", "json")
    return json.loads(cluster.kubekiln.run(*check, check=False).stdout)


def reviewed_actions(report, name):
    groups = [group for group in report["running_nodes"] if name in group["nodes"]]
    return [action for group in groups for action in group["takes"]]


def apply(cluster, *options):
    result = cluster.apply("--yes", "--report", "json", *options, check=False)
    assert result.stdout, result.stderr
    report = json.loads(result.stdout)
    return result, {node["name"]: node for node in report["nodes"]}


def programs(cluster, name):
    """Not those of timers, nor the two that end when a busy machine costs them their lease."""
    lasting = "^(etcd|kubelet|kube-apiserver|kube-proxy|coredns|containerd)$"
    return cluster.nodes[name].run("pgrep", lasting).stdout


def assert_refused_with_nothing_changed(cluster, layer, reason, *options):
    def state():
        return {name: (changed_at(cluster, name), programs(cluster, name)) for name in ADDRESSES}

    before = state()
    with trying(cluster, layer):
        result, _ = apply(cluster, *options)
    assert (result.returncode, reason in result.stderr) == (2, True), result.stderr
    assert state() == before


@pytest.mark.parametrize(
    ("layer", "reason"),
    [
        (
            {
                "roles": {
                    "master": {
                        "files": {
                            f"{MANIFESTS}/idle.yaml": {"content": IDLE_POD, "owner": "deploy"}
                        }
                    }
                },
                "extra_args": {"scheduler": {"v": 4}},
            },
            "cannot find the user deploy",
        ),
        ({"images": {"pause": f"{addresses.IMAGE_REPOSITORY}/absent:1"}}, "cannot pull"),
        ({"images": {"coredns": f"{addresses.IMAGE_REPOSITORY}/absent:1"}}, "cannot pull"),
        (on("minion", {"network": {"interface": "eno1"}}), "cannot find the interface eno1"),
        (on("minion", {"files": {"/etc/hostname/below": "a"}}), "is no folder"),
    ],
    ids=["owner", "pause image", "add-on image", "interface", "folder"],
)
def test_what_a_node_lacks_is_found_before_any_node_changes(cluster, layer, reason):
    assert_refused_with_nothing_changed(cluster, layer, reason, "--reboot")


@pytest.mark.parametrize(
    "layer",
    [
        {"units": {"kubelet.service": {"enabled": False}}},
        {"cluster_domain": "corp.example"},
        {"extra_args": {"etcd": {"data-dir": "/var/lib/etcd-new"}}},
        {"extra_args": {"apiserver": {"encryption-provider-config": None}}},
        {"dns_service_ip": "10.254.0.53"},
    ],
    ids=["no kubelet", "domain", "data folder", "encryption", "DNS address"],
)
def test_apply_and_the_script_refuse_what_the_review_refuses(cluster, layer):
    refusals = review(cluster, layer)["refused"]
    reason = next(refusal["reason"] for refusal in refusals if FIRST in refusal["nodes"])
    assert_refused_with_nothing_changed(cluster, layer, reason)
    script = cluster.run_script(FIRST, cluster.script(FIRST, layer), check=False)
    assert script.returncode == 2, script.stderr


@pytest.mark.slow
def test_stopping_a_pod_has_the_guards_of_a_restart(cluster):
    with trying(cluster, on(FIRST, {"files": {f"{MANIFESTS}/idle.yaml": IDLE_POD}})):
        cluster.apply("--yes")
        reviewed = review(cluster, on(FIRST, {"files": {f"{MANIFESTS}/idle.yaml": None}}))
    assert reviewed_actions(reviewed, FIRST) == [{"action": "stop-pod", "name": "idle"}]
    for down in OTHERS[-1:]:
        etcd = cluster.nodes[down].run("pidof", "etcd").stdout.strip()
        cluster.nodes[down].run("kill", "-STOP", etcd)
        try:
            _, nodes = apply(cluster, "--node", FIRST, "--patience", "1")
        finally:
            cluster.nodes[down].run("kill", "-CONT", etcd)
        assert "etcd has no majority" in nodes[FIRST]["outcome"]["cause"]
        assert cluster.nodes[FIRST].run("pgrep", "-f", "sleep 86400").stdout
        cluster.wait_until_healthy()
    result, nodes = apply(cluster)
    assert result.returncode == 0, result.stderr
    assert nodes[FIRST]["plan"]["takes"] == reviewed_actions(reviewed, FIRST)
    assert not cluster.nodes[FIRST].run("pgrep", "-f", "sleep 86400", check=False).stdout


def test_only_the_plan_that_was_shown_runs(cluster):
    master, etcd = cluster.nodes[FIRST], f"{MANIFESTS}/etcd.yaml"
    answer = cluster.kubekiln.folder / "answer"
    before, running = master.read(etcd), programs(cluster, FIRST)
    with trying(cluster, {"files": {"/etc/greeting": "hello\n"}}):
        command = shlex.join(map(str, cluster.apply_command()))
        waits = f"until [ -e {answer} ]; do sleep 0.2; done; echo y"
        run = cluster.bed.site.spawn("sh", "-c", f"({waits}) | {command}", env=cluster.ssh.env)
        wait_until("the question", lambda: "[y/N]" in run.log(), 120)
        # A comment, so that the kubelet has no cause of its own to restart etcd.
        master.run("sh", "-c", f"echo '# by hand' >>{etcd}")
        answer.touch()
        assert run.wait(120) == 2, run.log()
    assert "has changed since the plan was made" in run.log()
    assert not any(node.path("/etc/greeting").exists() for node in cluster.nodes.values())
    master.run("truncate", "--size=-10", etcd)
    assert (master.read(etcd), programs(cluster, FIRST)) == (before, running)


def test_a_key_that_locks_the_operator_out_is_undone_by_the_first_node(cluster):
    layer = {"ssh_authorized_keys": [NOBODYS_KEY]}
    assert reviewed_actions(review(cluster, layer), FIRST) == [
        {"action": "update-user", "name": "core"}
    ]
    before = {name: changed_at(cluster, name) for name in (*OTHERS, MINION)}
    # A connection that is still open proves nothing.
    sharing = "-o ControlMaster=auto -o ControlPersist=20 -o ControlPath=/run/home/%h"
    with trying(cluster, layer):
        result, nodes = apply(
            cluster, "--patience", "8", "--ssh", f"{cluster.ssh.command} {sharing}"
        )
    outcome = nodes[FIRST]["outcome"]
    assert (result.returncode, outcome["standing"]) == (1, "rolled-back"), result.stderr
    assert "new login" in outcome["cause"] and "Permission denied" in result.stderr
    assert {name: changed_at(cluster, name) for name in before} == before
    assert cluster.run(FIRST, "sudo id -un").stdout == "root\n"
    assert_no_drift(cluster)


def test_a_runtime_that_starts_no_pod_is_rolled_back(cluster):
    no_runc = {"dropins": {"path.conf": "[Service]\nEnvironment=PATH=/nowhere\n"}}
    with trying(cluster, on("minion", {"units": {"containerd.service": no_runc}})):
        result, nodes = apply(cluster, "--patience", "25")
    outcome = nodes[MINION]["outcome"]
    assert outcome["standing"] == "rolled-back", result.stderr
    assert outcome["cause"] == "the node cannot start a pod"
    assert_no_drift(cluster)


def proxies(cluster):
    pods = cluster.kubectl.get("pods", "--namespace=kube-system", "--selector=k8s-app=kube-proxy")
    return {pod["metadata"]["name"]: pod for pod in pods["items"]}


def test_a_rollout_stops_at_the_first_bad_pod_and_goes_back(cluster):
    # kubekiln cannot know that no node has this address.
    layer = {"extra_args": {"proxy": {"metrics-bind-address": "10.77.0.99:10249"}}}
    layer["extra_args"]["proxy"]["bind-address-hard-fail"] = True
    reviewed = review(cluster, layer)
    for name in (*MASTERS, "minion"):
        assert {"action": "roll-out", "name": "kube-proxy"} in reviewed_actions(reviewed, name)
    bad = set()
    with trying(cluster, layer), ThreadPoolExecutor() as threads:
        run = threads.submit(apply, cluster)
        while not wait([run], timeout=2).done:
            pods = proxies(cluster).items()
            bad |= {name for name, pod in pods if "10.77.0.99" in str(pod["spec"])}
    result, nodes = run.result()
    outcome = nodes[FIRST]["outcome"]
    assert outcome["standing"] == "rolled-back", result.stderr
    assert re.match("kube-proxy does not roll out: the new pod kube-proxy-", outcome["cause"])
    assert "cannot assign requested address" in result.stderr
    assert nodes[MINION]["plan"]["takes"] == reviewed_actions(reviewed, "minion")
    assert all(nodes[name]["outcome"]["standing"] == "not-started" for name in OTHERS)
    after = proxies(cluster)
    assert (len(after), len(bad)) == (len(ADDRESSES), 1)
    for pod in after.values():
        assert pod["status"]["containerStatuses"][0]["ready"]
        assert "10.77.0.99" not in str(pod["spec"])
    assert_no_drift(cluster)


@pytest.mark.slow
def test_a_boot_that_cuts_the_node_off_is_undone_by_the_node(cluster):
    # The bed gives a node its address, so a unit stands in for a network file that is wrong.
    cut = "/etc/modprobe.d/cut.conf"
    unit = (
        f"[Unit]\nConditionPathExists={cut}\n"
        "[Service]\nType=oneshot\nRemainAfterExit=yes\n"
        "ExecStart=/usr/sbin/ip address flush dev eth0\n"
    )
    minion = cluster.nodes[MINION]
    minion.run("tee", "/etc/systemd/system/cut.service", stdin=unit)
    minion.run("systemctl", "add-wants", "multi-user.target", "cut.service")
    boot = started_at(cluster, MINION)
    with trying(cluster, on("minion", {"files": {cut: "# empty\n"}})):
        result, nodes = apply(cluster, "--reboot", "--patience", "45")
    outcome = nodes[MINION]["outcome"]
    assert (result.returncode, outcome["standing"]) == (1, "rolled-back"), result.stderr
    assert "after the reboot" in outcome["cause"]
    assert started_at(cluster, MINION) != boot and not minion.path(cut).exists()
    assert MINION_IP in cluster.run(MINION, "ip -brief address").stdout
    assert "unschedulable" not in cluster.kubectl.get(f"node/{MINION}")["spec"]
    minion.run("find", "/etc/systemd/system", "-name", "cut.service", "-delete")
    cluster.apply("--yes")
    assert_no_drift(cluster)


def test_a_new_cpu_policy_drains_the_node_and_removes_the_checkpoint(cluster):
    static = {"cpuManagerPolicy": "static", "reservedSystemCPUs": "0"}
    checkpoint = "/var/lib/kubelet/cpu_manager_state"
    layer = on("minion", {"kubelet_config": static})
    assert {"action": "drain"} in reviewed_actions(review(cluster, layer), "minion")
    with trying(cluster, layer):
        assert f"{MINION}: draining" in cluster.apply("--yes").stderr
        assert json.loads(cluster.nodes[MINION].read(checkpoint))["policyName"] == "static"
    cluster.apply("--yes")
    assert json.loads(cluster.nodes[MINION].read(checkpoint))["policyName"] == "none"
    assert "unschedulable" not in cluster.kubectl.get(f"node/{MINION}")["spec"]
