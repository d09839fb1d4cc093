//! Whether a node's `network` settings would bring its link up.

use std::net::IpAddr;

use crate::diagnostic::{Diagnostic, rules};
use crate::params::{Machine, Network, Params};

rules! {
    /// A bond uses DHCP, and its node has an `ip` and no `mac`.
    BOND_MAC = ("bond-mac", Host, Warning);
}

pub fn links(params: &Params, found: &mut Vec<Diagnostic>) {
    for machine in &params.machines {
        if let Some(network) = &machine.host.network {
            link(machine, network, found);
            found.extend(unknown_bond_mac(machine, network));
        }
    }
}

/// networkd passes over a setting that the bond's mode does not have, and NetworkManager refuses the whole link.
pub fn bonds(params: &Params, found: &mut Vec<Diagnostic>) {
    for Machine { host, host_tree, .. } in &params.machines {
        let main = host.network.iter().filter_map(|network| Some((vec!["network"], network.bond.as_ref()?)));
        let others = host.networks.iter().filter_map(|(name, it)| Some((vec!["networks", name], it.bond.as_ref()?)));
        for (path, bond) in main.chain(others) {
            let settings = [
                ("lacp_rate", &bond.lacp_rate, &["802.3ad"][..]),
                ("hash_policy", &bond.hash_policy, &["802.3ad", "balance-xor", "balance-tlb"]),
            ];
            for (key, _, modes) in
                settings.iter().filter(|(_, it, modes)| it.is_some() && !modes.contains(&&*bond.mode))
            {
                let error = Diagnostic::error(format!("a bond of the mode {} has no `{key}`", bond.mode));
                let error = error.at(host_tree.place(&[&path[..], &["bond", key]].concat()));
                found.push(error.help(format!("remove it, or choose the mode {}", modes.join(" or "))));
            }
        }
    }
}

fn unknown_bond_mac(machine: &Machine, network: &Network) -> Option<Diagnostic> {
    let address = machine.ips.first().filter(|_| network.subnet.is_empty() && machine.mac.is_none())?;
    network.bond.as_ref()?;
    let name = &machine.name;
    let warning = Diagnostic::warning(format!(
        "the bond of {name} has no fixed MAC address, so a DHCP reservation may not give it {address}"
    ));
    let warning = warning.rule(BOND_MAC).at(machine.place.as_ref());
    let warning = warning.also(machine.host_tree.key_place(&["network", "bond"]), "the bond");
    Some(warning.help("give the node the `mac` that the reservation names, or add `network.subnet`"))
}

fn link(machine: &Machine, network: &Network, found: &mut Vec<Diagnostic>) {
    let name = &machine.name;
    let mut refuse = |message: String, key: &str, help: &str| {
        let error = Diagnostic::error(message)
            .at(machine.host_tree.place(&["network", key]))
            .at(machine.host_tree.key_place(&["network"]));
        found.push(error.also(machine.place.as_ref(), "this node").help(help));
    };
    let is_static = network.is_static_for(machine);
    match &network.bond {
        Some(_) if network.interface.is_some() => {
            refuse(format!("{name} has both an `interface` and a `bond`"), "interface", "keep one")
        }
        Some(bond) if bond.interfaces.is_empty() => {
            refuse(format!("the bond of {name} has no members"), "bond", "list them in `interfaces`")
        }
        Some(bond) if (1..bond.interfaces.len()).any(|at| bond.interfaces[..at].contains(&bond.interfaces[at])) => {
            refuse(format!("the bond of {name} has a member twice"), "bond", "list each once")
        }
        None if network.interface.is_none() && machine.mac.is_none() && network.applies_to(machine) => {
            refuse(
                format!("nothing says which interface of {name} to configure"),
                "interface",
                "give the node's `mac`, or `network.interface`",
            );
        }
        _ => {}
    }
    if network.subnet.is_empty() && !network.gateway.is_empty() {
        refuse(
            format!("{name} has a gateway, but takes its address from DHCP"),
            "gateway",
            "add `network.subnet` for a static address",
        );
    }
    if !is_static {
        return;
    }
    for address in &machine.ips {
        match network.subnet_of(*address) {
            None => refuse(
                format!("{address}, the address of {name}, is in no `network.subnet`"),
                "subnet",
                "add its subnet, or fix the address",
            ),
            Some(subnet)
                if address.is_ipv4()
                    && subnet.prefix_len() < 31
                    && [subnet.network(), subnet.broadcast()].contains(address) =>
            {
                refuse(
                    format!("{address}, the address of {name}, is not a host's address in {subnet}"),
                    "subnet",
                    "choose one inside the subnet",
                );
            }
            Some(_) => {}
        }
    }
    for (index, gateway) in network.gateway.iter().enumerate() {
        let is_link_local = matches!(gateway, IpAddr::V6(gateway) if gateway.is_unicast_link_local());
        let is_on_link =
            machine.ips.iter().filter_map(|address| network.subnet_of(*address)).any(|subnet| subnet.contains(gateway));
        if (!is_on_link && !is_link_local) || machine.ips.contains(gateway) {
            refuse(
                format!("{name} cannot use {gateway} as its gateway"),
                "gateway",
                "the gateway is another address in the node's own subnet",
            );
        }
        if network.gateway[..index].iter().any(|earlier| earlier.is_ipv6() == gateway.is_ipv6()) {
            refuse(format!("{name} has two gateways of one family"), "gateway", "keep one");
        }
    }
}
