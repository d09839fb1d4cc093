//! A KubeletConfiguration, without what a kubelet of kubekiln's has anyway.

use ipnet::IpNet;

use super::Importer;
use crate::document::Node;
use crate::import::cursor::{Cursor, is_zero};
use crate::import::draft::Named;
use crate::kubernetes::settings::{KUBELET, Structs};

/// The kubelet's own defaults, as kubeadm and `/configz` write them out.
const DEFAULTS: [(&str, &str); 20] = [
    ("authentication.webhook.cacheTTL", "2m0s"),
    ("authorization.webhook.cacheAuthorizedTTL", "5m0s"),
    ("authorization.webhook.cacheUnauthorizedTTL", "30s"),
    ("cpuManagerReconcilePeriod", "10s"),
    ("evictionPressureTransitionPeriod", "5m0s"),
    ("failSwapOn", "true"),
    ("fileCheckFrequency", "20s"),
    ("healthzBindAddress", "127.0.0.1"),
    ("healthzPort", "10248"),
    ("httpCheckFrequency", "20s"),
    ("imageMinimumGCAge", "2m0s"),
    ("logging.flushFrequency", "5s"),
    ("logging.format", "text"),
    ("maxPods", "110"),
    ("nodeStatusUpdateFrequency", "10s"),
    ("port", "10250"),
    ("runtimeRequestTimeout", "2m0s"),
    ("streamingConnectionIdleTimeout", "4h0m0s"),
    ("syncFrequency", "1m0s"),
    ("volumeStatsAggPeriod", "1m0s"),
];
/// With `protectKernelDefaults` the kubelet requires these, and the old nodes had them from somewhere.
const PROTECTED: [(&str, &str); 3] =
    [("vm.overcommit_memory", "1"), ("kernel.panic", "10"), ("kernel.panic_on_oops", "1")];
const FILES: [&str; 4] = ["resolvConf", "tlsCertFile", "tlsPrivateKeyFile", "authentication.x509.clientCAFile"];

impl Importer<'_> {
    pub(super) fn kubelet(&mut self, document: &Cursor) {
        self.copy(&document.at("clusterDomain"), &["cluster_domain"]);
        let services = self.draft.texts(&["service_cidr"]);
        let services = services.first().map_or("10.96.0.0/12", String::as_str).parse::<IpNet>().ok();
        let tenth = services.and_then(|range| crate::params::nth_address(range, 10)).map(|it| it.to_string());
        let servers = document.at("clusterDNS");
        if matches!(&servers.items()[..], [only] if only.peek().and_then(Node::text) == tenth.as_deref()) {
            servers.take();
        }
        let socket = document.at("containerRuntimeEndpoint");
        socket.text().inspect(|text| self.runtime(text, socket.origin));
        // kubekiln gives each kubelet its certificates, and renews them.
        for key in ["rotateCertificates", "serverTLSBootstrap"] {
            document.at(key).is(&["true", "false"]);
        }
        // What it names depends on the system, and so does kubekiln's choice.
        document.at("resolvConf").is(&["/etc/resolv.conf", "/run/systemd/resolve/resolv.conf"]);
        let protection = document.at("protectKernelDefaults");
        for (name, value) in PROTECTED.iter().filter(|_| protection.peek().is_some_and(|it| !is_zero(it))) {
            self.draft.set_text(&["sysctls", name], value, protection.origin);
        }
        let ours = self.model.kubelet_config();
        let unread = document.unread();
        for (key, field) in document.entries() {
            let is_open = field.peek().is_some_and(is_zero) || unread.iter().any(|it| it.path == key);
            if is_open && !["rotateCertificates", "serverTLSBootstrap"].contains(&key) {
                self.field(&field, key, KUBELET, ours.as_ref());
            }
        }
    }

    /// `ours` is what kubekiln has for the struct `of`.
    fn field(&mut self, field: &Cursor, key: &str, of: &str, ours: Option<&Node>) {
        let structs = Structs::of_kubernetes(self.model.minor);
        let Some(node) = field.take() else { return };
        let Some(type_name) = structs.type_of(of, key) else {
            if !is_zero(node) {
                self.leave(field, "is no field of this release's kubelet", &structs.advice_for(of, key));
            }
            return;
        };
        let ours = ours.and_then(|ours| ours.get(key));
        let inner = type_name.trim_start_matches('*');
        if node.as_map().is_some() && structs.fields(inner).next().is_some() {
            return field.entries().iter().for_each(|(key, child)| self.field(child, key, inner, ours));
        }
        let path = node.text().and_then(|text| self.our_path(text));
        let value = path.as_ref().map_or_else(|| node.clone(), |path| Node::quoted(path, node.origin.clone()));
        let is_unset = is_zero(node) && node.entries().next().is_none() && !type_name.starts_with('*');
        let is_same = match ours {
            Some(ours) => ours.to_json() == value.to_json(),
            None => DEFAULTS.iter().any(|(name, default)| *name == field.path && node.text() == Some(default)),
        };
        if is_unset || is_same {
            return;
        }
        if let Some(path) =
            node.text().filter(|_| path.is_none() && FILES.contains(&field.path.as_str()) && !is_zero(node))
        {
            self.draft.named.push(Named { path: path.to_owned(), scope: Vec::new(), origin: field.origin.clone() });
        }
        self.draft.set(&Vec::from_iter(["kubelet_config"].into_iter().chain(field.path.split('.'))), value);
    }
}
