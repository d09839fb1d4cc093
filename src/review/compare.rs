//! The differences between two snapshots, with the same change on many nodes told once.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use std::time::Duration;

use indexmap::IndexMap;
use similar::TextDiff;

use super::listing::{KERNEL_ARGUMENTS, UNITS, USERS, access, sections};
use super::mask::printable;
use super::stack::{self, StackChange};
use super::steps::{self, Refusals};
use super::{Masking, Snapshot};
use crate::impact::{self, Effect, Impacts};
use crate::node::{File, NodeConfig, POD_DIRECTORY, System, UnitState};
use crate::text::secrets;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Status {
    Added,
    Removed,
    Changed,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Changed => "changed",
        }
    }
}

#[derive(Clone)]
pub struct Change {
    /// A path, or the name of a section in parentheses.
    pub path: String,
    pub status: Status,
    pub nodes: Vec<String>,
    /// `None` where there is no running node to act on.
    pub effects: Option<BTreeSet<Effect>>,
    pub notes: Vec<String>,
    /// Unified hunks, with the context of the first node.
    pub diff: String,
}

pub struct ParameterChange {
    pub name: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

#[derive(Default)]
pub struct Comparison {
    /// Which kubekiln wrote each golden tree. Two trees can be identical although these differ.
    pub writers: Option<super::Builds>,
    pub parameters: Vec<ParameterChange>,
    pub added_nodes: Vec<String>,
    pub removed_nodes: Vec<String>,
    pub changes: Vec<Change>,
    /// The nodes of each pool.
    pub pools: BTreeMap<String, BTreeSet<String>>,
    /// Files in a golden tree that kubekiln did not write.
    pub orphans: Vec<String>,
    /// Files that kubekiln wrote into a golden tree, and that are gone. They are not compared.
    pub missing: Vec<String>,
    /// Files in a golden tree that differ, though no node or parameter does.
    pub stale: Vec<String>,
    /// What updating an existing Heat stack would do, the most consequential change first.
    pub stack: Vec<StackChange>,
    /// The steps of Kubernetes and etcd that running nodes cannot take.
    pub refused: Refusals,
    /// New masters that would start an etcd of their own.
    pub founders: Vec<String>,
}

impl Comparison {
    pub fn is_empty(&self) -> bool {
        let lists = [&self.added_nodes, &self.removed_nodes, &self.orphans, &self.missing, &self.stale];
        self.parameters.is_empty() && self.changes.is_empty() && lists.iter().all(|list| list.is_empty())
    }

    /// The pools whose nodes are all among `nodes`.
    pub fn whole_pools(&self, nodes: &[String]) -> Vec<&String> {
        let has_all =
            |members: &BTreeSet<String>| nodes.iter().filter(|node| members.contains(*node)).count() == members.len();
        self.pools.iter().filter(|(_, members)| has_all(members)).map(|(pool, _)| pool).collect()
    }

