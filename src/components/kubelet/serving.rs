//! How a kubelet gets a serving certificate from the cluster's CA.
//!
//! A minion that bootstraps asks the API for it. Any other node can have one signed at boot, and does. So the masters
//! never have to approve a request in a master's name.

use serde_json::Value;

use super::given::reads_own_config;
use crate::components::model::{Ca, CommandLine, Facts, Leaf, Names, Setup, Usage};

const LEAF: Leaf =
    Leaf { name: "kubelet-serving", ca: Ca::Cluster, subject: "/CN=kubelet", usage: Usage::Server(Names::Node) };
const FLAGS: [&str; 2] = ["tls-cert-file", "tls-private-key-file"];
pub fn asks_the_api(facts: &Facts) -> bool {
    facts.given.kubelet_serving_certificates && facts.machine.bootstraps
}

pub fn flags(facts: &Facts, line: &mut CommandLine) {
    if facts.given.kubelet_serving_certificates && !asks_the_api(facts) {
        line.presents(FLAGS[0], FLAGS[1], LEAF);
    }
}

/// The flags have declared the certificate. Where the kubelet reads kubekiln's settings, those name it.
pub fn adapt(setup: &Setup, line: &mut CommandLine) {
    if !setup.facts.cluster.classic && reads_own_config(line) && !FLAGS.iter().any(|flag| line.is_users(flag)) {
        FLAGS.iter().for_each(|flag| line.remove(flag));
    }
}

pub fn settings(facts: &Facts) -> Vec<(&'static str, Value)> {
    let file = |end: &str| Value::from(format!("{}/{}{end}.pem", facts.resolver.text("kube_certs_path"), LEAF.name));
    match (facts.given.kubelet_serving_certificates, asks_the_api(facts)) {
        (false, _) => Vec::new(),
        (true, true) => vec![("serverTLSBootstrap", true.into())],
        (true, false) => vec![("tlsCertFile", file("")), ("tlsPrivateKeyFile", file("-key"))],
    }
}
