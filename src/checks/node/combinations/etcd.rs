//! etcd's timing, membership, listeners, certificates and logs.

use super::Judge;
use crate::checks::node::shared_rules::{FLAG_CONFLICT, FLAG_NEEDS};
use crate::go;
use crate::kubernetes::flags::accepts;
use crate::kubernetes::values::etcd::{endpoints, members, urls};

const LISTENERS: [&str; 4] =
    ["listen-peer-urls", "listen-client-urls", "listen-client-http-urls", "listen-metrics-urls"];
/// The rules below that are held only to this release and the source of the next.
const FIRST_CURRENT: u32 = 5;

pub fn check(judge: &mut Judge) {
    let relation = "at least five times";
    judge.compare("election-timeout", relation, "heartbeat-interval", |timeout, beat| timeout >= 5.0 * beat);
    for discovery in ["discovery", "discovery-srv", "discovery-endpoints"] {
        judge.excludes(discovery, "initial-cluster");
    }
    let is_proxy = judge.has("proxy") && judge.value("proxy") != Some("off");
    if is_proxy || judge.invocation.is_partial {
        return;
    }
    // With discovery, a member may end up as a proxy, which advertises nothing.
    if judge.has("listen-client-urls") && !judge.has("advertise-client-urls") && !judge.has("discovery") {
        let flags = ["advertise-client-urls", "listen-client-urls"];
        let message = "`--listen-client-urls` needs `--advertise-client-urls`";
        judge.refuse(FLAG_NEEDS, &flags, message, "give the URLs at which clients reach this member");
    }
    if judge.minor >= FIRST_CURRENT {
        membership(judge);
        listeners(judge);
        certificates(judge);
        logs(judge);
        features(judge);
    }
}

/// In foreign user data the member may have data, and not look at these again. In a stack they are only samples.
fn membership(judge: &mut Judge) {
    let [cluster, peer] = ["initial-cluster", "initial-advertise-peer-urls"];
    let has_address = judge.findings.parameters.is_some_and(|(_, machine)| !machine.ips.is_empty());
    if !judge.has(cluster) || !has_address || judge.invocation.file.provenance.template.is_none() {
        return;
    }
    let Some((name, listed)) = judge.value("name").zip(judge.value(cluster).and_then(|value| members(value).ok()))
    else {
        return;
    };
    let own: Vec<&str> = listed.iter().filter(|(member, _)| *member == name).map(|(_, url)| *url).collect();
    let has_repeats =
        listed.iter().enumerate().any(|(at, (_, url))| listed[..at].iter().any(|(_, other)| other == url));
    // etcd compares names by looking them up, so only addresses can be compared here.
    let addresses = |urls: &str| {
        let parse = |(host, port): (&str, &str)| Some((go::ip(host).ok()?, go::port(port).ok()?));
        let mut addresses: Vec<_> = endpoints(urls).ok()?.into_iter().map(parse).collect::<Option<_>>()?;
        addresses.sort();
        Some(addresses)
    };
    let advertised = judge.value(peer).and_then(addresses);
    if own.is_empty() {
        let message = format!("`--{cluster}` has no member with this one's `--name`");
        judge.refuse(FLAG_CONFLICT, &[cluster, "name"], message, "list this member there, under its own name");
    } else if has_repeats {
        judge.refuse_value(cluster, &[], "give each member a URL of its own");
    } else if addresses(&own.join(",")).zip(advertised).is_some_and(|(own, advertised)| own != advertised) {
        let message = format!("`--{cluster}` gives this member other URLs than `--{peer}`");
        judge.refuse(FLAG_CONFLICT, &[peer, cluster], message, "write the same URLs in both");
    }
}

