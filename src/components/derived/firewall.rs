//! The ports that the cluster's machines open to each other, as the security groups of a Heat stack need them.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::components::Name;
use crate::components::model::{Peers, Protocol, Setup};
use crate::params::{Params, Role};
use crate::resolve::{Late, Resolver};
use crate::secrets::Bundle;

#[derive(Default, Serialize)]
pub struct Firewall {
    /// On every node, for every node.
    between_nodes: Vec<Opening>,
    /// On the masters alone.
    on_masters: Vec<Opening>,
    /// Without one, pods' packets pass between nodes as they are.
    has_tunnel: bool,
}

#[derive(Serialize)]
struct Opening {
    protocol: Protocol,
    first: u16,
    last: u16,
    /// Whether minions may connect too.
    is_for_nodes: bool,
    reason: &'static str,
}

impl Firewall {
    pub fn of(params: &Params) -> Self {
        let bundle = Bundle::concealed();
        let late = Late::default();
        let resolver = Resolver::new(params, &bundle, &late);
        let [master, minion] = Role::ALL.map(|role| Setup::new(&resolver, &params.role_model(role).profile));
        let mut openings = BTreeSet::new();
        for part in master.running().chain(minion.running()) {
            for port in part.ports.iter().filter(|port| !port.address.is_some_and(|address| address.is_loopback())) {
                for peers in &port.open_to {
                    let (is_for_nodes, reason) = match peers {
                        Peers::Masters => (false, part.name.key()),
                        Peers::Nodes(reason) => (true, *reason),
                    };
                    openings.insert((is_for_nodes, port.protocol, port.number, reason, minion.part(part.name).runs));
                }
            }
        }

        let mut firewall = Self { has_tunnel: !minion.part(Name::Flannel).ports.is_empty(), ..Self::default() };
        for (is_for_nodes, protocol, number, reason, is_on_minions) in openings {
            let rules = if is_on_minions { &mut firewall.between_nodes } else { &mut firewall.on_masters };
            let is_alike = |rule: &&mut Opening| {
                (rule.protocol, rule.is_for_nodes, rule.reason) == (protocol, is_for_nodes, reason)
            };
            match rules.last_mut().filter(is_alike).filter(|rule| number - rule.last == 1) {
                Some(rule) => rule.last = number,
                None => rules.push(Opening { protocol, first: number, last: number, is_for_nodes, reason }),
            }
        }
        firewall
    }
}
