"""`kubekiln try` to the end: a master and a minion get Ready, and `apply` changes them.

The tests share the machines, and run in order.
"""

import json
import shlex
from functools import partial

import pytest

from harness.bed import BUSYBOX, addresses
from harness.laptop import FOLDER, Laptop, system_image
from harness.process import wait_until
from harness.vm import PATIENCE, vm_parameters

VERSION = "v1.34.3"
# As in the bed, a node asks the link for any pod that is not its own, and the pod's node answers.
ROUTES = f"""\
#!/bin/bash
set -e
. /run/kubekiln/node.env
link=$(ip -o address show to "$NODE_IP" | cut -d' ' -f2)
echo 1 >"/proc/sys/net/ipv4/conf/$link/proxy_arp"
ip route replace {addresses.POD_CIDR} dev "$link"
"""
ROUTES_UNIT = """\
[Unit]
Requires=kubekiln-identify.service
After=kubekiln-identify.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/opt/pod-routes

[Install]
WantedBy=multi-user.target
"""
# The registry is in the nodes' own subnet, and the API is behind a load balancer.
PRODUCTION = {
    "kube_version": VERSION,
    "api_address": "10.77.0.5",
    "network": {"subnet": "10.77.0.0/24", "gateway": "10.77.0.254", "dns": ["10.77.0.254"]},
    "cluster_dns": {"replicas": 1},
    "roles": {"master": {"mounts": {"/var/lib/etcd": "/dev/nvme0n1"}}},
    "nodes": {
        f"master-{it}": {"role": "master", "ip": f"10.77.0.1{it}", "mac": f"52:54:00:00:00:1{it}"}
        for it in range(3)
    },
    "pools": {"web": {"labels": {"tier": "web"}}},
    "files": {"/opt/pod-routes": {"content": ROUTES, "mode": "0700"}},
    "units": {"pod-routes.service": {"content": ROUTES_UNIT, "enabled": True}},
}


def pod(name, node):
    command = ["sh", "-c", f"echo {name} >/tmp/index.html; exec httpd -f -p 8080 -h /tmp"]
    spec = {"nodeName": node, "containers": [{"name": "a", "image": BUSYBOX, "command": command}]}
    metadata = {"name": name, "labels": {"app": name}}
    return json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})


class Trial:
    def __init__(self, laptop):
        self.laptop = laptop
        self.files = laptop.params(vm_parameters(), PRODUCTION)
        self.said = self.up("--image", system_image("flatcar"), "--cpus", "1")

    def up(self, *options):
        return self.laptop.user("kubekiln", "try", "up", *self.files, *options)

    def printed(self, start):
        [line] = [line for line in self.said.stdout.splitlines() if line.startswith(start)]
        return shlex.split(line)

    def kubectl(self, *arguments, stdin=""):
        command = ("env", self.printed("export")[1], "kubectl", *arguments)
        run = partial(self.laptop.user, *command, stdin=stdin)
        return wait_until(arguments[0], run, PATIENCE, interval=10).stdout

    def apply(self, *more, check=True):
        return self.laptop.user(*self.printed("kubekiln apply"), *more, check=check)

    def ready(self):
        nodes = json.loads(self.kubectl("get", "nodes", "-ojson"))["items"]
        conditions = {it["metadata"]["name"]: it["status"]["conditions"] for it in nodes}
        return {name: it[-1]["status"] for name, it in conditions.items()}


@pytest.fixture(scope="module")
def laptop():
    with Laptop(VERSION) as laptop:
        yield laptop


@pytest.fixture(scope="module")
def trial(laptop):
    return Trial(laptop)


def test_the_kubeconfig_shows_both_nodes_ready(trial):
    assert trial.ready() == {"master-0": "True", "web": "True"}


def test_a_pod_answers_across_nodes_by_its_service_name(trial):
    for name, node in (("far", "master-0"), ("near", "web")):
        trial.kubectl("apply", "-f-", stdin=pod(name, node))
    trial.kubectl("expose", "pod/far", "--port=80", "--target-port=8080")
    fetch = ("wget", "-T10", "-qO-", "far.default.svc.cluster.local")
    assert trial.kubectl("exec", "near", "--", *fetch) == "far\n"


def test_a_minion_itself_reaches_the_apis_service_as_flannel_must(trial, laptop):
    """Its default route leads to the other card."""
    ask = "curl -sk --max-time 60 https://10.254.0.1/version"
    assert VERSION in laptop.ssh("web", ask).stdout


def test_apply_changes_them_with_the_command_that_was_printed(trial, laptop):
    assert "no drift on 2 nodes" in trial.apply("--dry-run").stderr
    [change] = laptop.params(
        {
            "files": {"/etc/motd": "rehearsed\n"},
            "pools": {"web": {"labels": {"tier": "front"}}},
            "extra_args": {"kubelet": {"max-pods": 64}},
            "etcd_backup": {"hook": "#!/bin/sh\nexit 0\n"},
        }
    )
    trial.apply(change, "--yes", "--patience", "1200")
    for node in ("master-0", "web"):
        assert laptop.ssh(node, "cat /etc/motd").stdout == "rehearsed\n"
    assert "backup-hook" not in laptop.ssh("master-0", "sudo find /etc /opt").stdout
    assert trial.kubectl("get", "node/web", "-ojsonpath={.metadata.labels.tier}") == "front"
    pods = ("get", "nodes", "-ojsonpath={.items[*].status.capacity.pods}")
    wait_until("the new capacity", lambda: trial.kubectl(*pods) == "64 64", PATIENCE, interval=10)


def test_a_machine_that_was_switched_off_is_started_again(trial, laptop):
    boot = ("get", "node/web", "-ojsonpath={.status.nodeInfo.bootID}")
    before = trial.kubectl(*boot)
    laptop.ssh("web", "sync")
    laptop.user("kill", laptop.user("cat", f"{FOLDER}/machines/web/qemu.pid").stdout.strip())
    wait_until("QEMU to end", lambda: len(laptop.processes()) == 2, 60)
    assert "started web " in trial.up().stderr
    assert trial.kubectl(*boot) != before
    assert trial.ready() == {"master-0": "True", "web": "True"}


def test_down_leaves_nothing(trial, laptop):
    laptop.user("rm", "-r", ".kube")
    laptop.user("kubekiln", "try", "down")
    assert (laptop.processes(), laptop.files()) == ({}, [])
