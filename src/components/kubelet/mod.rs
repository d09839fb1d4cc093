//! The kubelet: a binary on the host, or hyperkube under rkt.

pub mod given;
pub mod serving;

use serde_json::Value;

use super::hardening;
use super::kubeconfig::{BOOTSTRAP, worker};
use super::model::{
    Arg, Ca, CommandLine, Component, Facts, Image, KUBERNETES_REGISTRY, Peers, Placement, Port, Runner, companions,
};
use crate::kubernetes::Program;
use crate::kubernetes::flags::accepts;
use crate::layout::{KUBECONFIG_DIRECTORY, KUBELET_CONFIG, KUBELET_KUBECONFIG, LOOPBACK, POD_DIRECTORY, port};

const UNIT: &str = "kubelet.service";

pub fn component() -> Component {
    Component {
        runs_as: Runner::Unit(UNIT),
        files: vec![
            Placement::unit("classic/kubelet.service", UNIT).when(Facts::classic).enabled(),
            Placement::unit("current/kubelet.service", UNIT).when(Facts::current).enabled().closed_if_hardened(),
            Placement::file("current/kubelet-version", "/etc/kubekiln/kubelet-version").when(Facts::current),
            Placement::file("current/kubelet.yaml", KUBELET_CONFIG).when(Facts::current).closed_if_hardened(),
        ],
        flags: Some(|facts, line| {
            if facts.cluster.classic {
                classic_flags(facts, line)
            } else {
                flags(facts, line)
            }
            serving::flags(facts, line);
        }),
        program: Some(Program::Kubelet),
        adapt: serving::adapt,
        needs: given::needs,
        images: |facts| vec![image(facts), pause(facts)],
        ports,
        ..Component::default()
    }
}

/// What goes over the template of its configuration, so that it also holds for an override. Null if there is nothing.
pub fn settings(facts: &Facts) -> Value {
    let mut settings = hardening::kubelet_settings(facts);
    for (field, value) in serving::settings(facts) {
        settings[field] = value;
    }
    settings
}

pub fn image(facts: &Facts) -> Image {
    if facts.cluster.classic {
        facts.kubernetes_image("kubelet", "kubelet")
    } else {
        Image { key: "kubelet", ..Image::default() }
    }
}

fn pause(facts: &Facts) -> Image {
    let replacement = &facts.given.images.pause;
    let registry = &facts.cluster.insecure_registry.host;
    // Magnum's convention for a cloud with no way out.
    if facts.cluster.classic && !registry.is_empty() && replacement.is_none() && facts.given.image_repository.is_none()
    {
        let upstream = format!("{KUBERNETES_REGISTRY}/pause:3.0");
        return Image::new("pause", &format!("{registry}/google_containers/pause"), "3.0", upstream);
    }
    facts
        .image("pause", KUBERNETES_REGISTRY, "pause", companions(facts.version().minor).pause)
        .unless_replaced(replacement)
}

fn flags(facts: &Facts, line: &mut CommandLine) {
    line.reads("config", KUBELET_CONFIG);
    if facts.cluster.cloud_controller {
        line.set("cloud-provider", "external");
    }
    if facts.machine.bootstraps {
        line.reads("bootstrap-kubeconfig", format!("{KUBECONFIG_DIRECTORY}{BOOTSTRAP}-kubeconfig.yaml"));
        line.set("kubeconfig", KUBELET_KUBECONFIG);
    } else {
        line.arg("kubeconfig", Arg::Kubeconfig(worker(facts)));
    }
}

fn classic_flags(facts: &Facts, line: &mut CommandLine) {
    let version = facts.version();
    line.arg("kubeconfig", Arg::Kubeconfig(worker(facts)));
    if !version.kubelet_trusts_kubeconfig() {
        line.set("require-kubeconfig", true);
    }
    line.set("pod-manifest-path", POD_DIRECTORY.trim_end_matches('/'));
    line.set("pod-infra-container-image", pause(facts).name);
    line.set("volume-plugin-dir", "/var/lib/kubelet/volumeplugins").set("read-only-port", 0);
    if accepts("kubelet", "allow-privileged", version.minor) {
        line.set("allow-privileged", facts.given.kube_allow_priv);
    }
    if facts.machine.swap && accepts("kubelet", "fail-swap-on", version.minor) {
        line.set("fail-swap-on", false);
    }
    if accepts("kubelet", "cadvisor-port", version.minor) {
        line.set("cadvisor-port", 0);
    }
    if facts.cluster.tls {
        line.set("anonymous-auth", false).trusts("client-ca-file", Ca::Cluster);
    }
    if let Some(dns) = facts.given.dns_service_ip {
        line.set("cluster-dns", dns).set("cluster-domain", &facts.given.cluster_domain);
    }
    if !facts.cluster.flannel {
        line.set("network-plugin", "cni");
    }
}

fn ports(facts: &Facts, line: &CommandLine) -> Vec<Port> {
    let port = |(flag, field), default: u16, (address_flag, address_field), default_address| {
        let (number, place) = given::setting(facts, line, flag, field).unzip();
        let (address, address_place) = given::setting(facts, line, address_flag, address_field).unzip();
        let number = Some(number.and_then(|text| text.parse().ok()).unwrap_or(default)).filter(|number| *number > 0)?;
        let port = Port::tcp(number).on(address.as_deref().or(default_address));
        Some(port.moved_at(place.flatten()).moved_at(address_place.flatten()))
    };
    let address = ("address", "address");
    let health_address = ("healthz-bind-address", "healthzBindAddress");
    let ports = [
        port(("port", "port"), port::KUBELET, address, None).map(|port| port.open_to(Peers::Nodes("the kubelet"))),
        port(("read-only-port", "readOnlyPort"), 0, address, None),
        port(("healthz-port", "healthzPort"), port::KUBELET_HEALTH, health_address, Some(LOOPBACK)),
    ];
    ports.into_iter().flatten().collect()
}