    /// The running nodes that change, grouped by all that it takes on them.
    pub fn by_effects(&self) -> IndexMap<BTreeSet<Effect>, Vec<String>> {
        let mut of_node = BTreeMap::<_, BTreeSet<Effect>>::new();
        for (change, effects) in self.changes.iter().filter_map(|change| Some((change, change.effects.as_ref()?))) {
            change
                .nodes
                .iter()
                .for_each(|node| of_node.entry((natural(node), node)).or_default().extend(effects.iter().cloned()));
        }
        let mut groups = IndexMap::<_, Vec<String>>::new();
        for ((_, node), mut effects) in of_node {
            keep_decisive(&mut effects);
            groups.entry(effects).or_default().push(node.clone());
        }
        groups
    }
}

/// Sorts `minion-2` before `minion-10`.
fn natural(name: &str) -> (&str, usize, &str) {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    (stem, name.len(), name)
}

fn keep_decisive(effects: &mut BTreeSet<Effect>) {
    if effects.contains(&Effect::Reprovision) {
        *effects = BTreeSet::from([Effect::Reprovision]);
    }
}

fn names<'a>(old: &'a Snapshot, new: &'a Snapshot) -> Vec<&'a String> {
    let mut names: Vec<&String> = old.machines.keys().chain(new.machines.keys()).collect();
    names.sort_by_key(|name| natural(name));
    names.dedup();
    names
}

/// Only what concerns the steps of Kubernetes and etcd, which takes no diff.
pub fn compare_steps(old: &Snapshot, new: &Snapshot) -> Comparison {
    let names = names(old, new);
    Comparison {
        refused: steps::refusals(old, new, names.iter().copied()),
        founders: steps::founders(old, new, names),
        ..Comparison::default()
    }
}

pub fn compare(old: &Snapshot, new: &Snapshot, masking: Masking) -> Comparison {
    let mut comparison = compare_steps(old, new);
    let mut grouper = Grouper { masking, groups: IndexMap::new(), known: HashMap::new(), impacts: Rc::default() };
    for name in names(old, new) {
        if let Some(pool) = new.machines.get(name).or(old.machines.get(name)).and_then(|subject| subject.pool.as_ref())
        {
            comparison.pools.entry(printable(pool)).or_default().insert(name.clone());
        }
        match (old.machines.get(name), new.machines.get(name)) {
            (Some(old), Some(new)) => grouper.machine(name, &old.config, &new.config, !new.is_stack),
            (None, Some(added)) => {
                comparison.added_nodes.push(name.clone());
                grouper.machine(name, new.baseline(added, old), &added.config, false);
            }
            (Some(removed), None) => {
                comparison.removed_nodes.push(name.clone());
                grouper.machine(name, &removed.config, old.baseline(removed, new), false);
            }
            (None, None) => {}
        }
    }
    comparison.changes = grouper.groups.into_values().collect();
    comparison.changes.sort_by(|a, b| a.path.cmp(&b.path));
    for name in old.parameters.keys().chain(new.parameters.keys()).collect::<BTreeSet<_>>() {
        let [old, new] = [old, new].map(|side| side.parameters.get(name).map(|value| printable(value)));
        comparison.parameters.extend((old != new).then(|| ParameterChange { name: printable(name), old, new }));
    }
    // The cluster's parameters are listed before those of single nodes.
    comparison.parameters.sort_by_key(|parameter| parameter.name.starts_with("nodes."));
    if let [Some(old), Some(new)] = [old, new].map(|side| side.machines.values().find(|subject| subject.is_stack)) {
        comparison.stack = stack::changes(&old.config, &new.config, &comparison.parameters);
    }
    comparison
}

/// Two changes are grouped if all of this is equal. Their context lines may differ.
type Key = (String, Status, Option<BTreeSet<Effect>>, Vec<String>, String);

struct Grouper<'a> {
    masking: Masking<'a>,
    groups: IndexMap<Key, Change>,
    /// The groups that a pair of shared files or systems led to, so that each pair is compared once.
    known: HashMap<(usize, usize, bool), Vec<usize>>,
    impacts: Rc<Impacts>,
}

/// Foreign user data may write one path twice, so each file is keyed by its path and its number.
fn by_path(config: &NodeConfig) -> BTreeMap<(&str, usize), &Rc<File>> {
    let repeats = config.files.chunk_by(|a, b| a.path == b.path).flat_map(|same| same.iter().rev().enumerate());
    repeats.map(|(count, file)| ((file.path.as_str(), count), file)).collect()
}

impl Grouper<'_> {
    fn machine(&mut self, name: &str, old: &NodeConfig, new: &NodeConfig, is_running: bool) {
        let old_files = by_path(old);
        let new_files = by_path(new);
        let masking = self.masking;
        let impacts = Rc::clone(&self.impacts);
        for key in old_files.keys().chain(new_files.keys().filter(|key| !old_files.contains_key(key))) {
            let files = [old_files.get(key).copied(), new_files.get(key).copied()];
            let [old_address, new_address] = files.map(|file| file.map_or(0, |file| Rc::as_ptr(file).addr()));
            self.add(name, (old_address, new_address, is_running), || {
                file_change(files, [old, new], masking, &impacts).into_iter().collect()
            });
        }
        let [old_address, new_address] = [old, new].map(|config| Rc::as_ptr(&config.system).addr());
        self.add(name, (old_address, new_address, is_running), || system_changes(&old.system, &new.system, masking));
    }

    fn add(&mut self, node: &str, pair: (usize, usize, bool), changes: impl FnOnce() -> Vec<Change>) {
        let group = |mut change: Change| {
            change.effects = change.effects.filter(|_| pair.2);
            let lines =
                change.diff.lines().filter(|line| line.starts_with(['+', '-'])).flat_map(|line| [line, "\n"]).collect();
            let entry = self.groups.entry((
                change.path.clone(),
                change.status,
                change.effects.clone(),
                change.notes.clone(),
                lines,
            ));
            let index = entry.index();
            entry.or_insert(change);
            index
        };
        let indices = self.known.entry(pair).or_insert_with(|| changes().into_iter().map(group).collect());
        indices.iter().for_each(|index| self.groups[*index].nodes.push(node.to_owned()));
    }
}

fn hunks(old: &str, new: &str) -> String {
    TextDiff::configure()
        .timeout(Duration::from_secs(2))
        .diff_lines(old, new)
        .unified_diff()
        .context_radius(2)
        .to_string()
}

