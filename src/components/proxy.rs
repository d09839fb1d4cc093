//! kube-proxy: a DaemonSet, or a static pod on every node of the classic stack.

use std::rc::Rc;

use super::kubeconfig::worker;
use super::model::{
    Arg, CommandLine, Component, Effect, Facts, Health, Image, KUBERNETES_REGISTRY, Placement, Port, Runner,
    settings_in,
};
use crate::kubernetes::Program;
use crate::layout::{LOOPBACK, port};
use crate::node::File;
use crate::params::{KubeProxy, Profile};
use crate::text::joined;

const NAME: &str = "kube-proxy";
/// This file is in the DaemonSet's pods alone.
const POD_KUBECONFIG: &str = "/etc/kube-proxy/kubeconfig";
const EVERYWHERE: &str = "0.0.0.0";
/// The kernel parameters that kube-proxy sets, unless their flag is 0.
pub const CONNECTION_TRACKING: [(&str, &str); 3] = [
    ("net.netfilter.nf_conntrack_max", "conntrack-max-per-core"),
    ("net.netfilter.nf_conntrack_tcp_timeout_established", "conntrack-tcp-timeout-established"),
    ("net.netfilter.nf_conntrack_tcp_timeout_close_wait", "conntrack-tcp-timeout-close-wait"),
];

pub fn component() -> Component {
    let load_modules = || Effect::unit("systemd-modules-load.service");
    Component {
        when: |facts| facts.given.kube_proxy != KubeProxy::None,
        runs_as: Runner::Addon,
        files: vec![
            Placement::static_pod("classic/kube-proxy.yaml", NAME).when(Facts::classic),
            Placement { is_pod: true, ..Placement::addon("current/kube-proxy.yaml", NAME) }
                .when(|facts| Facts::current_master(facts) && !facts.cluster.kubeadm),
            // kube-proxy does not clear what the other one of `iptables` and `ipvs` has left in the kernel.
            Placement::file("common/ipvs-modules.conf", "/etc/modules-load.d/kubekiln-ipvs.conf")
                .when(|facts| facts.given.kube_proxy == KubeProxy::Ipvs)
                .takes([load_modules(), Effect::Reboot]),
            Placement::file("current/nftables-modules.conf", "/etc/modules-load.d/kubekiln-nftables.conf")
                .when(|facts| facts.given.kube_proxy == KubeProxy::Nftables)
                .takes([load_modules()]),
        ],
        flags: Some(flags),
        program: Some(Program::Proxy),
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
        line.set("kubeconfig", POD_KUBECONFIG);
    }
    line.set("proxy-mode", facts.given.kube_proxy).set("cluster-cidr", joined(&facts.given.pod_cidr, ","));
    for (_, flag) in CONNECTION_TRACKING.iter().filter(|(sysctl, _)| setters(facts, sysctl).all(|sets| sets)) {
        line.set(flag, 0);
    }
    let version = if facts.cluster.classic { facts.version() } else { facts.resolver.oldest_master_version() };
    match (facts.given.kube_proxy, version.minor) {
        (KubeProxy::Ipvs, ..=9) => drop(line.set("feature-gates", "SupportIPVSProxyMode=true")),
        (KubeProxy::Nftables, ..=30) => drop(line.set("feature-gates", "NFTablesProxyMode=true")),
        _ => {}
    }
}

/// For each profile that shares this kube-proxy's flags, whether it sets the kernel parameter.
pub fn setters<'a>(facts: &'a Facts, sysctl: &'a str) -> impl Iterator<Item = bool> + 'a {
    // Only a master renders the DaemonSet.
    let sharing = if Facts::current_master(facts) { facts.params.profiles() } else { vec![&facts.profile] };
    let is_it = move |name: &String| name.replace('/', ".").replace("net.nf_", "net.netfilter.nf_") == sysctl;
    sharing.into_iter().map(move |profile| profile.settings.sysctls.keys().any(is_it))
}

fn ports(facts: &Facts, line: &CommandLine) -> Vec<Port> {
    let of_flag = |flag, default_host: &str, default| {
        Some(listener(line.text(flag).unwrap_or(default_host), default)?.moved_at(line.place(flag)))
    };
    let metrics = of_flag("metrics-bind-address", LOOPBACK, port::PROXY_METRICS);
    let health = match line.text("config").filter(|path| !path.is_empty()) {
        // With a file, kube-proxy ignores the flags.
        Some(path) => health_in_file(facts, path).map(|port| probed(port.moved_at(line.place("config")))),
        None => {
            // `--healthz-port` turns the server off with 0, and else only completes an address that has no port.
            let default = format!("{EVERYWHERE}:{}", port::PROXY_HEALTH);
            let old_flag = Port::of_flag(line, "healthz-port", port::PROXY_HEALTH);
            let of_both =
                |old: Port| Some(of_flag("healthz-bind-address", &default, old.number)?.moved_at(old.place.as_ref()));
            old_flag.and_then(of_both).map(probed)
        }
    };
    metrics.into_iter().chain(health).collect()
}

/// `address` is a host, with or without a port. Empty, it turns its server off.
fn listener(address: &str, default: u16) -> Option<Port> {
    let (host, number) = match address.parse::<std::net::SocketAddr>() {
        Ok(socket) => (socket.ip().to_string(), socket.port()),
        Err(_) => (address.to_owned(), default),
    };
    (!address.is_empty() && number > 0).then(|| Port::tcp(number).on(Some(&host)))
}

/// The probe only connects: `/healthz` fails while the rules are behind, and on a Node that is about to be deleted.
fn probed(port: Port) -> Port {
    // One DaemonSet serves all nodes, and any other address is on only some of them.
    if port.address.is_none_or(|address| address.is_loopback()) { port.health(Health::Connect) } else { port }
}

/// The health port in the user's file at `path`, if it can be read and all nodes agree on it.
fn health_in_file(facts: &Facts, path: &str) -> Option<Port> {
    let address_in = |file: &File| {
        let settings = settings_in(Some(file).filter(|file| !file.is_declared_secret())?)?;
        Some(settings.text_of("healthzBindAddress").filter(|it| !it.is_empty()).unwrap_or(EVERYWHERE).to_owned())
    };
    let own = facts.users_file(path)?;
    let address = address_in(own)?;
    let agrees = |profile: &Rc<Profile>| {
        let file = profile.files.iter().find(|file| file.path == path);
        file.is_some_and(|file| **file == *own || address_in(file).as_ref() == Some(&address))
    };
    // Only a master renders the DaemonSet.
    let is_shared = !facts.machine.master || facts.params.profiles().into_iter().all(agrees);
    let is_valid = address.parse::<std::net::SocketAddr>().is_ok() || address.parse::<std::net::IpAddr>().is_ok();
    listener(&address, port::PROXY_HEALTH).filter(|_| is_shared && is_valid)
}
