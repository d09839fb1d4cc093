//! A node's `network` settings as a stack of links, which networkd and NetworkManager each write their own way.

use std::net::IpAddr;

use serde::Serialize;

use crate::params::{Machine, Network};

#[derive(Clone, Default, Serialize)]
pub struct Link {
    /// Names the link's files.
    pub name: String,
    /// `ethernet`, `bond` or `vlan`.
    pub kind: &'static str,
    /// Empty for an interface that is known by `mac`.
    pub interface: String,
    pub mac: String,
    /// The MAC address that a bond is given. Empty, it takes that of the first member to join.
    pub bond_mac: String,
    /// 0 keeps the system's MTU.
    pub mtu: u32,
    pub member_of: String,
    pub bond_mode: String,
    /// The VLAN that sits on this link.
    pub vlan: String,
    pub vlan_id: u16,
    pub parent: String,
    /// Whether the node's addresses are on this link.
    pub is_top: bool,
    pub dhcp: bool,
    /// Whether the link names itself to DHCP servers by its MAC address, as a reservation expects.
    pub dhcp_by_mac: bool,
    pub ipv4: Addressing,
    pub ipv6: Addressing,
}

#[derive(Clone, Default, Serialize)]
pub struct Addressing {
    /// With its prefix length.
    pub address: String,
    pub gateway: String,
    pub dns: Vec<String>,
}

/// From the physical interfaces up.
pub(super) fn links(machine: &Machine) -> Vec<Link> {
    let Some(network) = machine.host.network.as_ref().filter(|network| network.applies_to(machine)) else {
        return Vec::new();
    };
    let link = |kind, name: &str| Link {
        name: name.to_owned(),
        kind,
        interface: name.to_owned(),
        mtu: network.mtu.unwrap_or(0),
        ..Link::default()
    };
    let mut links = Vec::new();
    let mut top = match (&network.bond, &network.interface) {
        (Some(bond), _) => {
            links.extend(
                bond.interfaces.iter().map(|name| Link { member_of: "bond0".to_owned(), ..link("ethernet", name) }),
            );
            let bond_mac = machine.mac.clone().unwrap_or_default();
            Link { bond_mode: bond.mode.clone(), bond_mac, ..link("bond", "bond0") }
        }
        (None, Some(name)) => link("ethernet", name),
        (None, None) => Link {
            interface: String::new(),
            mac: machine.mac.clone().unwrap_or_default(),
            ..link("ethernet", "uplink")
        },
    };
    if let Some(id) = network.vlan {
        let vlan = Link {
            vlan_id: id,
            parent: top.interface.clone(),
            mac: top.mac.clone(),
            ..link("vlan", &format!("vlan{id}"))
        };
        links.push(Link { vlan: vlan.name.clone(), ..top });
        top = vlan;
    }
    let ipv4 = addressing(machine, network, IpAddr::is_ipv4);
    let ipv6 = addressing(machine, network, IpAddr::is_ipv6);
    let dhcp = !network.is_static_for(machine);
    links.push(Link { is_top: true, dhcp, dhcp_by_mac: dhcp && machine.is_one(), ipv4, ipv6, ..top });
    links
}

fn addressing(machine: &Machine, network: &Network, is_of_family: fn(&IpAddr) -> bool) -> Addressing {
    let address = machine
        .ips
        .iter()
        .copied()
        .find(is_of_family)
        .and_then(|ip| Some(format!("{ip}/{}", network.subnet_of(ip)?.prefix_len())));
    let gateway = network.gateway.iter().copied().find(is_of_family).filter(|_| address.is_some());
    Addressing {
        address: address.unwrap_or_default(),
        gateway: gateway.map(|gateway| gateway.to_string()).unwrap_or_default(),
        dns: network.dns.iter().copied().filter(is_of_family).map(|server| server.to_string()).collect(),
    }
}
