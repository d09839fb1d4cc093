//! Whether the address ranges fit each other and the nodes.

use std::net::IpAddr;

use ipnet::IpNet;

use super::shared_rules::NO_EFFECT;
use crate::diagnostic::{Diagnostic, rules};
use crate::params::{NetworkDriver, Params, Role, nth_address};
use crate::source::Span;

rules! {
    /// With flannel, a node may run more pods than its share of `pod_cidr` has addresses.
    POD_ADDRESSES = ("pod-addresses", SettingsFiles, Warning);
}

pub const WAIVER: &str = "choose ranges that do not overlap, or set `allow_overlapping_ranges: true` if this is meant";

fn families(ranges: &[IpNet]) -> Vec<bool> {
    ranges.iter().map(|range| range.addr().is_ipv6()).collect()
}

fn family(address: IpAddr) -> &'static str {
    if address.is_ipv6() { "IPv6" } else { "IPv4" }
}

/// The ranges that belong to Kubernetes, with the parameter that holds each.
fn cluster_ranges(params: &Params) -> impl Iterator<Item = (&'static str, IpNet)> {
    let pods = params.cluster.pod_cidr.iter().map(|range| ("pod_cidr", *range));
    pods.chain(params.cluster.service_cidr.iter().map(|range| ("service_cidr", *range)))
}

fn families_agree(params: &Params) -> bool {
    let of_services = families(&params.cluster.service_cidr);
    matches!(of_services.as_slice(), [_] | [true, false] | [false, true])
        && of_services == families(&params.cluster.pod_cidr)
}

pub fn ranges(params: &Params, found: &mut Vec<Diagnostic>) {
    let cluster = &params.cluster;
    let services = params.place("service_cidr");
    let pods = params.place("pod_cidr");
    if !families_agree(params) {
        let error = Diagnostic::error(
            "`service_cidr` and `pod_cidr` need one range each, or one of each family in the same order",
        );
        return found.push(error.at(services).also(pods, "the pod range"));
    }
    if params.is_classic() && families(&cluster.service_cidr) != [false] {
        return found.push(
            Diagnostic::error("the classic stack is IPv4 only").at(services).help("use v1.29 or later for IPv6"),
        );
    }
    for range in &cluster.service_cidr {
        let host_bits = range.max_prefix_len() - range.prefix_len();
        if !(4..=20).contains(&host_bits) {
            let widest = range.max_prefix_len() - 20;
            let narrowest = range.max_prefix_len() - 4;
            let error = Diagnostic::error(format!(
                "the service range {range} is too {}",
                if host_bits > 20 { "large" } else { "small" }
            ));
            found.push(error.at(services).help(format!("use a prefix length from /{widest} to /{narrowest}")));
        }
    }
    if hands_out_shares(params) {
        cluster.pod_cidr.iter().for_each(|range| capacity(params, *range, found));
    }
    if let Some(dns) = cluster.dns_service_ip.filter(|_| cluster.addons.dns) {
        let primary = cluster.service_cidr[0];
        if !primary.contains(&dns) || [0, 1].iter().any(|offset| nth_address(primary, *offset) == Some(dns)) {
            let error = Diagnostic::error(format!("{dns} is not a free address in the service range {primary}"))
                .at(params.place("dns_service_ip"));
            found.push(
                error
                    .also(services, "the service range")
                    .help("remove `dns_service_ip` to get the range's tenth address"),
            );
        }
    }
    if !cluster.allow_overlapping_ranges {
        overlaps(params, found);
    }
}

/// Whether each node gets a share of the pod range, and not only what the user's network plugin gives it.
fn hands_out_shares(params: &Params) -> bool {
    let flags = &params.role_model(Role::Master).profile.settings.extra_args.controller_manager;
    let given = flags.iter().rfind(|(name, _)| name.replace('_', "-") == "allocate-node-cidrs");
    let is_off = given.is_some_and(|(_, value)| {
        value.as_ref().and_then(|value| value.all().last()).is_none_or(|text| crate::go::switch(text) == Ok(false))
    });
    params.cluster.network_driver == NetworkDriver::Flannel || !is_off
}

