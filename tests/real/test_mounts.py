"""The scripts of `mounts` and `swap` against real signatures: they never destroy data."""

import shlex

import pytest

from harness import consumers, storage
from harness.kubekiln import Kubekiln
from harness.netns import Netns

BASE = {"kube_version": "v1.34.3", "api_address": "10.0.0.10"}
SETTINGS = {
    "mounts": {"/var/lib/etcd": "/dev/test-a", "/var/data": "/dev/test-b"},
    "swap": {"device": "/dev/test-c"},
    "files": {"/var/data/app/app.conf": "new"},
}
# A boot in which nothing has started yet.
SYSTEMCTL = '#!/bin/sh\nif [ "$1" = show ]; then echo InactiveExit=0; else echo inactive; fi\n'
# udev links a disk by its label, and the stand-in for `mount` knows the disk by another name.
UDEVADM = """#!/bin/sh
for disk in /dev/disk/by-id/*; do
  label=$(wipefs --noheadings --output LABEL "$disk" | grep .) || continue
  ln -sf "$(realpath "$disk")" "/dev/disk/by-label/$label"
done
"""
MOUNT = '#!/bin/bash\nexec /usr/bin/mount "${@/#\\/dev\\/disk\\/by-label\\/*//dev/test-a}"\n'
PARTITION = bytes([0, 0, 2, 0, 0x83, 0, 9, 0, 1, 0, 0, 0, 8, 0, 0, 0])
PARTITION_TABLE = bytes(446) + PARTITION + bytes(48) + b"\x55\xaa"
ETCD, DATA = "kubekiln-disk-var-lib-etcd", "kubekiln-disk-var-data"
WAL = "member/wal/0.wal"


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    kubekiln = Kubekiln(tmp_path_factory.mktemp("mounts"))
    return kubekiln.render(BASE, SETTINGS, format="tree") / "master"


@pytest.fixture
def host(tree):
    with Netns(layers=[tree, *storage.layers()]) as host:
        host.run("install", "/dev/stdin", "/run/home/systemctl", stdin=SYSTEMCTL)
        host.env["PATH"] = "/run/home:" + host.env["PATH"]
        for name in storage.NAMES:
            host.run("ln", "-s", f"/disks/{name}.img", f"/dev/test-{name}")
        yield host


def start(host, service, **more):
    """Runs a service's command with its variables, and with mounts of its own."""
    lines = host.path(f"/etc/systemd/system/{service}.service").read_text().splitlines()
    settings = [line.split("=", 1) for line in lines if "=" in line]
    words = {
        key: [word for name, text in settings if name == key for word in shlex.split(text)]
        for key in ("Environment", "ExecStart")
    }
    env = {**dict(word.split("=", 1) for word in words["Environment"]), **more}
    return host.run("unshare", "--mount", *words["ExecStart"], env=env, check=False)


def on_disk(host, name):
    uuid = host.run("wipefs", "--noheadings", "--output=UUID", f"/dev/test-{name}").stdout.strip()
    assert uuid
    return host.path(f"/disks/{uuid}")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize("content", ["dos", "ext2"])
def test_a_disk_that_holds_something_else_is_left_as_it_is(host, content):
    for name, service in (("b", DATA), ("c", "kubekiln-swap")):
        image = host.path(f"/disks/{name}.img")
        if content == "dos":
            image.write_bytes(PARTITION_TABLE.ljust(storage.BLANK_BYTES, b"\0"))
        else:
            host.run("mkfs.ext2", "-q", f"/dev/test-{name}")
        before = image.read_bytes()
        result = start(host, service)
        assert result.returncode == 1 and f"holds {content}, not" in result.stderr
        assert image.read_bytes() == before
    assert not host.path("/run/swap-calls").exists()


def test_a_used_disk_keeps_its_files_and_gets_those_of_the_config(host):
    host.run("mkfs.ext4", "-q", "/dev/test-b")
    disk = on_disk(host, "b")
    for name in ("app/app.conf", "app/state", "shared"):
        write(disk / name, "old")
    write(host.path("/var/data/shared"), "stray")
    assert start(host, DATA).returncode == 0
    found = {path: content for path, (_, content) in consumers.files_in(disk).items()}
    assert found == {"/app/app.conf": b"new", "/app/state": b"old", "/shared": b"old"}
    assert host.path("/var/data/shared").read_text() == "stray"

    write(disk / "app/app.conf", "updated")
    assert start(host, DATA).returncode == 0
    assert (disk / "app/app.conf").read_text() == "updated", "a later boot undid an update"


def test_a_used_disk_never_hides_the_data_of_etcd(host):
    host.run("mkfs.ext4", "-q", "/dev/test-a")
    write(on_disk(host, "a") / WAL, "old")
    write(host.path(f"/var/lib/etcd/{WAL}"), "live")
    result = start(host, ETCD)
    assert result.returncode == 1 and "would hide etcd's data" in result.stderr
    assert (on_disk(host, "a") / WAL).read_text() == "old"
    assert host.path(f"/var/lib/etcd/{WAL}").read_text() == "live"


