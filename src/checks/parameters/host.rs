//! Whether a node that has booted can reach the others, register and run the cluster's own pods.

use std::net::IpAddr;

use crate::diagnostic::{Diagnostic, rules};
use crate::layout::NETWORKD_DIRECTORY;
use crate::params::{Machine, Network, NetworkDriver, Params, Role};

rules! {
    /// A static address has no name server.
    NO_NAME_SERVER = ("no-name-server", Host, Warning);
    /// A static address has no gateway.
    NO_GATEWAY = ("no-gateway", Host, Warning);
    /// The virtual API address is outside the masters' subnet.
    VIP_SUBNET = ("vip-subnet", Host, Warning);
    /// Two taints have the same key and effect.
    pub TAINT = ("taint", Host, Error);
    /// An annotation under `kubekiln.io/`, or more than 64 KiB of annotations on one node.
    pub ANNOTATION = ("annotation", Host, Error);
    /// Taints keep CoreDNS off every node.
    NO_ROOM_FOR_DNS = ("no-room-for-dns", Host, Warning);
    /// A `$` in `kernel_arguments`, which GRUB expands unless it is written `\$`.
    pub KERNEL_ARGUMENT = ("kernel-argument", Cluster, Warning);
}

pub fn routes(params: &Params, found: &mut Vec<Diagnostic>) {
    for machine in &params.machines {
        let Some(network) = &machine.host.network else { continue };
        let place = |key| machine.host_tree.place(&["network", key]).or(machine.host_tree.key_place(&["network"]));
        let has_file_under = |starts: &[&str]| {
            machine.profile.files.iter().any(|file| starts.iter().any(|start| file.path.starts_with(start)))
        };
        // Another link, or a file of the user's own, may bring what this one lacks.
        let is_only_link =
            network.is_static_for(machine) && !has_file_under(&[NETWORKD_DIRECTORY, "/etc/NetworkManager/"]);
        if is_only_link
            && network.dns.is_empty()
            && !has_file_under(&["/etc/resolv.conf", "/etc/systemd/resolved.conf"])
        {
            let warning =
                Diagnostic::warning("a static address comes with no name server, so downloads fail and CoreDNS exits");
            found.push(warning.rule(NO_NAME_SERVER).at(place("dns")).help("add `network.dns`"));
        }
        if network.dns.iter().any(IpAddr::is_loopback) {
            let warning = Diagnostic::warning(
                "CoreDNS forwards to the node's name servers, and exits if that is its own loopback",
            );
            found.push(warning.rule(NO_NAME_SERVER).at(place("dns")).help("name a server that pods can reach"));
        }
        if is_only_link && network.gateway.is_empty() {
            found.push(no_route(params).rule(NO_GATEWAY).at(place("gateway")).help("add `network.gateway`"));
        }
        found.extend(stray_vip(params, machine, network));
    }
}

fn no_route(params: &Params) -> Diagnostic {
    let victim = match (params.cluster.network_driver, params.cluster.api_vip) {
        (NetworkDriver::Flannel, _) => "flannel exits and pods cannot reach Services",
        (NetworkDriver::None, true) => "kube-vip exits and pods cannot reach Services",
        (NetworkDriver::None, false) => "the node cannot reach Services, or anything outside its subnet",
    };
    Diagnostic::warning(format!("a static address comes with no default route, so {victim}"))
}

fn stray_vip(params: &Params, master: &Machine, network: &Network) -> Option<Diagnostic> {
    let address: IpAddr = params.cluster.api_address.as_ref()?.parse().ok()?;
    let is_stray = params.cluster.api_vip
        && master.role == Role::Master
        && !network.subnet.is_empty()
        && network.subnet_of(address).is_none();
    is_stray.then(|| {
        Diagnostic::warning(format!("kube-vip announces {address} by ARP, but it is in no subnet of the masters"))
            .rule(VIP_SUBNET)
            .at(params.place("api_address"))
            .also(master.host_tree.place(&["network", "subnet"]), "their subnet")
            .help("choose a free address in that subnet")
    })
}

pub fn taints(params: &Params, found: &mut Vec<Diagnostic>) {
    let machines = params.rendered();
    for machine in &machines {
        let taints = &machine.host.taints;
        for (index, taint) in taints.iter().enumerate() {
            if taints[..index].iter().any(|earlier| key_and_effect(earlier) == key_and_effect(taint)) {
                let (key, effect) = key_and_effect(taint);
                let error =
                    Diagnostic::error(format!("the API refuses a node with two taints `{key}` of the effect {effect}"));
                found.push(error.rule(TAINT).at(machine.host_tree.items_of("taints")[index].span()).help("keep one"));
            }
        }
    }
    // CoreDNS tolerates only the taint that kubekiln gives the masters.
    let repels_dns = |machine: &&Machine| {
        let mut taints = machine.host.taints.iter().map(|taint| key_and_effect(taint));
        taints.any(|(key, effect)| effect != "PreferNoSchedule" && !is_lifted(key))
    };
    let has_master = machines.iter().any(|machine| machine.role == Role::Master);
    if params.cluster.addons.dns && has_master && machines.iter().all(repels_dns) {
        let warning =
            Diagnostic::warning("every node has a taint that CoreDNS does not tolerate, so the cluster has no DNS");
        let warning = warning.rule(NO_ROOM_FOR_DNS).at(machines[0].host_tree.key_place(&["taints"]));
        found.push(warning.help("set the taints on a role or a pool, and leave some nodes without"));
    }
}

pub fn annotations(params: &Params, found: &mut Vec<Diagnostic>) {
    /// The API allows 256 KiB. `apply` lists them a second time on the Node, and others need room too.
    const MOST_BYTES: usize = 64 * 1024;
    for machine in params.rendered() {
        let annotations = &machine.host.annotations;
        for key in annotations.keys().filter(|key| key.starts_with("kubekiln.io/")) {
            let error = Diagnostic::error("the annotations of `kubekiln.io/` are kubekiln's own");
            found.push(error.at(machine.host_tree.key_place(&["annotations", key])).help("use a domain of your own"));
        }
        if annotations.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>() > MOST_BYTES {
            let error = Diagnostic::error(format!("a node's annotations can have {MOST_BYTES} bytes at most"));
            found.push(error.at(machine.host_tree.key_place(&["annotations"])).help("keep the data in a ConfigMap"));
        }
    }
}

fn key_and_effect(taint: &str) -> (&str, &str) {
    (taint.split('=').next().unwrap_or_default(), taint.rsplit(':').next().unwrap_or_default())
}

/// Whether CoreDNS tolerates the taint, or a controller takes it away once the node is set up.
fn is_lifted(key: &str) -> bool {
    ["node-role.kubernetes.io/master", "node-role.kubernetes.io/control-plane"].contains(&key)
        || crate::kubernetes::labels::is_start_up_taint(key)
}

/// Ignition hands the arguments to GRUB as they are, and GRUB takes `$` for the start of a variable.
pub fn kernel_arguments(params: &Params, found: &mut Vec<Diagnostic>) {
    let arguments = params.profiles().into_iter().flat_map(|profile| profile.tree.items_of("kernel_arguments"));
    for argument in arguments.filter(|argument| argument.text().is_some_and(|it| it.replace("\\$", "").contains('$'))) {
        let warning = Diagnostic::warning("on a node that boots from its disk, GRUB expands the `$` in this argument");
        found.push(warning.at(argument.span()).help("write `\\$`, in single quotes; a netboot script gets it as `$`"));
    }
}
