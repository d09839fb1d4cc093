//! kubeadm's InitConfiguration and JoinConfiguration, each of which is for one machine or for a role.

use std::net::IpAddr;

use super::Importer;
use super::flags::given;
use crate::document::{Node, Origin};
use crate::import::cursor::Cursor;
use crate::kubernetes::Program;

/// These steer a run of kubeadm, and leave nothing behind that a node of kubekiln's needs.
const PASSING: [&str; 9] = [
    "bootstrapTokens",
    "certificateKey",
    "controlPlane.certificateKey",
    "discovery",
    "dryRun",
    "timeouts",
    "nodeRegistration.ignorePreflightErrors",
    "nodeRegistration.imagePullPolicy",
    "nodeRegistration.imagePullSerial",
];
/// As `kubeadm config print` writes them.
const PLACEHOLDERS: [&str; 2] = ["1.2.3.4", "node"];
const MASTERS_TAINTS: [&str; 2] = ["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"];

impl Importer<'_> {
    pub(super) fn node(&mut self, document: &Cursor, is_first: bool) {
        PASSING.iter().for_each(|path| _ = document.at(path).take());
        document.at("caCertPath").is(&["/etc/kubernetes/pki/ca.crt"]);
        let is_master = is_first || document.at("controlPlane").peek().is_some();
        let role = if is_master { "master" } else { "minion" };
        let endpoint = document.at(if is_first { "localAPIEndpoint" } else { "controlPlane.localAPIEndpoint" });
        if !endpoint.at("bindPort").is(&["0"]) {
            self.copy(&endpoint.at("bindPort"), &["kubernetes_port"]);
        }
        let registration = document.at("nodeRegistration");
        let mut flags = given(&registration.at("kubeletExtraArgs"));
        let of_kubelet = flags.extract_if(.., |flag| flag.name == "node-ip").last();
        let advertised = endpoint.at("advertiseAddress");
        let mut addresses: Vec<(&str, &Origin)> =
            advertised.text().map(|text| (text, advertised.origin)).into_iter().collect();
        addresses
            .extend(of_kubelet.iter().flat_map(|flag| flag.value.split(',').map(|text| (text.trim(), &flag.origin))));
        addresses.retain(|(text, _)| {
            !text.is_empty() && *text != PLACEHOLDERS[0] && !text.parse().is_ok_and(|it: IpAddr| it.is_unspecified())
        });
        let name = self.machine(&registration.at("name"), role, &addresses);
        if let Some((address, _)) = addresses.first().filter(|_| is_master) {
            self.masters.push(((*address).to_owned(), name.clone()));
        }
        // What the first master has is what people want of every master.
        let scope = name.as_deref().filter(|_| !is_first).map_or(["roles", role], |name| ["nodes", name]);
        self.flags(Program::Kubelet, flags, &[], &scope);
        self.taints(&registration.at("taints"), is_master, &scope);
        let socket = registration.at("criSocket");
        socket.text().inspect(|text| self.runtime(text, socket.origin));
        for phase in document.at("skipPhases").items() {
            if phase.is(&["addon/kube-proxy"]) {
                self.draft.set_text(&["kube_proxy"], "none", phase.origin);
            } else if phase.is(&["addon/coredns"]) {
                self.draft.set_text(&["addons", "dns"], "false", phase.origin);
            } else {
                phase.is(&["preflight", "show-join-command", "upload-certs"]);
            }
        }
        if document.at("patches.directory").peek().is_some() {
            self.leave(
                &document.at("patches"),
                "is not applied",
                "import the running pods too, which have the patches' flags",
            );
        }
    }

    /// Returns its name in `nodes`, unless too little is known of it.
    fn machine(&mut self, field: &Cursor, role: &str, addresses: &[(&str, &Origin)]) -> Option<String> {
        let given = field.text().filter(|name| *name != PLACEHOLDERS[1]).map(str::to_lowercase);
        let nodes = self.draft.get(&["nodes"]);
        let has_address =
            |node: &Node| node.items_of("ip").iter().any(|ip| addresses.iter().any(|(it, _)| ip.text() == Some(it)));
        let listed = nodes
            .into_iter()
            .flat_map(Node::entries)
            .find(|(name, entry)| Some(*name) == given.as_ref() || has_address(&entry.node));
        let name = match (listed, given) {
            (Some((name, _)), _) => name.clone(),
            (None, Some(name)) if role == "minion" || !addresses.is_empty() => name,
            (None, None) if !addresses.is_empty() => {
                format!("{role}-{}", nodes.map_or(0, |nodes| nodes.entries().count()))
            }
            (None, given) => {
                given.inspect(|_| {
                    self.leave(field, "names a master that has no address", "add it to `nodes`, with its `ip`")
                });
                return None;
            }
        };
        self.draft.set_text(&["nodes", &name, "role"], role, field.origin);
        self.draft.get(&["nodes", &name])?;
        for (address, origin) in addresses {
            let had = self.draft.texts(&["nodes", &name, "ip"]);
            match had.iter().find(|had| had.contains(':') == address.contains(':')) {
                None => self.draft.add_text(&["nodes", &name, "ip"], address, origin),
                Some(had) if had.parse::<IpAddr>() == address.parse() => {}
                Some(had) => self.draft.leave(
                    origin.span(),
                    format!("{name} has the address {had} already"),
                    "a node has one of each family",
                ),
            }
        }
        Some(name)
    }

    fn taints(&mut self, list: &Cursor, is_master: bool, scope: &[&str]) {
        let mut keeps_pods_off = list.peek().is_none();
        for taint in list.items() {
            let [key, value, effect] = ["key", "value", "effect"].map(|name| taint.at(name).text().unwrap_or_default());
            if is_master && MASTERS_TAINTS.contains(&key) && effect == "NoSchedule" {
                keeps_pods_off = true;
            } else {
                let value = if value.is_empty() { String::new() } else { format!("={value}") };
                self.draft.add_text(&[scope, &["taints"]].concat(), &format!("{key}{value}:{effect}"), taint.origin);
            }
        }
        if is_master && !keeps_pods_off {
            self.draft.set_text(&["schedulable_masters"], "true", list.origin);
        }
    }

    pub(super) fn runtime(&mut self, socket: &str, origin: &Origin) {
        if !socket.ends_with("/containerd.sock") {
            self.draft.leave(origin.span(), "this is the socket of another runtime", "kubekiln's nodes run containerd");
        }
    }
}
