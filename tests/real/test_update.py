"""One cluster from netboot to a failed upgrade, changed only by the scripts of `--format script`.

The tests share the cluster, and each but the last leaves it running and true to its parameters.
"""

import base64
import json
import re
import ssl
import time

import pytest

from harness.bed import BUSYBOX, Bed, addresses, bed_parameters
from harness.kubekiln import Kubekiln
from harness.process import wait_until

OLD, NEW = "v1.33.4", "v1.34.3"
MASTER, MINION = "master-0", "minion-0"
IPS = {MASTER: "10.77.0.10", MINION: "10.77.0.20"}
CERTS = "/etc/kubernetes/ssl"
ETCD = "/etc/kubernetes/manifests/etcd.yaml"

PARAMS = {
    "kube_version": OLD,
    "install_disk": "/dev/sda",
    "addons": {"dns": False},
    "ssh_authorized_keys": [
        "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA a@example"
    ],
    "nodes": {
        name: {"role": name.removesuffix("-0"), "ip": ip, "mac": addresses.mac_for(ip)}
        for name, ip in IPS.items()
    },
}
# Copies its setting when it starts, which shows what it was last started with.
SERVICE = """\
[Service]
ExecStartPre=/usr/bin/cp /etc/{name}.conf /run/{name}.seen
ExecStart=/usr/bin/sleep infinity

[Install]
WantedBy=multi-user.target
"""
# The same, as a static pod.
POD = f"""\
apiVersion: v1
kind: Pod
metadata: {{name: reader}}
spec:
  hostNetwork: true
  terminationGracePeriodSeconds: 0
  containers:
  - name: reader
    image: {BUSYBOX}
    command: [sh, -c, cp /setting /out/seen && exec sleep 86400]
    volumeMounts: [{{name: setting, mountPath: /setting}}, {{name: out, mountPath: /out}}]
  volumes:
  - {{name: setting, hostPath: {{path: /etc/pod.conf}}}}
  - {{name: out, hostPath: {{path: /run/pod, type: DirectoryOrCreate}}}}
"""
# Kills the run when a unit has just started with the new files. A power cut also ends the watch.
KILLING_SYSTEMCTL = """\
#!/bin/sh
/usr/bin/systemctl "$@" || exit
[ "$*" != "restart resumed.service" ] || {{ {first}; kill -KILL $PPID; }}
"""


def service(name, setting):
    return {
        "files": {f"/etc/{name}.conf": {"content": setting}},
        "units": {f"{name}.service": {"content": SERVICE.format(name=name), "enabled": True}},
    }


def on(node, settings):
    return {"nodes": {node: settings}}


class Cluster:
    def __init__(self, bed, kubekiln):
        self.nodes, self.kubekiln = bed.nodes, kubekiln
        self.layers = kubekiln.params(bed_parameters(), PARAMS)
        self.kubectl = bed.kubectl(kubekiln.kubeconfig(*self.layers))

    def change(self, layer):
        self.layers += self.kubekiln.params(layer)

    def script(self, name, *trial):
        folder = self.kubekiln.render(*self.layers, *trial, format="script")
        return (folder / f"{name}.sh").read_text()

    def run(self, name, script, *options, check=True):
        command = ("bash", "-s", "--", *options)
        return self.nodes[name].run(*command, stdin=script, check=check, timeout=600)

    def update(self, name):
        return self.run(name, self.script(name)).stdout

    def starts(self, name):
        """What changes when a service starts, by service. Those of timers start by themselves."""
        show = ("systemctl", "show", "--property=Id,InvocationID,TriggeredBy", "*.service")
        blocks = self.nodes[name].run(*show).stdout.strip().split("\n\n")
        units = [dict(line.split("=", 1) for line in block.splitlines()) for block in blocks]
        return {u["Id"]: u["InvocationID"] for u in units if ".timer" not in u["TriggeredBy"]}

    def state(self, name):
        """Every file that a script could touch, with the time of its last change."""
        folders = ("/etc", "/opt", "/home", "/var/lib/kubekiln")
        files = self.nodes[name].run("find", *folders, "-printf", r"%p %C@\n").stdout
        return sorted(files.splitlines()), self.starts(name)

    def served_certificate(self):
        connect = f"openssl s_client -connect {IPS[MASTER]}:6443 </dev/null | openssl x509"
        return self.nodes[MINION].run("sh", "-c", connect).stdout