fn capacity(params: &Params, range: IpNet, found: &mut Vec<Diagnostic>) {
    let flags = &params.role_model(Role::Master).profile.settings.extra_args.controller_manager;
    let of_ipv6 = ["node-cidr-mask-size-ipv6", "node-cidr-mask-size"];
    let of_ipv6 = of_ipv6.iter().find_map(|flag| flags.get(*flag)?.as_ref()?.all().last()?.parse().ok());
    let share = if range.addr().is_ipv6() { of_ipv6.unwrap_or(64) } else { params.cluster.flannel_network_subnetlen };
    let nodes = if params.machines.is_empty() {
        (params.cloud.number_of_masters + params.cloud.number_of_minions) as usize
    } else {
        params.machines.len()
    };
    let problem = match share.checked_sub(range.prefix_len()) {
        None => format!("the pod range {range} is smaller than one node's share, a /{share}"),
        Some(17..) => format!(
            "the pod range {range} has more than 65,536 shares of /{share}, which the controller manager refuses"
        ),
        Some(bits) => {
            // flannel with etcd never leases the first share, and wants at least four.
            let shares = if params.is_classic() { (1usize << bits) - 1 } else { 1 << bits };
            if shares >= nodes && (bits >= 2 || !params.is_classic()) {
                return;
            }
            format!("the pod range {range} holds {shares} shares of /{share}, too few for {nodes} nodes")
        }
    };
    let error = Diagnostic::error(problem)
        .at(params.place("pod_cidr"))
        .also(params.place("flannel_network_subnetlen"), "each node's share");
    found.push(error.at(params.place("nodes")).help("change `pod_cidr`, or `flannel_network_subnetlen`"));
}

/// Each pod takes an address from its node's share, as do the network, the bridge and the broadcast.
pub fn pods_per_node(params: &Params, found: &mut Vec<Diagnostic>) {
    let cluster = &params.cluster;
    if cluster.network_driver != NetworkDriver::Flannel || cluster.pod_cidr.iter().all(|range| range.addr().is_ipv6()) {
        return;
    }
    let share = cluster.flannel_network_subnetlen;
    let addresses = (1u64 << (32 - share)) - 3;
    for profile in params.profiles() {
        let by_flag = ["extra_args", "kubelet", "max-pods"];
        let mut given = [&by_flag[..], &["kubelet_config", "maxPods"]].into_iter().filter_map(|path| {
            let value = path.iter().try_fold(&profile.tree, |node, key| node.get(key))?;
            Some((value.text()?.parse::<u64>().ok(), profile.place(path)))
        });
        if let Some((Some(pods), place)) = given.next().filter(|(pods, _)| *pods > Some(addresses)) {
            let warning = Diagnostic::warning(format!(
                "a node may run {pods} pods, but a /{share} has {addresses} addresses for them"
            ));
            let warning = warning
                .rule(POD_ADDRESSES)
                .at(place)
                .also(params.place("flannel_network_subnetlen"), "each node's share");
            found.push(warning.help("allow fewer pods, or lower `flannel_network_subnetlen` for a new cluster"));
        }
    }
}

fn overlaps(params: &Params, found: &mut Vec<Diagnostic>) {
    let mut all: Vec<(&str, IpNet, Option<&Span>)> =
        cluster_ranges(params).map(|(name, range)| (name, range, params.place(name))).collect();
    let own = all.len();
    let of_stack = params.cluster.format.is_stack().then(|| params.stack_network());
    all.extend(
        params
            .cluster
            .fixed_network_cidr
            .or(of_stack)
            .map(|range| ("fixed_network_cidr", range, params.place("fixed_network_cidr"))),
    );
    for machine in &params.machines {
        let subnets = machine.host.network.iter().flat_map(|network| &network.subnet);
        all.extend(subnets.map(|range| ("network.subnet", *range, machine.host_tree.place(&["network", "subnet"]))));
    }
    for profile in params.profiles() {
        all.extend(profile.settings.node_subnet.iter().map(|it| ("node_subnet", *it, profile.place(&["node_subnet"]))));
    }
    for (index, (name, range, place)) in all[..own].iter().enumerate() {
        for (other_name, other, other_place) in
            all[index + 1..].iter().filter(|(_, other, _)| range.contains(other) || other.contains(range))
        {
            let error = Diagnostic::error(format!("`{name}` {range} overlaps `{other_name}` {other}"));
            found.push(error.at(*place).also(*other_place, "the other range").help(WAIVER));
        }
    }
}

