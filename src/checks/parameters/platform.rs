//! Whether the operating system, the format and the settings fit each other.

use super::shared_rules::PLATFORM;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::common_rules::UNUSED_PARAMETER;
use crate::document::Node;
use crate::kubernetes::Generation;
use crate::layout::ETCD_DATA;
use crate::node::File;
use crate::params::shape::Kind;
use crate::params::{FlannelBackend, NetworkDriver, Os, Params, Payload, ROOT};
use crate::text::escape;

pub fn pairing(params: &Params, found: &mut Vec<Diagnostic>) {
    let os = params.cluster.os;
    let format = params.cluster.format;
    let reason = match (os, format.payload(os)) {
        (Os::ContainerLinux, Payload::Ignition) => Some("container-linux reads no Ignition 3"),
        (Os::FedoraCoreos, Payload::CloudConfig) => Some("fedora-coreos reads no cloud-config"),
        _ => None,
    };
    if let Some(reason) = reason {
        let error = Diagnostic::error(reason).at(params.place("format")).also(params.place("os"), "the system");
        found.push(error.help(format!("use the format `{}`", os.payload())));
    }
    if os == Os::Flatcar && format.payload(os) == Payload::CloudConfig {
        for profile in params.profiles() {
            for key in ["ignition", "kernel_arguments"]
                .into_iter()
                .filter(|key| profile.tree.get(key).is_some_and(says_something))
            {
                let error = Diagnostic::error(format!("cloud-config cannot carry `{key}`"));
                found.push(error.at(profile.tree.key_place(&[key])).help("use the format `ignition`"));
            }
        }
    }
    if params.cluster.network_driver == NetworkDriver::Flannel
        && params.cluster.flannel_backend == FlannelBackend::Udp
        && !params.is_classic()
    {
        let error = Diagnostic::error("flannel's udp backend needs a privileged pod and is for the classic stack only");
        found.push(error.at(params.place("flannel_backend")).help("use `vxlan` or `host-gw`"));
    }
    if format.is_stack() {
        stack(params, found);
    }
}

fn stack(params: &Params, found: &mut Vec<Diagnostic>) {
    if params.tree.get("nodes").is_some_and(says_something) {
        let warning = Diagnostic::warning(
            "a Heat stack names and addresses its own servers, so `nodes` gives only their numbers",
        );
        found.push(
            warning.rule(UNUSED_PARAMETER).at(params.place("nodes")).help("put settings under `roles` or `pools`"),
        );
    }
    let mut refuse = |message: &str, place, help: &str| found.push(Diagnostic::error(message).at(place).help(help));
    if params.cluster.api_vip {
        refuse(
            "a Heat stack has no virtual address",
            params.place("api_vip"),
            "remove this; several masters get a load balancer",
        );
    }
    if params.cluster.service_cidr.iter().chain(&params.cluster.fixed_network_cidr).any(|range| range.addr().is_ipv6())
    {
        refuse("Heat stacks are IPv4 only", params.place("service_cidr"), "use IPv4 ranges, or another format");
    }
    for model in params.groups().filter(|model| model.host.network.is_some()) {
        refuse(
            "servers in a Heat stack get their network from Neutron",
            model.host_tree.key_place(&["network"]),
            "remove `network`",
        );
    }
    for model in params.groups().filter(|model| !model.host.networks.is_empty()) {
        refuse(
            "a server in a Heat stack has one port, so it takes no `networks`",
            model.host_tree.key_place(&["networks"]),
            "remove `networks`",
        );
    }
    if params.cloud.fixed_network.is_some() != params.cloud.fixed_subnet.is_some() {
        let place = params.place("fixed_network").or(params.place("fixed_subnet"));
        refuse(
            "an existing network needs both `fixed_network` and `fixed_subnet`",
            place,
            "give both, or neither for a new network",
        );
    }
}

fn says_something(node: &Node) -> bool {
    node.text().is_some() || !node.items().is_empty() || node.entries().next().is_some()
}

