//! Rules between the flags of one program, defaults included: what needs what, what excludes what, and which must be
//! larger. They follow each program's own validation code.

mod api_server;
mod api_server_access;
mod controller_manager;
mod etcd;
mod kubelet;
mod later;
mod proxy;

use super::judge::{Judge, is_untouched};
use super::shared_rules::FLAG_CONFLICT;
use super::{Findings, Invocation, TrackedConfig};
use crate::diagnostic::common_rules::{CLOUD_PROVIDER, FLAG_VALUE};
use crate::go;
use crate::kubernetes::Program;
use crate::node::POD_DIRECTORY;

/// No older binary is there to hold the rules to.
const FIRST_JUDGED: u32 = 9;
/// Most rules are held only to the current stack's binaries.
const FIRST_CURRENT: u32 = 29;
/// The cloud providers that were left in v1.29, and the last release of each.
const LAST_PROVIDERS: [(&str, u32); 3] = [("azure", 29), ("vsphere", 29), ("gce", 30)];

pub fn check(invocation: &Invocation, config: &TrackedConfig, findings: &mut Findings) {
    if is_untouched(invocation, findings) {
        return;
    }
    let Some(mut judge) = Judge::new(invocation, config, findings) else { return };
    let judge = &mut judge;
    later::check(judge);
    match judge.program {
        Program::Etcd => return etcd::check(judge),
        _ if judge.minor < FIRST_JUDGED => return,
        Program::ApiServer => api_server::check(judge),
        Program::ControllerManager => controller_manager::check(judge),
        Program::Scheduler => {}
        Program::Proxy => proxy::check(judge),
        Program::Kubelet => kubelet::check(judge),
    }
    if matches!(judge.program, Program::ControllerManager | Program::Scheduler) {
        leader(judge);
    }
    if judge.minor >= FIRST_CURRENT {
        logging(judge);
        cloud_provider(judge);
        client(judge);
    }
}

/// What the controller manager and the scheduler have in common.
fn leader(judge: &mut Judge) {
    if judge.is_on("leader-elect") {
        judge.larger("leader-elect-lease-duration", "leader-elect-renew-deadline");
        let relation = "more than 1.2 times";
        judge.compare("leader-elect-renew-deadline", relation, "leader-elect-retry-period", |renew, retry| {
            renew > 1.2 * retry
        });
    }
    if judge.minor < FIRST_CURRENT {
        return;
    }
    if judge.number("secure-port") != Some(0.0) {
        judge.together("tls-cert-file", "tls-private-key-file");
        serving(judge);
    }
    // A static pod has no service account to fall back on.
    if judge.invocation.file.path.starts_with(POD_DIRECTORY) && judge.is_empty("master") {
        judge.require("kubeconfig");
    }
}

/// For the programs that are built on the API server's library.
fn serving(judge: &mut Judge) {
    let ciphers = judge.items("tls-cipher-suites").unwrap_or_default();
    let suits_http2 = |cipher: &String| cipher.starts_with("TLS_ECDHE_") && cipher.ends_with("_AES_128_GCM_SHA256");
    let needs_one = !judge.is_on("disable-http2-serving") && judge.value("tls-min-version") != Some("VersionTLS13");
    let are_known = ciphers.iter().all(|cipher| go::tls_cipher(cipher).is_ok());
    if needs_one && are_known && !ciphers.is_empty() && !ciphers.iter().any(suits_http2) {
        let help = "add `TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256` or `TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256`";
        judge.refuse(
            FLAG_VALUE,
            &["tls-cipher-suites"],
            "`--tls-cipher-suites` lacks the suite that HTTP/2 needs",
            help,
        );
    }
    let headers = judge.items("requestheader-uid-headers").unwrap_or_default();
    if !headers.is_empty() {
        judge.needs_gate("requestheader-uid-headers", "RemoteRequestHeaderUID");
        if !headers.iter().any(|header| header.eq_ignore_ascii_case("X-Remote-Uid")) {
            judge.refuse_value("requestheader-uid-headers", &[], "add `X-Remote-Uid` to the list");
        }
    }
}

fn logging(judge: &mut Judge) {
    if judge.has("logging-format") && judge.value("logging-format") == Some("json") {
        judge.needs_gate("logging-format", "LoggingBetaOptions");
        if judge.is_set("vmodule") {
            judge.refuse(
                FLAG_CONFLICT,
                &["vmodule", "logging-format"],
                "`--vmodule` is only for logs in text",
                "use `v`",
            );
        }
    }
    for flag in ["log-json-split-stream", "log-text-split-stream"] {
        if judge.has(flag) && judge.is_on(flag) {
            judge.needs_gate(flag, "LoggingAlphaOptions");
        }
    }
    for flag in ["log-json-info-buffer-size", "log-text-info-buffer-size"] {
        if judge.has(flag) && judge.value(flag).is_some_and(|size| go::quantity(size).is_ok_and(|size| size != 0.0)) {
            judge.needs_gate(flag, "LoggingAlphaOptions");
        }
    }
}

fn cloud_provider(judge: &mut Judge) {
    let is_given = judge.has("cloud-provider");
    let Some(name) = judge.value("cloud-provider").filter(|name| is_given && !["", "external"].contains(name)) else {
        return;
    };
    let is_left = LAST_PROVIDERS.iter().any(|(provider, last)| *provider == name && judge.minor <= *last);
    let message = match is_left {
        true if judge.gate("DisableCloudProviders") != Some(true) => return,
        true => "this cloud provider is turned off by the feature gate `DisableCloudProviders`",
        false => "no such cloud provider is built in any more",
    };
    let help = "write `external`, and run your cloud's own controller manager as an add-on";
    judge.refuse(CLOUD_PROVIDER, &["cloud-provider"], message, help);
}

/// The limits on a program's own requests to the API.
fn client(judge: &mut Judge) {
    let is_limited = judge.number("kube-api-qps").is_some_and(|rate| rate > 0.0);
    if judge.program != Program::Kubelet
        && judge.has("kube-api-burst")
        && judge.number("kube-api-burst") == Some(0.0)
        && is_limited
    {
        judge.refuse_value("kube-api-burst", &["kube-api-qps"], "write 1 or more");
    }
}
