//! The parameters so far, the files that go with them, and what could not be carried over.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexSet;

use crate::diagnostic::{Diagnostic, rules};
use crate::document::{Entries, Node, Origin};
use crate::node::File;
use crate::params::checked_alone;
use crate::secrecy::{self, Secrecy};
use crate::source::Span;

rules! {
    /// Something that `import` could not carry over.
    NOT_IMPORTED = ("not-imported", Cluster, Warning);
}

/// A file beside the parameters.
pub struct Attachment {
    /// Relative to their folder.
    pub path: String,
    pub content: Vec<u8>,
    pub is_secret: bool,
}

/// A file on the old nodes that a flag or a field names.
pub struct Named {
    pub path: String,
    pub scope: Vec<String>,
    pub origin: Origin,
}

pub struct Draft {
    pub tree: Node,
    pub attachments: BTreeMap<String, Attachment>,
    pub left_over: Vec<Diagnostic>,
    /// In place of a parameter's description.
    pub comments: HashMap<&'static str, &'static str>,
    /// What kubekiln does its own way, whatever the input says.
    pub differences: IndexSet<String>,
    pub named: Vec<Named>,
    /// kubeadm's paths and kubekiln's, for the text of those files.
    pub moved: Vec<(String, String)>,
}

impl Default for Draft {
    fn default() -> Self {
        let (attachments, left_over, comments, differences, named, moved) = Default::default();
        Self {
            tree: Node::map(Entries::default(), Origin::Default),
            attachments,
            left_over,
            comments,
            differences,
            named,
            moved,
        }
    }
}

/// `node` under the keys of `path`.
pub fn nested(path: &[&str], node: Node) -> Node {
    path.iter().rfold(node, |inner, key| {
        let mut outer = Node::map(Entries::default(), inner.origin.clone());
        outer.insert(key, inner);
        outer
    })
}

/// The first value that both have, and that differs.
fn clash<'a>(had: &'a Node, new: &Node) -> Option<&'a Node> {
    if had.as_map().is_none() || new.as_map().is_none() {
        return (had.to_json() != new.to_json()).then_some(had);
    }
    new.entries().find_map(|(key, entry)| clash(&had.as_map()?.get(key)?.node, &entry.node))
}

impl Draft {
    pub fn get(&self, path: &[&str]) -> Option<&Node> {
        path.iter().try_fold(&self.tree, |node, key| node.get(key))
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.tree.text_of(name)
    }

    /// The items of a list of texts.
    pub fn texts(&self, path: &[&str]) -> Vec<String> {
        self.get(path).into_iter().flat_map(Node::items).filter_map(Node::text).map(str::to_owned).collect()
    }

    pub fn try_set(&mut self, path: &[&str], node: Node) -> Result<(), Box<Diagnostic>> {
        let origin = node.origin.clone();
        let layer = checked_alone(&nested(path, node))?;
        if let Some(had) = clash(&self.tree, &layer) {
            let error = Diagnostic::error(format!("`{}` has another value already", path.join("."))).at(origin.span());
            return Err(error
                .also(had.span(), "this one is kept")
                .help("if it differs by machine, set it under `nodes`")
                .into());
        }
        self.tree.overlay(&layer);
        Ok(())
    }

    /// A value that the parameter does not accept is left over.
    pub fn set(&mut self, path: &[&str], node: Node) {
        let origin = node.origin.clone();
        if let Err(error) = self.try_set(path, node) {
            let warning = Diagnostic { severity: crate::diagnostic::Severity::Warning, ..*error };
            self.left_over.push(warning.at(origin.span()).rule(NOT_IMPORTED));
        }
    }

    pub fn set_text(&mut self, path: &[&str], text: &str, origin: &Origin) {
        self.set(path, Node::quoted(text, origin.clone()));
    }

