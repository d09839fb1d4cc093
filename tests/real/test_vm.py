"""Disks and networks on a real kernel: a Flatcar config and a Fedora CoreOS config, side by side.

Emulation is slow, so the tests share one pair of machines, and run in order. The machines boot
with a bond on DHCP. With --slow, update scripts then change their swap, disks and network, and
they reboot. Last, one gets a network that cuts it off.
"""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.bed import addresses
from harness.process import CommandFailed, wait_until
from harness.vm import PATIENCE, Lab
from harness.vm.lab import SECOND_SITE
from harness.vm.pair import NUMBERS, OLD_DATA, device, publish_extension, wire

on_both = pytest.mark.parametrize("os", NUMBERS)

IGNITION_MOUNT = """\
[Mount]
What=/dev/disk/by-label/data
Where=/var/data

[Install]
WantedBy=local-fs.target
"""
# What both boots have.
COMMON = {
    "kernel_arguments": ["hugepages=8"],
    "ignition": {
        "storage": {
            "filesystems": [{"device": device("ignition"), "format": "ext4", "label": "data"}]
        }
    },
    "units": {"var-data.mount": {"enabled": True, "content": IGNITION_MOUNT}},
    "mounts": {
        # On Fedora CoreOS, /srv is a link into /var.
        "/srv/new": {"device": device("blank"), "format": "xfs", "options": ["noatime"]},
        "/var/lib/used": device("used"),
    },
    "files": {"/srv/new/given": {"content": "given\n"}},
    "network": {"bond": {"interfaces": ["eno1", "eno2"], "mode": "active-backup"}},
}
FIRST_BOOT = {"mounts": {"/var/lib/unfit": {"device": device("unfit"), "format": "xfs"}}}


def second_boot(end, vlan=100):
    """The site is not on the VLAN, so the other machine stands for the router."""
    network = {"vlan": vlan, "subnet": "10.77.0.0/24", "gateway": end.peer.ip}
    swap = {"file": "/var/lib/used/swap", "size": "2M"}
    return {"network": {**network, "dns": ["10.77.0.53"], "search": ["site.example"]}, "swap": swap}


def more_networks(end):
    """Each machine is the router to a subnet 10.2.NUMBER.0/24."""
    storage = {
        "bond": {"interfaces": ["eno3", "eno4"], "hash_policy": "layer3+4", "lacp_rate": "fast"},
        "vlan": 200,
        "mtu": 9000,
        "address": f"10.1.0.{end.number}/24",
        "routes": [{"to": f"10.2.{end.peer.number}.0/24", "via": f"10.1.0.{end.peer.number}"}],
    }
    networks = {"storage": storage, "backup": {"mac": end.mac(5)}}
    return {"nodes": {end.name: {"networks": networks}}}


@pytest.fixture(scope="module")
def lab():
    with Lab() as lab:
        yield lab


@pytest.fixture(scope="module")
def layers(lab):
    """Gives the parameters that a machine has throughout."""
    hello = publish_extension(lab, "hello", "#!/bin/sh\necho from the extension\n")
    extensions = {"flatcar": {"system_extensions": {"hello": hello}}, "fedora-coreos": {}}
    return lambda end: (COMMON, more_networks(end), extensions[end.os])


@pytest.fixture(scope="module")
def booted(lab, layers):
    ends = wire(lab)
    for end, cards in ends.items():
        end.power_on(cards, *layers(end), FIRST_BOOT)
    for end in ends:
        end.machine.wait_for_boot()
    return {end.os: end for end in ends}


@pytest.fixture(scope="module")
def rebooted(booted, layers):
    def change_and_reboot(end):
        end.machine.run("tee", "/var/data/note", "/srv/new/note", stdin=end.name)
        assert "reboot this node yourself" in end.update(*layers(end), second_boot(end))
        end.machine.reboot()
        end.machine.wait_for_boot()

    side_by_side(booted, change_and_reboot)
    return booted


def side_by_side(ends, step):
    with ThreadPoolExecutor() as threads:
        list(threads.map(step, ends.values()))


def addresses_of(machine, link):
    def found():
        [shown] = machine.ip("address", "show", link)
        return [one["local"] for one in shown["addr_info"] if one["family"] == "inet"]

    return wait_until(f"an address on {link}", found, PATIENCE / 4, interval=2)


def wait_for_ping(machine, address, *options):
    def answered():
        return machine.run("ping", "-c1", "-W5", *options, address)

    wait_until(f"{address} to answer {machine.name}", answered, PATIENCE / 4, interval=2)


def mounted(machine, path):
    """The file system's type, and its disk's name."""
    kind, source = machine.run("findmnt", "-no", "FSTYPE,SOURCE", "--target", path).stdout.split()
    return kind, machine.read(f"/sys/block/{source.removeprefix('/dev/')}/serial")


