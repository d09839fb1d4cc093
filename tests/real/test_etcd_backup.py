"""`etcd_backup` on one hardened master, whose etcd has a disk of its own and its log elsewhere.

Only etcd runs, since neither script may need the API. day_two/test_3_restore.py has three masters.
"""

import json
from dataclasses import dataclass

import pytest

from harness import storage
from harness.bed import Bed, Node, bed_parameters
from harness.kubekiln import Kubekiln
from harness.process import wait_until

IP = "10.77.0.10"
DATA, WAL, FOLDER = "/var/lib/etcd", "/var/lib/etcd-wal", "/var/lib/snapshots"
BACKUP, RESTORE = "/opt/kubekiln/bin/etcd-backup", "/opt/kubekiln/bin/etcd-restore"
UNIT = "kubekiln-etcd-backup.service"
SSL = "/etc/kubernetes/ssl"
PARAMETERS = {
    "kube_version": "v1.34.3",
    "hardening": "cis",
    "nodes": {"master-0": {"role": "master", "ip": IP}},
    "mounts": {DATA: "/dev/test-a"},
    "extra_args": {"etcd": {"wal-dir": f"{WAL}/log"}},
    "extra_volumes": {"etcd": {WAL: {"read_only": False}}},
    "units": {
        f"kubekiln-{name}": {"mask": True}
        for name in ("addons.service", "roles.timer", "approver.service")
    },
    "etcd_backup": {
        "every": "6h",
        "keep": 2,
        "folder": FOLDER,
        "hook": 'test ! -e /run/offline\nmkdir -p /var/far\ncp "$1" /var/far\n',
    },
}


@dataclass
class Master:
    node: Node

    def etcd(self, path, request, check=True):
        """Keys and values are in base64, so any four letters are one."""
        tls = ("--cacert", f"{SSL}/etcd-ca.pem", "--cert", f"{SSL}/etcd-client.pem")
        tls += ("--key", f"{SSL}/etcd-client-key.pem")
        url = f"https://127.0.0.1:2379/v3/kv/{path}"
        answer = self.node.run("curl", "-sS", *tls, "--data", json.dumps(request), url, check=check)
        return json.loads(answer.stdout)

    def put(self, value):
        return int(self.etcd("put", {"key": "word", "value": value})["header"]["revision"])

    def get(self):
        return self.etcd("range", {"key": "word"}).get("kvs", [{}])[0].get("value")

    def backup(self):
        return self.node.run(BACKUP).stdout.strip()

    def save(self, value):
        self.put(value)
        return self.backup()

    def files(self, folder=FOLDER):
        return sorted(self.node.run("find", folder, "-mindepth", "1").stdout.split())

    def restore(self, *args, check=True):
        return self.node.run(RESTORE, *args, check=check, timeout=400)


@pytest.fixture(scope="module")
def master(tmp_path_factory):
    kubekiln = Kubekiln(tmp_path_factory.mktemp("backup"))
    configs = kubekiln.render(bed_parameters(), PARAMETERS, format="ignition")
    with Bed(layers=storage.layers()) as bed:
        node = bed.boot("master-0", configs / "master-0.ign", IP)
        node.run("sh", "-c", "rm /etc/kubernetes/manifests/kube-*")
        wait_until("the timer's snapshot", lambda: node.run("ls", "/var/far").stdout, 300, 1)
        node.wait_for_unit(UNIT, "inactive")
        yield Master(node)


def test_the_timer_saves_a_closed_snapshot_and_is_due_again(master):
    (snapshot,) = master.files()
    modes = master.node.run("stat", "--format=%a %U", FOLDER, snapshot).stdout
    assert modes.splitlines() == ["700 root", "600 root"]
    master.node.run("cmp", snapshot, *master.files("/var/far"))
    listing = master.node.run("systemctl", "list-timers", "--output=json", "*etcd-backup*")
    (timer,) = json.loads(listing.stdout)
    assert round((timer["next"] - timer["last"]) / 3600e6) == 6


def test_the_newest_are_kept_and_no_other_file_goes_also_without_the_kubelet(master):
    others = [f"{FOLDER}/etcd-20200101T000000Z-master-1-r1.db", f"{FOLDER}/mine.db"]
    master.node.run("touch", *others)
    master.node.run("systemctl", "stop", "kubelet.service")
    newest = [master.save(value) for value in ("one1", "two2")]
    master.node.run("systemctl", "start", "kubelet.service")
    assert master.files() == sorted(newest + others)
    master.node.run("rm", *others)


