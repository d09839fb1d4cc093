"""`mounts`, `swap` and `system_extensions` under real systemd, at boot and on a running node."""

import hashlib

import pytest

from harness import storage
from harness.bed import Bed, addresses

IP = "10.77.0.10"
BASE = {
    "kube_version": "v1.34.3",
    "nodes": {"master-0": {"role": "master", "ip": IP}},
    "download_mirror": addresses.MIRROR,
    "allow": ["unverified-download"],
    "units": {
        "kubelet.service": {
            "dropins": {"idle.conf": "[Service]\nExecStart=\nExecStart=/usr/bin/sleep infinity\n"}
        },
        **{
            f"kubekiln-{name}": {"mask": True}
            for name in ("download.service", "certificates.service", "addons.service")
        },
    },
}
ETCD = {"mounts": {"/var/lib/etcd": "/dev/test-a"}}
DATA = {"mounts": {"/var/my-data": "/dev/test-b"}, "files": {"/var/my-data/a.conf": "given"}}
WAL = "/var/lib/etcd/member/wal/0.wal"
IMAGE = b"an extension"


def extension(content):
    sha256 = hashlib.sha256(content).hexdigest()
    return {"system_extensions": {"tool": {"url": "https://a.example/t.raw", "sha256": sha256}}}


def is_mounted(node, folder):
    return node.run("mountpoint", "-q", folder, check=False).returncode == 0


def kubelet_pid(node):
    node.wait_for_unit("kubelet.service")
    return node.run("systemctl", "show", "--property=MainPID", "kubelet.service").stdout


def test_a_running_master_gets_disks_and_etcd_never_loses_its_data(kubekiln):
    def update(*layers):
        script = kubekiln.render(BASE, *layers, format="script") / "master-0.sh"
        return node.run("bash", "-s", stdin=script.read_text(), check=False)

    with Bed(layers=storage.layers()) as bed:
        node = bed.boot("master-0", kubekiln.render(BASE, format="ignition") / "master-0.ign", IP)
        first = kubelet_pid(node)
        node.run("install", "-D", "/dev/stdin", WAL, stdin="live")

        assert "has no disk /dev/test-z" in update({"mounts": {"/var/z": "/dev/test-z"}}).stderr
        node.run("mkfs.ext2", "-q", "/dev/test-c")
        refused = update({"mounts": {"/var/c": "/dev/test-c"}})
        assert refused.returncode == 2 and "holds ext2, not ext4" in refused.stderr

        # The swap makes the kubelet restart, which asks for the mounts.
        swap = {"swap": {"file": "/var/my-data/swap", "size": "1M"}}
        added = update(ETCD, DATA, swap)
        assert added.returncode == 0 and "reboot this node yourself" in added.stdout, added
        assert kubelet_pid(node) != first
        assert not is_mounted(node, "/var/lib/etcd") and not is_mounted(node, "/var/my-data")

        node.reboot()
        running = kubelet_pid(node)
        assert is_mounted(node, "/var/lib/etcd") and is_mounted(node, "/var/my-data")
        assert (node.read(WAL), node.read("/var/my-data/a.conf")) == ("live", "given")
        assert node.run("stat", "--format=%a", "/var/lib/etcd").stdout == "700\n"
        assert node.read("/run/swap-calls") == "swapon /var/my-data/swap\n"
        assert "up to date" in update(ETCD, DATA, swap).stdout

        for layer in ({}, {"mounts": {"/var/lib/etcd": "/dev/test-b"}}):
            refused = update(layer)
            assert refused.returncode == 2 and "takes reprovisioning" in refused.stderr
        removed = update(ETCD, swap)
        assert removed.returncode == 0 and "stays on the disk" in removed.stdout, removed
        assert is_mounted(node, "/var/my-data") and kubelet_pid(node) == running
        assert update(ETCD).returncode == 0
        assert node.read("/run/swap-calls").endswith("swapoff /var/my-data/swap\n")

        # Another disk takes the name of etcd's, as it may when disks are found in another order.
        node.run("cp", "/disks/b.img", "/disks/a.img")
        node.reboot()
        node.wait_for_unit("multi-user.target")
        assert "is not the disk that has etcd's data" in node.read(
            "/run/kubekiln/disk-var-lib-etcd.error"
        )
        node.wait_for_unit("kubelet.service", "inactive")
        assert not is_mounted(node, "/var/my-data")


@pytest.mark.parametrize(("form", "ending"), [("ignition", "ign"), ("cloud-config", "yaml")])
def test_a_new_node_mounts_under_containerd_and_loads_an_extension(kubekiln, form, ending):
    """containerd is running by the time that a cloud-config is read."""
    layers = [BASE, DATA, {"containerd_config": {"root": "/var/my-data/images"}}]
    configs = kubekiln.render(*layers, extension(IMAGE), format=form)
    with Bed(layers=storage.layers()) as bed:
        bed.mirror.extra["/a.example/t.raw"] = IMAGE
        node = bed.boot("master-0", configs / f"master-0.{ending}", IP)
        for unit in ("kubelet.service", "containerd.service", "kubekiln-extensions.service"):
            node.wait_for_unit(unit)
        on_disk = node.run("sh", "-c", "cd /disks/*/ && ls . images").stdout
        assert "a.conf" in on_disk and "io.containerd.metadata" in on_disk
        assert node.read("/run/merged") == IMAGE.decode()

        scripts = kubekiln.render(*layers, extension(b"another"), format="script")
        result = node.run("bash", "-s", stdin=(scripts / "master-0.sh").read_text(), check=False)
        assert result.returncode == 1
        assert "wrong checksum for the extension tool" in result.stderr
        assert node.read("/run/extensions/tool.raw") == IMAGE.decode()
