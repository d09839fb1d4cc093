"""`network` settings under real systemd-networkd and NetworkManager."""

import configparser
import json

import pytest

from harness import consumers
from harness.bed import Bed, addresses
from harness.process import wait_until

MAC = "52:54:00:ab:cd:20"
IP, IP6 = "10.77.0.20", "fd77::20"
STATIC = {"subnet": "10.77.0.0/24", "gateway": addresses.SITE, "dns": ["10.77.0.2", "10.77.0.3"]}
DUAL_STACK = {
    "service_cidr": ["10.254.0.0/16", "fd00:254::/112"],
    "pod_cidr": ["10.100.0.0/16", "fd00:100::/56"],
    "network": {
        "subnet": ["10.77.0.0/24", "fd77::/64"],
        "gateway": [addresses.SITE, addresses.SITE6],
    },
    "nodes": {"minion-0": {"ip": [IP, IP6]}},
}

ROUTE = {"to": "10.9.0.0/16", "via": "10.77.0.9", "metric": 50}
MORE = {
    "network": {"routes": [ROUTE]},
    "networks": {
        "storage": {
            "interface": "eth1",
            "address": ["10.1.0.20/24", "fd01::20/64"],
            "routes": [
                {"to": "10.2.0.0/16", "via": "10.1.0.1"},
                {"to": "10.3.0.0/16", "metric": 7},
                {"to": "fd02::/64", "via": "fd01::1"},
            ],
        },
        "backup": {
            "mac": "52:54:00:ab:cd:21",
            "routes": [{"to": "10.4.0.0/16", "via": "10.5.0.7"}],
        },
    },
}
# The far end of the link `backup`, with a server that offers all that a second link must not take.
DHCP_SERVER = """\
[Match]
Name=far2
[Network]
Address=10.5.0.1/24
DHCPServer=yes
[DHCPServer]
Router=10.5.0.9
DNS=10.5.0.9
"""


def params(network):
    return {
        "kube_version": "v1.34.3",
        "api_address": "10.77.0.10",
        "network": network,
        "nodes": {"minion-0": {"role": "minion", "ip": IP, "mac": MAC}},
    }


def test_networkd_brings_up_static_addresses_on_the_link_with_the_mac(kubekiln):
    idle = {"units": {name: {"mask": True} for name in ("kubelet.service", "containerd.service")}}
    server = {"files": {"/etc/systemd/network/30-server.network": DHCP_SERVER}}
    layers = (params({**STATIC, "mtu": 1400}), DUAL_STACK, MORE, server, idle)
    configs = kubekiln.render(*layers, format="ignition")
    with Bed(dual_stack=True) as bed:
        node = bed.boot("minion-0", configs / "minion-0.ign", mac=MAC)
        for site in (addresses.SITE, f"[{addresses.SITE6}]"):
            url = f"http://{site}:{addresses.REGISTRY_PORT}/v2/"
            wait_until(url, lambda url=url: node.run("curl", "--fail", "--max-time", "5", url), 120)

        def ip(*args):
            return json.loads(node.run("ip", "-json", *args).stdout)

        def routes(device):
            found = [
                one for family in "46" for one in ip(f"-{family}", "route", "show", "dev", device)
            ]
            return {one["dst"]: (one.get("gateway"), one.get("metric")) for one in found}

        for name, more in (("1", []), ("2", ["address", MORE["networks"]["backup"]["mac"]])):
            node.run("ip", "link", "add", f"eth{name}", *more, "type", "veth", "peer", f"far{name}")
        node.run("ip", "link", "set", "far1", "up")
        wait_until("the routes", lambda: {"fd02::/64", "10.2.0.0/16"} <= routes("eth1").keys(), 120)
        wait_until("a lease", lambda: "10.5.0.0/24" in routes("eth2"), 120)
        assert routes("eth0")[ROUTE["to"]] == (ROUTE["via"], 50)
        assert routes("eth1")["10.3.0.0/16"] == (None, 7)
        assert routes("eth2")["10.4.0.0/16"] == ("10.5.0.7", None)
        assert "default" not in {**routes("eth1"), **routes("eth2")}
        assert "10.5.0.9" not in node.read("/run/systemd/netif/state")

        [link] = ip("address", "show", "eth0")
        found = {f"{one['local']}/{one['prefixlen']}" for one in link["addr_info"]}
        assert found >= {f"{IP}/24", f"{IP6}/64"}
        assert link["mtu"] == 1400
        gateways = [ip(family, "route", "show", "default")[0]["gateway"] for family in ("-4", "-6")]
        assert gateways == [addresses.SITE, addresses.SITE6]
        assert "DNS=10.77.0.2 10.77.0.3" in node.read("/run/systemd/netif/state")


