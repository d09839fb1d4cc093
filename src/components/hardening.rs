//! `hardening: cis`. The numbers are those of the CIS Kubernetes Benchmark v1.12.
//!
//! The parameter also turns `audit` and `kubelet_serving_certificates` on, and closes the files that are
//! [`Placement::closed_if_hardened`].

use serde_json::{Value, json};

use super::Name;
use super::model::{CommandLine, Component, Facts, Items, Placement, Setup, named};

/// 1.2.29 and 4.2.12. The ciphers of TLS 1.3 cannot be chosen.
const CIPHERS: [&str; 4] = [
    "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256",
    "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384",
    "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
    "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
];

/// 1.2.15, 1.3.2 and 1.4.1. The built-in templates have it without hardening too.
pub const NO_PROFILING: [(&str, &str); 1] = [("profiling", "false")];

pub fn component() -> Component {
    Component {
        when: Facts::hardened,
        files: vec![
            Placement::dropin("current/etcd-data.conf", "kubelet.service", "20-kubekiln-etcd-data")
                .when(Facts::master)
                .for_each(etcd_data)
                .closed_if_hardened(),
        ],
        ..Component::default()
    }
}

/// 1.1.11 and 1.1.12.
fn etcd_data(setup: &Setup) -> Items {
    let line = setup.part(Name::Etcd).line.as_ref();
    let folder = line.and_then(|line| Some(line.value(line.get("data-dir")?, None)));
    named(folder.as_deref().filter(|folder| folder.starts_with('/')))
}

pub fn api_server_flags(facts: &Facts, line: &mut CommandLine) {
    if Facts::hardened(facts) {
        // 1.2.30
        line.set("service-account-extend-token-expiration", false);
        line.set("tls-cipher-suites", CIPHERS.join(","));
    }
}

pub fn kubelet_settings(facts: &Facts) -> Value {
    if !Facts::hardened(facts) {
        return Value::Null;
    }
    // 4.2.10. A kubelet that does not bootstrap has its certificate renewed by kubekiln's timer.
    json!({"tlsCipherSuites": CIPHERS, "rotateCertificates": facts.machine.bootstraps.then_some(true)})
}
