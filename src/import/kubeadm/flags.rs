//! A component's flags: as parameters where kubekiln has one, and otherwise in `extra_args`.

use indexmap::IndexMap;

use super::Importer;
use super::paths::Mount;
use crate::document::{Node, Origin};
use crate::import::cursor::Cursor;
use crate::import::draft::{Named, nested};
use crate::kubernetes::Program::{self, ApiServer, ControllerManager, Etcd, Kubelet, Proxy};
use crate::kubernetes::flags;
use crate::secret_scan;

/// What kubeadm sets unasked and kubekiln does not, with the reason. An empty value stands for any.
const IMPLICIT: [(Program, &str, &str, &str); 9] = [
    (ApiServer, "kubelet-preferred-address-types", "InternalIP,ExternalIP,Hostname", "every node has an InternalIP"),
    (ControllerManager, "controllers", "*,bootstrapsigner,tokencleaner", "only `kubeadm join` needs the last two"),
    (ControllerManager, "cluster-name", "", "only a cloud provider inside the program reads it"),
    (ControllerManager, "requestheader-client-ca-file", "", "no proxy stands before it"),
    (Etcd, "snapshot-count", "10000", "etcd's default holds"),
    (Etcd, "experimental-initial-corrupt-check", "true", "etcd's default holds"),
    (Etcd, "feature-gates", "InitialCorruptCheck=true", "etcd's default holds"),
    (Etcd, "experimental-watch-progress-notify-interval", "5s", "the API server asks for progress itself"),
    (Etcd, "watch-progress-notify-interval", "5s", "the API server asks for progress itself"),
];
const OUR_WAYS: [&str; 3] = [
    "Certificates, kubeconfigs and the way that nodes join are kubekiln's own, and Secrets are encrypted in etcd.",
    "Pods cannot reach a cloud's metadata service. If yours need it, set `metadata_guard: false`.",
    "The control plane serves no profiles, unless `extra_args` sets `profiling`.",
];
/// kubekiln works these out for each node.
pub const OF_NODE: [&str; 10] = [
    "advertise-address",
    "name",
    "advertise-client-urls",
    "listen-client-urls",
    "listen-peer-urls",
    "initial-advertise-peer-urls",
    "initial-cluster",
    "initial-cluster-state",
    "hostname-override",
    "node-ip",
];
const PARAMETERS: [(Program, &str, &str); 6] = [
    (ApiServer, "service-cluster-ip-range", "service_cidr"),
    (ApiServer, "secure-port", "kubernetes_port"),
    (ControllerManager, "service-cluster-ip-range", "service_cidr"),
    (ControllerManager, "cluster-cidr", "pod_cidr"),
    (ControllerManager, "node-cidr-mask-size-ipv4", "flannel_network_subnetlen"),
    (Proxy, "proxy-mode", "kube_proxy"),
];
const OIDC: [&str; 7] =
    ["issuer-url", "client-id", "username-claim", "username-prefix", "groups-claim", "groups-prefix", "signing-algs"];
/// How the names end of flags whose file must be there.
const READERS: [&str; 7] = ["file", "config", "certificate", "key", "authority", "conf", "-ca"];

pub struct Flag {
    pub name: String,
    pub value: String,
    pub origin: Origin,
}

impl Flag {
    pub fn new(name: &str, value: &str, origin: &Origin) -> Self {
        Self { name: name.trim_start_matches('-').to_owned(), value: value.to_owned(), origin: origin.clone() }
    }
}

/// `extraArgs`, which is a map in v1beta3 and a list in v1beta4.
pub fn given(arguments: &Cursor) -> Vec<Flag> {
    let flag = |name: &str, value: &Cursor, origin| {
        let is_single = value.peek().is_none_or(|node| node.text().is_some());
        is_single.then(|| Flag::new(name, value.take().and_then(Node::text).unwrap_or_default(), origin))
    };
    let of_map = arguments.entries().into_iter().filter_map(|(name, value)| flag(name, &value, value.origin));
    let of_list =
        arguments.items().into_iter().filter_map(|item| flag(item.at("name").text()?, &item.at("value"), item.origin));
    of_map.chain(of_list).collect()
}