def check_the_route(end):
    """Frames of 9000 bytes reach a host behind the other machine."""
    behind_peer = f"10.2.{end.peer.number}.1"
    end.peer.machine.run("ip", "address", "replace", behind_peer, "dev", "lo")
    wait_for_ping(end.machine, behind_peer, "-Mdo", "-s8972")
    [route] = end.machine.ip("route", "get", behind_peer)
    assert (route["gateway"], route["dev"]) == (f"10.1.0.{end.peer.number}", "vlan200")


# The first boot


@on_both
def test_ignition_provisions_the_machine_from_the_initramfs(booted, os):
    machine = booted[os].machine
    assert machine.run("hostname").stdout == f"{booted[os].name}\n"
    assert "--should-exist hugepages=8" in machine.read("/run/ignition-kargs")
    assert machine.read("/proc/sys/net/bridge/bridge-nf-call-iptables") == "1\n"
    assert machine.read("/proc/sys/net/ipv4/ip_forward") == "1\n"


@on_both
def test_each_system_runs_only_its_own_network_manager(booted, os):
    managers = ("systemd-networkd.service", "NetworkManager.service")
    states = booted[os].machine.run("systemctl", "is-active", *managers).stdout.split()
    assert states == (["active", "inactive"] if os == "flatcar" else ["inactive", "active"])


@on_both
def test_ignition_formats_a_disk_that_a_unit_mounts(booted, os):
    assert mounted(booted[os].machine, "/var/data") == ("ext4", "ignition")


@on_both
def test_a_blank_disk_is_formatted_and_gets_the_files_below_its_folder(booted, os):
    machine = booted[os].machine
    assert mounted(machine, "/srv/new/given") == ("xfs", "blank")
    assert machine.read("/srv/new/given") == "given\n"
    assert "noatime" in machine.run("findmnt", "-no", "OPTIONS", "/srv/new").stdout


@on_both
def test_a_disk_that_has_data_keeps_it(booted, os):
    assert mounted(booted[os].machine, "/var/lib/used") == ("ext4", "used")
    assert booted[os].machine.read("/var/lib/used/old") == OLD_DATA


@on_both
def test_a_disk_with_another_file_system_is_left_alone_and_the_boot_goes_on(booted, os):
    machine = booted[os].machine
    assert machine.failed_units() == ["kubekiln-disk-var-lib-unfit.service"]
    assert "holds ext4, not xfs" in machine.run("sh", "-c", "cat /run/kubekiln/*.error").stdout
    assert machine.run("debugfs", "-R", "cat old", device("unfit")).stdout == OLD_DATA


@on_both
def test_a_bond_on_dhcp_gets_the_address_reserved_for_the_nodes_mac(booted, os):
    machine = booted[os].machine
    assert addresses_of(machine, "bond0") == [booted[os].ip]
    assert sorted(machine.read("/sys/class/net/bond0/bonding/slaves").split()) == ["eno1", "eno2"]
    wait_for_ping(machine, addresses.SITE)


@on_both
def test_a_second_network_on_dhcp_does_not_get_the_default_route(booted, os):
    machine = booted[os].machine
    assert addresses_of(machine, "eno5") == [booted[os].second_ip]
    wait_for_ping(machine, SECOND_SITE)
    assert [route["dev"] for route in machine.ip("route", "show", "default")] == ["bond0"]


@on_both
def test_a_second_network_and_its_route_carry_large_frames_on_a_vlan(booted, os):
    check_the_route(booted[os])


def test_the_two_network_managers_agree_on_an_802_3ad_bond_that_survives_a_lost_cable(booted):
    for end in booted.values():

        def aggregate(end=end):
            info = end.machine.ip("link", "show", "storage")[0]["linkinfo"]["info_data"]["ad_info"]
            return info["num_ports"] == 2 and info

        partner = wait_until("both cables to join", aggregate, PATIENCE / 4, 2)["partner_mac"]
        assert partner in (end.peer.mac(3), end.peer.mac(4))
        bond = end.machine.ip("link", "show", "storage")[0]["linkinfo"]["info_data"]
        assert (bond["xmit_hash_policy"], bond["ad_lacp_rate"]) == ("layer3+4", "fast")
    # Traffic takes one of the cables, so each has to go in turn.
    for card in ("eno3", "eno4"):
        for end in booted.values():
            end.machine.set_cable(card, plugged=False)
        check_the_route(booted["flatcar"])
        for end in booted.values():
            end.machine.set_cable(card, plugged=True)


def test_flatcar_fetches_and_loads_a_system_extension(booted):
    assert booted["flatcar"].machine.run("hello").stdout == "from the extension\n"