@pytest.fixture(scope="module")
def netbooted(tmp_path_factory):
    """The nodes as netboot leaves them, and what the master had before its script ran."""
    kubekiln = Kubekiln(tmp_path_factory.mktemp("update"))
    with Bed([OLD.removeprefix("v"), NEW.removeprefix("v")]) as bed:
        cluster = Cluster(bed, kubekiln)
        tree = ("--out", "www", "--base-url", "http://boot.example")
        kubekiln.run("netboot", *cluster.layers, *tree, "--secrets", kubekiln.secrets())
        for name, ip in IPS.items():
            bed.boot(name, kubekiln.folder / f"www/nodes/{name}/config.ign", ip)
        master = bed.nodes[MASTER]
        wait_until(
            "the master to wait for its secrets",
            lambda: "--format script" in master.journal("kubekiln-certificates.service"),
            timeout=180,
        )
        keys = master.run("grep", "-rl", "BEGIN.*PRIVATE KEY", "/etc", "/opt", check=False).stdout
        kubelet = master.run("systemctl", "is-active", "kubelet", check=False).stdout.strip()
        yield cluster, {"private keys": keys.split(), "kubelet": kubelet}


@pytest.fixture(scope="module")
def cluster(netbooted):
    cluster, _ = netbooted
    # A named minion waits for its secrets too.
    for name in (MASTER, MINION):
        cluster.update(name)
    cluster.kubectl.wait_ready(f"node/{MASTER}", f"node/{MINION}", timeout=300)
    return cluster


def test_a_netbooted_master_waits_for_its_script_and_then_comes_up(netbooted, cluster):
    assert netbooted[1] == {"private keys": [], "kubelet": "inactive"}
    assert cluster.kubectl("get", "--raw=/readyz").stdout == "ok"


@pytest.mark.parametrize("name", IPS)
def test_a_node_that_is_up_to_date_is_left_alone(cluster, name):
    before = cluster.state(name)
    assert cluster.update(name) == f"{name} is up to date\n"
    assert cluster.state(name) == before


def test_a_dry_run_tells_and_changes_nothing(cluster):
    before = cluster.state(MINION)
    script = cluster.script(MINION, on(MINION, service("trial", "1")))
    said = cluster.run(MINION, script, "--dry-run").stdout.splitlines()
    assert {"write /etc/trial.conf", "restart trial.service"} <= set(said)
    assert cluster.state(MINION) == before


@pytest.mark.parametrize(
    ("name", "trial", "reason"),
    [
        (MASTER, {}, "wrong node"),
        (MINION, {"cluster_name": "another"}, "wrong node"),
        (MINION, {"service_cidr": "10.253.0.0/16"}, "takes reprovisioning"),
        (MINION, {"kernel_arguments": ["rd.iscsi.password=word"]}, "takes reprovisioning"),
        (MINION, on(MINION, {"ip": "10.77.0.21"}), "takes reprovisioning"),
    ],
)
def test_a_script_that_does_not_fit_is_refused(cluster, name, trial, reason):
    before = cluster.state(MINION)
    result = cluster.run(MINION, cluster.script(name, service("trial", "1"), trial), check=False)
    assert (result.returncode, reason in result.stderr) == (2, True), result.stderr
    assert cluster.state(MINION) == before


def test_a_script_from_another_bundle_is_refused(cluster, kubekiln):
    script = kubekiln.render(*cluster.layers, format="script") / f"{MASTER}.sh"
    result = cluster.run(MASTER, script.read_text(), check=False)
    assert (result.returncode, "another cluster's bundle" in result.stderr) == (2, True)
    assert "wanted" not in result.stderr, "it quotes a key"


def test_a_script_that_arrives_cut_short_does_nothing(cluster):
    before = cluster.state(MINION)
    script = cluster.script(MINION, on(MINION, service("trial", "1")))
    assert cluster.run(MINION, script[: script.rindex("  want_unit")], check=False).returncode
    assert cluster.state(MINION) == before


