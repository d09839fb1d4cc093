//! The differences between two snapshots, with the same change on many nodes told once.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use std::time::Duration;

use indexmap::IndexMap;
use similar::TextDiff;

use super::founders::founders;
use super::listing::{access, sections};
use super::mask::printable;
use super::objects::Objects;
use super::running::Running;
use super::stack::{self, StackChange};
use super::{Masking, Snapshot};
use crate::change::record::Record;
use crate::change::{Action, Cause, Plan};
use crate::node::{File, NodeConfig, System};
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
    pub actions: Option<BTreeSet<Action>>,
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
    pub running: Running,
    /// New masters that would start an etcd of their own.
    pub founders: Vec<String>,
    pub removed_masters: Vec<String>,
    pub objects: Objects,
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

    /// The running nodes that change, grouped by all that happens on them.
    pub fn by_actions(&self) -> IndexMap<&BTreeSet<Action>, Vec<String>> {
        let mut nodes: Vec<_> = self.running.actions.iter().collect();
        nodes.sort_by_key(|(name, _)| natural(name));
        let mut groups = IndexMap::<_, Vec<String>>::new();
        nodes.into_iter().for_each(|(name, actions)| groups.entry(actions).or_default().push(name.clone()));
        groups
    }
}

/// Sorts `minion-2` before `minion-10`.
fn natural(name: &str) -> (&str, usize, &str) {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    (stem, name.len(), name)
}

fn names<'a>(old: &'a Snapshot, new: &'a Snapshot) -> Vec<&'a String> {
    let mut names: Vec<&String> = old.machines.keys().chain(new.machines.keys()).collect();
    names.sort_by_key(|name| natural(name));
    names.dedup();
    names
}

/// Only what happens to the running nodes, which needs no diff.
pub fn compare_steps(old: &Snapshot, new: &Snapshot) -> Comparison {
    plan_nodes(old, new, &mut |_, _| {})
}

/// `each` gets every name in turn, with its plan if it is a running node.
fn plan_nodes(old: &Snapshot, new: &Snapshot, each: &mut dyn FnMut(&String, Option<&Plan>)) -> Comparison {
    let names = names(old, new);
    let mut running = Running::default();
    for name in &names {
        let plan = match old.machines.get(*name).zip(new.machines.get(*name)) {
            Some((before, after)) if after.is_stack => {
                running.add_stack(name, [old, new], [&before.config, &after.config]);
                None
            }
            both => both.map(|(before, after)| running.add_node(name, &before.config, &after.config)),
        };
        each(name, plan.as_ref());
    }
    running.spread_rollouts(old, new);
    Comparison { running, founders: founders(old, new, names), ..Comparison::default() }
}

pub fn compare(old: &Snapshot, new: &Snapshot, masking: Masking) -> Comparison {
    let mut grouper = Grouper { masking, groups: IndexMap::new(), known: HashMap::new() };
    let mut comparison =
        plan_nodes(old, new, &mut |name, plan| match (old.machines.get(name), new.machines.get(name)) {
            (Some(old), Some(new)) => grouper.machine(name, &old.config, &new.config, plan),
            (None, Some(added)) => grouper.machine(name, new.baseline(added, old), &added.config, None),
            (Some(removed), None) => grouper.machine(name, &removed.config, old.baseline(removed, new), None),
            (None, None) => {}
        });
    for name in names(old, new) {
        let (before, after) = (old.machines.get(name), new.machines.get(name));
        if let Some(pool) = after.or(before).and_then(|subject| subject.pool.as_ref()) {
            comparison.pools.entry(printable(pool)).or_default().insert(name.clone());
        }
        comparison.added_nodes.extend(before.is_none().then(|| name.clone()));
        let was_master = before.is_some_and(|subject| Record(&subject.config).is_master());
        comparison.removed_masters.extend((was_master && after.is_none()).then(|| name.clone()));
        comparison.removed_nodes.extend(after.is_none().then(|| name.clone()));
    }
    comparison.objects = Objects::new(old, new);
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
type Key = (String, Status, Option<BTreeSet<Action>>, Vec<String>, String);

struct Grouper<'a> {
    masking: Masking<'a>,
    groups: IndexMap<Key, Change>,
    /// The differences between a pair of shared files or systems, so that each pair is compared once.
    known: HashMap<(usize, usize), Vec<Difference>>,
}

/// A change before any node's plan is added to it.
struct Difference {
    /// The key of its cause in a plan.
    source: String,
    change: Change,
    /// The group that each cause has led to.
    groups: HashMap<Option<Cause>, usize>,
}

