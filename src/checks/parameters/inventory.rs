//! Whether the machines make a cluster.

use std::collections::HashMap;
use std::net::IpAddr;

use crate::diagnostic::{Diagnostic, rules};
use crate::params::{Machine, Params, Role};

rules! {
    /// Nodes that share an address, or masters that do not fit `api_address`.
    pub INVENTORY = ("inventory", Cluster, Either);
    /// An even number of masters survives no more failures than one fewer.
    EVEN_MASTERS = ("even-masters", Cluster, Warning);
    /// Several masters are reached at the address of one.
    SINGLE_API_ADDRESS = ("single-api-address", Cluster, Warning);
}

pub fn duplicates(params: &Params, found: &mut Vec<Diagnostic>) {
    let mut owners: HashMap<String, &Machine> = HashMap::new();
    for machine in &params.machines {
        let addresses = machine.ips.iter().map(|address| ("ip", address.to_string()));
        for (key, value) in addresses.chain(machine.mac.iter().map(|mac| ("mac", mac.clone()))) {
            let first = *owners.entry(value.clone()).or_insert(machine);
            if first.name != machine.name {
                let error =
                    Diagnostic::error(format!("{} and {} have the same {key}, {value}", first.name, machine.name));
                found.push(
                    error
                        .at(machine.own.place(&[key]))
                        .also(first.own.place(&[key]), "first used here")
                        .help("give each machine its own"),
                );
            }
        }
    }
}

pub fn masters(params: &Params, found: &mut Vec<Diagnostic>) {
    let cluster = &params.cluster;
    let count =
        if cluster.format.is_stack() { params.cloud.number_of_masters as usize } else { params.masters().count() };
    if count > 0 && count % 2 == 0 {
        let warning = Diagnostic::warning(format!(
            "{count} masters survive no more failures than {}, because etcd needs a majority",
            count - 1
        ));
        found.push(
            warning
                .rule(EVEN_MASTERS)
                .at(params.place("number_of_masters"))
                .at(params.place("nodes"))
                .help("use 1, 3 or 5"),
        );
    }
    if cluster.format.is_stack() {
        return;
    }
    let has_inventory = params.machines.iter().any(|machine| machine.own.span().is_some());
    if params.place("number_of_masters").is_some() && params.cloud.number_of_masters as usize != count {
        let error = Diagnostic::error(format!(
            "`number_of_masters` is {}, but {count} would be rendered",
            params.cloud.number_of_masters
        ));
        found.push(
            error
                .at(params.place("number_of_masters"))
                .help("list the masters and their addresses under `nodes`, or use the format `heat`"),
        );
    }
    let Some(api) = &cluster.api_address else {
        let help = match count {
            2.. => {
                "several masters need one address: a load balancer's, a DNS name, or a free one with `api_vip: true`"
            }
            _ => {
                "set it to the master's address, for example with --set api_address=10.0.0.10, or list the master under `nodes` with its `ip`"
            }
        };
        return found.push(Diagnostic::error("`api_address` is required").at(params.place("nodes")).help(help));
    };
    for master in params.masters().filter(|master| master.ips.is_empty()) {
        let help = if has_inventory {
            "add its `ip`"
        } else {
            "`api_address` is a name, so list the master under `nodes`, with its `ip`"
        };
        found.push(
            Diagnostic::error(format!("the master `{}` has no address, and etcd needs one", master.name))
                .at(master.place.as_ref())
                .help(help),
        );
    }

    let api: Option<IpAddr> = api.parse().ok();
    let holder = params.machines.iter().find(|machine| api.is_some_and(|api| machine.ips.contains(&api)));
    let place = params.place("api_address");
    match holder {
        _ if cluster.api_vip && (api.is_none() || holder.is_some()) => {
            let error = Diagnostic::error("with `api_vip`, `api_address` must be an IP address that no node has");
            found.push(
                error
                    .at(place)
                    .also(params.place("api_vip"), "asked for here")
                    .help("choose a free address in the masters' subnet"),
            );
        }
        Some(holder) if holder.role == Role::Minion => {
            let error = Diagnostic::error(format!("`api_address` is the address of the minion {}", holder.name));
            found.push(
                error
                    .at(place)
                    .also(holder.own.place(&["ip"]), "the minion")
                    .help("use a master's, or a load balancer's"),
            );
        }
        Some(holder) if count > 1 => {
            let warning = Diagnostic::warning(format!(
                "minions reach the API only through {}, so the other masters cannot stand in for it",
                holder.name
            ));
            found.push(
                warning
                    .rule(SINGLE_API_ADDRESS)
                    .at(place)
                    .help("use a load balancer, or a free address with `api_vip: true`"),
            );
        }
        _ => {}
    }
}