/// Parameters of the other generation. Ignoring one would give a node that its owner does not expect.
pub fn applicability(params: &Params, found: &mut Vec<Diagnostic>) {
    let trees = [&params.tree].into_iter().chain(params.profiles().into_iter().map(|profile| &profile.tree));
    for tree in trees {
        for field in ROOT
            .fields()
            .iter()
            .filter(|field| field.shape.generation.is_some_and(|generation| generation != params.generation()))
        {
            let Some(node) = tree.get(field.name).filter(|node| says_something(node)) else { continue };
            if node.text().is_some_and(|text| Some(text) == field.shape.default) {
                continue;
            }
            let message = format!("`{}` has no meaning on {}", field.name, params.cluster.os);
            // A leftover image name does no harm in a file that serves both generations.
            let is_harmless =
                matches!(field.shape.kind, Kind::Text(_)) && field.shape.generation == Some(Generation::Classic);
            let diagnostic = if is_harmless {
                Diagnostic::warning(message).rule(UNUSED_PARAMETER)
            } else {
                Diagnostic::error(message)
            };
            let generation = field.shape.generation.map_or("", Generation::name);
            found.push(
                diagnostic
                    .at(tree.key_place(&[field.name]))
                    .help(format!("it is for the {generation} stack; remove it")),
            );
        }
    }
}

/// The folders that kubekiln or the kubelet own, or that pods mount for another purpose.
pub const NOT_FOR_CERTIFICATES: [&str; 8] = [
    "/etc/kubekiln",
    "/etc/kubernetes/addons",
    "/etc/kubernetes/config",
    "/etc/kubernetes/manifests",
    "/etc/ssl/certs",
    "/run",
    "/tmp",
    ETCD_DATA,
];

pub fn paths(params: &Params, found: &mut Vec<Diagnostic>) {
    let os = params.cluster.os;
    let path = &params.cluster.kube_certs_path;
    let is_within = |inner: &str, outer: &str| std::path::Path::new(inner).starts_with(outer);
    let clash = NOT_FOR_CERTIFICATES.iter().find(|other| is_within(path, other) || is_within(other, path));
    let advice = os
        .unwritable(path)
        .or(clash.map(|other| format!("it overlaps {other}; give certificates a lasting folder of their own")));
    if let Some(advice) = advice {
        found.push(
            Diagnostic::error(format!("certificates cannot be kept in {path}"))
                .at(params.place("kube_certs_path"))
                .help(advice),
        );
    }
    if *path == params.cluster.host_certs_path {
        let error = Diagnostic::error("`kube_certs_path` and `host_certs_path` are the same folder")
            .at(params.place("kube_certs_path"));
        found.push(
            error
                .also(params.place("host_certs_path"), "the host's store")
                .help("keep the cluster's keys apart from the public CAs"),
        );
    }
    if crate::layout::port::ON_MASTERS.contains(&params.cluster.kubernetes_port) {
        let error = Diagnostic::error(format!("port {} is taken on masters", params.cluster.kubernetes_port));
        found.push(error.at(params.place("kubernetes_port")).help("use 6443 or 443"));
    }
}

/// systemd refuses a mount unit whose name is not its path, and the machine boots without the disk.
fn misnamed_mount(file: &File) -> Option<Diagnostic> {
    let (name, None) = file.unit()? else { return None };
    let kind = name.rsplit('.').next().filter(|kind| matches!(*kind, "mount" | "automount"))?;
    let mut settings = file.text()?.lines().filter_map(|line| line.split_once('='));
    let path = settings.rfind(|(key, _)| key.trim() == "Where").map(|(_, path)| path.trim())?;
    let expected = format!("{}.{kind}", escape::systemd_path(path));
    let error = Diagnostic::error(format!("{name} is not named after its `Where`, so systemd refuses it"));
    (name != expected && !path.contains('%'))
        .then(|| error.at(file.provenance.place.as_ref()).help(format!("name it `{expected}`")))
}

pub fn units(params: &Params, found: &mut Vec<Diagnostic>) {
    for profile in params.profiles() {
        if params.is_classic() && !profile.settings.extra_env.kubelet.is_empty() {
            let error = Diagnostic::error("rkt does not pass a unit's variables on to the kubelet").rule(PLATFORM);
            let help = "add `--set-env=NAME=VALUE` to RKT_RUN_ARGS, with a drop-in for kubelet.service";
            found.push(error.at(profile.place(&["extra_env", "kubelet"])).help(help));
        }
        found.extend(profile.files.iter().filter_map(|file| misnamed_mount(file)));
        for (name, unit) in
            profile.units.iter().map(|it| (&it.name, &it.spec)).filter(|(_, unit)| unit.mask == Some(true))
        {
            if unit.enabled == Some(true) || unit.content.is_some() || unit.source.is_some() {
                let error =
                    Diagnostic::error(format!("{name} is masked, so it can be neither enabled nor given content"));
                found.push(error.at(profile.place(&["units", name, "mask"])).help("remove `mask`, or the rest"));
            }
        }
    }
}
