//! A node's `network` and `networks` as stacks of links, which networkd and NetworkManager each write their own way.

use std::net::IpAddr;

use ipnet::IpNet;
use serde::Serialize;

use crate::params::{self, Bond, ExtraNetwork, Machine, Network, USUAL_MTU};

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
    /// Empty keeps the kernel's.
    pub bond_hash_policy: String,
    pub bond_lacp_rate: String,
    /// The VLAN of `network` that sits on this link.
    pub vlan: String,
    /// All VLANs that sit on it.
    pub vlans: Vec<String>,
    pub vlan_id: u16,
    pub parent: String,
    /// Whether the node's addresses are on this link.
    pub is_top: bool,
    /// Whether only `networks` uses the link, so that the node can boot without it.
    pub is_extra: bool,
    /// Whether it gets any address.
    pub is_addressed: bool,
    pub dhcp: bool,
    /// Whether the link names itself to DHCP servers by its MAC address, as a reservation expects.
    pub dhcp_by_mac: bool,
    pub search: Vec<String>,
    pub ipv4: Addressing,
    pub ipv6: Addressing,
}

#[derive(Clone, Default, Serialize)]
pub struct Addressing {
    /// With its prefix length.
    pub address: String,
    pub gateway: String,
    pub dns: Vec<String>,
    pub routes: Vec<Route>,
}

#[derive(Clone, Default, Serialize)]
pub struct Route {
    pub to: String,
    /// Empty for a range on the link itself.
    pub via: String,
    /// 0 keeps the system's.
    pub metric: u32,
}

type Family = fn(&IpAddr) -> bool;

/// Those of `network` from the physical interfaces up, and then those of `networks`.
pub(super) fn links(machine: &Machine) -> Vec<Link> {
    let mut links = Links::default();
    let main = machine.host.network.as_ref().filter(|network| network.applies_to(machine));
    let main_carrier = main.map(|network| links.add_main(machine, network));
    let main_count = links.0.len();
    // Bonds come first, since another network may name one as its interface.
    let (bonds, others): (Vec<_>, Vec<_>) = machine.host.networks.iter().partition(|(_, it)| it.bond.is_some());
    for (name, network) in bonds.into_iter().chain(others) {
        links.add_extra(name, network, main_carrier);
    }
    links.0[main_count..].iter_mut().for_each(|link| link.is_extra = true);
    links.fit_mtus();
    links.0
}

/// Each method that adds a link gives its index.
#[derive(Default)]
struct Links(Vec<Link>);

impl Links {
    fn add(&mut self, link: Link) -> usize {
        self.0.push(link);
        self.0.len() - 1
    }

    /// The interface called `interface`, or else the one with `mac`, whose files are then named `label`.
    fn interface(&mut self, interface: Option<&String>, mac: Option<&String>, label: &str) -> usize {
        let link = match interface {
            Some(name) => named("ethernet", name),
            None => {
                Link { interface: String::new(), mac: mac.cloned().unwrap_or_default(), ..named("ethernet", label) }
            }
        };
        let is_same =
            |known: &Link| known.interface == link.interface && (interface.is_some() || known.mac == link.mac);
        self.0.iter().position(is_same).unwrap_or_else(|| self.add(link))
    }

    fn add_bond(&mut self, name: &str, bond: &Bond, mac: Option<&String>) -> usize {
        let member = |member: &String| Link { member_of: name.to_owned(), ..named("ethernet", member) };
        self.0.extend(bond.interfaces.iter().map(member));
        self.add(Link {
            bond_mode: bond.mode.clone(),
            bond_hash_policy: text(bond.hash_policy.as_ref()),
            bond_lacp_rate: text(bond.lacp_rate.as_ref()),
            bond_mac: mac.cloned().unwrap_or_default(),
            ..named("bond", name)
        })
    }

    fn add_vlan(&mut self, parent: usize, id: u16) -> usize {
        let parent = &mut self.0[parent];
        let name = format!("vlan{id}");
        let vlan =
            Link { vlan_id: id, parent: parent.interface.clone(), mac: parent.mac.clone(), ..named("vlan", &name) };
        parent.vlans.push(name);
        self.add(vlan)
    }

