//! What Heat, Nova or Neutron would refuse, and what cannot work on a stack.

use std::net::IpAddr;

use ipnet::IpNet;

use super::shared_rules::NO_EFFECT;
use crate::diagnostic::common_rules::STACK_QUOTA;
use crate::diagnostic::{Diagnostic, rules};
use crate::document::Node;
use crate::params::Params;
use crate::source::Span;

rules! {
    /// A minion in `minions_to_remove` is neither an index nor a server ID.
    STACK_REMOVAL = ("stack-removal", Heat, Error);
    /// An IPv6 range or name server in a stack.
    STACK_FAMILY = ("stack-family", Heat, Either);
    /// A name server is listed twice.
    STACK_NAME_SERVER = ("stack-name-server", Heat, Either);
    /// Network settings that Neutron refuses, or with which the API or Services could not be reached.
    STACK_NETWORK = ("stack-network", Heat, Either);
    /// A range has too few addresses for the servers.
    STACK_ADDRESSES = ("stack-addresses", Heat, Either);
}

/// The default of `max_resources_per_stack` in heat.conf. It counts nested stacks' resources too.
const HEAT_RESOURCES: u32 = 1000;
/// The default of `max_dns_nameservers` in neutron.conf.
const NEUTRON_NAME_SERVERS: usize = 5;

pub fn stack(params: &Params, found: &mut Vec<Diagnostic>) {
    if !params.cluster.format.is_stack() {
        if params.cluster.user_data_url.is_some() {
            let warning = Diagnostic::warning("`user_data_url` has no effect outside a Heat stack");
            let help = "remove it; where nothing limits the size of user data, set `max_user_data_bytes: 0`";
            found.push(warning.rule(NO_EFFECT).at(params.place("user_data_url")).help(help));
        }
        return;
    }
    removals(params, &["minions_to_remove"], &params.cloud.minions_to_remove, found);
    for (name, servers) in &params.pool_servers {
        removals(params, &["pools", name, "minions_to_remove"], &servers.minions_to_remove, found);
    }
    firewall(params, found);
    name_servers(params, found);
    match &params.cloud.fixed_network {
        Some(network) => existing_network(params, network, found),
        None => new_network(params, found),
    }
    capacity(params, found);
    if let Some(place) = params.place("api_address") {
        let warning =
            Diagnostic::warning("`api_address` has no effect on a Heat stack, which gives the API its own address");
        let help = "remove it; to have it in the API's certificate, put it in `api_extra_names`";
        found.push(warning.rule(NO_EFFECT).at(place).help(help));
    }
}

fn item_place<'p>(params: &'p Params, path: &[&str], index: usize) -> Option<&'p Span> {
    let list = path.iter().try_fold(&params.tree, |node, key| node.get(key));
    list.and_then(|list| list.items().get(index)).and_then(Node::span).or(params.place_at(path))
}

/// The same test as in templates/heat/removals.yaml.
fn is_index_or_server_id(text: &str) -> bool {
    let is_index = text.parse::<u32>().is_ok_and(|index| index.to_string() == text);
    let is_hexadecimal = text.chars().all(|character| matches!(character, '0'..='9' | 'a'..='f' | '-'));
    is_index || (is_hexadecimal && text.split('-').map(str::len).eq([8, 4, 4, 4, 12]))
}

fn removals(params: &Params, path: &[&str], minions: &[String], found: &mut Vec<Diagnostic>) {
    let prefix = format!("{}-", path.get(1).unwrap_or(&"minion"));
    for (position, minion) in minions.iter().enumerate().filter(|(_, minion)| !is_index_or_server_id(minion)) {
        let help = match minion.rsplit_once(&prefix) {
            Some((_, index)) if is_index_or_server_id(index) => format!("write its index, `{index}`"),
            _ => "write the number that ends the minion's name, or its server ID in lower case".to_owned(),
        };
        let error = Diagnostic::error(format!("Heat knows no minion as `{minion}`, and would delete another one"));
        found.push(error.rule(STACK_REMOVAL).at(item_place(params, path, position)).help(help));
    }
}

fn firewall(params: &Params, found: &mut Vec<Diagnostic>) {
    let cloud = &params.cloud;
    let ranges = [
        ("api_allowed_cidr", Some(&cloud.api_allowed_cidr)),
        ("ssh_allowed_cidr", Some(&cloud.ssh_allowed_cidr)),
        ("node_port_allowed_cidr", cloud.node_port_allowed_cidr.as_ref()),
    ];
    for (name, ranges) in ranges.into_iter().filter_map(|(name, ranges)| Some((name, ranges?.all()))) {
        if let Some(position) = ranges.iter().position(|range| matches!(range, IpNet::V6(_))) {
            let error = Diagnostic::error(format!("`{name}` has an IPv6 range, and Heat stacks are IPv4 only"));
            found.push(error.rule(STACK_FAMILY).at(item_place(params, &[name], position)).help("give an IPv4 range"));
        }
        if ranges.is_empty() && name != "node_port_allowed_cidr" {
            let error = Diagnostic::error(format!("`{name}` lists no range")).at(params.place(name));
            let help = format!("to let in nobody from outside, give the nodes' own range, {}", params.stack_network());
            found.push(error.rule(STACK_NETWORK).help(help));
        }
    }
    let has_provider = params.public.get("cloud_provider").is_some_and(|name| name == "openstack");
    if has_provider && cloud.octavia_provider.as_deref() == Some("ovn") && cloud.node_port_allowed_cidr.is_none() {
        let message =
            "OVN keeps a client's address, so the security groups shut out the clients of a LoadBalancer Service";
        let warning = Diagnostic::warning(message).rule(STACK_NETWORK).at(params.place("octavia_provider"));
        found.push(warning.help("put the clients' ranges in `node_port_allowed_cidr`"));
    }
}