def test_fedora_coreos_does_not_turn_on_the_zram_swap_of_its_release(booted):
    machine = booted["fedora-coreos"].machine
    assert machine.swaps() == []
    # Without the rendered file, it would.
    generate = """mount -t tmpfs none /etc/systemd; mkdir /tmp/units
        /usr/lib/systemd/system-generators/zram-generator /tmp/units; ls /tmp/units"""
    assert "dev-zram0.swap" in machine.run("unshare", "--mount", "sh", "-ec", generate).stdout


# Changes to the running machines


@pytest.mark.slow
def test_an_update_turns_on_swap_at_once(booted, layers):
    swaps = {"flatcar": {"zram": True}, "fedora-coreos": {"device": device("swap")}}
    side_by_side(booted, lambda end: end.update(*layers(end), FIRST_BOOT, {"swap": swaps[end.os]}))
    assert booted["flatcar"].machine.swaps() == ["/dev/zram0"]
    machine = booted["fedora-coreos"].machine
    assert machine.swaps() == machine.run("realpath", device("swap")).stdout.split()


# The second boot


@on_both
@pytest.mark.slow
def test_a_reboot_does_not_provision_again_and_nothing_fails(rebooted, os):
    machine = rebooted[os].machine
    assert len(machine.run("journalctl", "--list-boots", "--quiet").stdout.splitlines()) == 2
    assert machine.run("test", "-e", "/run/ignition-kargs", check=False).returncode == 1
    assert machine.failed_units() == []


@on_both
@pytest.mark.slow
def test_data_survives_the_reboot(rebooted, os):
    machine = rebooted[os].machine
    assert mounted(machine, "/var/data/note") == ("ext4", "ignition")
    assert mounted(machine, "/srv/new/note") == ("xfs", "blank")
    assert machine.read("/var/data/note") == machine.read("/srv/new/note") == rebooted[os].name
    assert machine.read("/var/lib/used/old") == OLD_DATA


@on_both
@pytest.mark.slow
def test_a_swap_file_is_made_on_a_mounted_disk(rebooted, os):
    assert rebooted[os].machine.swaps() == ["/var/lib/used/swap"]
    assert mounted(rebooted[os].machine, "/var/lib/used/swap") == ("ext4", "used")


@on_both
@pytest.mark.slow
def test_a_static_address_on_a_vlan_carries_traffic(rebooted, os):
    end, machine = rebooted[os], rebooted[os].machine
    assert addresses_of(machine, "vlan100") == [end.ip]
    wait_for_ping(machine, end.peer.ip)
    [route] = machine.ip("route", "show", "default")
    assert (route["gateway"], route["dev"]) == (end.peer.ip, "vlan100")
    # The frames are tagged: the site is in the same subnet, but hears only those that are not.
    assert machine.run("ping", "-c1", "-W2", addresses.SITE, check=False).returncode == 1


@on_both
@pytest.mark.slow
def test_the_other_networks_are_back_and_bring_no_name_server(rebooted, os):
    machine = rebooted[os].machine
    check_the_route(rebooted[os])
    assert addresses_of(machine, "eno5") == [rebooted[os].second_ip]
    lines = machine.read("/etc/resolv.conf").splitlines()
    assert [line for line in lines if line.startswith("nameserver")] == ["nameserver 10.77.0.53"]
    assert "search site.example" in lines


@pytest.mark.slow
def test_the_system_extension_is_loaded_again_with_the_mirror_out_of_reach(rebooted):
    assert rebooted["flatcar"].machine.run("hello").stdout == "from the extension\n"


# A network that is wrong


@on_both
@pytest.mark.slow
def test_an_interface_that_the_machine_lacks_is_refused(rebooted, layers, os):
    end = rebooted[os]
    wrong = {"network": {"bond": {"interfaces": ["eno1", "eno9"]}}}
    with pytest.raises(CommandFailed, match=r"cannot find the interface eno9: .* eno1 "):
        end.update(*layers(end), second_boot(end), wrong)


@pytest.mark.slow
def test_a_machine_that_its_new_network_cuts_off_goes_back_by_itself(rebooted, layers):
    end = rebooted["flatcar"]
    end.update(*layers(end), second_boot(end, vlan=300), options=("--patience", "30"))
    end.machine.reboot()
    wait_until("the wrong VLAN", lambda: addresses_of(end.machine, "vlan300"), PATIENCE)
    end.machine.await_reboot()

    outcome = wait_until(
        "the outcome", lambda: end.machine.read("/var/lib/kubekiln/outcome"), PATIENCE, interval=3
    )
    assert outcome == "rolled-back the network is not healthy after the reboot\n"
    assert addresses_of(end.machine, "vlan100") == [end.ip]
    wait_for_ping(end.machine, end.peer.ip)
