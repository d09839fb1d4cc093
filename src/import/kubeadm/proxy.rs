//! A KubeProxyConfiguration, as the flags that kubekiln runs kube-proxy with.

use super::Importer;
use super::flags::Flag;
use crate::document::Node;
use crate::import::cursor::{Cursor, is_zero};
use crate::kubernetes::Program;
use crate::text::joined;

/// Each field and its flag. With a `*`, a zero is a value and not the default.
const FLAGS: [(&str, &str); 34] = [
    ("bindAddress", "bind-address"),
    ("bindAddressHardFail", "bind-address-hard-fail"),
    ("clientConnection.burst", "kube-api-burst"),
    ("clientConnection.contentType", "kube-api-content-type"),
    ("clientConnection.kubeconfig", "kubeconfig"),
    ("clientConnection.qps", "kube-api-qps"),
    ("clusterCIDR", "cluster-cidr"),
    ("configSyncPeriod", "config-sync-period"),
    ("conntrack.maxPerCore", "*conntrack-max-per-core"),
    ("conntrack.min", "*conntrack-min"),
    ("conntrack.tcpBeLiberal", "conntrack-tcp-be-liberal"),
    ("conntrack.tcpCloseWaitTimeout", "*conntrack-tcp-timeout-close-wait"),
    ("conntrack.tcpEstablishedTimeout", "*conntrack-tcp-timeout-established"),
    ("conntrack.udpStreamTimeout", "conntrack-udp-timeout-stream"),
    ("conntrack.udpTimeout", "conntrack-udp-timeout"),
    ("detectLocal.bridgeInterface", "pod-bridge-interface"),
    ("detectLocal.interfaceNamePrefix", "pod-interface-name-prefix"),
    ("detectLocalMode", "detect-local-mode"),
    ("enableProfiling", "profiling"),
    ("featureGates", "feature-gates"),
    ("healthzBindAddress", "healthz-bind-address"),
    ("iptables.localhostNodePorts", "*iptables-localhost-nodeports"),
    ("ipvs.excludeCIDRs", "ipvs-exclude-cidrs"),
    ("ipvs.minSyncPeriod", "ipvs-min-sync-period"),
    ("ipvs.scheduler", "ipvs-scheduler"),
    ("ipvs.strictARP", "ipvs-strict-arp"),
    ("ipvs.syncPeriod", "ipvs-sync-period"),
    ("ipvs.tcpFinTimeout", "ipvs-tcpfin-timeout"),
    ("ipvs.tcpTimeout", "ipvs-tcp-timeout"),
    ("ipvs.udpTimeout", "ipvs-udp-timeout"),
    ("logging.verbosity", "v"),
    ("metricsBindAddress", "metrics-bind-address"),
    ("nodePortAddresses", "nodeport-addresses"),
    ("oomScoreAdj", "*oom-score-adj"),
];
/// In the section `nftables` for that mode, and otherwise in `iptables`.
const OF_MODE: [(&str, &str); 4] = [
    ("masqueradeAll", "masquerade-all"),
    ("masqueradeBit", "*iptables-masquerade-bit"),
    ("minSyncPeriod", "iptables-min-sync-period"),
    ("syncPeriod", "iptables-sync-period"),
];

impl Importer<'_> {
    pub(super) fn proxy(&mut self, document: &Cursor) {
        if self.draft.text("kube_proxy") == Some("none") {
            document.take();
            return;
        }
        let mode = document.at("mode");
        let (used, unused) =
            if mode.text() == Some("nftables") { ("nftables", "iptables") } else { ("iptables", "nftables") };
        [unused, "winkernel"].iter().for_each(|section| _ = document.at(section).take());
        document.at("logging.flushFrequency").is(&["5s", "5000000000"]);
        document.at("logging.format").is(&["text"]);
        let of_mode = OF_MODE.map(|(key, flag)| (document.at(used).at(key), flag));
        let fields = FLAGS
            .map(|(path, flag)| (document.at(path), flag))
            .into_iter()
            .chain(of_mode)
            .chain([(mode, "proxy-mode")]);
        let flag = |(field, name): (Cursor, &str)| {
            let node = field
                .take()
                .filter(|node| name.starts_with('*') || !is_zero(node) || node.entries().next().is_some())?;
            Some(Flag::new(name.trim_start_matches('*'), &spelt(node), field.origin))
        };
        self.flags(Program::Proxy, fields.filter_map(flag).collect(), &[], &[]);
    }
}

fn spelt(node: &Node) -> String {
    let pairs = node.entries().map(|(key, entry)| format!("{key}={}", spelt(&entry.node)));
    match node.to_json() {
        serde_json::Value::Bool(switch) => switch.to_string(),
        _ => joined(node.text().map(str::to_owned).into_iter().chain(node.items().iter().map(spelt)).chain(pairs), ","),
    }
}
