//! Whether the links in `networks` can exist beside each other and beside `network`.

use std::collections::HashMap;

use super::shared_rules::SECOND_LINK;
use crate::diagnostic::Diagnostic;
use crate::params::{Bond, ExtraNetwork, Machine, Params, USUAL_MTU};
use crate::source::Span;

const LONGEST_INTERFACE_NAME: usize = 15;

/// What a network does with an interface.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    BondMember,
    Untagged,
    Tagged,
}

struct Claim<'a> {
    /// The interface's name or MAC address.
    interface: String,
    how: Use,
    mtu: u32,
    place: Option<&'a Span>,
}

pub fn links(params: &Params, found: &mut Vec<Diagnostic>) {
    for machine in params.machines.iter().filter(|machine| !machine.host.networks.is_empty()) {
        let before = found.len();
        for (name, network) in &machine.host.networks {
            let place = machine.host_tree.key_place(&["networks", name]);
            let fault = incomplete(machine, name, network);
            found.extend(fault.map(|error| error.at(place).also(machine.place.as_ref(), "this node")));
        }
        if found.len() == before {
            conflicts(&claims(machine), found);
            found.extend(machine.host.networks.iter().filter_map(|(name, network)| doubt(machine, name, network)));
        }
    }
}

fn incomplete(machine: &Machine, name: &str, network: &ExtraNetwork) -> Option<Diagnostic> {
    let is_on_main_link = network.shares_main_link() || (network.mac.is_some() && network.mac == machine.mac);
    let has_ipv4 = network.address.iter().any(|address| address.addr().is_ipv4());
    let families = usize::from(has_ipv4) + usize::from(network.address.iter().any(|it| it.addr().is_ipv6()));
    let (problem, help) = if network.interface.is_some() && network.bond.is_some() {
        ("has both an `interface` and a `bond`", "keep one")
    } else if network.interface.is_some() && network.mac.is_some() {
        ("has both an `interface` and a `mac`", "keep one")
    } else if network.bond.as_ref().is_some_and(|bond| bond.interfaces.is_empty()) {
        ("has a bond with no members", "list them in `interfaces`")
    } else if network.bond.is_some() && (name.len() > LONGEST_INTERFACE_NAME || name == "bond0") {
        ("cannot give its name to its bond", "choose a name of at most 15 characters, other than `bond0`")
    } else if network.shares_main_link() && network.vlan.is_none() {
        ("does not say which interface to configure", "give its `interface`, `mac` or `bond`")
    } else if is_on_main_link && machine.host.network.is_none() {
        ("is on the node's main link, which `network` does not describe", "add `network`, with its `interface`")
    } else if network.address.len() > families {
        ("has two addresses of one family", "keep one")
    } else if has_ipv4 && network.uses_dhcp() {
        ("has both an IPv4 `address` and `dhcp`", "keep one")
    } else if machine.is_whole_pool() && !(network.address.is_empty() && network.mac.is_none()) {
        ("has an `address` or a `mac`, which all machines of the pool would share", "list them under `nodes`")
    } else {
        return None;
    };
    Some(Diagnostic::error(format!("the network `{name}` of {} {problem}", machine.name)).help(help))
}

/// What works on some machines, and cuts others off.
fn doubt(machine: &Machine, name: &str, network: &ExtraNetwork) -> Option<Diagnostic> {
    let node = &machine.name;
    let names_main_link = machine.host.network.as_ref().is_some_and(|it| it.interface.is_some() || it.bond.is_some());
    let is_configured = |interface: &&String| {
        let mut all = machine.host.networks.iter();
        all.any(|(name, it)| name == *interface || (it.vlan.is_none() && it.interface.as_ref() == Some(*interface)))
    };
    let parent = network.interface.as_ref().filter(|it| network.vlan.is_some() && !is_configured(it));
    let warning = if !machine.is_one() && !network.address.is_empty() {
        Diagnostic::warning(format!("{node} may be any number of machines, and all get one address on `{name}`"))
            .help("give the node its `ip` or `mac`, or use DHCP")
    } else {
        let parent = parent.filter(|_| !names_main_link)?;
        Diagnostic::warning(format!("if {parent} is the main link of {node}, it cannot also carry the VLAN `{name}`"))
            .help("name the main link in `network.interface`")
    };
    Some(warning.rule(SECOND_LINK).at(machine.host_tree.key_place(&["networks", name])))
}