impl Importer<'_> {
    pub(super) fn note_implicit_flags(&mut self) {
        for (program, flag, _, reason) in IMPLICIT {
            if self.draft.get(&["extra_args", program.key(), flag]).is_none()
                && flags::accepts(program.key(), flag, self.minor_of(program))
            {
                self.differs(&format!("{program} lacks kubeadm's `--{flag}`: {reason}."));
            }
        }
        OUR_WAYS.iter().for_each(|text| self.differs(text));
    }

    fn minor_of(&self, program: Program) -> u32 {
        let of_etcd = || crate::change::record::Record(&self.model.master).etcd_release().map(|release| release.minor);
        (program == Etcd).then(of_etcd).flatten().unwrap_or(self.model.minor)
    }

    /// `scope` is the path of the role or node that they are for.
    pub(super) fn flags(&mut self, program: Program, flags: Vec<Flag>, mounts: &[Mount], scope: &[&str]) {
        let has = |name: &str| flags.iter().any(|flag| flag.name == name && !flag.value.is_empty());
        let has_oidc =
            has("oidc-issuer-url") && has("oidc-client-id") && !has("oidc-ca-file") && !has("oidc-required-claim");
        if let Some(claim) =
            flags.iter().find(|flag| has_oidc && flag.name == "oidc-groups-claim" && !has("oidc-groups-prefix"))
        {
            self.draft.set_text(&["oidc", "groups_prefix"], "-", &claim.origin);
        }
        for mount in mounts {
            let is_named = flags.iter().any(|flag| mount.on_host(&flag.value).is_some());
            if !is_named && mount.host != mount.pod {
                let help = "kubekiln mounts a path at the same place in the pod; move it on the host, and add it to `extra_volumes`";
                self.draft.leave(mount.origin.span(), "no flag names this volume, and its two paths differ", help);
            } else if !is_named {
                let is_read_only = mount.is_read_only.to_string();
                self.draft.set_text(
                    &["extra_volumes", program.key(), &mount.host, "read_only"],
                    &is_read_only,
                    &mount.origin,
                );
            }
        }
        let mut by_name = IndexMap::<String, Vec<Flag>>::new();
        flags.into_iter().for_each(|flag| by_name.entry(flag.name.replace('_', "-")).or_default().push(flag));
        for (name, mut all) in by_name {
            for flag in &mut all {
                self.place_file(program, flag, mounts, scope);
            }
            let Some(flag) = all.last() else { continue };
            let oidc = name.strip_prefix("oidc-").filter(|key| has_oidc && OIDC.contains(key));
            if let Some(key) = oidc {
                self.draft.set_text(&["oidc", &key.replace('-', "_")], &flag.value, &flag.origin);
            } else if all.len() > 1
                || !(self.as_parameter(program, &name, flag, scope) || self.is_ours(program, &name, &flag.value))
            {
                self.carry(program, &name, &all, scope);
            }
        }
    }

    /// Gives a path its place on a node of kubekiln's.
    fn place_file(&mut self, program: Program, flag: &mut Flag, mounts: &[Mount], scope: &[&str]) {
        let innermost =
            mounts.iter().filter(|mount| mount.on_host(&flag.value).is_some()).max_by_key(|mount| mount.pod.len());
        let path = innermost.and_then(|mount| mount.on_host(&flag.value)).unwrap_or(flag.value.clone());
        let is_read = path.starts_with('/')
            && READERS.iter().any(|end| flag.name.ends_with(end))
            && !flag.name.contains("log-file");
        let ours = self.our_path(&path);
        if ours.is_none() && is_read {
            let scope = if [Kubelet, Proxy].contains(&program) { scope } else { &["roles", "master"] };
            let scope = scope.iter().map(|key| (*key).to_owned()).collect();
            self.draft.named.push(Named { path: path.clone(), scope, origin: flag.origin.clone() });
        }
        flag.value = ours.unwrap_or(path);
    }

    /// Whether kubekiln has a parameter for it, which is then set.
    fn as_parameter(
        &mut self,
        program: Program,
        name: &str,
        Flag { value, origin, .. }: &Flag,
        scope: &[&str],
    ) -> bool {
        let items = || value.split(',').map(str::trim).filter(|item| !item.is_empty());
        let is_ipv4 = || self.draft.texts(&["pod_cidr"]).iter().all(|range| !range.contains(':'));
        let name = if name == "node-cidr-mask-size" && is_ipv4() { "node-cidr-mask-size-ipv4" } else { name };
        if let Some((.., parameter)) = PARAMETERS.iter().find(|(owner, flag, _)| *owner == program && *flag == name) {
            return self.draft.try_set(&[parameter], Node::quoted(value, origin.clone())).is_ok();
        }
        match (program, name) {
            (_, "cloud-provider") if value == "external" => self.draft.set_text(&["cloud_provider"], value, origin),
            (ApiServer, "enable-admission-plugins") => {
                for plugin in items().filter(|plugin| *plugin != "NodeRestriction") {
                    self.draft.add_text(&["admission_control_list"], plugin, origin);
                }
                if items().all(|plugin| plugin != "NodeRestriction") {
                    self.differs("kube-apiserver has NodeRestriction in `--enable-admission-plugins` too.");
                }
            }
            (Kubelet, "node-labels") if items().all(|item| item.contains('=')) => {
                for (key, text) in items().filter_map(|item| item.split_once('=')) {
                    self.draft.set_text(&[scope, &["labels", key]].concat(), text, origin);
                }
            }
            (Kubelet, "register-with-taints") => {
                items().for_each(|taint| self.draft.add_text(&[scope, &["taints"]].concat(), taint, origin));
            }
            (Kubelet, "pod-infra-container-image") => self.draft.set_text(&["images", "pause"], value, origin),
            (Kubelet, "container-runtime-endpoint") => self.runtime(value, origin),
            _ => return false,
        }
        true
    }

    /// Whether the program behaves the same without it in `extra_args`, or the difference is one of kubekiln's.
    fn is_ours(&self, program: Program, name: &str, value: &str) -> bool {
        let domain = self.draft.text("cluster_domain").unwrap_or("cluster.local");
        let is_implicit = |(owner, flag, usual, _): &(Program, &str, &str, &str)| {
            *owner == program && *flag == name && ["", value].contains(usual)
        };
        match (program, name) {
            (ApiServer, "service-account-issuer") => value == format!("https://kubernetes.default.svc.{domain}"),
            (Proxy, "cluster-cidr") => value.replace(' ', "") == self.draft.texts(&["pod_cidr"]).join(","),
            // A kubelet's flag goes over its file, even with the default value.
            (Kubelet, _) => (name, value) == ("cgroup-driver", "systemd"),
            _ if IMPLICIT.iter().any(is_implicit) => true,
            _ => {
                let default =
                    || flags::fact(program, name, self.minor_of(program)).filter(|fact| fact.is_exact)?.default;
                self.model.flag(program, name).or_else(default) == Some(value)
            }
        }
    }

    fn carry(&mut self, program: Program, name: &str, all: &[Flag], scope: &[&str]) {
        let origin = &all[0].origin;
        let is_in = |address: &str| {
            let words = all.iter().flat_map(|flag| flag.value.split([',', '/', '[', ']', '=']));
            words
                .into_iter()
                .any(|word| word == address || word.rsplit_once(':').is_some_and(|(host, _)| host == address))
        };
        let master = self.masters.iter().find(|(address, _)| is_in(address)).cloned();
        let is_own_address = master.as_ref().is_some_and(|(address, _)| *address == all[0].value);
        let node = match master {
            _ if OF_NODE.contains(&name) && (is_own_address || all[0].value.is_empty()) => return,
            _ if OF_NODE.contains(&name) => {
                let help = "kubekiln sets it for each node, from `nodes`; if that is not enough, set it under the node's `extra_args`";
                return self.draft.leave(origin.span(), format!("`--{name}` of {program} is for one machine"), help);
            }
            _ if name.starts_with("oidc-")
                || name.ends_with("issuer")
                || name.ends_with("audiences")
                || name == "etcd-servers" =>
            {
                None
            }
            Some((_, None)) => {
                let message = format!("`--{name}` of {program} has the address of one master");
                return self.draft.leave(origin.span(), message, "set it under each master's `extra_args`");
            }
            Some((_, node)) => node,
            None => None,
        };
        let scope = node.as_deref().map_or(scope.to_vec(), |node| vec!["nodes", node]);
        let text = |flag: &Flag| Node::quoted(&flag.value, flag.origin.clone());
        let value = match all {
            [only] if secret_scan::find(&only.value).is_empty() => text(only),
            [only] => {
                let path = self.draft.attach(&format!("{program}.{name}"), only.value.as_bytes(), true);
                nested(&["file"], Node::quoted(&path, origin.clone()))
            }
            _ => Node::list(all.iter().map(text).collect(), origin.clone()),
        };
        self.draft.set(&[&scope[..], &["extra_args", program.key(), name]].concat(), value);
    }
}
