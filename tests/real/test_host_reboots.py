"""Masters take turns to reboot into an update, under real systemd and with a real etcd.

update_engine, locksmith and Zincati are not packaged. A script reports the update, another notes
what ostree is told, and curl speaks Zincati's protocol. In place of each API server, OpenSSL
answers with that server's certificate.
"""

import json
import re
import shutil
import tomllib
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from harness import nodeos, tools
from harness.bed import Bed
from harness.process import wait_until

MASTERS = {f"master-{n}": f"10.77.0.1{n}" for n in range(3)}
SSL = "/etc/kubernetes/ssl"
BASE = {
    "api_address": "10.77.0.5",
    "kube_certs_path": SSL,
    "reboot_strategy": "reboot",
    "network_driver": "none",
    "nodes": {name: {"role": "master", "ip": ip} for name, ip in MASTERS.items()},
    "units": {
        "kubelet.service": {"mask": True},
        "kubekiln-addons.service": {"mask": True},
        "kubekiln-roles.timer": {"mask": True},
    },
}
FLATCAR = {"kube_version": "v1.34.3"}
FEDORA = {**FLATCAR, "os": "fedora-coreos"}
CLASSIC = {"kube_version": "v1.18.8"}
AFTER = "[Unit]\nWants=kubekiln-certificates.service\nAfter=kubekiln-certificates.service\n"
SYSTEM = {
    "usr/lib/systemd/system/locksmithd.service": "[Service]\nExecStart=/bin/sleep infinity\n"
    "Environment=KUBEKILN_POLL=1\nEnvironmentFile=-/etc/*/update.conf\n",
    "usr/lib/systemd/system/etcd-member.service": "[Install]\nWantedBy=multi-user.target\n",
    "usr/lib/systemd/system/etcd.service": f"{AFTER}[Service]\nExecStart=/bin/sh /etc/etcd.sh\n",
    "usr/lib/systemd/system/api.service": f"{AFTER}[Service]\nExecStart=/usr/bin/openssl s_server"
    f" -quiet -www -accept 6443 -cert {SSL}/apiserver.pem -key {SSL}/apiserver-key.pem\n",
    "usr/lib/systemd/system/multi-user.target.d/test.conf": "[Unit]\nWants=locksmithd.service\n",
    "usr/bin/update_engine_client": "#!/bin/sh\n[ -e /run/update ] && echo"
    " CURRENT_OP=UPDATE_STATUS_UPDATED_NEED_REBOOT || echo CURRENT_OP=UPDATE_STATUS_IDLE\n",
    "usr/bin/ostree": '#!/bin/sh\necho "$*" | tee /run/ostree-was-told\n',
    # The test cuts the power itself, when it has seen who asked.
    "usr/local/bin/systemctl": '#!/bin/sh\n[ "$1" != reboot ] || exec touch /run/rebooting\n'
    'exec /usr/bin/systemctl "$@"\n',
}


def system_layer(folder, etcd):
    for name, text in SYSTEM.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755 if text.startswith("#!") else 0o644)
    for program in ("etcd", "etcdctl"):
        shutil.copy(etcd / program, folder / "usr/bin")
    return [folder, *nodeos.layers()]


def etcd_flags(tree, name):
    if (pod := tree / name / "etc/kubernetes/manifests/etcd.yaml").exists():
        return yaml.safe_load(pod.read_text())["spec"]["containers"][0]["command"][1:]
    dropin = tree / name / "etc/systemd/system/etcd-member.service.d/10-kubekiln.conf"
    flags = re.findall(r"--\S+", dropin.read_text().split("etcd-wrapper")[1])
    return [f"--name={name}", "--data-dir=/var/lib/etcd", *flags]


def boot_masters(bed, kubekiln, system):
    tree = kubekiln.render(BASE, system, format="tree")
    commands = {name: " ".join(["exec etcd", *etcd_flags(tree, name)]) for name in MASTERS}
    files = {name: {"files": {"/etc/etcd.sh": command}} for name, command in commands.items()}
    form, ending = ("cloud-config", "yaml") if system is CLASSIC else ("ignition", "ign")
    configs = kubekiln.render(BASE, system, {"nodes": files}, format=form)
    nodes = [bed.boot(name, configs / f"{name}.{ending}", ip) for name, ip in MASTERS.items()]
    for node in nodes:
        start_control_plane(node)
    wait_until("etcd", lambda: etcdctl(nodes[0], "endpoint", "health", "--cluster"), 180)
    return nodes


def start_control_plane(node):
    start = ("systemctl", "start", "kubekiln-certificates.service", "etcd.service", "api.service")
    wait_until(f"the units of {node.name}", lambda: node.run(*start), 180)


def etcdctl(node, *args):
    tls = [f"--cacert={SSL}/etcd-ca.pem", f"--cert={SSL}/etcd-client.pem"]
    tls += [f"--key={SSL}/etcd-client-key.pem", "--endpoints=https://127.0.0.1:2379"]
    return node.run("env", "ETCDCTL_API=3", "etcdctl", *tls, *args)


def is_locked(node):
    return bool(etcdctl(node, "get", "/kubekiln/reboot-lock").stdout)


def is_rebooting(node):
    return node.path("/run/rebooting").exists()


def waits(node, reason):
    def last_line():
        assert not is_rebooting(node)
        return node.journal("locksmithd.service").splitlines()[-1:] == [f"waiting: {reason}"]

    wait_until(f"{node.name} to say that {reason}", last_line, 120)


def takes_its_turn(nodes):
    """The one node that reboots, while the others wait for it."""
    wait_until("a reboot", lambda: any(map(is_rebooting, nodes)), 120)
    [rebooting] = filter(is_rebooting, nodes)
    for node in nodes:
        if node is not rebooting:
            waits(node, f"{rebooting.name} holds the lock")
    return rebooting