/// Foreign user data may write one path twice, so each file is keyed by its path and its number.
fn by_path(config: &NodeConfig) -> BTreeMap<(&str, usize), &Rc<File>> {
    let repeats = config.files.chunk_by(|a, b| a.path == b.path).flat_map(|same| same.iter().rev().enumerate());
    repeats.map(|(count, file)| ((file.path.as_str(), count), file)).collect()
}

impl Grouper<'_> {
    fn machine(&mut self, name: &str, old: &NodeConfig, new: &NodeConfig, plan: Option<&Plan>) {
        let old_files = by_path(old);
        let new_files = by_path(new);
        let masking = self.masking;
        for key in old_files.keys().chain(new_files.keys().filter(|key| !old_files.contains_key(key))) {
            let files = [old_files.get(key).copied(), new_files.get(key).copied()];
            let [old_address, new_address] = files.map(|file| file.map_or(0, |file| Rc::as_ptr(file).addr()));
            self.add(name, (old_address, new_address), plan, || {
                file_change(files, masking).map(|change| (key.0.to_owned(), change)).into_iter().collect()
            });
        }
        let [old_address, new_address] = [old, new].map(|config| Rc::as_ptr(&config.system).addr());
        self.add(name, (old_address, new_address), plan, || {
            system_changes(&old.system, &new.system, masking).into_iter().map(|it| (it.path.clone(), it)).collect()
        });
    }

    fn add(
        &mut self,
        node: &str,
        pair: (usize, usize),
        plan: Option<&Plan>,
        compare: impl FnOnce() -> Vec<(String, Change)>,
    ) {
        let unplanned = |(source, change)| Difference { source, change, groups: HashMap::new() };
        let differences = self.known.entry(pair).or_insert_with(|| compare().into_iter().map(unplanned).collect());
        for Difference { source, change, groups } in differences {
            let cause = plan.map(|plan| plan.causes.get(source).cloned().unwrap_or_default());
            let index = groups.entry(cause).or_insert_with_key(|cause| group(&mut self.groups, change, cause.as_ref()));
            self.groups[*index].nodes.push(node.to_owned());
        }
    }
}

fn group(groups: &mut IndexMap<Key, Change>, change: &Change, cause: Option<&Cause>) -> usize {
    let mut change = change.clone();
    if let Some(cause) = cause {
        let is_decisive = cause.actions.contains(&Action::Reprovision);
        change.actions = Some(if is_decisive { BTreeSet::from([Action::Reprovision]) } else { cause.actions.clone() });
        change.notes.extend(cause.notes.iter().map(|note| printable(note)));
    }
    let lines = change.diff.lines().filter(|line| line.starts_with(['+', '-'])).flat_map(|line| [line, "\n"]).collect();
    let entry = groups.entry((change.path.clone(), change.status, change.actions.clone(), change.notes.clone(), lines));
    let index = entry.index();
    entry.or_insert(change);
    index
}

fn hunks(old: &str, new: &str) -> String {
    TextDiff::configure()
        .timeout(Duration::from_secs(2))
        .diff_lines(old, new)
        .unified_diff()
        .context_radius(2)
        .to_string()
}

fn file_change([old, new]: [Option<&Rc<File>>; 2], masking: Masking) -> Option<Change> {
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
    let status = match (old, new) {
        (Some(old), Some(new)) => {
            notes.extend(
                (access(old) != access(new)).then(|| format!("mode and owner: {} -> {}", access(old), access(new))),
            );
            let is_masked = matches!(masking, Masking::On(_))
                && (diff.is_empty() || diff.lines().any(|line| line.starts_with('+') && line.contains("<secret ")));
            notes.extend((old.content != new.content && is_masked).then(|| "a secret changed".to_owned()));
            Status::Changed
        }
        (None, Some(new)) => {
            notes.push(format!("mode and owner: {}", access(new)));
            Status::Added
        }
        _ => Status::Removed,
    };
    Some(Change { path: printable(path).replace('\n', "\\n"), status, nodes: Vec::new(), actions: None, notes, diff })
}

fn system_changes(old: &System, new: &System, masking: Masking) -> Vec<Change> {
    let [shown_old, shown_new, real_old, real_new] =
        [(old, masking), (new, masking), (old, Masking::Off), (new, Masking::Off)]
            .map(|(system, masking)| sections(system, masking));
    let change = |index: usize| {
        let name = real_old[index].0;
        let diff = hunks(&shown_old[index].1, &shown_new[index].1);
        let notes = diff.is_empty().then(|| "a secret changed".to_owned()).into_iter().collect();
        Change { path: name.to_owned(), status: Status::Changed, nodes: Vec::new(), actions: None, notes, diff }
    };
    (0..real_old.len()).filter(|index| real_old[*index] != real_new[*index]).map(change).collect()
}
