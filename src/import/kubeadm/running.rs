//! What `kubectl get` prints of a running cluster: kubeadm's ConfigMaps, and the pods of its masters.

use super::Importer;
use super::flags::{Flag, OF_NODE};
use super::paths::Mount;
use crate::change::record::Record;
use crate::diagnostic::Diagnostics;
use crate::document::{Node, Origin, Parsed, parse_yaml};
use crate::import::cursor::Cursor;
use crate::kubernetes::{Program, Release};
use crate::params::SHARED_FLAGS;
use crate::source::Source;

const COMPONENTS: [(&str, Program); 4] = [
    ("kube-apiserver", Program::ApiServer),
    ("kube-controller-manager", Program::ControllerManager),
    ("kube-scheduler", Program::Scheduler),
    ("etcd", Program::Etcd),
];
/// The keys of ConfigMaps that hold a document.
const EMBEDDED: [&str; 3] = ["ClusterConfiguration", "kubelet", "config.conf"];
/// How the names of the volumes begin that kubeadm gives every such pod.
const OWN_VOLUMES: [&str; 8] =
    ["k8s-certs", "ca-certs", "etc-", "usr-", "kubeconfig", "flexvolume-dir", "etcd-certs", "etcd-data"];

/// Adds the documents of a file, with those in its lists and ConfigMaps.
pub fn unwrap(parsed: &Parsed, documents: &mut Vec<Node>, diagnostics: &mut Diagnostics) {
    diagnostics.extend(parsed.repeated.iter().take(crate::limits::ERRORS).map(|key| key.diagnostic()));
    for (root, _) in &parsed.documents {
        let is_list = root.text_of("kind").is_some_and(|kind| kind.ends_with("List"));
        for object in if is_list { root.items_of("items") } else { std::slice::from_ref(root) } {
            if object.text_of("kind") != Some("ConfigMap") {
                documents.push(object.clone());
                continue;
            }
            for key in EMBEDDED {
                let Some((text, place)) =
                    object.get("data").and_then(|data| data.text_of(key).zip(data.key_place(&[key])))
                else {
                    continue;
                };
                // The blank lines give each of its lines the number that it has in the file.
                match parse_yaml(&Source::new(&place.source.name, "\n".repeat(place.line()) + text)) {
                    Ok(inner) => documents.extend(inner.documents.into_iter().map(|(root, _)| root)),
                    Err(error) => diagnostics.push(*error),
                }
            }
        }
    }
}

fn program_of(pod: &Cursor) -> Option<Program> {
    let component = pod.at("metadata.labels.component").text()?;
    COMPONENTS.iter().find(|(name, _)| *name == component).map(|(_, program)| *program)
}

fn container<'a>(pod: &Cursor<'a>) -> Cursor<'a> {
    pod.at("spec.containers").items().into_iter().next().unwrap_or_else(|| pod.at("spec.containers"))
}

fn flags_of(pod: &Cursor) -> Vec<Flag> {
    let words = ["command", "args"].map(|key| container(pod).at(key).items()).concat();
    let mut words = words.iter().filter_map(|word| Some((word.text()?, word.origin))).peekable();
    let mut flags = Vec::new();
    while let Some((word, origin)) = words.next() {
        if word.starts_with('-') {
            let mut apart =
                || (word, words.next_if(|(next, _)| !next.starts_with('-')).map_or("true", |(next, _)| next));
            let (name, value) = word.split_once('=').unwrap_or_else(&mut apart);
            flags.push(Flag::new(name, value, origin));
        }
    }
    flags
}

/// That of an API server's master.
pub fn address(pod: &Cursor) -> Option<String> {
    flags_of(pod).into_iter().find(|flag| flag.name == "advertise-address").map(|flag| flag.value)
}

fn tag<'a>(pod: &Cursor<'a>) -> Option<&'a str> {
    container(pod).at("image").text()?.split('@').next()?.rsplit(':').next()
}

