//! `networks` and routes. tests/real gives their files to networkd and NetworkManager.

use crate::common::{CURRENT, Folder};
use crate::host::assert_finds;

const MAIN: &str = "network: {interface: eno1, subnet: 10.0.0.0/24, gateway: 10.0.0.1, dns: [10.0.0.2]}";

/// A layer that gives one node these `networks`.
fn on_node(networks: &str) -> String {
    format!("{MAIN}\nnodes: {{minion-0: {{networks: {{{networks}}}}}}}")
}

#[test]
fn links_that_cannot_coexist_are_refused() {
    let refused = |networks: &str, text| (on_node(networks), "error[link]", text);
    assert_finds(&[
        refused("a: {mtu: 9000}", "which interface"),
        refused("a: {interface: eno2, mac: '52:54:00:00:00:02'}", "both an `interface` and a `mac`"),
        refused("a: {interface: eno1}", "eno1 is used twice"),
        refused("a: {interface: eno2}, b: {interface: eno2}", "eno2 is used twice"),
        refused("a: {bond: {interfaces: [eno2, eno3]}}, b: {interface: eno3, vlan: 7}", "eno3 is used twice"),
        refused("a: {vlan: 7}, b: {interface: eno2, vlan: 7}", "vlan7 is used twice"),
        refused("a: {vlan: 7, mtu: 9000}", "does not fit on eno1"),
        refused("storage-and-backup: {bond: {interfaces: [eno2]}}", "15 characters"),
        refused("a: {interface: eno2, address: [10.1.0.5/24, 10.2.0.5/24]}", "two addresses"),
        refused("a: {interface: eno2, address: 10.1.0.5/24, dhcp: true}", "`dhcp`"),
        ("nodes: {minion-0: {networks: {a: {vlan: 7}}}}".into(), "error[link]", "add `network`"),
        ("networks: {a: {interface: eno2, address: 10.1.0.5/24}}".into(), "error[link]", "both have 10.1.0.5"),
        ("pools: {p: {networks: {a: {interface: eno2, address: 10.1.0.5/24}}}}".into(), "error[link]", "would share"),
        ("nodes: {minion-0: {networks: {a: {interface: eno1, vlan: 7}}}}".into(), "warning[second-link]", "main link"),
    ]);
    let folder = Folder::with_cluster("kube_version: v1.34.3\nnetworks: {a: {interface: eno2}}");
    folder.run("render cluster.yaml --format heat --out stack").refuses("takes no `networks`");
    folder.run("check cluster.yaml --set networks.a.address=10.1.0.5").refuses("10.1.0.30/24");
    folder.run("check cluster.yaml --set networks.a.address=10.1.0.0/24").refuses("own address");
}

#[test]
fn ranges_and_routes_that_cannot_work_are_refused() {
    let routes = |routes: &str| on_node(&format!("a: {{interface: eno2, address: 10.1.0.5/24, routes: [{routes}]}}"));
    let address = |address: &str| on_node(&format!("a: {{interface: eno2, address: {address}}}"));
    assert_finds(&[
        (routes("{to: 0.0.0.0/0, via: 10.1.0.1}"), "error[route]", "default route"),
        (routes("{to: 10.2.0.0/16, via: 10.0.0.1}"), "error[route]", "own subnet"),
        (routes("{to: 10.2.0.0/16, via: 10.1.0.5}"), "error[route]", "another address"),
        (routes("{to: 10.2.0.0/16, via: 'fd00::1'}"), "error[route]", "same family"),
        (routes("{to: 'fd00::/64'}"), "error[route]", "no address of that family"),
        (routes("{to: 10.2.0.0/16}, {to: 10.2.0.0/16}"), "error[route]", "twice"),
        (routes("{to: 10.0.0.0/25, via: 10.1.0.1}"), "error[route]", "on the main link"),
        (routes("{to: 10.100.1.0/24, via: 10.1.0.1}"), "error[ranges]", "`pod_cidr`"),
        (address("10.254.3.5/24"), "error[ranges]", "`service_cidr`"),
        (address("10.0.0.77/24"), "error[route]", "on the main link"),
        (MAIN.replace('}', ", routes: [{to: 10.2.0.0/16, via: 10.1.0.1}]}"), "error[route]", "own subnet"),
        (
            "nodes: {any: {role: minion, networks: {a: {interface: eno2, routes: [{to: 10.0.0.0/16}]}}}}".into(),
            "warning[second-link]",
            "take its address",
        ),
    ]);
}

#[test]
fn vlans_share_a_bond_and_each_keeps_its_mtu() {
    let layer = "\
api_vip: true
api_address: 10.0.0.5
network: {bond: {interfaces: [eno1, eno2]}, vlan: 100}
networks:
  storage: {vlan: 200, mtu: 9000}
  backup: {interface: fast, vlan: 300, routes: [{to: 10.0.0.0/8}]}
  fast: {bond: {interfaces: [eno3, eno4]}, dhcp: false}
nodes: {master: {role: master, ip: 10.0.0.10, mac: '52:54:00:00:00:10'}}
";
    let folder = Folder::with_cluster(CURRENT);
    folder.write("layer.yaml", layer).run("check cluster.yaml layer.yaml").succeeds_without_warning();
    let tree = folder.tree("cluster.yaml layer.yaml");
    for (name, text) in [
        ("10-kubekiln-bond0.netdev", "MACAddress=52:54:00:00:00:10\n"),
        ("10-kubekiln-fast.netdev", "MACAddress=none\n"),
        ("10-kubekiln-bond0.network", "MTUBytes=9000\n\n[Network]\nVLAN=vlan100\nVLAN=vlan200\n"),
        ("10-kubekiln-eno2.network", "MTUBytes=9000\n"),
        ("10-kubekiln-vlan100.network", "MTUBytes=1500\n"),
        ("20-kubekiln-fast.network", "VLAN=vlan300\nLinkLocalAddressing=no\n"),
    ] {
        tree.assert_has(&format!("master/etc/systemd/network/{name}"), text);
    }
    tree.assert_has("master/etc/kubernetes/manifests/kube-vip.yaml", "vlan100");
}
