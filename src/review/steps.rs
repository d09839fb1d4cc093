//! The steps of Kubernetes and etcd that running nodes cannot take, and masters that would start an etcd of their own.
//!
//! templates/script/versions.sh refuses the same steps on a node, from the same lines of the same files.

use std::cmp::Ordering;
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex_lite::Regex;

use super::Snapshot;
use crate::kubernetes::{Program, Release, Version};
use crate::layout::NODE_ENV;
use crate::node::NodeConfig;

const PROVISIONED: &str = "/etc/kubekiln/provisioned";
const KUBELET_FILES: [&str; 2] = ["/etc/kubekiln/downloads", "/etc/systemd/system/kubelet.service"];
const ETCD_FILES: [&str; 2] =
    ["/etc/kubernetes/manifests/etcd.yaml", "/etc/systemd/system/etcd-member.service.d/10-kubekiln.conf"];
const ETCD_DROPINS: &str = "/etc/systemd/system/etcd-member.service.d/";

/// For each minor of etcd 3, the least patch from which it may go on to the next. Below 3.5.26, members that were
/// removed can come back in 3.6. The guide to 3.7 asks for 3.6.11.
const LEAST_ETCD_PATCHES: [(u32, u32); 2] = [(5, 26), (6, 11)];

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Refusal {
    /// Its name in JSON.
    pub kind: &'static str,
    /// With the way round.
    pub reason: String,
}

/// Each refused step, with the nodes that would take it.
pub type Refusals = IndexMap<Refusal, Vec<String>>;

pub fn refusals<'a>(old: &Snapshot, new: &Snapshot, names: impl IntoIterator<Item = &'a String>) -> Refusals {
    let mut found = Refusals::new();
    for name in names {
        let (Some(before), Some(after)) = (old.machines.get(name), new.machines.get(name)) else { continue };
        let steps = if after.is_stack {
            vec![of_stack(old, new, &after.config)]
        } else {
            of_node(&before.config, &after.config)
        };
        steps.into_iter().flatten().for_each(|refusal| found.entry(refusal).or_default().push(name.clone()));
    }
    found
}

fn of_node(old: &NodeConfig, new: &NodeConfig) -> Vec<Option<Refusal>> {
    let is_alike = |path, name| setting(old, path, name) == setting(new, path, name);
    if !(is_same_cluster(old, new) && is_alike(PROVISIONED, "role") && is_alike(NODE_ENV, "NODE_NAME")) {
        return Vec::new();
    }
    vec![
        kubelet_minor(old).zip(kubelet_minor(new)).and_then(|(old, new)| kubernetes_step(old, new)),
        etcd_release(old).zip(etcd_release(new)).and_then(|(old, new)| etcd_step(old, new)),
    ]
}

/// A stack's nodes are not in the tree, so its parameters stand for them. A Magnum driver only makes new clusters.
fn of_stack(old: &Snapshot, new: &Snapshot, files: &NodeConfig) -> Option<Refusal> {
    let minor = |side: &Snapshot| Some(Version::parse(side.parameters.get("kube_version")?)?.minor);
    let is_classic = |side: &Snapshot| side.parameters.get("os").is_some_and(|os| os == "container-linux");
    let is_same_cluster =
        old.parameters.get("cluster_name") == new.parameters.get("cluster_name") && is_classic(old) == is_classic(new);
    kubernetes_step(minor(old)?, minor(new)?).filter(|_| is_same_cluster && files.file("pyproject.toml").is_none())
}

/// No cluster goes from Container Linux to another system.
fn is_same_cluster(old: &NodeConfig, new: &NodeConfig) -> bool {
    let [old, new] = [old, new].map(|config| {
        (setting(config, PROVISIONED, "cluster_name"), setting(config, PROVISIONED, "os") == Some("container-linux"))
    });
    old.0.is_some() && old == new
}

fn kubernetes_step(old: u32, new: u32) -> Option<Refusal> {
    let step = format!("Kubernetes v1.{old} to v1.{new}");
    let (kind, reason) = if new < old {
        (
            "downgrade",
            format!("{step} is a downgrade, which Kubernetes does not support: stay at a release of v1.{old}"),
        )
    } else if new - old > 1 {
        ("skipped-minor", format!("{step} skips a minor release: bring every node to v1.{} first", old + 1))
    } else {
        return None;
    };
    Some(Refusal { kind, reason })
}

