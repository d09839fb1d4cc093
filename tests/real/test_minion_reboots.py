"""Minions take turns to reboot into an update, with a real API server and their own certificates.

No kubelet runs: curl reports each Node's status in its place. A reboot is a new boot ID.
"""

import contextlib
import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from harness import nodeos
from harness.classic import ClassicNode, connect
from harness.lone_master import ADDRESS, BIN, LoneMaster
from harness.netns import Netns
from harness.process import wait_until

SSL = "/etc/kubernetes/ssl"
KUBELETS = "/var/lib/kubelet/pki/kubelet-client-current.pem"
SETTINGS = {"reboot_strategy": "reboot"}
REBOOTS = "rebooting into the update"
STAND_INS = {
    "update_engine_client": "echo CURRENT_OP=UPDATE_STATUS_UPDATED_NEED_REBOOT",
    "systemctl": "",
    "ostree": "",
    # Ends the script where it would wait to try again.
    "sleep": "kill $PPID",
    # Stalls a write for as long as /run/stall is there.
    "curl": 'case "$*" in *PUT*) while [ -e /run/stall ]; do : >/run/stalled; /bin/sleep 0.05; done'
    '; esac\nexec /usr/bin/curl "$@"',
}


class Minion:
    def __init__(self, master, number, **system):
        self.master, self.system = master, system
        self.name, self.address = f"minion-{number}", f"10.0.0.2{number}"
        self.is_classic = isinstance(master.host, ClassicNode)
        if self.is_classic:
            self.host = ClassicNode(self.render(), master.version)
        else:
            self.host = Netns(tree=self.render(), layers=nodeos.layers())

    def render(self, **more):
        nodes = {"master": {"role": "master", "ip": ADDRESS}}
        nodes[self.name] = {"role": "minion", "ip": self.address}
        cluster = {"kube_version": f"v{self.master.version}", "nodes": nodes}
        tree = self.master.kubekiln.render(cluster, SETTINGS, self.system, more, format="tree")
        return tree / self.name

    def configure(self, **more):
        script = self.render(**more) / BIN[1:] / "reboot-lock"
        self.host.path(f"{BIN}/reboot-lock").write_text(script.read_text())

    def join(self):
        host = self.host
        self.master.host.namespaces.ip(
            f"link add {self.name} type veth peer name eth0 netns {host.namespaces.pid}",
            f"link set {self.name} master switch up",
        )
        host.namespaces.ip(f"address add {self.address}/24 dev eth0", "link set eth0 up")
        host.run(f"{BIN}/identify")
        host.run(f"{BIN}/certificates")
        if not self.is_classic:
            host.run("install", "-D", "/dev/stdin", KUBELETS, stdin=self.signed_by_the_cluster())
        for name, text in STAND_INS.items():
            host.run(
                "install", "-D", "/dev/stdin", f"/run/bin/{name}", stdin=f"#!/bin/sh\n{text}\n"
            )
        self.reboot()
        assert self.api("POST", "nodes", {"metadata": {"name": self.name}})["kind"] == "Node"
        self.report("True")

    def signed_by_the_cluster(self):
        request = ("req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "group:P-256")
        signer = ("-CA", f"{SSL}/ca.pem", "-CAkey", "/etc/kubekiln/pki/ca-key.pem")
        subject = ("-subj", f"/O=system:nodes/CN=system:node:{self.name}")
        return self.master.host.run("openssl", *request, *signer, *subject, "-keyout", "-").stdout

    def api(self, method, path, body):
        worker = ("--cert", f"{SSL}/worker.pem", "--key", f"{SSL}/worker-key.pem")
        tls = ("--cacert", f"{SSL}/ca.pem", *(worker if self.is_classic else ("--cert", KUBELETS)))
        form = "merge-patch+json" if method == "PATCH" else "json"
        request = ("-X", method, "-H", f"Content-Type: application/{form}", "-d", json.dumps(body))
        url = f"https://{ADDRESS}:6443/api/v1/{path}"
        return json.loads(self.host.run("curl", "-sS", *tls, *request, url).stdout)

    def report(self, ready):
        conditions = [
            {"type": "DiskPressure", "status": "True"},
            {"type": "Ready", "status": ready},
        ]
        status = {"nodeInfo": {"bootID": self.boot}, "conditions": conditions}
        assert self.api("PATCH", f"nodes/{self.name}/status", {"status": status})["kind"] == "Node"

    def reboot(self):
        self.boot = str(uuid.uuid4())
        self.host.path(f"/run/{self.boot}").write_text(f"{self.boot}\n")
        self.host.run("mount", "--bind", f"/run/{self.boot}", "/proc/sys/kernel/random/boot_id")
        self.host.run("rm", "-f", "/run/kubekiln/reboot.granted")

    def script(self, verb, stdin=""):
        env = {"PATH": f"/run/bin:{self.host.env['PATH']}"}
        return self.host.run(f"{BIN}/reboot-lock", verb, stdin=stdin, env=env, check=False).stdout

    def zincati(self, what):
        said = self.script(
            "answer", f"POST /v1/{what} HTTP/1.1\r\nfleet-lock-protocol: true\r\n\r\n"
        )
        return said.split()[1] == "200" or json.loads(said.splitlines()[-1])["value"]

    def tries(self):
        """What locksmithd's unit or Zincati does from its start. Gives True, or why it waits."""
        if self.system:
            said = self.zincati("steady-state")
            return self.zincati("pre-reboot") if said is True else said
        said = self.script("watch").strip()
        return said == REBOOTS or said.removeprefix("waiting: ")


@pytest.fixture
def cluster(kubekiln, request):
    master = LoneMaster(kubekiln, request.param)
    with contextlib.ExitStack() as running:
        running.enter_context(master.host)
        master.start()
        is_classic = isinstance(master.host, ClassicNode)
        if not is_classic:
            connect({ADDRESS: master.host})
        minions = []
        for number, system in enumerate([{}, {} if is_classic else {"os": "fedora-coreos"}]):
            minions.append(Minion(master, number, **system))
            running.enter_context(minions[-1].host)
            minions[-1].join()
        yield master, *minions


def holder(master):
    lock = master.get("configmap", "kubekiln-reboot-lock", "--namespace=kube-system")
    return lock["data"]["holder"]


@pytest.mark.parametrize(
    "cluster",
    ["1.34.3", *(pytest.param(it, marks=pytest.mark.slow) for it in ("1.16.4", "1.9.6"))],
    indirect=True,
)
def test_minions_that_all_have_an_update_reboot_one_by_one(cluster):
    master, first, second = cluster
    if not first.is_classic:
        assert "forbidden" in first.tries()
        master.configure([], **SETTINGS)
        master.apply()
        other = {"metadata": {"name": "kubekiln"}}
        assert first.api("PUT", "namespaces/kube-system/configmaps/kubekiln", other)["code"] == 403

    first.report("False")
    assert first.tries() == "this node is not Ready"
    first.report("True")
    first.configure(reboot_window=(datetime.now(UTC) + timedelta(hours=2)).strftime("%a %H:%M"))
    assert first.tries() == "the reboot window is closed"
    first.configure()

    # Both have seen a free lock, and the slower write is refused.
    second.host.run("touch", "/run/stall")
    with ThreadPoolExecutor() as pool:
        slower = pool.submit(second.tries)
        try:
            wait_until("a write", second.host.path("/run/stalled").exists, 60)
            assert first.tries() is True
        finally:
            second.host.run("rm", "/run/stall")
        assert "has been modified" in str(slower.result())

    first.script("give_back")
    assert holder(master) == first.name, "a restart of the unit is no reboot"
    if not first.is_classic:
        master.apply()
    assert second.tries() == f"{first.name} holds the lock"

    # Its Node is Ready from the boot before, and then the update turns out to be broken.
    first.reboot()
    assert first.tries() == "this node is not Ready"
    first.report("False")
    assert first.tries() == "this node is not Ready"
    first.script("take")
    assert second.tries() == f"{first.name} holds the lock"
    first.report("True")
    first.script("give_back")
    assert second.tries() is True

    # The holder never comes back.
    assert first.tries() == f"{second.name} holds the lock"
    master.kubectl("delete", "node", second.name)
    assert first.tries() is True
    assert holder(master) == first.name

    first.host.namespaces.ip("link set eth0 down")
    assert first.tries() == "the API does not answer"
