//! What can be at a path on a node.

use crate::components::containerd;
use crate::components::model::Setup;
use crate::layout::{
    CNI_PLUGINS, CONTAINERD_SOCKET, KUBECTL, KUBELET_KUBECONFIG, KUBELET_PKI, KUBELET_PROGRAM, POD_DIRECTORY,
    is_system_path, is_within,
};
use crate::node::{File, Maker, NodeConfig, UnitState};
use crate::secret_scan::PLACEHOLDER;

/// What kubekiln's own units and the kubelet make at boot, besides the files in `kube_certs_path`.
const MADE_AT_BOOT: [&str; 10] = [
    "/etc/kubernetes/manifests",
    KUBECTL,
    KUBELET_PROGRAM,
    CNI_PLUGINS,
    CONTAINERD_SOCKET,
    "/run/flannel",
    "/run/kubekiln",
    KUBELET_KUBECONFIG,
    KUBELET_PKI,
    "/var/run/containerd/containerd.sock",
];

/// The system keeps its public CAs in these, each under a name of its own.
const CA_STORES: [&str; 3] = ["/etc/ssl/certs", "/etc/pki/tls", "/etc/pki/ca-trust"];

pub struct World<'a> {
    pub setup: &'a Setup<'a>,
    pub config: &'a NodeConfig,
    pub has_overrides: bool,
}

impl World<'_> {
    /// Whether `path` is rendered, made at boot, or known to be on the system.
    pub fn has(&self, path: &str, is_folder: bool) -> bool {
        let is_it = |other: &str| if is_folder { is_within(other, path) } else { other == path };
        let mut from_ignition = ["files", "links", "directories"].into_iter().flat_map(|kind| self.storage(kind));
        self.config.files.iter().any(|file| is_it(&file.path))
            || self.certificates().iter().any(|made| is_it(made))
            || from_ignition.any(is_it)
            || MADE_AT_BOOT.iter().any(|made| is_within(path, made) || is_it(made))
            || containerd::moved_socket(&self.setup.facts) == Some(path)
            || is_system_path(path)
    }

    /// The files that the node makes in `kube_certs_path`.
    pub fn certificates(&self) -> Vec<String> {
        let folder = &self.setup.facts.given.kube_certs_path;
        self.setup.certificate_files().iter().map(|name| format!("{folder}/{name}")).collect()
    }

    /// What might put something at `path`, as a message names it. `None` if nothing can.
    pub fn maker_of(&self, path: &str) -> Option<String> {
        let makers = || self.config.files.iter().filter(|file| file.provenance.maker == Maker::User && runs(file));
        let folder = crate::layout::folder_of(path);
        let naming = |name: &str| makers().find(|file| file.text().is_some_and(|text| text.contains(name)));
        let is_above = |other: &str| is_within(path, other);
        let merges = self.config.system.other.get("ignition").is_some_and(|it| !it["config"]["merge"].is_null());
        if let Some(file) = naming(path).or(naming(folder)).or(makers().next()) {
            Some(file.path.clone())
        } else if merges || self.storage("links").chain(self.storage("filesystems")).any(is_above) {
            Some("`ignition`".to_owned())
        } else if let Some(folder) = self.setup.facts.profile.settings.mounts.keys().find(|it| is_above(it)) {
            Some(format!("whoever filled the disk on {folder}"))
        } else if CA_STORES.into_iter().any(is_above) {
            Some("the system".to_owned())
        } else if self.has_overrides {
            Some("one of your templates".to_owned())
        } else {
            let units = self.setup.facts.profile.units.iter().map(|unit| &unit.name);
            let mut enabled = units.filter(|name| self.config.system.units.get(*name) == Some(&UnitState::Enabled));
            enabled.next().cloned()
        }
    }

    /// Whether a unit, a script or a pod of the user's has `text` in it.
    pub fn users_mention(&self, text: &str) -> bool {
        let mut users = self.config.files.iter().filter(|file| file.provenance.maker == Maker::User);
        users.any(|file| (file.unit().is_some() || runs(file)) && file.text().is_some_and(|all| all.contains(text)))
    }

    fn storage(&self, kind: &str) -> impl Iterator<Item = &str> {
        let entries = self.config.system.other.get("storage").and_then(|storage| storage[kind].as_array());
        entries.into_iter().flatten().filter_map(|entry| entry["path"].as_str())
    }
}

/// Whether the file runs a program, mounts something, or has systemd make files.
fn runs(file: &File) -> bool {
    let acts = |text: &str| ["Exec", "What=", "Listen", PLACEHOLDER].iter().any(|word| text.contains(word));
    (file.unit().is_some() && file.text().is_some_and(acts))
        || file.mode & 0o111 != 0
        || [POD_DIRECTORY, "/etc/tmpfiles.d/", "/etc/extensions/", "/etc/fstab"]
            .iter()
            .any(|it| file.path.starts_with(it))
}
