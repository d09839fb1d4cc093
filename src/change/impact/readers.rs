//! Follows each unit, pod and other file that takes something to the files that it reads.

use std::collections::{BTreeMap, BTreeSet};

use super::pattern::Pattern;
use super::{Effect, Effects, is_rendered, keys, mentions, own_effects};
use crate::components::derived::catalogue;
use crate::layout::{
    ADDON_DIRECTORY, ADDON_PLAN, CONTAINERD_CONFIG, KUBECONFIG_DIRECTORY, KUBELET_CONFIG, OWNED_BY_NODE, OWNED_BY_ROLE,
    PKI_DIRECTORY, POD_DIRECTORY, folder_of, is_within,
};
use crate::node::{File, NodeConfig};
use crate::text::secrets::PLACEHOLDER;

/// Files with these extensions name no other file.
const KEY_EXTENSIONS: [&str; 8] = ["pem", "key", "crt", "der", "p12", "pfx", "jks", "csv"];

/// What to assume of a user's secret whose text is a placeholder, as it is in a review.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unread {
    ReadsNothing,
    ReadsUsersFiles,
}

/// A file, by its index in the config, and for a template unit one of its instances.
type ReaderKey = (usize, Option<String>);

pub struct Reader {
    pub names: BTreeSet<Pattern>,
    /// The config's files that it reads.
    reads: Vec<usize>,
    /// What a change to one of those takes on its account.
    pub effects: Effects,
}

pub struct Readers {
    /// In the order of the config's files.
    of_files: Vec<Effects>,
    pub all: BTreeMap<ReaderKey, Reader>,
    pub met_unread_secret: bool,
}

impl Readers {
    pub fn new(config: &NodeConfig, unread: Unread) -> Self {
        let mut of_files: Vec<Effects> = config.files.iter().map(|file| own_effects(&file.path, config)).collect();
        let mut pending: Vec<(ReaderKey, Effect)> = Vec::new();
        for (index, effects) in of_files.iter().enumerate() {
            // That a file cannot change in place says nothing about those that it names.
            for effect in effects.iter().filter(|effect| **effect != Effect::Reprovision) {
                pending.push(((index, instance_in(effect, &config.files[index])), effect.clone()));
            }
        }
        let mut all = BTreeMap::new();
        while let Some((key, effect)) = pending.pop() {
            let reader = all.entry(key).or_insert_with_key(|key| Reader::new(config, key, unread));
            if !reader.effects.insert(effect.clone()) {
                continue;
            }
            for read in &reader.reads {
                of_files[*read].insert(effect.clone());
                pending.push(((*read, None), effect.clone()));
            }
        }
        for (file, effects) in config.files.iter().zip(&mut of_files).filter(|_| is_rendered(config)) {
            effects.extend(keys::effects(&file.path, config, all.values()));
        }
        let met_unread_secret = all.keys().any(|(index, _)| is_unread(&config.files[*index]));
        Self { of_files, all, met_unread_secret }
    }

    pub fn effects(&self, config: &NodeConfig, path: &str) -> Effects {
        let index = config.files.binary_search_by(|file| file.path.as_str().cmp(path));
        index.map(|index| self.of_files[index].clone()).unwrap_or_default()
    }
}

impl Reader {
    fn new(config: &NodeConfig, (index, instance): &ReaderKey, unread: Unread) -> Self {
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
        let reads_all = unread == Unread::ReadsUsersFiles && is_unread(file);
        for (index, other) in config.files.iter().enumerate() {
            let is_spelt_out = || file.text().is_some_and(|text| mentions::spells_out(text, &other.path));
            if (reads_all && is_users(&other.path)) || (!mentions::is_one_word(&other.path) && is_spelt_out()) {
                reads.insert(index);
            }
        }
        let restarts_readers = |file: &File| {
            !has_one_reader(file) && !catalogue::at(&file.path).is_some_and(|(_, declared)| declared.is_for_starts)
        };
        let reads = reads.into_iter().filter(|read| read != index && restarts_readers(&config.files[*read]));
        Self { names, reads: reads.collect(), effects: Effects::new() }
    }
}

/// Whether two versions of a file read the same others, and take the same themselves.
pub fn read_the_same(one: &File, other: &File, config: &NodeConfig) -> bool {
    let reads = |file: &File| {
        let odd = config.files.iter().filter(|other| !mentions::is_one_word(&other.path));
        let text = file.text().unwrap_or_default();
        let spelt_out: Vec<bool> = odd.map(|other| mentions::spells_out(text, &other.path)).collect();
        (is_unread(file), names(file, None, config), spelt_out)
    };
    // A node's name and addresses are the usual difference, and they are no paths.
    let names_nothing = |file: &File| !file.content.contains(&b'/') && !is_users(&file.path);
    one.unit().is_none() && ((names_nothing(one) && names_nothing(other)) || reads(one) == reads(other))
}

fn names(file: &File, instance: Option<&str>, config: &NodeConfig) -> BTreeSet<Pattern> {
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

fn instance_in(effect: &Effect, file: &File) -> Option<String> {
    let (Effect::Unit(name), Some(_)) = (effect, file.unit()) else { return None };
    let (instance, _) = name.split_once('@')?.1.rsplit_once('.')?;
    (!instance.is_empty()).then(|| instance.to_owned())
}

/// Whether the file is for systemd, the kubelet or the add-on job alone, or only lists others.
fn has_one_reader(file: &File) -> bool {
    file.unit().is_some()
        || [POD_DIRECTORY, ADDON_DIRECTORY].iter().any(|folder| file.path.starts_with(folder))
        || [OWNED_BY_ROLE, OWNED_BY_NODE].contains(&file.path.as_str())
}

/// A golden tree does not say who wrote a file, so its path has to.
fn is_users(path: &str) -> bool {
    path.starts_with(KUBECONFIG_DIRECTORY)
        || (catalogue::at(path).is_none() && !path.starts_with(PKI_DIRECTORY) && path != ADDON_PLAN)
}

fn is_key(path: &str) -> bool {
    path.starts_with(PKI_DIRECTORY) || path.rsplit_once('.').is_some_and(|(_, end)| KEY_EXTENSIONS.contains(&end))
}

fn is_unread(file: &File) -> bool {
    file.content.trim_ascii_end() == PLACEHOLDER.as_bytes()
        && is_users(&file.path)
        && !is_key(&file.path)
        && !file.path.starts_with(ADDON_DIRECTORY)
}
