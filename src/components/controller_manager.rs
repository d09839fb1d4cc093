//! The controller manager.

use super::model::{Ca, CommandLine, Component, Facts, Leaf, Placement, Runner, Setup};
use super::{hardening, leader};
use crate::kubernetes::Program;
use crate::layout::{PKI_DIRECTORY, port};
use crate::text::joined;

const POD: &str = "kube-controller-manager";
const USER: Leaf = Leaf::client("controller-manager", Ca::Cluster, "/CN=system:kube-controller-manager");

const DEFAULT_FLAGS: [(&str, &str); 3] = [
    hardening::NO_PROFILING[0],
    // One client logs all its controllers in. With the usual burst of 30, that delays every start by four seconds.
    ("kube-api-burst", "200"),
    // A new API refuses its first request for the lease, and the usual period puts the next up to 4.4 seconds later.
    ("leader-elect-retry-period", "1s"),
];

pub fn component() -> Component {
    Component {
        when: Facts::master,
        runs_as: Runner::StaticPod(POD),
        files: vec![Placement::static_pod("common/kube-controller-manager.yaml", POD)],
        flags: Some(flags),
        default_flags: &DEFAULT_FLAGS,
        program: Some(Program::ControllerManager),
        adapt,
        images: |facts| vec![facts.kubernetes_image("controller_manager", POD)],
        ports: |facts, line| leader::ports(facts, line, port::CLASSIC_CONTROLLER_MANAGER, port::CONTROLLER_MANAGER),
        ..Component::default()
    }
}

fn flags(facts: &Facts, line: &mut CommandLine) {
    let cluster = facts.cluster;
    leader::flags(facts, line, USER);
    if cluster.tls {
        line.trusts("root-ca-file", Ca::Cluster);
        line.reads_key("service-account-private-key-file", "service-account-key.pem");
        if facts.version().has_stable_rbac() {
            line.set("use-service-account-credentials", true);
        }
    }
    // Unlike the scheduler, it exits if it cannot look its CAs up, and then waits out a back-off at each boot.
    if !cluster.classic {
        line.set("authentication-skip-lookup", true).trusts("client-ca-file", Ca::Cluster);
    }
    // The classic flannel hands out its own shares, through etcd.
    if !(cluster.classic && cluster.flannel) {
        line.set("allocate-node-cidrs", true).set("cluster-cidr", joined(&facts.given.pod_cidr, ","));
        line.set("service-cluster-ip-range", joined(&facts.given.service_cidr, ","));
        if cluster.families.contains(&4) {
            let mask_flag = if cluster.classic { "node-cidr-mask-size" } else { "node-cidr-mask-size-ipv4" };
            line.set(mask_flag, facts.given.flannel_network_subnetlen);
        }
    }
    if !cluster.classic && !cluster.magnum {
        let key_file = format!("{PKI_DIRECTORY}ca-key.pem");
        if facts.resolver.signer_reads_key_file() {
            line.reads("cluster-signing-cert-file", &key_file);
        } else {
            line.trusts("cluster-signing-cert-file", Ca::Cluster);
        }
        line.reads("cluster-signing-key-file", key_file);
    }
}

fn adapt(_: &Setup, line: &mut CommandLine) {
    line.withdraw_for("node-cidr-mask-size", &["node-cidr-mask-size-ipv4"]);
    // One signer's own files exclude the common pair, so each of the others then gets that pair under its own name.
    let signers = ["kubelet-serving", "kubelet-client", "kube-apiserver-client", "legacy-unknown"];
    for part in ["cert", "key"] {
        let common = format!("cluster-signing-{part}-file");
        let flags = signers.map(|signer| format!("cluster-signing-{signer}-{part}-file"));
        let ours = line.get(&common).filter(|_| !line.is_users(&common)).cloned();
        if let Some(ours) = ours.filter(|_| flags.iter().any(|flag| line.text(flag).is_some())) {
            line.remove(&common);
            for flag in &flags {
                if !line.is_users(flag) {
                    line.arg(flag, ours.clone());
                }
            }
        }
    }
}
