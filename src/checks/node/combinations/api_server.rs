//! The API server's storage, networks, APIs, admission and audit.

use super::{FIRST_CURRENT, Judge, api_server_access};
use crate::checks::node::shared_rules::{FLAG_CONFLICT, FLAG_NEEDS};
use crate::go;
use crate::kubernetes::quoted;

/// The keys of `--runtime-config` that stand for many versions.
const ALL_OF_A_STAGE: [&str; 4] = ["api/all", "api/ga", "api/beta", "api/alpha"];
/// Without its gate, the allocator of Services' addresses takes a range of up to this many bits.
const MOST_SERVICE_BITS: u8 = 20;

pub fn check(judge: &mut Judge) {
    judge.require("etcd-servers");
    node_port(judge);
    admission(judge);
    api_server_access::check(judge);
    if judge.minor < FIRST_CURRENT {
        return;
    }
    super::serving(judge);
    storage(judge);
    service_range(judge);
    runtime_config(judge);
    audit(judge, "log", "audit-log-path");
    audit(judge, "webhook", "audit-webhook-config-file");
    gated(judge);
    judge.larger("coordinated-leadership-lease-duration", "coordinated-leadership-renew-deadline");
    judge.larger("coordinated-leadership-renew-deadline", "coordinated-leadership-retry-period");
    let limits = ["max-requests-inflight", "max-mutating-requests-inflight"];
    if limits.iter().all(|flag| judge.number(flag) == Some(0.0)) && judge.is_on("enable-priority-and-fairness") {
        let message = "priority and fairness shares out the two limits on requests, and both are 0";
        judge.refuse(FLAG_CONFLICT, &limits, message, "raise one, or set `enable-priority-and-fairness: false`");
    }
}

fn storage(judge: &mut Judge) {
    judge.together("etcd-certfile", "etcd-keyfile");
    if judge.is_on("encryption-provider-config-automatic-reload") {
        let flag = "encryption-provider-config-automatic-reload";
        judge.because(flag, &format!("`--{flag}`"), "encryption-provider-config");
    }
}

fn node_port(judge: &mut Judge) {
    let port = judge.value("kubernetes-service-node-port").and_then(|port| go::port(port).ok());
    let range = judge.value("service-node-port-range").and_then(|range| go::port_range(range).ok()?);
    if let Some((_, range)) = port.zip(range).filter(|(port, range)| *port != 0 && !range.contains(port)) {
        let help = format!("write a port from {} to {}, the range of node ports", range.start(), range.end());
        judge.refuse_value("kubernetes-service-node-port", &["service-node-port-range"], help);
    }
}

fn service_range(judge: &mut Judge) {
    let flag = "service-cluster-ip-range";
    let ranges = judge.value(flag).and_then(|ranges| ranges.split(',').map(|range| go::cidr(range).ok()).collect());
    let ranges: Vec<ipnet::IpNet> = ranges.unwrap_or_default();
    let bits = |range: &ipnet::IpNet| range.max_prefix_len() - range.prefix_len();
    let Some(first) = ranges.first() else { return };
    if bits(first) < 3 {
        judge.refuse_value(flag, &[], "write a range of at least 8 addresses");
    }
    let is_limited = judge.gate("MultiCIDRServiceAllocator") == Some(false)
        || judge.minor >= 33 && judge.gate("DisableAllocatorDualWrite") == Some(false);
    if is_limited && ranges.iter().any(|range| bits(range) > MOST_SERVICE_BITS) {
        judge.refuse_value(flag, &[], "write a range no larger than a /12 of IPv4 or a /108 of IPv6");
    }
    let Some(address) = judge.value("advertise-address").and_then(|address| go::ip(address).ok()) else { return };
    if judge.value("endpoint-reconciler-type").is_none_or(|kind| kind == "none") {
        return;
    }
    if address.is_ipv4() != first.addr().is_ipv4() && !address.is_unspecified() {
        let message = format!("`--advertise-address` and the first of `--{flag}` are of different families");
        judge.refuse(FLAG_CONFLICT, &["advertise-address", flag], message, "make both IPv4, or both IPv6");
    }
}

fn admission(judge: &mut Judge) {
    let [enable, disable] = ["enable-admission-plugins", "disable-admission-plugins"];
    for flag in [enable, disable] {
        if judge.has("admission-control") && judge.has(flag) {
            judge.conflict("admission-control", flag);
        }
    }
    let enabled = judge.items(enable).unwrap_or_default();
    for name in judge.items(disable).unwrap_or_default().iter().filter(|name| enabled.contains(name)) {
        let message = format!("the admission plugin {} is both enabled and disabled", quoted(name));
        judge.refuse(FLAG_CONFLICT, &[disable, enable], message, format!("take it out of `{disable}` or `{enable}`"));
    }
    for name in enabled.iter().filter(|name| ["ImagePolicyWebhook", "EventRateLimit"].contains(&name.as_str())) {
        judge.because(enable, &format!("the admission plugin `{name}`"), "admission-control-config-file");
    }
    if judge.minor == FIRST_CURRENT && enabled.iter().any(|name| name == "SecurityContextDeny") {
        judge.needs_gate(enable, "SecurityContextDeny");
    }
}