@pytest.mark.parametrize(("own", "mtu"), [({}, 1442), ({"mtu": 1300}, 1300)])
def test_the_main_link_keeps_the_mtu_and_search_domain_of_dhcp(kubekiln, own, mtu):
    offers = "SendOption=26:uint16:1442\nSendOption=15:string:site.example\n"
    server = {"files": {"/etc/systemd/network/30-server.network": DHCP_SERVER + offers}}
    idle = {"units": {name: {"mask": True} for name in ("kubelet.service", "containerd.service")}}
    configs = kubekiln.render(params({"interface": "eth2", **own}), server, idle, format="ignition")
    with Bed() as bed:
        node = bed.boot("minion-0", configs / "minion-0.ign", mac=MAC)
        node.wait_for_unit("systemd-networkd.service")
        node.run("ip", "link", "add", "eth2", "type", "veth", "peer", "far2")
        state = "/run/systemd/netif/state"
        wait_until("the domain", lambda: "DOMAINS=site.example" in node.read(state), 120)
        assert json.loads(node.run("ip", "-json", "link", "show", "eth2").stdout)[0]["mtu"] == mtu
        assert "eth2.network:" not in node.journal("systemd-networkd.service")


def test_networkd_reads_every_setting_of_a_vlan_on_a_bond(kubekiln):
    """The bond's members are absent, so this holds on a kernel with no bonding or VLANs too."""
    network = {**STATIC, "bond": {"interfaces": ["eno1", "eno2"]}, "vlan": 100, "mtu": 9000}
    broken = "/etc/systemd/network/20-broken.network"
    control = {"files": {broken: {"content": "[Match]\nName=none\n[Network]\nAdress=1\n"}}}
    more = {"a": {"vlan": 200}, "b": {"bond": {"interfaces": ["eno3"]}, "dhcp": False}}
    configs = kubekiln.render(params(network), MORE, {"networks": more}, control, format="ignition")
    with Bed() as bed:
        node = bed.boot("minion-0", configs / "minion-0.ign", mac=MAC)
        node.wait_for_unit("systemd-networkd.service")
        wait_until("networkd's log", lambda: broken in node.journal("systemd-networkd.service"))
        assert "0-kubekiln" not in node.journal("systemd-networkd.service")


def connections(kubekiln, *layers):
    """Each keyfile as NetworkManager writes it back, by the name of its link."""
    tree = kubekiln.render({"os": "fedora-coreos"}, *layers, format="tree")
    found = {}
    for keyfile in (tree / "minion-0/etc/NetworkManager/system-connections").iterdir():
        assert keyfile.stat().st_mode & 0o777 == 0o600, "NetworkManager ignores any other"
        parser = configparser.ConfigParser()
        parser.read_string(consumers.nmcli_accepts(keyfile))
        settings = {f"{name}.{k}": v for name in parser for k, v in parser[name].items()}
        # Newer releases write these under other names.
        for family in ("ipv4", "ipv6"):
            if gateway := settings.pop(f"{family}.gateway", None):
                settings[f"{family}.address1"] += f",{gateway}"
        settings.setdefault("connection.master", settings.get("connection.controller"))
        found[keyfile.stem.removeprefix("kubekiln-")] = settings
    return found


