//! Finds where the user wrote a parameter, for findings in what was rendered from it.

use crate::diagnostic::Blame;
use crate::document::Node;
use crate::params::{Machine, Params};
use crate::source::Span;

/// The cluster's parameters, with their places.
#[derive(Clone)]
pub struct Places(Node);

impl Params {
    pub fn places(&self) -> Places {
        Places(self.tree.clone())
    }
}

impl Places {
    /// Where the blamed parameter was set for `machine`, even to null. `None` if it has its default.
    pub fn find<'a>(&'a self, machine: &'a Machine, blame: &Blame) -> Option<&'a Span> {
        let first = blame.path.first()?;
        let trees = [machine.profile.tree_with(&blame.path), &machine.host_tree, &machine.own, &self.0];
        let mut node = trees.into_iter().find(|tree| tree.as_map().is_some_and(|map| map.contains_key(first)))?;
        let mut key = None;
        for (depth, step) in blame.path.iter().enumerate() {
            let is_flag = first == "extra_args" && depth == 2;
            let is_meant =
                |name: &str| name == step || is_flag && name.trim_start_matches('-').replace('_', "-") == *step;
            if node.as_map().is_some() {
                let (_, entry) = node.entries().filter(|(name, _)| is_meant(name)).last()?;
                key = entry.key.span();
                node = &entry.node;
            } else {
                let by_text = node.items().iter().find(|item| item.text() == Some(step));
                node = by_text.or_else(|| node.items().get(step.parse::<usize>().ok()?))?;
                key = node.span().or(key);
            }
        }
        node.span().filter(|_| node.text().is_some() && !blame.is_name).or(key)
    }
}
