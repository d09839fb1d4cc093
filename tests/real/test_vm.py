"""Disks and networks on a real kernel: a Flatcar config and a Fedora CoreOS config, side by side.

Emulation is slow, so the tests share one pair of machines, and run in order. The machines boot
with a bond on DHCP. Then the update script gives them static addresses on a VLAN, and they reboot.
"""

from dataclasses import dataclass

import pytest

from harness.bed import addresses
from harness.kubekiln import Kubekiln
from harness.process import wait_until
from harness.vm import PATIENCE, Hardware, Lab, Machine, blank_disk, vm_parameters

NUMBERS = {"flatcar": 20, "fedora-coreos": 21}
on_both = pytest.mark.parametrize("os", NUMBERS)

ON_DHCP = {"bond": {"interfaces": ["eno1", "eno2"], "mode": "active-backup"}}
STATIC_ON_VLAN = {
    **ON_DHCP,
    "vlan": 100,
    "subnet": "10.77.0.0/24",
    "gateway": "10.77.0.254",
    "dns": ["10.77.0.53"],
}
IGNITION_DISK = {"device": "/dev/disk/by-id/virtio-ignition", "format": "xfs", "label": "data"}
IGNITION_MOUNT = """\
[Mount]
What=/dev/disk/by-label/data
Where=/var/data

[Install]
WantedBy=local-fs.target
"""


def name(os):
    return f"minion-{NUMBERS[os]}"


def ip(os):
    return f"10.77.0.{NUMBERS[os]}"


def mac(os, card):
    return f"52:54:00:77:{NUMBERS[os]}:0{card}"


def other(os):
    [found] = NUMBERS.keys() - {os}
    return found


def params(os, network):
    return {
        "os": os,
        "kube_version": "v1.34.3",
        "api_address": "10.77.0.10",
        "network": network,
        # The second card's, since a bond that is left alone may take the first one's.
        "nodes": {name(os): {"role": "minion", "ip": ip(os), "mac": mac(os, 2)}},
        "kernel_arguments": ["hugepages=8"],
        "ignition": {"storage": {"filesystems": [IGNITION_DISK]}},
        "units": {
            "var-data.mount": {"enabled": True, "content": IGNITION_MOUNT},
            # Kubernetes takes minutes to emulate. The slow tests run it.
            "kubelet.service": {"mask": True},
            "containerd.service": {"mask": True},
        },
    }


@dataclass
class Pair:
    lab: Lab
    kubekiln: Kubekiln

    def __getitem__(self, os: str) -> Machine:
        return self.lab.machines[os]

    def render(self, os, network, format):
        folder = self.kubekiln.render(vm_parameters(), params(os, network), format=format)
        [file] = folder.glob(f"{name(os)}.*")
        return file


@pytest.fixture(scope="module")
def pair():
    with Lab() as lab:
        pair = Pair(lab, Kubekiln(lab.folder / "kubekiln"))
        lab.serve_dhcp({mac(os, 2): ip(os) for os in NUMBERS})
        for os in NUMBERS:
            cards = [lab.card_on_switch(mac(os, card)) for card in (1, 2)]
            disks = {"ignition": blank_disk(lab.folder / f"{os}-ignition", 512)}
            lab.boot(os, os, pair.render(os, ON_DHCP, "ignition"), Hardware(cards, disks))
        for os in NUMBERS:
            pair[os].wait_for_boot()
        yield pair


@pytest.fixture(scope="module")
def rebooted(pair):
    for os in NUMBERS:
        pair[os].run("sh", "-c", f"echo {os} >/var/data/note")
        update = pair[os].run(
            "bash", "-s", stdin=pair.render(os, STATIC_ON_VLAN, "script").read_text()
        )
        assert "reboot this node yourself" in update.stdout
        pair[os].reboot()
    for os in NUMBERS:
        pair[os].wait_for_boot()
    return pair


def addresses_of(machine, link):
    [found] = machine.ip("address", "show", link)
    return [one["local"] for one in found["addr_info"] if one["family"] == "inet"]


def wait_for_ping(machine, address, *options):
    def answered():
        return machine.run("ping", "-c1", "-W5", *options, address)

    wait_until(f"{address} to answer {machine.name}", answered, PATIENCE / 4, interval=2)


def mounted(machine, path):
    """The file system's type, and its disk's name."""
    kind, device = machine.run("findmnt", "-no", "FSTYPE,SOURCE", path).stdout.split()
    return kind, machine.read(f"/sys/block/{device.removeprefix('/dev/')}/serial")


def failed_units(machine):
    return machine.run("systemctl", "--failed", "--no-legend").stdout


@on_both
def test_ignition_provisions_the_machine_from_the_initramfs(pair, os):
    assert pair[os].run("hostname").stdout == f"{name(os)}\n"
    assert "--should-exist hugepages=8" in pair[os].read("/run/ignition-kargs")
    assert pair[os].read("/proc/sys/net/bridge/bridge-nf-call-iptables") == "1\n"
    assert pair[os].read("/proc/sys/net/ipv4/ip_forward") == "1\n"
    assert failed_units(pair[os]) == ""


@on_both
def test_each_system_runs_only_its_own_network_manager(pair, os):
    managers = ("systemd-networkd.service", "NetworkManager.service")
    states = pair[os].run("systemctl", "is-active", *managers).stdout.split()
    assert states == (["active", "inactive"] if os == "flatcar" else ["inactive", "active"])


@on_both
def test_ignition_formats_a_disk_that_a_unit_mounts(pair, os):
    assert mounted(pair[os], "/var/data") == ("xfs", "ignition")


@on_both
def test_a_bond_on_dhcp_gets_the_address_reserved_for_the_nodes_mac(pair, os):
    leased = wait_until("a lease", lambda: addresses_of(pair[os], "bond0"), PATIENCE, interval=2)
    assert leased == [ip(os)]
    assert sorted(pair[os].read("/sys/class/net/bond0/bonding/slaves").split()) == ["eno1", "eno2"]
    wait_for_ping(pair[os], addresses.SITE)


@on_both
def test_a_reboot_keeps_the_disks_and_does_not_provision_again(rebooted, os):
    assert len(rebooted[os].run("journalctl", "--list-boots", "-q").stdout.splitlines()) == 2
    assert rebooted[os].run("test", "-e", "/run/ignition-kargs", check=False).returncode == 1
    assert mounted(rebooted[os], "/var/data") == ("xfs", "ignition")
    assert rebooted[os].read("/var/data/note") == f"{os}\n"
    assert failed_units(rebooted[os]) == ""


@on_both
def test_a_static_address_on_a_vlan_carries_traffic(rebooted, os):
    machine = rebooted[os]
    wait_for_ping(machine, ip(other(os)))
    assert addresses_of(machine, "vlan100") == [ip(os)]
    assert addresses_of(machine, "bond0") == []
    [route] = machine.ip("route", "show", "default")
    assert (route["gateway"], route["dev"]) == ("10.77.0.254", "vlan100")
    assert "nameserver 10.77.0.53\n" in machine.read("/etc/resolv.conf")
    # The frames are tagged: the site is in the same subnet, but hears only those that are not.
    assert machine.run("ping", "-c1", "-W2", addresses.SITE, check=False).returncode == 1
