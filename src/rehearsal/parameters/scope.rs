//! Edits the settings of the cluster, a role, a pool or a node, and notes each edit.

use std::collections::BTreeMap;
use std::fmt;

use indexmap::IndexSet;

use crate::document::Node;
use crate::text::joined;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Hardware,
    Keys,
    Outside,
    Secret,
    /// Not an edit: a secret that the rehearsal gets.
    NeededSecret,
}

/// The dotted names of the settings that differ from the user's.
#[derive(Default)]
pub struct Changes(BTreeMap<Reason, IndexSet<String>>);

impl Changes {
    pub fn note(&mut self, reason: Reason, setting: String) {
        self.0.entry(reason).or_default().insert(setting);
    }
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (reason, settings) in &self.0 {
            let heading = match reason {
                Reason::Hardware => "replaced, since they name hardware",
                Reason::Keys => "replaced by keys of the rehearsal's own",
                Reason::Outside => "left out, since they would act on the outside world",
                Reason::Secret => {
                    "secrets left out, since they may be credentials (`try up --with-secrets` keeps them)"
                }
                Reason::NeededSecret => "secret files kept, since Kubernetes or containerd reads them",
            };
            writeln!(f, "{heading}: {}", crate::diagnostic::printable(&joined(settings, ", ")))?;
        }
        Ok(())
    }
}

pub struct Editor {
    pub tree: Node,
    pub changes: Changes,
}

pub struct Scope<'a> {
    pub node: &'a mut Node,
    /// Such as `pools.gpu.`
    prefix: String,
    changes: &'a mut Changes,
}

impl Editor {
    pub fn new(tree: Node) -> Self {
        Self { tree, changes: Changes::default() }
    }

    pub fn top(&mut self) -> Scope<'_> {
        Scope { node: &mut self.tree, prefix: String::new(), changes: &mut self.changes }
    }

    pub fn each_scope(&mut self, mut edit: impl FnMut(&mut Scope)) {
        edit(&mut self.top());
        for group in ["roles", "pools", "nodes"] {
            for (name, node) in self.tree.get_mut(group).into_iter().flat_map(Node::children_mut) {
                edit(&mut Scope { node, prefix: format!("{group}.{name}."), changes: &mut self.changes });
            }
        }
    }
}

impl Scope<'_> {
    pub fn is_top(&self) -> bool {
        self.prefix.is_empty()
    }

    pub fn get(&self, path: &[&str]) -> Option<&Node> {
        path.iter().try_fold(&*self.node, |node, key| node.get(key))
    }

    pub fn keys(&self, path: &[&str]) -> Vec<String> {
        self.get(path).into_iter().flat_map(Node::entries).map(|(key, _)| key.clone()).collect()
    }

    pub fn note(&mut self, reason: Reason, path: &[&str]) {
        self.changes.note(reason, format!("{}{}", self.prefix, path.join(".")));
    }

    /// `change` says whether it changed the value at `path`.
    pub fn edit(&mut self, reason: Reason, path: &[&str], change: impl FnOnce(&mut Node) -> bool) {
        if path.iter().try_fold(&mut *self.node, |node, key| node.get_mut(key)).is_some_and(change) {
            self.note(reason, path);
        }
    }

    pub fn remove(&mut self, reason: Reason, path: &[&str]) {
        let Some((last, parents)) = path.split_last() else { return };
        let parent = parents.iter().try_fold(&mut *self.node, |node, key| node.get_mut(key));
        if parent.and_then(|parent| parent.remove(last)).is_some() {
            self.note(reason, path);
        }
    }

    /// `replacement` gets the text at `path`.
    pub fn replace(&mut self, reason: Reason, path: &[&str], replacement: impl FnOnce(&str) -> Option<String>) {
        self.edit(reason, path, |node| replace_text(node, replacement));
    }

    /// Removes the items of a list that `is_meant` picks.
    pub fn remove_items(&mut self, reason: Reason, path: &[&str], is_meant: impl Fn(&Node) -> bool) {
        self.edit(reason, path, |list| {
            let kept: Vec<Node> = list.items().iter().filter(|item| !is_meant(item)).cloned().collect();
            let has_fewer = kept.len() < list.items().len();
            *list = Node::list(kept, list.origin.clone());
            has_fewer
        });
    }

    /// Removes the flags of any component that `is_meant` picks, by the component and the flag.
    pub fn remove_flags(&mut self, reason: Reason, is_meant: impl Fn(&str, &str) -> bool) {
        for component in self.keys(&["extra_args"]) {
            for flag in self.keys(&["extra_args", &component]).iter().filter(|flag| is_meant(&component, flag)) {
                self.remove(reason, &["extra_args", &component, flag]);
            }
        }
    }
}

/// Says whether the text is now another. It keeps its place, so messages point at what the user wrote.
pub fn replace_text(node: &mut Node, replacement: impl FnOnce(&str) -> Option<String>) -> bool {
    let new = node.text().and_then(replacement).filter(|new| node.text() != Some(new));
    new.map(|new| *node = Node::quoted(&new, node.origin.clone())).is_some()
}