fn file_change(
    [old, new]: [Option<&Rc<File>>; 2],
    [old_config, new_config]: [&NodeConfig; 2],
    masking: Masking,
    impacts: &Impacts,
) -> Option<Change> {
    let path = &new.or(old).filter(|_| old != new)?.path;
    let mut notes = Vec::new();
    let text = |file: Option<&Rc<File>>, other: Option<&Rc<File>>| match (file, other) {
        // A file that is a secret on one side may hold the same secret in the clear on the other.
        (Some(file), Some(other)) if other.provenance.secret && !file.provenance.secret => {
            let is_whole = other.text().is_none_or(|text| text.trim_end() == secrets::PLACEHOLDER);
            if is_whole { "<not shown>\n".to_owned() } else { secrets::conceal(&masking.content(file)) }
        }
        (Some(file), Some(other)) => {
            let mut file = File { mode: file.telling_mode() & other.telling_mode(), ..File::clone(file) };
            if !file.is_world_readable() {
                file.drop_no_secret();
            }
            masking.content(&file)
        }
        (file, _) => file.map(|file| masking.content(file)).unwrap_or_default(),
    };
    let diff = hunks(&text(old, new), &text(new, old));
    let impact = impacts.of(if new.is_some() { new_config } else { old_config });
    let mut effects = impact.of(path);
    let status = match (old, new) {
        (Some(old), Some(new)) => {
            notes.extend(
                (access(old) != access(new)).then(|| format!("mode and owner: {} -> {}", access(old), access(new))),
            );
            let is_masked = matches!(masking, Masking::On(_))
                && (diff.is_empty() || diff.lines().any(|line| line.starts_with('+') && line.contains("<secret ")));
            notes.extend((old.content != new.content && is_masked).then(|| "a secret changed".to_owned()));
            effects.retain(|effect| *effect != Effect::Reprovision || settings_differ(old, new));
            effects.extend(impact::is_leap(old, new).then_some(Effect::Reprovision));
            Status::Changed
        }
        (None, Some(new)) => {
            notes.push(format!("mode and owner: {}", access(new)));
            effects.remove(&Effect::Reprovision);
            Status::Added
        }
        _ => {
            let is_stopped =
                |(unit, dropin): (&str, Option<&str>)| dropin.is_none() && !old_config.system.is_disk_unit(unit);
            if path.starts_with(POD_DIRECTORY) || crate::node::unit_at(path).is_some_and(is_stopped) {
                effects.clear();
                notes.push("what it ran is stopped".to_owned());
            }
            Status::Removed
        }
    };
    notes.extend(impact::caveat(path, status == Status::Removed).map(str::to_owned));
    effects.retain(|effect| !impact::is_stopped(effect, old_config, new_config));
    keep_decisive(&mut effects);
    let assumed = &impact.assumed(path) & &effects;
    notes.extend(assumed.iter().map(|effect| format!("{effect}: only if its secret names this file")));
    Some(Change {
        path: printable(path).replace('\n', "\\n"),
        status,
        nodes: Vec::new(),
        effects: Some(effects),
        notes,
        diff,
    })
}

/// The digest of the first boot's settings is left out. Those are compared themselves, and a review cannot know the
/// digest of settings that hold a secret.
fn settings_differ(old: &File, new: &File) -> bool {
    fn settings(file: &File) -> impl Iterator<Item = &[u8]> {
        file.content
            .split(|byte| *byte == b'\n')
            .filter(|line| !line.strip_prefix(b"ignition_and_").unwrap_or(line).starts_with(b"kernel_arguments="))
    }
    !settings(old).eq(settings(new))
}

/// A node keeps no list of such arguments, so the update script cannot replace them.
fn has_secret_argument(system: &System) -> bool {
    system.kernel_arguments.iter().any(|argument| secrets::conceal(argument).contains(secrets::PLACEHOLDER))
}

fn system_changes(old: &System, new: &System, masking: Masking) -> Vec<Change> {
    let started =
        new.units.iter().filter(|(name, state)| **state == UnitState::Enabled && old.units.get(*name) != Some(state));
    let started = started.filter(|(name, _)| !new.is_disk_unit(name));
    let started: BTreeSet<Effect> = started.map(|(name, _)| Effect::Unit(name.clone())).collect();
    let [shown_old, shown_new, real_old, real_new] =
        [(old, masking), (new, masking), (old, Masking::Off), (new, Masking::Off)]
            .map(|(system, masking)| sections(system, masking));
    let change = |index: usize| {
        let name = real_old[index].0;
        let diff = hunks(&shown_old[index].1, &shown_new[index].1);
        let effects = match name {
            UNITS => started.clone(),
            USERS => BTreeSet::new(),
            KERNEL_ARGUMENTS if ![old, new].into_iter().any(has_secret_argument) => BTreeSet::from([Effect::Reboot]),
            _ => BTreeSet::from([Effect::Reprovision]),
        };
        let notes = diff.is_empty().then(|| "a secret changed".to_owned()).into_iter().collect();
        Change {
            path: name.to_owned(),
            status: Status::Changed,
            nodes: Vec::new(),
            effects: Some(effects),
            notes,
            diff,
        }
    };
    (0..real_old.len()).filter(|index| real_old[*index] != real_new[*index]).map(change).collect()
}