ADDRESSED = {
    "ipv4.method": "manual",
    "ipv4.address1": f"{IP}/24,{addresses.SITE}",
    "ipv4.dns": "10.77.0.2;10.77.0.3;",
}
UNADDRESSED = {"ipv4.method": "disabled", "ipv6.method": "disabled"}
BY_MAC = {"ethernet.mac-address": MAC.upper()}
MEMBER = {"connection.master": "bond0", "ethernet.mtu": "9000"}
CASES = {
    "by name": (
        [params({**STATIC, "interface": "eno1"})],
        {"eno1": {"connection.interface-name": "eno1", **ADDRESSED}},
    ),
    "by MAC": ([params(STATIC)], {"uplink": {**BY_MAC, **ADDRESSED}}),
    "DHCP": (
        [params({"mtu": 9000})],
        {"uplink": {"ipv4.method": "auto", "ethernet.mtu": "9000"}},
    ),
    "dual stack": (
        [params(STATIC), DUAL_STACK],
        {"uplink": {**ADDRESSED, "ipv6.address1": f"{IP6}/64,{addresses.SITE6}"}},
    ),
    "VLAN by MAC": (
        [params({**STATIC, "vlan": 7})],
        {"uplink": {**BY_MAC, **UNADDRESSED}, "vlan7": {"vlan.id": "7", **BY_MAC, **ADDRESSED}},
    ),
    "more networks": (
        [params(STATIC), MORE],
        {
            "uplink": {**ADDRESSED, "ipv4.route1": "10.9.0.0/16,10.77.0.9,50"},
            "eth1": {
                "ipv4.address1": "10.1.0.20/24",
                "ipv4.route1": "10.2.0.0/16,10.1.0.1",
                "ipv4.route2": "10.3.0.0/16,0.0.0.0,7",
                "ipv6.route1": "fd02::/64,fd01::1",
            },
            "net-backup": {
                "ipv4.method": "auto",
                "ipv4.never-default": "true",
                "ipv4.ignore-auto-dns": "true",
                "ipv6.method": "disabled",
                "hostname.from-dhcp": "0",
            },
        },
    ),
    "bond on DHCP": (
        [params({"bond": {"interfaces": ["eno1", "eno2"]}, "mtu": 9000})],
        {
            "eno1": MEMBER,
            "eno2": MEMBER,
            "bond0": {
                "ethernet.cloned-mac-address": MAC.upper(),
                "ipv4.dhcp-client-id": "mac",
                "ipv6.dhcp-duid": "ll",
            },
        },
    ),
    "VLAN on a bond": (
        [params({**STATIC, "bond": {"interfaces": ["eno1", "eno2"]}, "vlan": 7, "mtu": 9000})],
        {
            "eno1": MEMBER,
            "eno2": MEMBER,
            "bond0": {"bond.mode": "802.3ad", "bond.miimon": "100", **UNADDRESSED},
            "vlan7": {"vlan.parent": "bond0", "ethernet.mtu": "9000", **ADDRESSED},
        },
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_networkmanager_keeps_every_setting(kubekiln, case):
    layers, expected = CASES[case]
    found = connections(kubekiln, *layers)
    assert found.keys() == expected.keys()
    for link, settings in expected.items():
        assert {key: found[link].get(key) for key in settings} == settings


def test_networkmanager_refuses_a_broken_keyfile(kubekiln):
    tree = kubekiln.render({"os": "fedora-coreos"}, params(STATIC), format="tree")
    [keyfile] = tree.rglob("*.nmconnection")
    with pytest.raises(AssertionError, match="ipv4"):
        consumers.nmcli_accepts(keyfile.read_text().replace("address1=", "adress1="))