def test_a_move_that_is_cut_short_goes_on(host):
    write(host.path(f"/var/lib/etcd/{WAL}"), "live")
    half = '#!/bin/sh\nfor last; do :; done\nmkdir "$last/member"\nexit 1\n'
    host.run("install", "/dev/stdin", "/run/home/cp", stdin=half)
    assert "cannot copy" in start(host, ETCD).stderr
    host.run("rm", "/run/home/cp")
    assert start(host, ETCD).returncode == 0
    assert list(consumers.files_in(on_disk(host, "a"))) == [f"/{WAL}"]
    assert not list(host.path("/var/lib/etcd").iterdir())


def test_swap_takes_a_blank_device_and_no_file_but_its_own(host):
    assert start(host, "kubekiln-swap").returncode == 0
    assert "swap" in host.run("wipefs", "/dev/test-c").stdout
    result = start(host, "kubekiln-swap", DEVICE="", FILE="/var/data/app/app.conf", SIZE="1M")
    assert result.returncode == 1 and "not a swap file" in result.stderr
    assert host.path("/var/data/app/app.conf").read_text() == "new"
    assert host.path("/run/swap-calls").read_text() == "swapon /dev/test-c\n"


def test_zram_stays_off_on_a_fedora_coreos_that_turns_it_on(kubekiln, host):
    def swap_units():
        out = host.run("mktemp", "--directory").stdout.strip()
        # With a root of its own, the generator loads no module.
        host.run("zram-generator", out, env={"ZRAM_GENERATOR_ROOT": "/srv"})
        return [path.name for path in host.path(out).glob("*.swap")]

    write(host.path("/srv/proc/meminfo"), "MemTotal: 4000000 kB\n")
    write(host.path("/srv/usr/lib/systemd/zram-generator.conf"), "[zram0]\n")
    assert swap_units() == ["dev-zram0.swap"]
    ours = "etc/systemd/zram-generator.conf"
    tree = kubekiln.render(BASE, {"os": "fedora-coreos"}, format="tree")
    write(host.path(f"/srv/{ours}"), (tree / "minion" / ours).read_text())
    assert swap_units() == []


def test_a_master_formats_the_only_blank_disk_as_etcds_volume(kubekiln):
    tree = kubekiln.render(BASE, {"etcd_volume_size": 10}, format="tree") / "master"
    with Netns(layers=[tree, *storage.layers()]) as host:
        for name, text in {"systemctl": SYSTEMCTL, "udevadm": UDEVADM, "mount": MOUNT}.items():
            host.run("install", "/dev/stdin", f"/run/home/{name}", stdin=text)
        host.env |= {"PATH": "/run/home:" + host.env["PATH"], "KUBEKILN_PATIENCE": "0"}
        host.run("mkdir", "-p", "/dev/disk/by-id", "/dev/disk/by-label")
        host.run("ln", "-s", "/disks/a.img", "/dev/test-a")
        # The volume has two names. The system's disk has a blank partition.
        names = {
            "scsi-0volume": "a",
            "wwn-volume": "a",
            "virtio-root": "b",
            "virtio-root-part4": "c",
        }
        for name, disk in names.items():
            host.run("ln", "-s", f"/disks/{disk}.img", f"/dev/disk/by-id/{name}")
        volume, root, partition = (host.path(f"/disks/{name}.img") for name in storage.NAMES)
        blank = bytes(storage.BLANK_BYTES)

        assert "cannot tell which disk" in start(host, ETCD).stderr
        assert volume.read_bytes() == root.read_bytes() == blank

        table = PARTITION_TABLE.ljust(storage.BLANK_BYTES, b"\0")
        root.write_bytes(table)
        write(host.path(f"/var/lib/etcd/{WAL}"), "live")
        result = start(host, ETCD)
        assert result.returncode == 0, result.stderr
        assert (on_disk(host, "a") / WAL).read_text() == "live"
        assert (root.read_bytes(), partition.read_bytes()) == (table, blank)

        # A new server finds the data on the volume of the one that it replaces.
        host.run("sh", "-c", "rm /dev/disk/by-label/* /etc/kubekiln/etcd-disk-*.uuid")
        root.write_bytes(blank)
        assert start(host, ETCD).returncode == 0
        assert (on_disk(host, "a") / WAL).read_text() == "live"

        # Once the volume is known, no other disk stands in for it, such as a pod's new one.
        host.run("sh", "-c", "rm /dev/disk/by-label/* /dev/disk/by-id/*volume")
        assert "there is no /dev/disk/by-label/etcd-data" in start(host, ETCD).stderr
        assert root.read_bytes() == blank
