//! Whether the nodes and their pods can resolve names, once the cluster runs.

use std::net::{IpAddr, SocketAddr};

use super::shared_rules::NO_EFFECT;
use crate::diagnostic::{Diagnostic, rules};
use crate::params::Params;

rules! {
    /// More than three name servers, one inside the cluster's ranges, or search domains that are too many or that
    /// cluster DNS hides.
    pub NAME_SERVER = ("name-server", LaterHarm, Warning);
}

/// glibc and the kubelet both stop here.
const MOST_SERVERS: usize = 3;
/// The kubelet passes on 32 domains, of which three are the cluster's.
const MOST_DOMAINS: usize = 29;
/// The same on the classic stack, whose kubelet passes on 6.
const MOST_CLASSIC_DOMAINS: usize = 3;
const MOST_FORWARDED: usize = 15;
/// CoreDNS's health, readiness and metrics.
const OWN_PORTS: [u16; 3] = [8080, 8181, 9153];

/// The parameter whose range holds `address`.
fn range_of(params: &Params, address: &IpAddr) -> Option<&'static str> {
    let ranges = [("pod_cidr", &params.cluster.pod_cidr), ("service_cidr", &params.cluster.service_cidr)];
    ranges.into_iter().find(|(_, ranges)| ranges.iter().any(|range| range.contains(address))).map(|(name, _)| name)
}

pub fn servers(params: &Params, found: &mut Vec<Diagnostic>) {
    for machine in &params.machines {
        let Some(network) = &machine.host.network else { continue };
        let mut warn = |key, message: String, help: &str| {
            found.push(Diagnostic::warning(message).at(machine.host_tree.place(&["network", key])).help(help));
        };
        if network.dns.len() > MOST_SERVERS {
            let message =
                format!("the kubelet passes on {MOST_SERVERS} name servers, and warns of the others for each pod");
            warn("dns", message, "keep three");
        }
        for (server, range) in network.dns.iter().filter_map(|server| Some((server, range_of(params, server)?))) {
            let message =
                format!("the name server {server} is inside `{range}`, so the cluster's own routes take it over");
            warn("dns", message, "name a server outside the cluster, or move that range");
        }
        let most = if params.is_classic() { MOST_CLASSIC_DOMAINS } else { MOST_DOMAINS };
        if network.search.len() > most {
            warn("search", format!("pods get only {most} search domains besides the cluster's"), "list fewer");
        }
        let domain = &params.cluster.cluster_domain;
        if network.search.iter().any(|it| it == domain || it.ends_with(&format!(".{domain}"))) {
            let message =
                format!("cluster DNS answers for all of {domain}, so pods cannot find the site's names in it");
            warn("search", message, "give the cluster a `cluster_domain` that the site does not use");
        }
    }
}

pub fn cluster_dns(params: &Params, found: &mut Vec<Diagnostic>) {
    let (cluster, dns) = (&params.cluster, &params.cluster.cluster_dns);
    let place = |key| params.place_at(&["cluster_dns", key]);
    if !cluster.addons.dns && params.place("cluster_dns").is_some() {
        let warning = Diagnostic::warning("`cluster_dns` has no effect with `addons.dns: false`").rule(NO_EFFECT);
        return found.push(warning.at(params.place("cluster_dns")).help("remove one of them"));
    }
    if OWN_PORTS.contains(&dns.port) {
        let error = Diagnostic::error(format!("CoreDNS has another use for the port {}", dns.port));
        found.push(error.at(place("port")).help("use 53 or 1053"));
    }
    if dns.forward.len() > MOST_FORWARDED {
        let error = Diagnostic::error(format!("CoreDNS exits on more than {MOST_FORWARDED} name servers"));
        found.push(error.at(place("forward")).help("list fewer"));
    }
    let address = |text: &String| text.parse().or_else(|_| text.parse().map(|it: SocketAddr| it.ip())).ok();
    for server in dns.forward.iter().filter_map(address) {
        if server.is_loopback() || Some(server) == cluster.dns_service_ip {
            let error = Diagnostic::error(format!("to CoreDNS, {server} is CoreDNS itself"));
            found.push(error.at(place("forward")).help("name a server outside the cluster"));
        } else if range_of(params, &server) == Some("pod_cidr") {
            let warning = Diagnostic::warning(format!("{server} is inside `pod_cidr`, so it can only be a pod"));
            found.push(warning.at(place("forward")).help("name a server outside the cluster, or move that range"));
        }
    }
}
