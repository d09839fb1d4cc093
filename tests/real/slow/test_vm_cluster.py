"""A cluster on a kernel of its own, with cgroup v2: one Fedora CoreOS master, which reboots.

The tests share the machine, and run in order. It finds all images but the pod's on a disk.
"""

from dataclasses import dataclass

import pytest

from harness.bed import BUSYBOX, Kubectl, addresses
from harness.kubekiln import Kubekiln
from harness.process import wait_until
from harness.vm import (
    PATIENCE,
    Hardware,
    Lab,
    Machine,
    blank_disk,
    disk_with_images,
    images_of,
    vm_parameters,
)

OS, VERSION, IP = "fedora-coreos", "v1.34.3", "10.77.0.10"
PARAMS = {
    "os": OS,
    "kube_version": VERSION,
    "network": {"subnet": "10.77.0.0/24", "gateway": addresses.SITE, "dns": [addresses.SITE]},
    "swap": {"zram": True},
    "mounts": {
        "/var/lib/etcd": "/dev/disk/by-id/virtio-etcd",
        "/var/lib/containerd": "/dev/disk/by-id/virtio-images",
    },
    "nodes": {"master-0": {"role": "master", "ip": IP, "mac": addresses.mac_for(IP)}},
}
WEB_SERVER = {
    "name": "web",
    "image": BUSYBOX,
    "command": ["sh", "-c", "echo web >/tmp/index.html; exec httpd -f -p 8080 -h /tmp"],
    # The control plane has requested most of the one processor.
    "resources": {"limits": {"memory": "64Mi", "cpu": "500m"}, "requests": {"cpu": "10m"}},
}
POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "web", "labels": {"app": "web"}},
    "spec": {
        "tolerations": [{"operator": "Exists"}],
        "terminationGracePeriodSeconds": 0,
        "containers": [WEB_SERVER],
    },
}
SERVICE = "page.default.svc.cluster.local"


@dataclass
class Cluster:
    lab: Lab
    master: Machine
    kubectl: Kubectl

    def wait_for(self, what, probe):
        """Asks seldom, since each answer takes time from the emulated processor."""
        return wait_until(what, probe, 3 * PATIENCE, interval=10)

    def wait_for_api(self):
        self.wait_for("the API's port", lambda: self.lab.site.listening(IP, 6443))

    def wait_ready(self, thing):
        wait = ("wait", "--for=condition=Ready", "--timeout=20s", thing)
        self.wait_for(f"{thing} to be ready", lambda: self.kubectl(*wait))

    def in_pod(self, *command):
        return self.wait_for(command[0], lambda: self.kubectl("exec", "web", "--", *command)).stdout


@pytest.fixture(scope="module")
def cluster():
    with Lab() as lab:
        kubekiln, layers = Kubekiln(lab.folder / "kubekiln"), (vm_parameters(), PARAMS)
        config = kubekiln.render(*layers, format="ignition") / "master-0.ign"
        # Before the boot: the guest's clock falls behind, and would find a later one not yet valid.
        kubectl = lab.kubectl(kubekiln.kubeconfig(*layers), VERSION)
        hardware = Hardware(
            cards=[lab.card_on_switch(addresses.mac_for(IP))],
            disks={
                "etcd": blank_disk(lab.folder / "etcd", 1024),
                "images": disk_with_images(lab.folder / "images", images_of(kubekiln, *layers)),
            },
            memory_mib=3072,
        )
        cluster = Cluster(lab, lab.boot("master-0", OS, config, hardware), kubectl)
        cluster.wait_for_api()
        cluster.wait_ready("node/master-0")
        yield cluster


@pytest.fixture(scope="module")
def web(cluster):
    cluster.wait_for("the pod to be accepted", lambda: cluster.kubectl.apply(POD) is None)
    expose = ("expose", "pod/web", "--name=page", "--port=80", "--target-port=8080")
    service = cluster.wait_for(
        "the pod", lambda: cluster.kubectl(*expose, "--dry-run=client", "-ojson")
    )
    cluster.wait_for("the Service", lambda: cluster.kubectl("apply", "-f-", stdin=service.stdout))
    cluster.wait_ready("pod/web")


def test_the_node_is_ready_on_cgroup_v2(cluster):
    assert cluster.master.run("stat", "-fc", "%T", "/sys/fs/cgroup").stdout == "cgroup2fs\n"
    assert cluster.master.failed_units() == []


def test_the_kubelet_runs_with_swap_on(cluster):
    assert cluster.master.swaps() == ["/dev/zram0"]


def test_etcd_keeps_its_data_on_its_own_disk(cluster):
    disk = cluster.master.run("realpath", PARAMS["mounts"]["/var/lib/etcd"]).stdout
    log = cluster.master.run("find", "/var/lib/etcd", "-name", "*.wal").stdout.split()[0]
    assert cluster.master.run("findmnt", "-no", "SOURCE", "--target", log).stdout == disk


def test_a_pods_limits_are_those_of_its_cgroup(cluster, web):
    limits = cluster.in_pod("cat", "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/cpu.max")
    assert limits.splitlines() == [str(64 << 20), "50000 100000"]


def test_a_pod_reaches_a_service_by_its_name(cluster, web):
    assert cluster.in_pod("wget", "-T3", "-qO-", SERVICE) == "web\n"


def test_the_service_is_back_after_a_reboot(cluster, web):
    boot_id = "/proc/sys/kernel/random/boot_id"
    before, downloads = cluster.in_pod("cat", boot_id), len(cluster.lab.mirror.requests)
    cluster.master.reboot()
    cluster.wait_for_api()
    assert cluster.in_pod("wget", "-T3", "-qO-", SERVICE) == "web\n"
    assert cluster.in_pod("cat", boot_id) != before
    assert len(cluster.lab.mirror.requests) == downloads
