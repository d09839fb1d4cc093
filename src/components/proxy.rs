//! kube-proxy: a DaemonSet, or a static pod on every node of the classic stack.

use super::kubeconfig::worker;
use super::model::{Arg, CommandLine, Component, Facts, Image, KUBERNETES_REGISTRY, Placement, Port, Runner};
use crate::layout::{LOOPBACK, port};
use crate::text::joined;

const NAME: &str = "kube-proxy";

pub fn component() -> Component {
    Component {
        runs_as: Runner::Addon,
        files: vec![
            Placement::static_pod("classic/kube-proxy.yaml", NAME).when(Facts::classic),
            Placement { is_pod: true, ..Placement::addon("current/kube-proxy.yaml", NAME) }.when(Facts::current_master),
        ],
        flags: Some(flags),
        extra_args: Some(|extra| &extra.proxy),
        images: |facts| vec![image(facts)],
        ports,
        ..Component::default()
    }
}

fn image(facts: &Facts) -> Image {
    if facts.cluster.classic {
        return facts.kubernetes_image("proxy", NAME);
    }
    // The DaemonSet must not be newer than any API server.
    let tag = facts.resolver.late_or("kube_version", || facts.resolver.oldest_master_version().tag());
    facts.image("proxy", KUBERNETES_REGISTRY, NAME, &tag)
}

fn flags(facts: &Facts, line: &mut CommandLine) {
    if facts.cluster.classic {
        line.arg("kubeconfig", Arg::Kubeconfig(worker(facts)));
    } else {
        // This file is in the pod alone.
        line.set("kubeconfig", "/etc/kube-proxy/kubeconfig");
    }
    line.set("proxy-mode", "iptables").set("cluster-cidr", joined(&facts.given.pod_cidr, ","));
}

fn ports(_: &Facts, line: &CommandLine) -> Vec<Port> {
    // Each flag takes a host, with or without a port. Empty, it turns its server off.
    let port = |flag, default_host, default| {
        let value = Some(line.text(flag).unwrap_or(default_host)).filter(|value| !value.is_empty())?;
        let (host, number) = match value.parse::<std::net::SocketAddr>() {
            Ok(socket) => (socket.ip().to_string(), socket.port()),
            Err(_) => (value.to_owned(), default),
        };
        Some(Port { flag: Some(flag), ..Port::tcp(number) }.on(Some(&host)))
    };
    let metrics = port("metrics-bind-address", LOOPBACK, port::PROXY_METRICS);
    metrics.into_iter().chain(port("healthz-bind-address", "0.0.0.0", port::PROXY_HEALTH)).collect()
}