impl Importer<'_> {
    /// It has what the configuration has, and what people have edited by hand since.
    pub(super) fn pod(&mut self, pod: &Cursor) {
        pod.take();
        let Some(program) = program_of(pod) else {
            let help = "if it is a static pod of your own, add its manifest to `files`";
            return self.draft.leave(pod.at("metadata.name").span(), "this pod is none of kubeadm's", help);
        };
        let is_local = |flag: &Flag| flag.name == "etcd-servers" && !self.has_external_etcd;
        let flags = flags_of(pod)
            .into_iter()
            .filter(|flag| !OF_NODE.contains(&flag.name.as_str()) && !is_local(flag))
            .collect();
        let volumes = pod.at("spec.volumes").items();
        let mount = |mount: &Cursor| {
            let name = mount.at("name").text().filter(|name| !OWN_VOLUMES.iter().any(|own| name.starts_with(own)))?;
            let host =
                volumes.iter().find(|volume| volume.at("name").text() == Some(name))?.at("hostPath.path").text()?;
            let (host, pod) = (host.to_owned(), mount.at("mountPath").text()?.to_owned());
            Some(Mount { host, pod, is_read_only: mount.at("readOnly").is_on(), origin: mount.origin.clone() })
        };
        let mounts: Vec<Mount> = container(pod).at("volumeMounts").items().iter().filter_map(mount).collect();
        self.flags(program, flags, &mounts, &[]);
        self.variables(program, &container(pod).at("env"));
        if let Some(other) = pod.at("spec.containers").items().get(1) {
            self.draft.leave(
                other.span(),
                "kubeadm's pod has no second container",
                "run it as a static pod of its own, in `files`",
            );
        }
    }

    /// The parameter `kubeadm`, with what a master needs beside those of `pods`.
    pub(super) fn join(&mut self, pods: &[&Cursor], has_configuration: bool) {
        let Some(first) = pods.first() else { return };
        let of = |program| pods.iter().copied().filter(move |pod| program_of(pod) == Some(program));
        let found = [Program::ApiServer, Program::ControllerManager, Program::Etcd].map(|program| of(program).next());
        let ([Some(api), Some(_), Some(etcd)], true) = (found, has_configuration) else {
            let help = "to join that cluster, import kubeadm's ConfigMaps and all pods of the control plane; its masters must run its etcd";
            return self.draft.leave(first.span(), "these pods do not describe a cluster that kubekiln can join", help);
        };
        for pod in of(Program::ApiServer) {
            address(pod).inspect(|address| self.draft.add_text(&["kubeadm", "masters"], address, pod.origin));
            self.draft.set_text(
                &["kubeadm", "version"],
                tag(pod).unwrap_or_default(),
                container(pod).at("image").origin,
            );
        }
        self.draft.set_text(&["kubeadm", "etcd_version"], tag(etcd).unwrap_or_default(), etcd.origin);
        for (program, name, _) in SHARED_FLAGS {
            for pod in of(program) {
                let values: Vec<String> =
                    flags_of(pod).into_iter().filter(|flag| flag.name == name).map(|flag| flag.value).collect();
                if !values.is_empty() {
                    self.draft.set_text(&["kubeadm", "flags", name], &values.join(","), pod.origin);
                }
            }
        }
        let masks =
            of(Program::ControllerManager).flat_map(flags_of).filter(|flag| flag.name == "node-cidr-mask-size-ipv4");
        masks.for_each(|flag| self.draft.set_text(&["kubeadm", "flags", &flag.name], &flag.value, &flag.origin));
        let minor = |release: Option<Release>| release.map(|release| release.minor);
        let theirs = minor(tag(etcd).and_then(|tag| Release::parse(Program::Etcd, tag)));
        if theirs != minor(Record(&self.model.master).etcd_release()) && self.draft.get(&["images", "etcd"]).is_none() {
            self.copy(&container(etcd).at("image"), &["images", "etcd"]);
        }
        if self.draft.get(&["addons", "dns"]).is_none() {
            self.draft.set_text(&["cluster_dns", "port"], "53", &Origin::Default);
        }
        self.draft
            .comments
            .insert("kubeadm", "The cluster that the new nodes join. Remove this once its last master has gone.");
        if self.draft.get(&["kube_version"]).is_none() {
            self.draft.set_text(&["kube_version"], tag(api).unwrap_or_default(), api.origin);
        }
    }
}