fn runtime_config(judge: &mut Judge) {
    let flag = "runtime-config";
    let Some(items) = judge.items(flag).filter(|items| !items.is_empty()) else { return };
    let settings = items.iter().map(|item| item.split_once('=').unwrap_or((item, "")));
    let settings: Vec<(&str, &str)> = settings.map(|(key, value)| (key.trim(), value.trim())).collect();
    for (key, value) in settings.iter().filter(|(key, _)| *key != "api/legacy") {
        let parts: Vec<&str> = key.split('/').collect();
        let is_core = matches!(parts[..], ["v1", ..] | ["api", "v1", ..]);
        let help = match parts[..] {
            _ if ALL_OF_A_STAGE.contains(key) && ["true", "false"].contains(value) => continue,
            _ if ALL_OF_A_STAGE.contains(key) => "write `=true` or `=false` after it",
            _ if !value.is_empty() && go::switch(value).is_err() => "write `=true` or `=false` after each API",
            _ if is_core => continue,
            ["api", ..] => "after `api/`, write `all`, `ga`, `beta`, `alpha` or `v1`",
            [_, _] => continue,
            [_, _, resource] if resource.to_lowercase() == resource => continue,
            _ => "write `group/version` or `group/version/resources`, in lower case",
        };
        judge.refuse_value(flag, &[], help);
    }
    let setting = |key: &str| settings.iter().rfind(|(name, _)| *name == key).map(|(_, value)| *value);
    let deciding = ["flowcontrol.apiserver.k8s.io/v1", "api/ga", "api/all"].into_iter().filter_map(setting);
    if settings == [("api/all", "false")] {
        judge.refuse_value(flag, &[], "turn on the APIs that you need after `api/all=false`");
    } else if deciding.clone().find(|value| ["true", "false"].contains(value)) == Some("false")
        && judge.is_on("enable-priority-and-fairness")
    {
        let help = "add `flowcontrol.apiserver.k8s.io/v1=true`, or set `enable-priority-and-fairness: false`";
        judge.refuse(FLAG_CONFLICT, &[flag], "`--runtime-config` turns off the API of priority and fairness", help);
    }
}

/// A backend's flags count only once its `target` is set.
fn audit(judge: &mut Judge, backend: &str, target: &str) {
    if !judge.is_set(target) {
        return;
    }
    let flag = |name: &str| format!("audit-{backend}-{name}");
    judge.at_least(&flag("truncate-max-batch-size"), &flag("truncate-max-event-size"));
    if judge.value(&flag("mode")) != Some("batch") {
        return;
    }
    let mut sizes = vec![flag("batch-buffer-size"), flag("batch-max-size")];
    if judge.is_on(&flag("batch-throttle-enable")) {
        sizes.extend([flag("batch-throttle-qps"), flag("batch-throttle-burst")]);
    }
    for size in sizes {
        if judge.number(&size).is_some_and(|number| number <= 0.0) {
            let causes = [flag("batch-throttle-enable"), flag("mode")];
            judge.refuse_value(&size, &[&causes[0], &causes[1]], format!("in batch mode, set `{size}` above zero"));
        }
    }
}

fn gated(judge: &mut Judge) {
    for flag in ["peer-ca-file", "peer-advertise-ip", "peer-advertise-port"] {
        if judge.has(flag) && judge.is_set(flag) {
            judge.needs_gate(flag, "UnknownVersionInteroperabilityProxy");
        }
    }
    let own = format!("1.{}", judge.minor);
    let emulated = judge.items("emulated-version");
    let is_itself = emulated.is_some_and(|versions| versions.iter().all(|version| version.ends_with(&own)));
    for flag in ["emulation-forward-compatible", "runtime-config-emulation-forward-compatible"] {
        if judge.is_on(flag) && is_itself {
            let message = format!("`--{flag}` needs an `--emulated-version` before this release");
            judge.refuse(FLAG_NEEDS, &[flag, "emulated-version"], message, "remove the flag");
        }
    }
    let dependencies = [
        ("ServiceAccountTokenNodeBinding", "ServiceAccountTokenNodeBindingValidation", 30..=34),
        ("UnknownVersionInteroperabilityProxy", "StorageVersionAPI", 29..=32),
        ("AuthorizeNodeWithSelectors", "AuthorizeWithSelectors", 31..=34),
    ];
    for (gate, needed, minors) in dependencies {
        let applies = judge.has("feature-gates") && minors.contains(&judge.minor);
        if applies && (judge.gate(gate), judge.gate(needed)) == (Some(true), Some(false)) {
            judge.gate_needs_gate(gate, needed);
        }
    }
}
