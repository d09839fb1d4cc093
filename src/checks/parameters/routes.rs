//! Whether the subnets and routes of a node's links work, and leave the cluster's own traffic where it is.

use std::net::IpAddr;

use ipnet::IpNet;

use super::shared_rules::{RANGES, SECOND_LINK};
use crate::diagnostic::{Diagnostic, rules};
use crate::document::Node;
use crate::params::{Machine, Params, Route};
use crate::source::Span;

rules! {
    /// A route that its link cannot use, or a second link in the main link's subnet.
    pub ROUTE = ("route", Host, Error);
}

/// One link of one machine.
struct Link<'a> {
    params: &'a Params,
    machine: &'a Machine,
    /// Its settings as they were written.
    tree: Option<&'a Node>,
    /// Its static addresses, with their prefix lengths.
    addresses: Vec<IpNet>,
    dhcp: bool,
    is_main: bool,
}

pub fn ranges(params: &Params, found: &mut Vec<Diagnostic>) {
    for machine in &params.machines {
        if let Some(network) = machine.host.network.as_ref().filter(|network| !network.routes.is_empty()) {
            let with_prefix = |ip: &IpAddr| IpNet::new(*ip, network.subnet_of(*ip)?.prefix_len()).ok();
            let addresses = machine.ips.iter().filter_map(with_prefix).collect();
            let (tree, dhcp) = (machine.host_tree.get("network"), !network.is_static_for(machine));
            Link { params, machine, tree, addresses, dhcp, is_main: true }.check(&network.routes, found);
        }
        for (name, network) in &machine.host.networks {
            let tree = machine.host_tree.get("networks").and_then(|networks| networks.get(name));
            let (addresses, dhcp) = (network.address.clone(), network.uses_dhcp());
            Link { params, machine, tree, addresses, dhcp, is_main: false }.check(&network.routes, found);
        }
    }
}

fn overlap(one: IpNet, other: IpNet) -> bool {
    one.contains(&other) || other.contains(&one)
}

impl Link<'_> {
    fn check(&self, routes: &[Route], found: &mut Vec<Diagnostic>) {
        for subnet in self.addresses.iter().map(IpNet::trunc).filter(|_| !self.is_main) {
            let place = self.tree.and_then(|tree| tree.place(&["address"]));
            found.extend(self.in_cluster_range(subnet, place, overlap).or_else(|| self.diverts(subnet, place, true)));
        }
        let written = self.tree.map_or(&[][..], |tree| tree.items_of("routes"));
        for (index, route) in routes.iter().enumerate() {
            let place = written.get(index).and_then(|route| route.place(&["to"]));
            let is_repeated = routes[..index].iter().any(|first| (first.to, first.metric) == (route.to, route.metric));
            let unusable = self.unusable(route, is_repeated).map(|error| error.at(place));
            // A wider route loses to the pods' own, and Services are translated before they are routed.
            let is_inside = |range: IpNet, ours: IpNet| ours.contains(&range);
            let is_own_business = self.params.cluster.network_driver == crate::params::NetworkDriver::None;
            let inside = || self.in_cluster_range(route.to, place, is_inside).filter(|_| !is_own_business);
            found.extend(unusable.or_else(inside).or_else(|| self.diverts(route.to, place, false)));
        }
    }

    fn unusable(&self, route: &Route, is_repeated: bool) -> Option<Diagnostic> {
        let Route { to, via, .. } = *route;
        let is_ipv6 = to.addr().is_ipv6();
        let is_leased = self.dhcp && (self.is_main || !is_ipv6);
        let is_reachable = |via: IpAddr| {
            let is_link_local = matches!(via, IpAddr::V6(via) if via.is_unicast_link_local());
            is_leased || is_link_local || self.addresses.iter().any(|own| own.contains(&via) && own.addr() != via)
        };
        let (problem, help) = match via {
            _ if to.prefix_len() == 0 => {
                ("is a default route".to_owned(), "only `network.gateway` sets that; name a narrower range")
            }
            _ if is_repeated => ("is given twice".to_owned(), "keep one, or give each its own `metric`"),
            _ if !is_leased && !self.addresses.iter().any(|own| own.addr().is_ipv6() == is_ipv6) => {
                ("is on a link with no address of that family".to_owned(), "give the link one, or remove the route")
            }
            Some(via) if via.is_ipv6() != is_ipv6 => {
                (format!("cannot go through {via}"), "name a router of the same family")
            }
            Some(via) if !is_reachable(via) => {
                (format!("cannot go through {via}"), "the router is another address in the link's own subnet")
            }
            _ => return None,
        };
        Some(Diagnostic::error(format!("the route to {to} {problem}")).help(help))
    }

    fn in_cluster_range(
        &self,
        range: IpNet,
        place: Option<&Span>,
        clashes: fn(IpNet, IpNet) -> bool,
    ) -> Option<Diagnostic> {
        let cluster = &self.params.cluster;
        let pods = cluster.pod_cidr.iter().map(|ours| ("pod_cidr", ours));
        let mut all = pods.chain(cluster.service_cidr.iter().map(|ours| ("service_cidr", ours)));
        let (name, ours) = all.find(|(_, ours)| clashes(range, **ours) && !cluster.allow_overlapping_ranges)?;
        let error = Diagnostic::error(format!("{range} overlaps `{name}` {ours}")).rule(RANGES);
        Some(error.at(place).also(self.params.place(name), "the other range").help(super::ranges::WAIVER))
    }

    /// A finding if traffic that belongs on the main link would take this one, because it leads to `range`.
    fn diverts(&self, range: IpNet, place: Option<&Span>, is_subnet: bool) -> Option<Diagnostic> {
        if self.is_main {
            return None;
        }
        let machine = self.machine;
        let subnets = machine.host.network.as_ref().map_or(&[][..], |network| &network.subnet);
        // The main link's own subnet wins over a wider route. With DHCP its size is not known.
        let is_on_main_link = subnets.iter().any(|subnet| subnet.contains(&range))
            || (is_subnet && machine.ips.iter().any(|ip| range.contains(ip)));
        let api = self.params.cluster.api_address.as_ref().and_then(|address| address.parse::<IpAddr>().ok());
        let is_nearer = |api: &IpAddr| subnets.iter().any(|subnet| subnet.contains(api));
        let finding = if is_on_main_link {
            Diagnostic::error(format!("{range} is on the main link of {}, and on a second one", machine.name))
                .help("give each link a subnet of its own")
        } else {
            let api = api.filter(|api| machine.ips.is_empty() && range.contains(api) && !is_nearer(api))?;
            let message = format!("{} would reach the API at {api} over this link, and take its address", machine.name);
            Diagnostic::warning(message).rule(SECOND_LINK).help("give the node its `ip`, or narrow the range")
        };
        Some(finding.at(place))
    }
}
