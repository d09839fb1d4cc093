"""The bed on an ordinary systemd host, which has only cgroup v2. A virtual machine is that host.

The tests share the machine, and run in order.
"""

import json

import pytest

from harness import cache, nodeos, tools
from harness.bed import bed_parameters, cgroups
from harness.bed.mirror import cni_archive
from harness.kubekiln import Kubekiln
from harness.vm import PATIENCE, Hardware, Lab, disk_with, disk_with_images, images_of

VERSION = "v1.34.3"
PARAMS = {"kube_version": VERSION, "nodes": {"master-0": {"role": "master", "ip": "10.77.0.10"}}}
HOST_CONFIG = {
    "ignition": {"version": "3.3.0"},
    "systemd": {"units": [{"name": "containerd.service", "mask": True}]},
}
PYTHON = ("env", "PYTHONPATH=/mnt/tests/real", f"KUBEKILN_TEST_CACHE={cache.root()}", "python3")
DELEGATED = ("systemd-run", "--quiet", "--scope", "--property=Delegate=yes")
PRINT_GROUP = "from harness.bed import cgroups; print(*cgroups.hierarchies().values())"


def cache_entries():
    """The folders of the cache that the bed will ask for."""
    wanted = (*nodeos.layers(), tools.kubernetes(VERSION), tools.coredns(), cni_archive())
    return {path.relative_to(cache.root()).parts[0] for path in wanted}


@pytest.fixture(scope="module")
def host():
    with Lab() as lab:
        given = lab.folder / "given"
        kubekiln, layers = Kubekiln(given), (bed_parameters(), PARAMS)
        (kubekiln.render(*layers, format="ignition") / "master-0.ign").rename(given / "config")
        kubekiln.kubeconfig(*layers).rename(given / "kubeconfig")
        entries = cache_entries()
        contents = {
            "/given": given,
            "/tests/real": tools.TESTS / "real",
            **{f"/cache/{entry}": cache.root() / entry for entry in entries},
        }
        hardware = Hardware(
            disks={
                "tests": disk_with(lab.folder / "tests", 8 << 10, contents),
                "images": disk_with_images(lab.folder / "images", images_of(kubekiln, *layers)),
            },
            premounted={"/mnt": "tests", "/srv": "images"},
            memory_mib=4096,
        )
        (lab.folder / "host.ign").write_text(json.dumps(HOST_CONFIG))
        host = lab.boot("host", "flatcar", lab.folder / "host.ign", hardware)
        host.wait_for_boot()
        # The cache keeps its path, which is part of its keys.
        host.run("mount", "--mkdir", "--bind", "/mnt/cache", cache.root())
        host.run("touch", *(f"/mnt/cache/{entry}.done" for entry in entries))
        # The harness imports this to check downloads, of which the guest makes none.
        host.run("tee", "/mnt/tests/real/pysequoia.py", stdin="Cert = None\n")
        yield host


def test_a_group_that_is_not_delegated_is_left_alone(host):
    refused = host.run(*PYTHON, "-c", PRINT_GROUP, check=False)
    assert f"Unavailable: needs a delegated cgroup: {cgroups.HOW_TO_DELEGATE}" in refused.stderr
    assert host.run("find", "/sys/fs/cgroup", "-name", cgroups.LEAF).stdout == ""


def test_two_workers_share_the_delegated_group(host):
    twice = ("sh", "-c", '"$@" & "$@"; wait', "sh")
    result = host.run(*DELEGATED, "--unit=workers", *twice, *PYTHON, "-c", PRINT_GROUP)
    assert result.stderr == ""
    assert result.stdout.split() == 2 * ["/sys/fs/cgroup/system.slice/workers.scope"]


def test_the_bed_asks_for_a_missing_module_and_does_not_load_it(host):
    refused = host.run(*DELEGATED, *PYTHON, "-c", "from harness.bed import Bed; Bed()", check=False)
    assert "Unavailable: needs a kernel module: run `modprobe br_netfilter`" in refused.stderr
    assert "br_netfilter" not in host.read("/proc/modules")


def test_a_master_gets_ready_in_the_bed_which_leaves_nothing_behind(host):
    host.run("modprobe", "br_netfilter")
    settings = ("sysctl", "vm.overcommit_memory", "kernel.panic", "net.ipv4.ip_forward")
    before = host.run(*settings).stdout
    program = ("/mnt/tests/real/slow/bed_in_guest.py", "/mnt/given/config", "/mnt/given/kubeconfig")
    # A node's disk cannot be in /tmp, which is in memory.
    command = (*DELEGATED, "--setenv=TMPDIR=/var/tmp", *PYTHON, *program, "/srv")
    result = host.run(*command, check=False, timeout=6 * PATIENCE)
    assert result.returncode == 0, result.stderr

    seen = json.loads(result.stdout)
    assert seen["node's file system"] == "cgroup2fs"
    assert set(seen["pods' controllers"].split()) >= cgroups.KUBELET_CONTROLLERS
    assert len(seen["groups while open"]) == 2
    assert seen["groups when closed"] == [cgroups.LEAF]
    assert host.run("find", "/var/tmp", "-name", "kubekiln-*").stdout == ""
    assert host.run("pgrep", "kubelet|containerd|etcd", check=False).stdout == ""
    assert host.run(*settings).stdout == before