@pytest.mark.parametrize("cuts_power", [False, True])
def test_an_interrupted_run_is_undone_by_the_node_itself(cluster, cuts_power):
    minion = cluster.nodes[MINION]
    cluster.change(on(MINION, service("resumed", "first")))
    cluster.update(MINION)
    cluster.change(on(MINION, service("resumed", "second")))
    first = "/usr/bin/systemctl stop kubekiln-watch.service" if cuts_power else ":"
    killer = KILLING_SYSTEMCTL.format(first=first)
    minion.run("install", "-D", "/dev/stdin", "/run/killer/systemctl", stdin=killer)
    killed = ("env", "PATH=/run/killer:/usr/bin:/usr/sbin", "bash", "-s")
    assert minion.run(*killed, stdin=cluster.script(MINION), check=False).returncode
    if cuts_power:
        assert minion.read("/etc/resumed.conf") == "second"
        minion.reboot()

    outcome = wait_until("the undo", lambda: minion.read("/var/lib/kubekiln/outcome"), 240)
    assert outcome.startswith("rolled-back the update was interrupted: it was about to restart")
    assert minion.read("/etc/resumed.conf") == minion.read("/run/resumed.seen") == "first"
    assert "the last update was undone" in cluster.update(MINION)
    assert minion.read("/run/resumed.seen") == "second"
    assert "up to date" in cluster.update(MINION)


def test_a_unit_that_does_not_start_takes_the_whole_change_back(cluster):
    minion = cluster.nodes[MINION]
    cluster.change(on(MINION, service("leaving", "1")))
    cluster.update(MINION)
    broken = {"units": service("broken", "")["units"]}
    change = on(MINION, broken), on(MINION, {"units": {"leaving.service": None}})
    result = cluster.run(MINION, cluster.script(MINION, *change), check=False)
    assert result.returncode == 1
    for said in ("broken.service did not restart", "cannot stat '/etc/broken.conf'", "rolled back"):
        assert said in result.stderr
    assert not minion.path("/etc/systemd/system/broken.service").exists()
    minion.wait_for_unit("leaving.service")
    assert cluster.update(MINION) == f"{MINION} is up to date\n"


def test_a_kubelet_that_runs_but_cannot_reach_the_api_is_rolled_back(cluster):
    script = cluster.script(MINION, {"api_address": "10.77.0.99"})
    result = cluster.run(MINION, script, "--patience", "25", check=False)
    assert (result.returncode, "the node is not Ready" in result.stderr) == (1, True), result.stderr
    assert "rolled back, and healthy again" in result.stderr
    assert cluster.update(MINION) == f"{MINION} is up to date\n"


def test_only_what_kubekiln_wrote_is_removed(cluster):
    minion = cluster.nodes[MINION]
    odd = "/etc/dropped/a b$(touch ran)]"
    cluster.change(on(MINION, service("dropped", "1")))
    cluster.change(on(MINION, {"files": {odd: {"content": "1"}}}))
    cluster.update(MINION)
    minion.wait_for_unit("dropped.service")
    minion.run("touch", "/etc/dropped/by-hand", "/etc/systemd/system/dropped-by-hand.service")

    del cluster.layers[-2:]
    cluster.update(MINION)
    left = minion.run("find", "/etc", "-path", "*dropped*", "-not", "-type", "d").stdout
    assert sorted(left.splitlines()) == [
        "/etc/dropped/by-hand",
        "/etc/systemd/system/dropped-by-hand.service",
    ]
    minion.wait_for_unit("dropped.service", "inactive")
    assert "up to date" in cluster.update(MINION)


def test_just_what_the_review_names_is_restarted(cluster):
    minion = cluster.nodes[MINION]
    pod = {"/etc/kubernetes/manifests/reader.yaml": POD, "/etc/pod.conf": "1"}
    for layer in (service("changed", "1"), service("bystander", "1"), {"files": pod}):
        cluster.change(on(MINION, layer))
    cluster.update(MINION)
    wait_until("the static pod", lambda: minion.read("/run/pod/seen") == "1", 120)
    old, before = list(cluster.layers), cluster.starts(MINION)

    files = {"/etc/changed.conf": "2", "/etc/pod.conf": "2", "/etc/unread": "2"}
    cluster.change(on(MINION, {"files": files, "extra_args": {"kubelet": {"max-pods": 64}}}))
    cluster.update(MINION)
    wait_until("the static pod to restart", lambda: minion.read("/run/pod/seen") == "2", 120)
    restarted = {
        unit for unit, start in cluster.starts(MINION).items() if start != before.get(unit)
    }
    restarted -= {"kubekiln-watch.service"}
    assert restarted == {"changed.service", "kubelet.service"}
    assert cluster.kubekiln.review(old, cluster.layers, MINION) == {
        "restart-pod reader",
        *(f"restart-unit {unit}" for unit in restarted),
    }


