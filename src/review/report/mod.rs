//! A comparison as text, Markdown or JSON: a summary first, then a diff for each distinct change.

mod json;
mod markdown;
mod text;

use std::collections::BTreeSet;

use indexmap::IndexMap;

pub use json::{action, json};
pub use markdown::markdown;
pub use text::text;

use super::Comparison;
use super::differences::{Change, Status};
use super::mask::printable;
use super::stack::change::StackChange;
use crate::change::Action;
use crate::heat::update::Verdict;
use crate::text::{counted, joined};

/// The summary's lists are cut to this many lines. JSON has them whole.
const LONGEST_LIST: usize = 25;

/// Such as `the pool gpu (8 nodes), minion-0 and 499 more`.
fn some_of(names: &[String], comparison: &Comparison) -> String {
    let pools = comparison.whole_pools(names);
    let is_in_none = |name: &&String| pools.iter().all(|pool| !comparison.pools[*pool].contains(*name));
    let others = match names.iter().filter(is_in_none).collect::<Vec<_>>().as_slice() {
        [] => None,
        others @ [first, _, _, _, ..] => Some(format!("{first} and {} more", others.len() - 1)),
        others => Some(joined(others, ", ")),
    };
    let pool = |pool: &&String| match &comparison.pools[*pool] {
        // A pool that lists no nodes has one config of its own name, for any number of machines.
        members if members.iter().eq([*pool]) => format!("the pool {pool}"),
        members => format!("the pool {pool} ({})", counted(members.len(), "node")),
    };
    joined(pools.iter().map(pool).chain(others), ", ")
}

fn cost(actions: &BTreeSet<Action>) -> String {
    if actions.is_empty() { "nothing".to_owned() } else { printable(&joined(actions, ", ")) }
}

fn headline(comparison: &Comparison) -> String {
    match (comparison.is_empty(), comparison.not_compared.is_empty()) {
        (true, true) => return "No differences.".to_owned(),
        (true, false) => return "No differences in what was compared.".to_owned(),
        (false, _) => {}
    }
    let paths = |status| {
        comparison
            .changes
            .iter()
            .filter(|change| change.status == status)
            .map(|change| &change.path)
            .collect::<BTreeSet<_>>()
            .len()
    };
    let mut parts = Vec::new();
    let mut count = |number: usize, noun: &str, verb: &str| {
        parts.extend((number > 0).then(|| format!("{} {verb}", counted(number, noun))))
    };
    count(comparison.parameters.len(), "parameter", "changed");
    count(comparison.new_defaults.len(), "default", "added");
    [Status::Changed, Status::Added, Status::Removed]
        .into_iter()
        .for_each(|status| count(paths(status), "file", status.name()));
    let node = if comparison.is_of_stack { "node group" } else { "node" };
    count(
        comparison.running.actions.keys().filter(|node| !node.is_empty()).count(),
        &format!("running {node}"),
        "affected",
    );
    count(comparison.added_nodes.len(), node, "added");
    count(comparison.removed_nodes.len(), node, "removed");
    count(comparison.orphans.len(), "file", "orphaned");
    count(comparison.missing.len(), "recorded file", "missing");
    count(comparison.stale.len(), "golden file", "out of date");
    let verdict = if comparison.running.refused.is_empty() { "" } else { "Refused: " };
    format!("{verdict}{}.", parts.join(", "))
}

/// A line for each step that running nodes cannot take.
pub fn refused_steps(comparison: &Comparison) -> Vec<String> {
    let lines = comparison.running.refused.iter().map(|(refusal, nodes)| of_nodes(nodes, &refusal.reason, comparison));
    lines.collect()
}

/// A line for the new masters that would start a new etcd, if there are any.
pub fn new_etcd(comparison: &Comparison) -> Option<String> {
    let advice = "it would start a new etcd, without the cluster's data; it joins by itself only while one of today's \
                  masters stays listed, and etcd's template is not overridden";
    (!comparison.founders.is_empty()).then(|| of_nodes(&comparison.founders, advice, comparison))
}

fn of_nodes(nodes: &[String], text: &str, comparison: &Comparison) -> String {
    match some_of(nodes, comparison).as_str() {
        "" => text.to_owned(),
        nodes => format!("{nodes}: {text}"),
    }
}

