//! One unit, pod or other file that reads files, and the paths that it names.

use std::collections::BTreeSet;

use super::pattern::Pattern;
use super::{Effects, is_rendered, mentions};
use crate::components::derived::catalogue;
use crate::layout::{
    ADDON_DIRECTORY, ADDON_PLAN, CONTAINERD_CONFIG, KUBECONFIG_DIRECTORY, KUBELET_CONFIG, OWNED_BY_NODE, OWNED_BY_ROLE,
    PKI_DIRECTORY, POD_DIRECTORY, folder_of, is_within,
};
use crate::node::{File, NodeConfig};
use crate::secret_scan::PLACEHOLDER;

/// Files with these extensions name no other file.
const KEY_EXTENSIONS: [&str; 8] = ["pem", "key", "crt", "der", "p12", "pfx", "jks", "csv"];

/// What to assume of a user's secret whose text is a placeholder, as it is in a review.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unread {
    ReadsNothing,
    ReadsUsersFiles,
}

/// A file, by its index in the config, and for a template unit one of its instances.
pub type DependentKey = (usize, Option<String>);

pub struct Dependent {
    pub names: BTreeSet<Pattern>,
    /// The config's files that it reads.
    pub reads: Vec<usize>,
    /// What a change to one of those takes on its account.
    pub effects: Effects,
}

impl Dependent {
    /// `odd` are the config's [`odd_paths`].
    pub fn new(config: &NodeConfig, (index, instance): &DependentKey, odd: &[usize], unread: Unread) -> Self {
        let file = &config.files[*index];
        let names = names(file, instance.as_deref(), config);
        let mut reads = BTreeSet::new();
        for pattern in &names {
            let first = config.files.partition_point(|file| file.path.as_str() < pattern.start());
            let near = config.files.iter().enumerate().skip(first);
            let near = near.take_while(|(_, file)| file.path.starts_with(pattern.start()));
            // `$FOLDER/name` could be anywhere, but is hardly meant for one of kubekiln's files.
            let is_meant = |path| pattern.matches(path) && (!pattern.start().is_empty() || is_users(path));
            reads.extend(near.filter(|(_, file)| is_meant(&file.path)).map(|(index, _)| index));
        }
        let text = file.text().unwrap_or_default();
        reads.extend(odd.iter().filter(|other| mentions::spells_out(text, &config.files[**other].path)));
        if unread == Unread::ReadsUsersFiles && is_unread(file) {
            reads.extend((0..config.files.len()).filter(|other| is_users(&config.files[*other].path)));
        }
        let restarts_readers = |file: &File| {
            !has_one_reader(file) && !catalogue::at(&file.path).is_some_and(|(_, declared)| declared.is_for_starts)
        };
        let reads = reads.into_iter().filter(|read| read != index && restarts_readers(&config.files[*read]));
        Self { names, reads: reads.collect(), effects: Effects::new() }
    }
}

/// The files whose paths a search for words would miss.
pub fn odd_paths(config: &NodeConfig) -> Vec<usize> {
    (0..config.files.len()).filter(|index| !mentions::is_one_word(&config.files[*index].path)).collect()
}

pub fn names(file: &File, instance: Option<&str>, config: &NodeConfig) -> BTreeSet<Pattern> {
    // These name a folder, and read nothing in it.
    if file.unit().is_some_and(|(unit, _)| config.system.is_disk_unit(unit)) {
        return BTreeSet::new();
    }
    let text = file.text().filter(|_| !is_key(&file.path)).unwrap_or_default();
    let Some((_, declared)) = catalogue::at(&file.path).filter(|_| is_rendered(config)) else {
        // An add-on runs in the cluster, so its relative paths and variables mean nothing on this node.
        if file.path.starts_with(ADDON_DIRECTORY) || file.path == ADDON_PLAN {
            return mentions::in_own_text(text);
        }
        return mentions::in_users_text(file, text, instance);
    };
    let mut names = if file.path.starts_with(KUBECONFIG_DIRECTORY) {
        // The user may have a kubeconfig of their own here.
        mentions::in_users_text(file, text, None)
    } else {
        mentions::in_own_text(text)
    };
    // The user's settings in these may hold paths that are relative to the file.
    if [KUBELET_CONFIG, CONTAINERD_CONFIG].contains(&file.path.as_str()) {
        let is_beside =
            |pattern: &Pattern| pattern.literal().is_some_and(|path| is_within(path, folder_of(&file.path)));
        names.extend(mentions::in_users_text(file, text, None).into_iter().filter(is_beside));
    }
    // The user's flags can point a unit or a pod at any file. Among kubekiln's other files, the declarations hold.
    if !has_one_reader(file) && !file.path.starts_with(KUBECONFIG_DIRECTORY) {
        names.retain(|pattern| pattern.literal().is_none_or(is_users));
    }
    names.extend(declared.reads.iter().map(|path| Pattern::declared(path)));
    names
}

/// Whether the file is for systemd, the kubelet or the add-on job alone, or only lists others.
fn has_one_reader(file: &File) -> bool {
    file.unit().is_some()
        || [POD_DIRECTORY, ADDON_DIRECTORY].iter().any(|folder| file.path.starts_with(folder))
        || [OWNED_BY_ROLE, OWNED_BY_NODE].contains(&file.path.as_str())
}

/// A golden tree does not say who wrote a file, so its path has to.
pub fn is_users(path: &str) -> bool {
    path.starts_with(KUBECONFIG_DIRECTORY)
        || (catalogue::at(path).is_none() && !path.starts_with(PKI_DIRECTORY) && path != ADDON_PLAN)
}

fn is_key(path: &str) -> bool {
    path.starts_with(PKI_DIRECTORY) || path.rsplit_once('.').is_some_and(|(_, end)| KEY_EXTENSIONS.contains(&end))
}

pub fn is_unread(file: &File) -> bool {
    file.content.trim_ascii_end() == PLACEHOLDER.as_bytes()
        && is_users(&file.path)
        && !is_key(&file.path)
        && !file.path.starts_with(ADDON_DIRECTORY)
}
