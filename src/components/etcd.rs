//! etcd: a static pod on each master, or Container Linux's own unit.

use super::model::{
    Arg, Ca, CommandLine, Component, Facts, Health, Image, KUBERNETES_REGISTRY, Leaf, Names, Peers, Placement, Port,
    Runner, Usage, companions,
};
use crate::layout::{ETCD_DATA, LOOPBACK, port};
use crate::params::Machine;
use crate::resolve::{NodeView, Resolver, StackValue};
use crate::text::joined;

pub const CLIENT: Leaf = Leaf::client("etcd-client", Ca::Etcd, "/CN=etcd-client");
const MEMBER: Leaf =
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
        extra_args: Some(|extra| &extra.etcd),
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

fn members(resolver: &Resolver) -> String {
    let member = |master: &&Machine| {
        Some(format!("{}={}", master.name, resolver.url(&master.ips.first()?.to_string(), port::ETCD_PEER)))
    };
    resolver.of_stack_or(StackValue::EtcdMembers, || joined(resolver.masters.iter().filter_map(member), ","))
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
fn listeners(line: &CommandLine, flag: &'static str) -> Vec<(Port, bool)> {
    let listener = |url: &str| {
        let (scheme, authority) = url.trim().split_once("://")?;
        let (host, number) = authority.rsplit_once(':')?;
        let port = Port { flag: Some(flag), ..Port::tcp(number.parse().ok()?) };
        Some((port.on(Some(host)), scheme == "https"))
    };
    line.text(flag).into_iter().flat_map(|urls| urls.split(',')).filter_map(listener).collect()
}

fn ports(facts: &Facts, line: &CommandLine) -> Vec<Port> {
    let listening = |flag, default| match line.text(flag) {
        Some(_) => listeners(line, flag).into_iter().map(|(port, _)| port.open_to(Peers::Masters)).collect(),
        None => vec![Port { flag: Some(flag), ..Port::tcp(default) }.open_to(Peers::Masters)],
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
