//! How a kubelet gets a serving certificate from the cluster's CA.
//!
//! A minion that bootstraps asks the API for it. Any other node can have one signed at boot, and does. So the masters
//! never have to approve a request in a master's name.

use serde_json::Value;

use super::wiring::{given, reads_own_config};
use crate::components::derived::Setup;
use crate::components::model::{Ca, CommandLine, Facts, Leaf, Names, Usage};
use crate::diagnostic::Diagnostic;

const LEAF: Leaf =
    Leaf { name: "kubelet-serving", ca: Ca::Cluster, subject: "/CN=kubelet", usage: Usage::Server(Names::Node) };
const FLAGS: [&str; 2] = ["tls-cert-file", "tls-private-key-file"];
const GATE: &str = "RotateKubeletServerCertificate";

fn asks_the_api(facts: &Facts) -> bool {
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

pub fn check(facts: &Facts, line: &CommandLine) -> Option<Diagnostic> {
    if !facts.given.kubelet_serving_certificates {
        return None;
    }
    let setting = given(facts, line, "rotate-server-certificates", "serverTLSBootstrap");
    let is_on = |text: &str| crate::go::switch(text) == Ok(true);
    let (reason, place) = if asks_the_api(facts) {
        let by_flag = line.items("feature-gates").contains(&format!("{GATE}=false").as_str());
        let gate_in_file = ["kubelet_config", "featureGates", GATE];
        let place = match setting {
            Some((value, place)) if !is_on(&value) => place,
            _ if by_flag => line.place("feature-gates").or(facts.profile.place(&["feature_gates", GATE])),
            _ if facts.setting(&gate_in_file) == false => facts.profile.place(&gate_in_file),
            _ => return None,
        };
        ("this kubelet would not ask for a serving certificate", place)
    } else {
        let (_, place) = setting.filter(|(value, _)| is_on(value))?;
        ("this kubelet would ask the API for a serving certificate, and nobody approves that", place)
    };
    let warning = Diagnostic::warning(format!("{reason}, so `kubectl logs` and `exec` would fail"));
    Some(warning.rule("kubelet-certificates").at(place).help("remove this: `kubelet_serving_certificates` sets it"))
}
