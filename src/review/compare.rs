//! The differences between two snapshots.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::differences::{Change, Grouper};
use super::founders::founders;
use super::mask::printable;
use super::objects::Objects;
use super::parameter_change::ParameterChange;
use super::running::Running;
use super::stack::change::StackChange;
use super::{Builds, Kind, Masking, Snapshot, access, authorship, stack};
use crate::change::record::Record;
use crate::change::{Action, Plan};
use crate::node::NodeConfig;

/// Stands among the nodes of a change to a stack's own files.
const STACK: &str = "the stack";

#[derive(Default)]
pub struct Comparison {
    /// Which kubekiln wrote each golden tree. Two trees can be identical although these differ.
    pub writers: Option<Builds>,
    pub parameters: Vec<ParameterChange>,
    /// The parameters that only the newer kubekiln has, and that the author has not set.
    pub new_defaults: Vec<ParameterChange>,
    /// The secrets, of which a golden tree has only placeholders.
    pub not_compared: BTreeSet<String>,
    /// The nodes are a stack's, so each name stands for a role or a pool.
    pub is_of_stack: bool,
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
        self.parameters.is_empty()
            && self.new_defaults.is_empty()
            && self.changes.is_empty()
            && lists.iter().all(|list| list.is_empty())
    }

    /// What changes who has access, each with its nodes. A parameter has none.
    pub fn access(&self) -> IndexMap<String, Vec<String>> {
        let of_parameters = self.parameters.iter().filter_map(access::of_parameter);
        let mut lines: IndexMap<_, Vec<String>> = of_parameters.map(|line| (line, Vec::new())).collect();
        for change in &self.changes {
            change.access.iter().for_each(|line| lines.entry(line.clone()).or_default().extend(change.nodes.clone()));
        }
        lines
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
        let both = old.machines.get(*name).zip(new.machines.get(*name));
        let runs = both.filter(|(_, after)| after.kind == Kind::Node);
        let plan = runs.map(|(before, after)| running.add_node(name, &before.config, &after.config));
        each(name, plan.as_ref());
    }
    running.spread_rollouts(old, new);
    Comparison { running, founders: founders(old, new, names), ..Comparison::default() }
}

/// `writers` are those of two golden trees.
pub fn compare(old: &Snapshot, new: &Snapshot, masking: Masking, writers: Option<Builds>) -> Comparison {
    let mut grouper = Grouper::new(masking);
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
    comparison.changes = grouper.into_changes();
    for name in old.parameters.keys().chain(new.parameters.keys()).collect::<BTreeSet<_>>() {
        let [old, new] = [old, new].map(|side| side.parameters.get(name).map(|value| printable(value)));
        comparison.parameters.extend((old != new).then(|| ParameterChange { name: printable(name), old, new }));
    }
    // The cluster's parameters are listed before those of single nodes.
    comparison.parameters.sort_by_key(|parameter| parameter.name.starts_with("nodes."));
    if writers.as_ref().is_some_and(|writers| writers.old != writers.new) {
        set_kubekilns_apart(&mut comparison, old, new);
    }
    if old.stack.is_some() || new.stack.is_some() {
        compare_stacks(&mut comparison, old, new);
    }
    Comparison { writers, ..comparison }
}

fn set_kubekilns_apart(comparison: &mut Comparison, old: &Snapshot, new: &Snapshot) {
    // Another system or format has other defaults to list.
    if ["os", "format"].iter().all(|name| old.parameters.get(*name) == new.parameters.get(*name)) {
        let parameters = std::mem::take(&mut comparison.parameters).into_iter();
        (comparison.new_defaults, comparison.parameters) = parameters.partition(authorship::is_new_default);
    }
    for change in &mut comparison.changes {
        change.is_of_author = [old, new].iter().any(|side| authorship::is_own_file(&change.path, &side.parameters));
    }
    comparison.changes.sort_by_key(|change| !change.is_of_author);
}

fn compare_stacks(comparison: &mut Comparison, old: &Snapshot, new: &Snapshot) {
    let nothing = NodeConfig::default();
    let sides = [old, new].map(|side| side.stack.as_ref().unwrap_or(&nothing));
    let is_on_both = |name: &String| old.machines.contains_key(name) && new.machines.contains_key(name);
    let changes_nodes = comparison.changes.iter().any(|change| change.nodes.iter().any(is_on_both));
    comparison.is_of_stack = new.stack.is_some();
    comparison.stack = stack::update::changes(sides, &comparison.parameters, changes_nodes);
    let of_stack =
        stack::templates::changes(sides, &comparison.parameters, &comparison.changes, !comparison.is_empty())
            .into_iter();
    comparison.changes.extend(of_stack.map(|change| Change { nodes: vec![STACK.to_owned()], ..change }));
}