pub fn addresses(params: &Params, found: &mut Vec<Diagnostic>) {
    let cluster = &params.cluster;
    if !families_agree(params) || (params.is_classic() && families(&cluster.service_cidr) != [false]) {
        return;
    }
    let within = |address: &IpAddr| {
        cluster_ranges(params).find(|(_, range)| range.contains(address) && !cluster.allow_overlapping_ranges)
    };
    for machine in params.machines.iter().filter(|machine| !machine.ips.is_empty()) {
        let place = machine.own.place(&["ip"]).or(machine.place.as_ref());
        if machine.ips.iter().map(IpAddr::is_ipv6).ne(families(&cluster.service_cidr)) {
            let needed = crate::text::joined(
                cluster.service_cidr.iter().map(|range| format!("one {} address", family(range.addr()))),
                " and ",
            );
            let error = Diagnostic::error(format!("{} needs {needed}", machine.name)).at(place);
            found.push(error.help("a node has one address for each family of `service_cidr` and `pod_cidr`"));
        }
        for address in &machine.ips {
            if address.is_loopback() {
                found.push(
                    Diagnostic::error(format!("other nodes cannot reach {address}"))
                        .at(place)
                        .help("give the machine's address on the network"),
                );
            }
            if let Some((name, range)) = within(address) {
                let error = Diagnostic::error(format!(
                    "{address}, the address of {}, is inside `{name}` {range}",
                    machine.name
                ));
                found.push(error.at(place).also(params.place(name), "the range").help(WAIVER));
            }
        }
    }
    let api = cluster.api_address.as_ref().and_then(|address| address.parse::<IpAddr>().ok());
    if let Some(api) =
        api.filter(|api| !params.masters().any(|master| master.ips.contains(api)) && !cluster.format.is_stack())
    {
        if let Some((name, range)) = within(&api) {
            found.push(
                Diagnostic::error(format!("the API's address {api} is inside `{name}` {range}"))
                    .at(params.place("api_address"))
                    .help(WAIVER),
            );
        }
        if !families(&cluster.service_cidr).contains(&api.is_ipv6()) {
            let error = Diagnostic::error(format!("the API's address is {}, and the cluster is not", family(api)));
            found.push(
                error
                    .at(params.place("api_address"))
                    .help("set `service_cidr` and `pod_cidr` to ranges of that family"),
            );
        }
    }
}

/// `node_subnet` where it decides nothing, or where a node could find no address in it.
pub fn node_subnets(params: &Params, found: &mut Vec<Diagnostic>) {
    for profile in params.profiles() {
        let (ranges, place) = (&profile.settings.node_subnet, profile.place(&["node_subnet"]));
        let own_families = families(&params.cluster.service_cidr);
        if let Some(range) = ranges.iter().find(|range| !own_families.contains(&range.addr().is_ipv6())) {
            let error = Diagnostic::error(format!("{range} is {}, and the cluster is not", family(range.addr())));
            found.push(error.at(place).help("list ranges of the families that `service_cidr` has"));
        } else if !ranges.is_empty() && params.cluster.format.is_stack() {
            let warning =
                Diagnostic::warning("`node_subnet` has no effect in a stack, which gives each server its address");
            found.push(warning.rule(NO_EFFECT).at(place).help("remove it"));
        }
    }
}