fn claims(machine: &Machine) -> Vec<Claim<'_>> {
    let mut claims = Vec::new();
    let mut add =
        |carrier: &str, bond: Option<(&Bond, Option<&String>)>, vlan: Option<u16>, mtu: Option<u32>, place| {
            let mut claim =
                |interface, how| claims.push(Claim { interface, how, mtu: mtu.unwrap_or(USUAL_MTU), place });
            for member in bond.into_iter().flat_map(|(bond, mac)| bond.interfaces.iter().chain(mac)) {
                claim(member.clone(), Use::BondMember);
            }
            claim(carrier.to_owned(), if vlan.is_some() { Use::Tagged } else { Use::Untagged });
            if let Some(id) = vlan {
                claim(format!("vlan{id}"), Use::Untagged);
            }
        };
    let mut main_link = "";
    if let Some(main) = &machine.host.network {
        let named = main.interface.as_deref().or(machine.mac.as_deref()).unwrap_or_default();
        main_link = if main.bond.is_some() { "bond0" } else { named };
        let bond = main.bond.as_ref().map(|bond| (bond, machine.mac.as_ref()));
        add(main_link, bond, main.vlan, main.mtu, machine.host_tree.key_place(&["network"]));
    }
    for (name, network) in &machine.host.networks {
        let named = network.interface.as_deref().or(network.mac.as_deref()).unwrap_or(main_link);
        let carrier = if network.bond.is_some() { name } else { named };
        let bond = network.bond.as_ref().map(|bond| (bond, network.mac.as_ref()));
        add(carrier, bond, network.vlan, network.mtu, machine.host_tree.key_place(&["networks", name]));
    }
    claims
}

fn conflicts(claims: &[Claim], found: &mut Vec<Diagnostic>) {
    for (index, claim) in claims.iter().enumerate() {
        let interface = &claim.interface;
        let conflict = |first: &Claim| {
            let (parent, vlan) = match (first.how, claim.how) {
                (Use::Tagged, Use::Tagged) => return None,
                (Use::Untagged, Use::Tagged) => (first, claim),
                (Use::Tagged, Use::Untagged) => (claim, first),
                _ => {
                    let help = "give each network an interface of its own, or a `vlan` of its own on a shared one";
                    return Some(Diagnostic::error(format!("the interface {interface} is used twice")).help(help));
                }
            };
            let message =
                format!("a VLAN with an MTU of {} does not fit on {interface}, with {}", vlan.mtu, parent.mtu);
            (vlan.mtu > parent.mtu).then(|| Diagnostic::error(message).help("give both an `mtu`, the VLAN no larger"))
        };
        let mut earlier = claims[..index].iter().filter(|first| first.interface == *interface);
        found.extend(earlier.find_map(|first| Some(conflict(first)?.at(claim.place).also(first.place, "also here"))));
    }
}

/// An address or a MAC of one of the `networks` that something else has too.
pub fn duplicates(params: &Params, found: &mut Vec<Diagnostic>) {
    if params.machines.iter().all(|machine| machine.host.networks.is_empty()) {
        return;
    }
    let mut owners: HashMap<String, (&str, Option<&Span>)> = HashMap::new();
    if let Some(address) = &params.cluster.api_address.as_ref().filter(|_| params.cluster.api_vip) {
        owners.insert((*address).clone(), ("`api_vip`", params.place("api_address")));
    }
    for machine in &params.machines {
        owners.extend(machine.ips.iter().map(|ip| (ip.to_string(), (&*machine.name, machine.own.place(&["ip"])))));
        owners.extend(machine.mac.iter().map(|mac| (mac.clone(), (&*machine.name, machine.own.place(&["mac"])))));
    }
    for machine in &params.machines {
        for (name, network) in &machine.host.networks {
            let addresses = network.address.iter().map(|address| ("address", address.addr().to_string()));
            for (key, value) in addresses.chain(network.mac.iter().map(|mac| ("mac", mac.clone()))) {
                let place = machine.host_tree.place(&["networks", name, key]);
                let Some((first, first_place)) = owners.insert(value.clone(), (&machine.name, place)) else { continue };
                // VLANs may share an interface of one node.
                if key == "address" || first != machine.name {
                    let message = format!("{first} and the network `{name}` of {} both have {value}", machine.name);
                    let error = Diagnostic::error(message).at(place).also(first_place, "first used here");
                    found.push(error.help(format!("give each its own, as `nodes.NODE.networks.{name}.{key}`")));
                }
            }
        }
    }
}