@pytest.mark.parametrize(
    "system",
    [FLATCAR, pytest.param(CLASSIC, marks=pytest.mark.slow)],
    ids=["flatcar", "container-linux"],
)
def test_masters_that_all_have_an_update_reboot_one_by_one(kubekiln, tmp_path, system):
    etcd = tools.etcd("3.3.15") if system is CLASSIC else tools.node_root() / "usr/bin"
    with Bed(layers=system_layer(tmp_path / "layer", etcd)) as bed:
        nodes = boot_masters(bed, kubekiln, system)
        nodes[2].run("systemctl", "stop", "api.service")
        for node in nodes:
            node.run("touch", "/run/update")
        for node in nodes:
            waits(node, "the API on master-2 is not healthy")
        start_control_plane(nodes[2])

        first = takes_its_turn(nodes)
        nodes.remove(first)
        first.reboot()
        waits(first, "etcd does not answer")
        assert not any(map(is_rebooting, nodes))
        start_control_plane(first)
        takes_its_turn(nodes)


def ask(node, what, header="fleet-lock-protocol: true"):
    """Zincati's request. Gives True, or the reason for a refusal."""
    body = json.dumps({"client_params": {"id": node.name, "group": "default"}}, indent=2)
    config = node.read("/etc/zincati/config.d/91-kubekiln-lock.toml")
    url = re.search('base_url = "(.*)"', config)[1] + f"v1/{what}"
    said = node.run("curl", "-sS", "-H", header, "-d", body, "-w", "%{http_code}", url).stdout
    return said[-3:] == "200" or json.loads(said[:-3])["value"]


def told_ostree(node):
    return node.run("cat", "/run/ostree-was-told").stdout.strip()


def turn_reboots_off(node, kubekiln):
    """Returns the address at which Zincati then asks."""
    tree = kubekiln.render(BASE, FEDORA, {"reboot_strategy": "off"}, format="tree") / node.name
    for unit in (tree / "etc/systemd/system").glob("kubekiln-reboot-lock*"):
        node.path(f"/etc/systemd/system/{unit.name}").write_text(unit.read_text())
    node.run("rm", "/opt/kubekiln/bin/reboot-lock", "/run/ostree-was-told")
    node.run("systemctl", "daemon-reload")
    node.run("systemctl", "restart", "kubekiln-reboot-lock.socket")
    [config] = (tree / "etc/zincati/config.d").iterdir()
    return tomllib.loads(config.read_text())["updates"]["fleet_lock"]["base_url"]


def test_zincati_gets_leave_on_one_master_at_a_time(kubekiln, tmp_path):
    with Bed(layers=system_layer(tmp_path / "layer", tools.node_root() / "usr/bin")) as bed:
        nodes = boot_masters(bed, kubekiln, FEDORA)
        assert all(ask(node, "steady-state") is True for node in nodes)
        assert ask(nodes[0], "pre-reboot", "other: true") == "this is not a FleetLock request"

        for hours, expected in ((2, "the reboot window is closed"), (0, True)):
            start = datetime.now(UTC) + timedelta(hours=hours, minutes=-1)
            window = {"reboot_window": start.strftime("%a %H:%M")}
            script = kubekiln.render(BASE, FEDORA, window, format="tree")
            text = (script / "master-0/opt/kubekiln/bin/reboot-lock").read_text()
            nodes[0].path("/opt/kubekiln/bin/reboot-lock").write_text(text)
            assert ask(nodes[0], "pre-reboot") == expected
            option = "" if expected is True else " --unlock"
            assert told_ostree(nodes[0]) == f"admin lock-finalization{option}"

        # Zincati asks again before it reboots. A master that has been announced is not up yet.
        add = ("member", "add", "new", "--learner", "--peer-urls=https://10.77.0.13:2380")
        new = wait_until("etcd to take a member", lambda: etcdctl(nodes[0], *add), 60)
        assert ask(nodes[0], "pre-reboot").endswith("is not healthy")
        assert not is_locked(nodes[0])
        etcdctl(nodes[0], "member", "remove", new.stdout.split()[1])

        with ThreadPoolExecutor() as pool:
            answers = list(pool.map(lambda node: ask(node, "pre-reboot"), nodes))
        assert answers.count(True) == 1, answers
        holder = nodes.pop(answers.index(True))
        assert ask(holder, "steady-state") is True
        assert is_locked(holder), "a restart of Zincati is no reboot"

        # The holder never comes back. Once it is removed, the two that are left still wait.
        holder.stop()
        held = f"{holder.name} holds the lock"
        wait_until(held, lambda: ask(nodes[0], "pre-reboot") == held, 60)
        members = etcdctl(nodes[0], "member", "list").stdout.splitlines()
        [gone] = [line.split(",")[0] for line in members if holder.name in line]
        wait_until("its removal", lambda: etcdctl(nodes[0], "member", "remove", gone), 60)
        assert ask(nodes[0], "pre-reboot").startswith("of two masters")

        # With reboots off, Zincati may look for updates. One that it has staged is only unlocked.
        url = turn_reboots_off(nodes[0], kubekiln)
        curl = ("curl", "-sS", "-d", "{}", "-w", "%{http_code} %{exitcode}")
        assert nodes[0].run(*curl, f"{url}v1/steady-state").stdout == "200 0"
        assert not nodes[0].path("/run/ostree-was-told").exists()
        assert nodes[0].run(*curl, f"{url}v1/pre-reboot").stdout == "409 0"
        assert told_ostree(nodes[0]) == "admin lock-finalization -u"