    /// Adds to a list what it lacks. Returns why the first item that was left out was refused.
    pub fn try_extend(&mut self, path: &[&str], new: impl IntoIterator<Item = Node>) -> Result<(), Box<Diagnostic>> {
        let mut items = self.get(path).map_or(Vec::new(), |list| list.items().to_vec());
        let mut outcome = Ok(());
        let is_same = |one: &Node, other: &Node| match one.text() {
            Some(text) => other.text() == Some(text),
            None => one.text_of("path") == other.text_of("path") && one.to_json() == other.to_json(),
        };
        let earlier = items.len();
        for item in new {
            match checked_alone(&nested(path, Node::list(vec![item.clone()], item.origin))) {
                Ok(layer) => {
                    let list =
                        path.iter().try_fold(&layer, |node, _| node.entries().next().map(|(_, entry)| &entry.node));
                    let checked = list.and_then(|list| list.items().first());
                    items.extend(checked.filter(|it| !items[..earlier].iter().any(|had| is_same(had, it))).cloned());
                }
                Err(error) => outcome = outcome.and(Err(error)),
            }
        }
        if let Some(origin) = items.first().map(|first| first.origin.clone()) {
            self.tree.overlay(&nested(path, Node::list(items, origin)));
        }
        outcome
    }

    pub fn try_add(&mut self, path: &[&str], item: Node) -> Result<(), Box<Diagnostic>> {
        self.try_extend(path, [item])
    }

    pub fn add(&mut self, path: &[&str], item: Node) {
        let origin = item.origin.clone();
        if let Err(error) = self.try_add(path, item) {
            self.leave(origin.span(), error.message, error.help.as_deref().unwrap_or("set it by hand"));
        }
    }

    pub fn add_text(&mut self, path: &[&str], text: &str, origin: &Origin) {
        self.add(path, Node::quoted(text, origin.clone()));
    }

    /// For a value that no input gives.
    pub fn assume(&mut self, name: &'static str, text: &str, comment: &'static str) {
        self.set_text(&[name], text, &Origin::Default);
        self.comments.insert(name, comment);
    }

    pub fn add_shared_minion(&mut self) {
        let is_minion = |node: &Node| node.text_of("role") == Some("minion");
        if !self.get(&["nodes"]).into_iter().flat_map(Node::entries).any(|(_, entry)| is_minion(&entry.node)) {
            self.set_text(&["nodes", "minion", "role"], "minion", &Origin::Default);
            self.comments.insert("nodes", "Add your other machines. With no `ip`, `minion` serves any number of them.");
        }
    }

    pub fn leave(&mut self, place: Option<&Span>, message: impl Into<String>, help: &str) {
        self.left_over.push(Diagnostic::warning(message).rule(NOT_IMPORTED).at(place).help(help));
    }

    /// Returns its path, which is `name` in a folder and which has no other content.
    pub fn attach(&mut self, name: &str, content: &[u8], is_secret: bool) -> String {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.@".contains(c);
        let name: String = name.chars().map(|c| if is_plain(c) { c } else { '_' }).take(200).collect();
        let folder = if is_secret { "secrets" } else { "files" };
        let mut path = format!("{folder}/{}", if name.starts_with('.') { format!("_{name}") } else { name.clone() });
        let mut number = self.attachments.len();
        while self.attachments.get(&path).is_some_and(|other| other.content != content) {
            number += 1;
            path = format!("{folder}/{number}-{name}");
        }
        self.attachments.insert(path.clone(), Attachment { path: path.clone(), content: content.to_vec(), is_secret });
        path
    }

    /// The `source` of an entry of `files`, of `units` or of a unit's `dropins`.
    pub fn set_source(&mut self, entry: &[&str], file: &File, origin: &Origin) -> bool {
        let is_secret = secrecy::of_file(file) != Secrecy::Open;
        let path = [entry, &["source"]].concat();
        let had = self.get(&path).and_then(|source| self.attachments.get(source.text()?));
        if had.is_some_and(|had| had.content != file.content) {
            let message = format!("{} has other content already", file.path);
            self.leave(origin.span(), message, "if it differs by machine, give it under `nodes`");
        } else if had.is_none() {
            let source = self.attach(file.path.rsplit('/').next().unwrap_or_default(), &file.content, is_secret);
            self.set_text(&path, &source, origin);
            if is_secret {
                self.set_text(&[entry, &["secret"]].concat(), "true", origin);
            }
        }
        is_secret
    }
}
