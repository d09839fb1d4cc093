//! The pod network: a DaemonSet, or Container Linux's own unit, which keeps its leases in etcd.

use super::etcd;
use super::model::{Ca, CommandLine, Component, Effect, Facts, Image, Peers, Placement, Port, Runner};
use crate::layout::{NETWORKD_DIRECTORY, port};
use crate::params::FlannelBackend;

const UNIT: &str = "flanneld.service";
const HOME: &str = "ghcr.io/flannel-io";

pub fn component() -> Component {
    Component {
        when: |facts| facts.cluster.flannel,
        runs_as: Runner::Unit(UNIT),
        files: vec![
            Placement::job("classic/flannel-config.sh", "flannel-config")
                .when(|facts| facts.machine.master && facts.cluster.classic),
            Placement::dropin("classic/flanneld.conf", UNIT, "10-kubekiln").when(Facts::classic).enabled(),
            Placement::dropin("classic/flannel-docker-opts.conf", "flannel-docker-opts.service", "10-kubekiln")
                .when(Facts::classic),
            Placement::dropin("classic/docker-flannel.conf", "docker.service", "10-kubekiln-flannel")
                .when(Facts::classic),
            Placement::file("current/flannel.link", format!("{NETWORKD_DIRECTORY}50-kubekiln-flannel.link"))
                .when(Facts::fedora)
                .takes([]),
            Placement::addon("current/flannel.yaml", "flannel").when(Facts::current_master),
            // Only the masters set the backend. This file tells every node that it has changed.
            Placement::file("common/flannel-backend", "/etc/kubekiln/flannel-backend")
                .when(|facts| facts.given.flannel_backend != FlannelBackend::Vxlan)
                .repeating(&["classic/flannel-config.sh", "current/flannel.yaml"])
                .takes([Effect::Reboot]),
        ],
        flags: Some(flags),
        images,
        ports,
        ..Component::default()
    }
}

fn images(facts: &Facts) -> Vec<Image> {
    let replaced = &facts.given.images;
    let (home, tag) = if facts.cluster.classic { ("quay.io/coreos", "v0.11.0") } else { (HOME, "v0.28.9") };
    let plugin = facts.image("flannel_cni_plugin", HOME, "flannel-cni-plugin", "v1.9.1-flannel3");
    vec![
        facts.image("flannel", home, "flannel", tag).unless_replaced(&replaced.flannel),
        Image { is_fetched: !facts.cluster.classic, ..plugin.unless_replaced(&replaced.flannel_cni_plugin) },
    ]
}

fn flags(facts: &Facts, line: &mut CommandLine) {
    line.set("ip-masq", true);
    if !facts.cluster.classic {
        line.set("kube-subnet-mgr", true);
        return;
    }
    line.set("etcd-endpoints", &facts.cluster.etcd_endpoints);
    if facts.cluster.tls {
        line.trusts("etcd-cafile", Ca::Etcd).presents("etcd-certfile", "etcd-keyfile", etcd::CLIENT);
    }
}

fn ports(facts: &Facts, _: &CommandLine) -> Vec<Port> {
    let tunnel = match facts.given.flannel_backend {
        FlannelBackend::Vxlan => port::FLANNEL_VXLAN,
        FlannelBackend::Udp => port::FLANNEL_UDP,
        FlannelBackend::HostGw => return Vec::new(),
    };
    vec![Port::udp(tunnel).open_to(Peers::Nodes("flannel's tunnel"))]
}