fn listeners(judge: &mut Judge) {
    if judge.is_on("socket-reuse-port") {
        return;
    }
    let bound = LISTENERS.map(|flag| {
        let endpoints = judge.value(flag).and_then(|value| endpoints(value).ok()).unwrap_or_default();
        endpoints
            .into_iter()
            .filter(|(_, port)| *port != "0")
            .map(|(host, port)| (host.to_owned(), port.to_owned()))
            .collect::<Vec<_>>()
    });
    let is_any = |host: &str| ["0.0.0.0", "::"].contains(&host);
    for (at, flag) in LISTENERS.into_iter().enumerate() {
        let overlaps = |earlier: &usize| {
            let mut pairs =
                bound[*earlier].iter().flat_map(|first| bound[at].iter().map(move |second| (first, second)));
            pairs.any(|(first, second)| {
                first.1 == second.1 && (first.0 == second.0 || is_any(&first.0) || is_any(&second.0))
            })
        };
        if let Some(other) = (0..at).find(overlaps).map(|earlier| LISTENERS[earlier]) {
            let message = format!("`--{flag}` and `--{other}` listen on the same port");
            judge.refuse(FLAG_CONFLICT, &[flag, other], message, "give each a port of its own");
        }
    }
}

fn certificates(judge: &mut Judge) {
    for (listener, prefix) in [("listen-client-urls", ""), ("listen-peer-urls", "peer-")] {
        let urls = judge.value(listener).and_then(|value| urls(value).ok()).unwrap_or_default();
        let has_tls = urls.iter().any(|url| url.scheme == "https");
        let [certificate, key] = ["cert-file", "key-file"].map(|name| format!("{prefix}{name}"));
        let makes_its_own =
            judge.is_empty(&certificate) && judge.is_empty(&key) && judge.is_on(&format!("{prefix}auto-tls"));
        if has_tls && !makes_its_own {
            let cause = format!("HTTPS in `--{listener}`");
            judge.because(listener, &cause, &certificate);
            judge.because(listener, &cause, &key);
        }
    }
    judge.together("peer-client-cert-file", "peer-client-key-file");
    judge.excludes("peer-cert-allowed-cn", "peer-cert-allowed-hostname");
    if judge.has("tls-min-version") && judge.value("tls-min-version") == Some("TLS1.3") {
        judge.excludes("tls-min-version", "cipher-suites");
        if judge.value("tls-max-version") == Some("TLS1.2") {
            judge.refuse_value("tls-max-version", &["tls-min-version"], "write no less than `tls-min-version`");
        }
    }
}

fn logs(judge: &mut Judge) {
    let Some(outputs) = judge.value("log-outputs").map(str::to_owned) else { return };
    let is_file = |output: &&str| !["default", "stdout", "stderr"].contains(output);
    if outputs.contains(',') && outputs.split(',').any(|output| output == "default") {
        judge.refuse_value("log-outputs", &[], "write `stderr` in place of `default`");
    }
    if !judge.is_on("enable-log-rotation") {
        return;
    }
    if outputs.split(',').filter(is_file).count() != 1 {
        let message = "`--enable-log-rotation` needs exactly one file in `--log-outputs`";
        judge.refuse(FLAG_NEEDS, &["enable-log-rotation", "log-outputs"], message, "name one file there");
    }
    let rotation = "log-rotation-config-json";
    if judge.value(rotation).is_some_and(|text| serde_json::from_str::<serde_json::Value>(text).is_err()) {
        judge.refuse_value(rotation, &[], r#"write JSON, such as `{"maxsize": 100}`"#);
    }
}

fn features(judge: &mut Judge) {
    let [persist, checkpoint] =
        ["experimental-enable-lease-checkpoint-persist", "experimental-enable-lease-checkpoint"];
    if judge.is_on(persist) && judge.is_off(checkpoint) && !judge.has("feature-gates") {
        let message = format!("`--{persist}` needs `--{checkpoint}`");
        judge.refuse(FLAG_NEEDS, &[persist, checkpoint], message, "turn both on");
    }
    let gates = ["LeaseCheckpointPersist", "LeaseCheckpoint"];
    if gates.map(|gate| judge.gate(gate)) == [Some(true), Some(false)] && !judge.has(checkpoint) {
        judge.gate_needs_gate(gates[0], gates[1]);
    }
    if judge.is_on("enable-v2") && judge.value("v2-deprecation").is_some_and(|stage| stage != "not-yet") {
        judge.conflict("enable-v2", "v2-deprecation");
    }
    // v3.6 has both names of the flags that left the experiment.
    for flag in &judge.invocation.flags {
        let stable = flag.name.strip_prefix("experimental-").filter(|name| accepts("etcd", name, judge.minor));
        if let Some(stable) = stable.filter(|name| judge.minor > FIRST_CURRENT && judge.has(name)) {
            judge.conflict(stable, &flag.name);
        }
    }
}