fn name_servers(params: &Params, found: &mut Vec<Diagnostic>) {
    let servers = &params.cloud.dns_nameserver;
    let place = params.place("dns_nameserver");
    if params.cloud.fixed_network.is_some() {
        let warning = Diagnostic::warning("`dns_nameserver` has no effect on an existing network");
        let warning = warning.rule(NO_EFFECT).at(place).help("set the name servers on that network's subnet");
        return found.extend((!servers.is_empty()).then_some(warning));
    }
    for (position, server) in servers.iter().enumerate() {
        let fault = if server.is_ipv6() {
            "Neutron takes no IPv6 name server for an IPv4 subnet"
        } else if servers[..position].contains(server) {
            "Neutron refuses a name server that is listed twice"
        } else {
            continue;
        };
        let error = Diagnostic::error(fault).rule(STACK_NAME_SERVER);
        found.push(error.at(item_place(params, &["dns_nameserver"], position)).help(format!("remove {server}")));
    }
    if servers.len() > NEUTRON_NAME_SERVERS {
        let warning = Diagnostic::warning(format!("Neutron takes {NEUTRON_NAME_SERVERS} name servers by default"));
        let help = "list fewer, unless your cloud has raised `max_dns_nameservers`";
        found.push(warning.rule(STACK_QUOTA).at(place).help(help));
    }
}

fn existing_network(params: &Params, network: &str, found: &mut Vec<Diagnostic>) {
    let cloud = &params.cloud;
    let cluster = &params.cluster;
    let place = params.place("fixed_network");
    if cloud.floating_ip_enabled && network == cloud.external_network {
        let error = Diagnostic::error("Neutron gives no floating IP to a port on the external network itself");
        found.push(error.rule(STACK_NETWORK).at(place).help("set `floating_ip_enabled: false`"));
    }
    if cluster.fixed_network_cidr.is_some() {
        return;
    }
    let unknown =
        format!("the range of `fixed_subnet` is not given, so the stack takes it for {}", params.stack_network());
    let finding = if cloud.api_allowed_cidr.all().iter().all(|range| range.prefix_len() > 0) {
        Diagnostic::error(format!("{unknown}, and nodes outside it would be kept from the API"))
            .at(place)
            .also(params.place("api_allowed_cidr"), "the only other range that may reach it")
    } else if cluster.http_proxy.is_some() || cluster.https_proxy.is_some() {
        Diagnostic::warning(format!("{unknown}, and would reach nodes outside it through the proxy")).at(place)
    } else {
        return;
    };
    found.push(finding.rule(STACK_NETWORK).help("set `fixed_network_cidr` to that subnet's range"));
}

fn new_network(params: &Params, found: &mut Vec<Diagnostic>) {
    let range = params.stack_network();
    let IpAddr::V4(first) = range.network() else { return };
    if first.is_multicast() || first.is_loopback() || first.is_unspecified() {
        let error = Diagnostic::error(format!("Neutron makes no subnet with DHCP in {range}")).rule(STACK_NETWORK);
        found.push(error.at(params.place("fixed_network_cidr")).help("use a private range, such as 10.0.0.0/24"));
    }
}

fn capacity(params: &Params, found: &mut Vec<Diagnostic>) {
    let cloud = &params.cloud;
    let pools = || params.pool_servers.iter().map(|(name, pool)| (name, pool, pool.count.unwrap_or_default()));
    let outside_pools = cloud.number_of_masters + cloud.number_of_minions;
    let servers = outside_pools + pools().map(|(.., count)| count).sum::<u32>();
    let largest = pools().filter(|(.., count)| *count > cloud.number_of_minions).max_by_key(|(.., count)| *count);
    let count_place = largest.and_then(|(name, ..)| params.place_at(&["pools", name, "count"]));
    let count_place = count_place.or(params.place("number_of_minions")).or(params.place("nodes"));

    let is_new = cloud.fixed_network.is_none();
    let load_balancer = u32::from(cloud.has_load_balancer());
    let router_and_dhcp = if is_new { 2 } else { 0 };
    let needed = (servers + load_balancer + router_and_dhcp) as usize;
    let range = params.stack_network();
    let available = range.hosts().take(needed).count();
    if available < needed && (is_new || params.cluster.fixed_network_cidr.is_some()) {
        let message = format!("{range} has {available} addresses, and the stack needs {needed} for {servers} servers");
        let error = Diagnostic::error(message).rule(STACK_ADDRESSES).at(params.place("fixed_network_cidr"));
        found.push(error.at(count_place).help("give `fixed_network_cidr` a larger range, or ask for fewer minions"));
    }

    // Each has a nested stack, a port, a server, a wait handle, a wait condition, `made_from`, and perhaps an entry in the roster.
    let per_server = 6 + u32::from(cloud.floating_ip_enabled) + u32::from(!params.has_cloud_provider());
    let boot_volumes = |count: u32, size: Option<u32>| count * u32::from(size.unwrap_or(cloud.boot_volume_size) > 0);
    let volumes = boot_volumes(outside_pools, None)
        + pools().map(|(_, pool, count)| boot_volumes(count, pool.boot_volume_size)).sum::<u32>()
        + cloud.number_of_masters * u32::from(cloud.etcd_volume_size > 0);
    let resources = servers * per_server + volumes;
    if resources > HEAT_RESOURCES {
        let message =
            format!("{servers} servers take over {resources} resources, and Heat allows {HEAT_RESOURCES} by default");
        let help = "ask for fewer minions, unless your cloud has raised `max_resources_per_stack`";
        found.push(Diagnostic::warning(message).rule(STACK_QUOTA).at(count_place).help(help));
    }
}
