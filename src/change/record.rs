//! What a node was given: who it is, its releases, and what kubekiln owns there. Only this module reads those from its files.

use crate::kubernetes::{Program, Release};
use crate::layout::{
    CLUSTER_ENV, DOWNLOADS, ETCD_DROPIN, ETCD_MANIFEST, KUBELET_SERVICE, NODE_ENV, OWNED_BY_NODE, OWNED_BY_ROLE,
    PROVISIONED,
};
use crate::node::NodeConfig;

pub const KUBELET_FILES: [&str; 2] = [DOWNLOADS, KUBELET_SERVICE];
pub const ETCD_FILES: [&str; 2] = [ETCD_MANIFEST, ETCD_DROPIN];
pub const LEDGERS: [&str; 2] = [OWNED_BY_ROLE, OWNED_BY_NODE];
/// The keys in [`PROVISIONED`] that can differ between two configs of one machine.
pub const FIRST_BOOT_DIGEST: &str = "ignition_and_kernel_arguments";
pub const LISTED_ARGUMENTS: &str = "kernel_arguments";
/// With another value of one of these, a config is for another machine.
pub const IDENTITY: [(&str, &str); 3] = [(PROVISIONED, "cluster_name"), (PROVISIONED, "role"), (NODE_ENV, "NODE_NAME")];

#[derive(Clone, Copy)]
pub struct Record<'a>(pub &'a NodeConfig);

/// The value of `key` among `KEY=VALUE` lines, without its quotes.
pub fn setting<'t>(text: &'t str, key: &str) -> Option<&'t str> {
    let value = text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='))?;
    Some(value.trim_matches(['"', '\'']))
}

/// The lines of a file, without those that may change in place.
pub fn fixed_lines(text: &str) -> impl Iterator<Item = &str> {
    let may_change = |line: &str| [FIRST_BOOT_DIGEST, LISTED_ARGUMENTS].iter().any(|key| setting(line, key).is_some());
    text.lines().filter(move |line| !may_change(line) && !line.starts_with('#'))
}

impl<'a> Record<'a> {
    /// The files that it is read from.
    pub fn files() -> impl Iterator<Item = &'static str> {
        [PROVISIONED, NODE_ENV].into_iter().chain(LEDGERS).chain(KUBELET_FILES).chain(ETCD_FILES)
    }

    /// Empty if there is no such file.
    pub fn text(self, path: &str) -> &'a str {
        self.0.file(path).and_then(|file| file.text()).unwrap_or_default()
    }

    pub fn setting(self, path: &str, key: &str) -> Option<&'a str> {
        setting(self.text(path), key)
    }

    pub fn is_master(self) -> bool {
        self.setting(PROVISIONED, "role") == Some("master")
    }

    pub fn is_beside_kubeadm(self) -> bool {
        self.setting(CLUSTER_ENV, "BESIDE_KUBEADM").is_some()
    }

    pub fn is_classic(self) -> bool {
        self.setting(PROVISIONED, "os") == Some("container-linux")
    }

    /// No cluster goes from Container Linux to another system.
    pub fn is_of_cluster(self, other: Self) -> bool {
        let name = |record: Self| record.setting(PROVISIONED, "cluster_name");
        name(self).is_some() && name(self) == name(other) && self.is_classic() == other.is_classic()
    }

    /// The first setting that shows `other` to be another machine's, as this one has it.
    pub fn other_identity(self, other: Self) -> Option<String> {
        let (path, key) =
            IDENTITY.into_iter().find(|(path, key)| self.setting(path, key) != other.setting(path, key))?;
        Some(format!("{key}={}", self.setting(path, key).unwrap_or_default()))
    }

    pub fn lines(self, paths: &[&str]) -> impl Iterator<Item = &'a str> {
        paths.iter().flat_map(move |path| self.text(path).lines())
    }

    pub fn kubelet_minor(self) -> Option<u32> {
        let version = self.lines(&KUBELET_FILES).find_map(|line| {
            line.strip_prefix("kubelet kubelet-").or(line.strip_prefix("Environment=KUBELET_IMAGE_TAG="))
        })?;
        version.strip_prefix("v1.")?.split_once('.')?.0.parse().ok()
    }

    /// On the classic stack, only its tag.
    pub fn etcd_image(self) -> Option<&'a str> {
        let image = self.lines(&ETCD_FILES).find_map(|line| {
            let of_pod = line.trim_start_matches([' ', '-']).strip_prefix("image:");
            of_pod.or(line.strip_prefix("Environment=ETCD_IMAGE_TAG="))
        })?;
        Some(image.trim_matches([' ', '"', '\'']))
    }

    /// `None` for a tag that is no version, of which nothing can be said.
    pub fn etcd_release(self) -> Option<Release> {
        Release::parse(Program::Etcd, self.etcd_image()?.split('@').next()?.rsplit(':').next()?)
    }
}