/// The summary's lists that have something in them, each with its title.
fn summary(comparison: &Comparison) -> Vec<(&'static str, Vec<String>)> {
    let value = |value: &Option<String>| value.as_deref().map_or("(unset)".to_owned(), |value| shortened(value, 200));
    let parameters = comparison
        .parameters
        .iter()
        .map(|change| format!("{}: {} -> {}", change.name, value(&change.old), value(&change.new)));
    let takes =
        comparison.by_actions().into_iter().map(|(actions, nodes)| of_nodes(&nodes, &cost(actions), comparison));
    let for_nodes = |texts: &IndexMap<String, Vec<String>>| {
        texts.iter().map(|(text, nodes)| of_nodes(nodes, text, comparison)).collect()
    };
    let on_stack = |change: &StackChange| format!("{}: {}: {}", change.name, change.verdict.name(), change.reason);
    let with_verdict = |wanted: &dyn Fn(Verdict) -> bool| {
        comparison.stack.iter().filter(|change| wanted(change.verdict)).map(on_stack).collect()
    };
    let named =
        |names: &[String]| Some(some_of(names, comparison)).filter(|names| !names.is_empty()).into_iter().collect();
    // Nobody can approve what is not named, so these lists are never cut.
    let gravest = [
        ("A running cluster cannot take this step, and `apply` refuses it", refused_steps(comparison)),
        ("On an existing stack, Heat refuses this update", with_verdict(&|it| it == Verdict::Refused)),
        ("On an existing stack, this update DELETES SERVERS", with_verdict(&|it| it == Verdict::MinionsRemoved)),
        (
            "Deleted from the cluster by `apply`, unless another manager has taken them over",
            comparison.objects.deleted.clone(),
        ),
        ("Nodes removed", named(&comparison.removed_nodes)),
        ("Masters that `kubekiln remove` has to take out before `apply`", named(&comparison.removed_masters)),
        ("Cannot be undone, so etcd is saved first", for_nodes(&comparison.running.irreversible)),
        ("Changes who has access", for_nodes(&comparison.access())),
    ];
    let others = [
        ("No longer in the add-ons, and left in the cluster", comparison.objects.left.clone()),
        ("New masters that do not join etcd", Vec::from_iter(new_etcd(comparison))),
        (
            "Recorded files that are missing, and so not compared (git may ignore them: `golden update`, then `git add --force`)",
            comparison.missing.clone(),
        ),
        ("Written by another kubekiln", of_kubekiln(comparison)),
        ("Parameters", parameters.collect()),
        ("On an existing stack", with_verdict(&|it| ![Verdict::Refused, Verdict::MinionsRemoved].contains(&it))),
        ("On running nodes", takes.collect()),
        ("Keep in mind", for_nodes(&comparison.running.notes)),
        ("Nodes added", named(&comparison.added_nodes)),
        (
            "Orphaned files, which kubekiln did not write (`golden update --remove-orphans` deletes them)",
            comparison.orphans.clone(),
        ),
        ("Out of date, though no node changes (run `golden update`)", comparison.stale.clone()),
    ];
    let cut = |(title, mut lines): (&'static str, Vec<String>)| {
        let more = lines.len().saturating_sub(LONGEST_LIST);
        lines.truncate(LONGEST_LIST);
        lines.extend((more > 0).then(|| format!("and {more} more")));
        (title, lines)
    };
    let hidden = ("Not compared, since a golden tree holds no secrets", not_compared(comparison));
    gravest.into_iter().chain(others.map(cut)).chain([hidden]).filter(|(_, lines)| !lines.is_empty()).collect()
}

/// A setting that many nodes have of their own is named once.
fn not_compared(comparison: &Comparison) -> Vec<String> {
    let mut counts = IndexMap::<String, Vec<&String>>::new();
    for place in &comparison.not_compared {
        let of_node = place.strip_prefix("nodes.").and_then(|rest| rest.split_once('.'));
        counts
            .entry(of_node.map_or_else(|| place.clone(), |(_, key)| format!("nodes.*.{key}")))
            .or_default()
            .push(place);
    }
    let line = |(pattern, places): (String, Vec<&String>)| if let [only] = places[..] { only.clone() } else { pattern };
    counts.into_iter().map(|entry| printable(&line(entry))).collect()
}

/// What comes from another kubekiln, as far as that can be told.
fn of_kubekiln(comparison: &Comparison) -> Vec<String> {
    let Some(remark) = comparison.writers.as_ref().and_then(|writers| writers.remark(comparison.is_empty())) else {
        return Vec::new();
    };
    let mut lines = vec![remark];
    let defaults =
        comparison.new_defaults.iter().map(|it| format!("{}={}", it.name, it.new.as_deref().unwrap_or_default()));
    lines.extend(
        (defaults.len() > 0).then(|| format!("its new parameters have their defaults: {}", joined(defaults, ", "))),
    );
    let own = BTreeSet::from_iter(comparison.changes.iter().filter(|it| it.is_of_author).map(|it| &it.path));
    lines.extend((!own.is_empty()).then(|| format!("these are the author's own files: {}", joined(&own, ", "))));
    if comparison.changes.iter().any(|change| !change.is_of_author) {
        lines.push(
            match comparison.parameters.is_empty() {
                true => {
                    "the author changed no parameter, so any other change is kubekiln's, or that of a template override"
                }
                false => "to review the author's changes alone, first commit a `golden update` with the old parameters",
            }
            .to_owned(),
        );
    }
    lines
}

/// Such as `changed /etc/motd on minion-0 and 499 more`.
fn title(change: &Change, comparison: &Comparison) -> String {
    let on =
        Some(some_of(&change.nodes, comparison)).filter(|nodes| !nodes.is_empty()).map(|nodes| format!(" on {nodes}"));
    format!("{} {}{}", change.status.name(), change.path, on.unwrap_or_default())
}

fn remarks(change: &Change) -> Vec<String> {
    change
        .actions
        .iter()
        .map(|actions| format!("takes: {}", cost(actions)))
        .chain(change.notes.iter().cloned())
        .collect()
}

fn shortened(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or(text.to_owned(), |(at, _)| format!("{}...", &text[..at]))
}