fn etcd_step(
    Release { minor: old, patch }: Release,
    Release { minor: new, patch: new_patch }: Release,
) -> Option<Refusal> {
    let step = format!("etcd 3.{old}.{patch} to 3.{new}.{new_patch}");
    let least = LEAST_ETCD_PATCHES.into_iter().find(|(minor, _)| *minor == old).map_or(0, |(_, least)| least);
    let (kind, reason) = match new.cmp(&old) {
        Ordering::Less => (
            "etcd-downgrade",
            format!(
                "{step} is a downgrade, and 3.{new} cannot read the data of 3.{old}: keep a release of 3.{old} in images.etcd"
            ),
        ),
        Ordering::Greater if new - old > 1 => (
            "etcd-skipped-minor",
            format!("{step} skips a minor release: bring every master to 3.{} first, with images.etcd", old + 1),
        ),
        Ordering::Greater if patch < least => (
            "etcd-patch-too-old",
            format!(
                "{step} is not safe from below 3.{old}.{least}: bring every master to 3.{old}.{least} or later first, \
                 by updating it with kube_version as it was, or with images.etcd"
            ),
        ),
        _ => return None,
    };
    Some(Refusal { kind, reason })
}

/// The masters that the old cluster's etcd does not know by this name and address, and that are not told to join it.
pub fn founders<'a>(old: &Snapshot, new: &Snapshot, names: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let is_master = |config: &NodeConfig| setting(config, PROVISIONED, "role") == Some("master");
    let old_masters: Vec<&NodeConfig> =
        old.machines.values().map(|subject| &subject.config).filter(|config| is_master(config)).collect();
    let identity = |config| ["NODE_NAME", "NODE_IP"].map(|name| setting(config, NODE_ENV, name));
    let is_founder = |config| {
        is_master(config)
            && old_masters.iter().any(|master| is_same_cluster(master, config))
            && old_masters.iter().all(|master| identity(master) != identity(config))
            && !joins(config)
    };
    // Two files of user data have no name, and say nothing of the cluster's other masters.
    let names = names.into_iter().filter(|name| !name.is_empty());
    names.filter(|name| new.machines.get(*name).is_some_and(|subject| is_founder(&subject.config))).cloned().collect()
}

/// By a flag, a variable or a settings file.
fn joins(config: &NodeConfig) -> bool {
    static EXISTING: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?i)initial.cluster.state\W+(value\W+)?existing").ok());
    let etcd = lines(config, &ETCD_FILES).collect::<String>();
    let is_etcds = |path: &str| ETCD_FILES.contains(&path) || path.starts_with(ETCD_DROPINS) || etcd.contains(path);
    let mut texts = config.files.iter().filter(|file| is_etcds(&file.path)).filter_map(|file| file.text());
    texts.any(|text| EXISTING.as_ref().is_some_and(|pattern| pattern.is_match(text)))
}

fn lines<'a>(config: &'a NodeConfig, paths: &[&str]) -> impl Iterator<Item = &'a str> {
    paths.iter().filter_map(|path| config.file(path)?.text()).flat_map(str::lines)
}

fn setting<'a>(config: &'a NodeConfig, path: &str, name: &str) -> Option<&'a str> {
    config.file(path)?.text()?.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='))
}

fn kubelet_minor(config: &NodeConfig) -> Option<u32> {
    let version = lines(config, &KUBELET_FILES).find_map(|line| {
        line.strip_prefix("kubelet kubelet-").or(line.strip_prefix("Environment=KUBELET_IMAGE_TAG="))
    })?;
    version.strip_prefix("v1.")?.split_once('.')?.0.parse().ok()
}

/// `None` for a tag that is no version, of which nothing can be said.
fn etcd_release(config: &NodeConfig) -> Option<Release> {
    let image = lines(config, &ETCD_FILES).find_map(|line| {
        line.trim_start_matches([' ', '-']).strip_prefix("image:").or(line.strip_prefix("Environment=ETCD_IMAGE_TAG="))
    })?;
    Release::parse(Program::Etcd, image.split('@').next()?.rsplit(':').next()?)
}