    /// Gives the index of the interface or bond, which is below the VLAN if there is one.
    fn add_main(&mut self, machine: &Machine, network: &Network) -> usize {
        let carrier = match &network.bond {
            Some(bond) => self.add_bond("bond0", bond, machine.mac.as_ref()),
            None => self.interface(network.interface.as_ref(), machine.mac.as_ref(), "uplink"),
        };
        let top = network.vlan.map_or(carrier, |id| self.add_vlan(carrier, id));
        self.0[carrier].vlan = self.0[carrier].vlans.concat();
        self.0.iter_mut().for_each(|link| link.mtu = network.mtu.unwrap_or(0));
        let top = &mut self.0[top];
        (top.is_top, top.is_addressed) = (true, true);
        top.dhcp = !network.is_static_for(machine);
        top.dhcp_by_mac = top.dhcp && machine.is_one();
        top.search.clone_from(&network.search);
        top.ipv4 = main_addressing(machine, network, IpAddr::is_ipv4);
        top.ipv6 = main_addressing(machine, network, IpAddr::is_ipv6);
        carrier
    }

    fn add_extra(&mut self, name: &str, network: &ExtraNetwork, main_carrier: Option<usize>) {
        let carrier = match (&network.bond, main_carrier) {
            (Some(bond), _) => self.add_bond(name, bond, network.mac.as_ref()),
            (None, Some(carrier)) if network.shares_main_link() => carrier,
            _ => self.interface(network.interface.as_ref(), network.mac.as_ref(), &format!("net-{name}")),
        };
        let top = network.vlan.map_or(carrier, |id| self.add_vlan(carrier, id));
        let top = &mut self.0[top];
        let addressing = |family: Family| Addressing {
            address: text(network.address.iter().find(|address| family(&address.addr()))),
            routes: routes(&network.routes, family),
            ..Addressing::default()
        };
        top.mtu = network.mtu.unwrap_or(top.mtu);
        (top.dhcp, top.dhcp_by_mac) = (network.uses_dhcp(), network.uses_dhcp());
        top.is_addressed = top.dhcp || !network.address.is_empty();
        (top.ipv4, top.ipv6) = (addressing(IpAddr::is_ipv4), addressing(IpAddr::is_ipv6));
    }

    /// A link must pass the largest packet of each VLAN on it, and a bond's members that of the bond. A VLAN with no
    /// MTU of its own would take its parent's, so it is held to the usual one.
    fn fit_mtus(&mut self) {
        for index in 0..self.0.len() {
            let Link { name, vlans, mtu, .. } = &self.0[index];
            if vlans.is_empty() && self.0[index].kind != "bond" {
                continue;
            }
            let (name, vlans) = (name.clone(), vlans.clone());
            let of_vlans = self.0.iter().filter(|link| vlans.contains(&link.name)).map(|link| link.mtu);
            let needed = of_vlans.map(|mtu| if mtu == 0 { USUAL_MTU } else { mtu }).max().unwrap_or(0);
            let mtu = if needed > *mtu && (*mtu > 0 || needed > USUAL_MTU) { needed } else { *mtu };
            for link in &mut self.0 {
                if link.name == name || link.member_of == name {
                    link.mtu = mtu;
                } else if vlans.contains(&link.name) && link.mtu == 0 && mtu > USUAL_MTU {
                    link.mtu = USUAL_MTU;
                }
            }
        }
    }
}

fn named(kind: &'static str, name: &str) -> Link {
    Link { name: name.to_owned(), kind, interface: name.to_owned(), ..Link::default() }
}

fn text(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn main_addressing(machine: &Machine, network: &Network, family: Family) -> Addressing {
    let ip = machine.ips.iter().copied().find(family);
    let address = ip.and_then(|ip| IpNet::new(ip, network.subnet_of(ip)?.prefix_len()).ok());
    Addressing {
        address: text(address),
        gateway: text(network.gateway.iter().copied().find(family).filter(|_| address.is_some())),
        dns: network.dns.iter().copied().filter(family).map(|server| server.to_string()).collect(),
        routes: routes(&network.routes, family),
    }
}

fn routes(given: &[params::Route], family: Family) -> Vec<Route> {
    let of_family = given.iter().filter(|route| family(&route.to.addr()));
    of_family.map(|it| Route { to: it.to.to_string(), via: text(it.via), metric: it.metric.unwrap_or(0) }).collect()
}
