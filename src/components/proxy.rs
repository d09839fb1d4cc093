//! kube-proxy: a DaemonSet, or a static pod on every node of the classic stack.

use super::derived::Setup;
use super::kubeconfig::{self, worker};
use super::model::{Arg, CommandLine, Component, Effect, Facts, Image, KUBERNETES_REGISTRY, Placement, Port, Runner};
use crate::diagnostic::{Diagnostic, Severity};
use crate::kubernetes::Program;
use crate::layout::{LOOPBACK, port};
use crate::params::{KubeProxy, Role};
use crate::text::joined;

const NAME: &str = "kube-proxy";
/// This file is in the DaemonSet's pods alone.
const POD_KUBECONFIG: &str = "/etc/kube-proxy/kubeconfig";

pub fn component() -> Component {
    let load_modules = || Effect::unit("systemd-modules-load.service");
    Component {
        when: |facts| facts.given.kube_proxy != KubeProxy::None,
        runs_as: Runner::Addon,
        files: vec![
            Placement::static_pod("classic/kube-proxy.yaml", NAME).when(Facts::classic),
            Placement { is_pod: true, ..Placement::addon("current/kube-proxy.yaml", NAME) }.when(Facts::current_master),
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
        checks,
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
    let version = if facts.cluster.classic { facts.version() } else { facts.resolver.oldest_master_version() };
    match (facts.given.kube_proxy, version.minor) {
        (KubeProxy::Ipvs, ..=9) => drop(line.set("feature-gates", "SupportIPVSProxyMode=true")),
        (KubeProxy::Nftables, ..=30) => drop(line.set("feature-gates", "NFTablesProxyMode=true")),
        _ => {}
    }
}

fn ports(_: &Facts, line: &CommandLine) -> Vec<Port> {
    // Each flag takes a host, with or without a port. Empty, it turns its server off.
    let port = |flag, default_host, default| {
        let value = Some(line.text(flag).unwrap_or(default_host)).filter(|value| !value.is_empty())?;
        let (host, number) = match value.parse::<std::net::SocketAddr>() {
            Ok(socket) => (socket.ip().to_string(), socket.port()),
            Err(_) => (value.to_owned(), default),
        };
        Some(Port::tcp(number).on(Some(&host)).moved_at(line.place(flag)))
    };
    let metrics = port("metrics-bind-address", LOOPBACK, port::PROXY_METRICS);
    metrics.into_iter().chain(port("healthz-bind-address", "0.0.0.0", port::PROXY_HEALTH)).collect()
}

fn checks(Setup { facts, .. }: &Setup, line: &CommandLine, found: &mut Vec<Diagnostic>) {
    let path = if facts.cluster.classic { worker(facts).kubeconfig() } else { POD_KUBECONFIG.to_owned() };
    // It then tries the API's Service, which works only where something else provides Services.
    let finding = kubeconfig::missing_from_config(facts, line, &path);
    found.extend(finding.map(|finding| Diagnostic { severity: Severity::Warning, ..finding }));

    let volumes = &facts.profile.settings.extra_volumes.proxy;
    let of_masters = &facts.params.role_model(Role::Master).profile.settings.extra_volumes.proxy;
    if !facts.cluster.classic && volumes.keys().any(|path| !of_masters.contains_key(path)) {
        let error = Diagnostic::error("kube-proxy is one DaemonSet, so all nodes have the same volumes for it");
        let error = error.rule("unmounted-path").at(facts.profile.place(&["extra_volumes", "proxy"]));
        found.push(error.help("set `extra_volumes.proxy` at the top level"));
    }
}