def test_users_come_and_their_keys_go(cluster):
    minion, key = cluster.nodes[MINION], PARAMS["ssh_authorized_keys"][0]
    account = {"ssh_authorized_keys": [key], "groups": ["wheel"], "password_hash": "$6$salt$hash"}
    cluster.change(on(MINION, {"users": {"ops": account}}))
    cluster.update(MINION)
    assert "wheel" in minion.run("id", "ops").stdout
    assert minion.run("getent", "shadow", "ops").stdout.startswith("ops:$6$salt$hash:")
    assert key in minion.run("grep", "-r", "ssh-", "/home/ops/.ssh").stdout
    assert "up to date" in cluster.update(MINION)

    cluster.layers.pop()
    cluster.update(MINION)
    assert not minion.run("grep", "-r", "ssh-", "/home/ops/.ssh", check=False).stdout
    assert minion.run("getent", "shadow", "ops").stdout.startswith("ops:*:")


def test_a_certificate_near_its_end_is_renewed_and_served(cluster):
    master, given = cluster.nodes[MASTER], "/etc/kubekiln/pki"
    master.wait_for_unit("kubekiln-renew.timer")
    others = master.run("cat", f"{CERTS}/etcd.pem", f"{CERTS}/admin.pem").stdout
    shorten = f"""
        cd {CERTS}
        openssl x509 -in apiserver.pem -CA {given}/ca.pem -CAkey {given}/ca-key.pem -days 5 -out new
        mv new apiserver.pem"""
    master.run("sh", "-ec", shorten)
    ending = master.read(f"{CERTS}/apiserver.pem")
    wait_until("the short certificate", lambda: cluster.served_certificate() == ending, 120)

    master.run("systemctl", "start", "kubekiln-renew.service")
    wait_until("another certificate", lambda: cluster.served_certificate() != ending, 120)
    end = master.run("openssl", "x509", "-noout", "-enddate", stdin=cluster.served_certificate())
    seconds_left = ssl.cert_time_to_seconds(end.stdout.strip().partition("=")[2]) - time.time()
    assert round(seconds_left / 86400) == 365
    assert cluster.kubectl("get", "--raw=/livez").stdout == "ok"
    assert master.run("cat", f"{CERTS}/etcd.pem", f"{CERTS}/admin.pem").stdout == others


def test_an_upgrade_that_cannot_be_downloaded_restarts_no_pod(cluster):
    master = cluster.nodes[MASTER]
    running = master.run("pidof", "etcd", "kube-apiserver", "kubelet").stdout
    result = cluster.run(MASTER, cluster.script(MASTER, {"kube_version": "v1.34.99"}), check=False)
    assert (result.returncode, "HTTP 404" in result.stderr) == (2, True), result.stderr
    assert master.run("pidof", "etcd", "kube-apiserver", "kubelet").stdout == running
    assert "up to date" in cluster.update(MASTER)


def test_a_new_etcd_that_cannot_be_pulled_is_refused(cluster):
    absent = {"images": {"etcd": "registry.k8s.io/absent:v3.6.13"}}
    result = cluster.run(MASTER, cluster.script(MASTER, absent), "--patience", "30", check=False)
    assert (result.returncode, "registry.k8s.io/absent" in result.stderr) == (2, True)
    assert "absent" not in cluster.nodes[MASTER].read(ETCD)
    assert cluster.kubectl("get", "--raw=/readyz").stdout == "ok"


@pytest.mark.slow
def test_a_failed_upgrade_is_rolled_back_but_for_an_etcd_that_has_started(cluster):
    master, kubectl = cluster.nodes[MASTER], cluster.kubectl
    cluster.update(MASTER)
    kubectl("create", "secret", "generic", "kept", "--from-literal=word=kiln")
    users = "/etc/kubernetes/config/users.csv"
    broken = {
        "files": {users: '"unclosed'},
        "extra_args": {"apiserver": {"token-auth-file": users}},
    }
    result = cluster.run(MASTER, cluster.script(MASTER, {"kube_version": NEW}, broken), check=False)
    assert result.returncode == 1
    for said in ("parse error", "etcd keeps its new version", "rolled back, and healthy again"):
        assert said in result.stderr
    assert re.search(r"image: .*:v?3\.6\.", master.read(ETCD))
    assert OLD in master.run("/opt/bin/kubelet", "--version").stdout
    assert json.loads(kubectl("get", "--raw=/version").stdout)["gitVersion"].startswith(OLD)
    assert "saved etcd as /var/lib/etcd-backups/before-change-" in result.stdout
    assert base64.b64decode(kubectl.get("secret/kept")["data"]["word"]) == b"kiln"