def test_a_failing_hook_shows_and_what_it_missed_is_copied_later(master):
    node = master.node
    node.run("mount", "--types=tmpfs", "--options=size=8M", "tmpfs", FOLDER)
    node.run("touch", "/run/offline")
    for value in ("one1", "two2", "tre3"):
        master.put(value)
        assert node.run("systemctl", "start", UNIT, check=False).returncode
    assert UNIT in node.run("systemctl", "--failed").stdout
    assert "the hook failed" in node.journal(UNIT)
    missed = [path for path in master.files() if "/.uncopied-" not in path]
    assert len(missed) == 3

    node.run("rm", "/run/offline")
    node.run("systemctl", "start", UNIT)
    copied = {path.replace("/var/far", FOLDER) for path in master.files("/var/far")}
    assert set(missed) < copied and len(master.files()) == 2


def test_the_oldest_go_when_they_would_fill_more_than_their_share_of_the_disk(master):
    settings = "/etc/kubekiln/etcd-backup.env"
    before = master.node.read(settings)
    limits = before.replace("KEEP=2", "KEEP=28").replace("PERCENT=100", "PERCENT=10")
    master.node.path(settings).write_text(limits)
    # A tenth of the disk is 800 kB.
    old = [f"{FOLDER}/etcd-2020010{day}T000000Z-master-0-r1.db" for day in (1, 2, 3)]
    master.node.run("truncate", "--size=300k", *old)
    master.save("new1")
    master.node.path(settings).write_text(before)
    assert [path for path in master.files() if path in old] == old[1:]


def test_a_full_disk_leaves_the_snapshots_as_they_were(master):
    master.node.run("sh", "-c", f"cat /dev/zero >{FOLDER}/filler", check=False)
    before = master.files()
    result = master.node.run(BACKUP, check=False)
    after = master.files()
    master.node.run("umount", FOLDER)
    assert (result.returncode, after) == (1, before), result.stderr


@pytest.mark.parametrize(
    "damage",
    [
        "printf x | dd of=/run/bad.db bs=1 seek=9000 conv=notrunc",
        "truncate --size=-4096 /run/bad.db",
        "truncate --size=0 /run/bad.db",
    ],
)
def test_a_damaged_snapshot_is_refused_and_etcd_runs_on(master, damage):
    master.node.run("sh", "-ec", f"cp {master.files()[0]} /run/bad.db; {damage}")
    master.put("live")
    result = master.restore("/run/bad.db", check=False)
    assert (result.returncode, "checksum does not match" in result.stderr) == (2, True)
    assert master.get() == "live"
    assert master.node.run("ls", "-A", DATA).stdout.split() == ["member"]


def test_a_restore_keeps_the_old_data_and_ends_every_watch(master):
    snapshot = master.save("then")
    last_seen = master.put("late")
    assert "etcd is healthy" in master.restore(snapshot).stdout
    assert master.get() == "then"
    assert "compacted" in master.etcd("range", {"key": "word", "revision": last_seen})["message"]
    assert master.put("next") > last_seen
    assert master.node.run("stat", "--format=%a %U", DATA).stdout == "700 etcd\n"

    # The data that was put aside is what a surviving member has after a lost quorum.
    (old,) = master.node.run(
        "sh", "-c", f"ls {DATA}/before-restore-*/member/snap/db"
    ).stdout.split()
    assert master.restore(old, check=False).returncode == 2
    master.restore("--skip-hash-check", "--bump-revision", "2000000000", old)
    assert master.get() == "late"


def test_an_etcd_that_began_again_does_not_push_the_good_snapshots_out(master):
    good = master.save("good")
    master.restore("--stop")
    master.node.run("rm", "-r", f"{DATA}/member", f"{WAL}/log")
    master.node.run("systemctl", "start", "kubelet.service")
    wait_until("an empty etcd", lambda: master.get() is None, 120)
    empty = [master.save(value) for value in ("one1", "two2", "tre3")]
    assert good in master.files() and empty[0] not in master.files()
