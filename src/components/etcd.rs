//! etcd: a static pod on each master, or Container Linux's own unit.

use std::net::{Ipv4Addr, SocketAddr};

use super::model::{
    Arg, Ca, CommandLine, Component, Facts, Health, Image, KUBERNETES_REGISTRY, Leaf, Names, Peers, Placement, Port,
    Runner, Setup, Usage, companions,
};
use crate::kubernetes::Program;
use crate::layout::{ETCD_DATA, LOOPBACK, port};
use crate::params::Machine;
use crate::resolve::{NodeView, Resolver, StackValue};
use crate::text::joined;

pub const CLIENT: Leaf = Leaf::client("etcd-client", Ca::Etcd, "/CN=etcd-client");
pub const MEMBER: Leaf =
    Leaf { name: "etcd", ca: Ca::Etcd, subject: "/CN=etcd", usage: Usage::ServerAndClient(Names::Localhost) };

/// A serializable read needs no quorum, so a member is not restarted for the others' absence.
const HEALTH_PATH: &str = "/health?serializable=true&exclude=NOSPACE";

pub fn component() -> Component {
    Component {
        when: Facts::master,
        runs_as: Runner::StaticPod("etcd"),
        files: vec![
            Placement::dropin("classic/etcd-member.conf", "etcd-member.service", "10-kubekiln")
                .when(Facts::classic)
                .enabled(),
            Placement::static_pod("current/etcd.yaml", "etcd").when(Facts::current),
        ],
        flags: Some(flags),
        has_node_flags: true,
        program: Some(Program::Etcd),
        adapt,
        images,
        ports,
        ..Component::default()
    }
}

fn images(facts: &Facts) -> Vec<Image> {
    let home = if facts.cluster.classic { "quay.io/coreos" } else { KUBERNETES_REGISTRY };
    let tag = companions(facts.version().minor).etcd;
    vec![facts.image("etcd", home, "etcd", tag).unless_replaced(&facts.given.images.etcd)]
}

fn flags(facts: &Facts, line: &mut CommandLine) {
    // On Container Linux the unit sets the first two in the environment, where a flag must not repeat them.
    if !facts.cluster.classic {
        line.arg("name", Arg::OfNode(|_, node| node.name.clone()));
        line.arg("data-dir", Arg::Writes(ETCD_DATA.to_owned()));
        line.set("listen-metrics-urls", format!("http://{LOOPBACK}:{}", port::ETCD_METRICS));
    }
    line.set("initial-cluster", members(facts.resolver));
    line.arg("initial-advertise-peer-urls", Arg::OfNode(peer_url));
    line.arg("listen-peer-urls", Arg::OfNode(peer_url));
    line.arg("advertise-client-urls", Arg::OfNode(client_url));
    line.arg("listen-client-urls", Arg::OfNode(client_urls));
    if facts.cluster.tls {
        line.presents("cert-file", "key-file", MEMBER).trusts("trusted-ca-file", Ca::Etcd);
        line.set("client-cert-auth", true);
        line.presents("peer-cert-file", "peer-key-file", MEMBER).trusts("peer-trusted-ca-file", Ca::Etcd);
        line.set("peer-client-cert-auth", true);
    }
}

pub fn members(resolver: &Resolver) -> String {
    let member = |master: &&Machine| {
        Some(format!("{}={}", master.name, resolver.url(&master.ips.first()?.to_string(), port::ETCD_PEER)))
    };
    // A blank master starts no etcd while one of the listed ones may have data.
    let of_kubeadm = resolver.params.cluster.kubeadm.iter().flat_map(|kubeadm| &kubeadm.masters).enumerate();
    let of_kubeadm = of_kubeadm
        .filter(|(_, address)| resolver.masters.iter().all(|master| !master.ips.contains(address)))
        .map(|(index, address)| format!("kubeadm-{index}={}", resolver.url(&address.to_string(), port::ETCD_PEER)));
    let listed = resolver.masters.iter().filter_map(member).chain(of_kubeadm);
    resolver.of_stack_or(StackValue::EtcdMembers, || joined(listed, ","))
}

fn peer_url(resolver: &Resolver, node: &NodeView) -> String {
    resolver.url(&node.ip, port::ETCD_PEER)
}

fn client_url(resolver: &Resolver, node: &NodeView) -> String {
    resolver.url(&node.ip, port::ETCD_CLIENT)
}

fn client_urls(resolver: &Resolver, node: &NodeView) -> String {
    format!("{},{}", resolver.url(LOOPBACK, port::ETCD_CLIENT), client_url(resolver, node))
}

/// The ports in a flag's list of URLs, each with whether it speaks TLS.
pub fn listeners(line: &CommandLine, flag: &str) -> Vec<(Port, bool)> {
    let listener = |url: &str| {
        let (scheme, authority) = url.trim().split_once("://")?;
        let (host, number) = authority.rsplit_once(':')?;
        let port = Port::tcp(number.parse().ok()?).moved_at(line.place(flag));
        Some((port.on(Some(host)), scheme == "https"))
    };
    line.text(flag).into_iter().flat_map(|urls| urls.split(',')).filter_map(listener).collect()
}

fn ports(facts: &Facts, line: &CommandLine) -> Vec<Port> {
    // With a file, etcd ignores its flags.
    if line.text("config-file").is_some() {
        return vec![
            Port::tcp(port::ETCD_CLIENT).open_to(Peers::Masters),
            Port::tcp(port::ETCD_PEER).open_to(Peers::Masters),
        ];
    }
    let listening = |flag, default| match line.text(flag) {
        Some(_) => listeners(line, flag).into_iter().map(|(port, _)| port.open_to(Peers::Masters)).collect(),
        None => vec![Port::tcp(default).open_to(Peers::Masters)],
    };
    let mut clients: Vec<Port> = listening("listen-client-urls", port::ETCD_CLIENT);
    if facts.cluster.classic && facts.cluster.flannel {
        clients.iter_mut().for_each(|port| port.open_to.push(Peers::Nodes("flannel keeps its leases there")));
    }
    // The probe takes the first port that has a health check. Over TLS, etcd asks for a client's certificate.
    let (with_tls, plain): (Vec<_>, Vec<_>) =
        listeners(line, "listen-metrics-urls").into_iter().partition(|(_, is_tls)| *is_tls);
    let plain = plain.into_iter().map(|(port, _)| port.health(Health::Http(HEALTH_PATH)));
    let with_tls = with_tls.into_iter().map(|(port, _)| port.health(Health::Connect));
    plain.chain(with_tls).chain(clients).chain(listening("listen-peer-urls", port::ETCD_PEER)).collect()
}

fn adapt(_: &Setup, line: &mut CommandLine) {
    for discovery in ["discovery", "discovery-srv", "discovery-token"] {
        line.withdraw_for(discovery, &["initial-cluster"]);
    }
}

/// Where a client on the same master reaches etcd, if the user's flags have moved it from the usual place.
pub fn moved_local_url(line: &CommandLine) -> Option<String> {
    let listeners = listeners(line, "listen-client-urls");
    let is_local = |port: &Port| port.address.is_none_or(|address| address == Ipv4Addr::LOCALHOST);
    let preference = |(port, is_tls): &&(Port, bool)| (!is_local(port), port.number != port::ETCD_CLIENT, !is_tls);
    let (port, is_tls) = listeners.iter().min_by_key(preference)?;
    let socket = SocketAddr::new(port.address.unwrap_or(Ipv4Addr::LOCALHOST.into()), port.number);
    Some(format!("{}://{socket}", if *is_tls { "https" } else { "http" }))
}
