//! The effective parameters as a flat list, each with what set it. No secret is in it.

use crate::document::{Node, Origin};
use crate::params::reading::convert::{concealed, described, reference};
use crate::params::reading::guarded;
use crate::params::shape::{Field, Heat, Kind, Shape};
use crate::params::{Params, ROOT};
use crate::secret_scan::PLACEHOLDER;
use crate::text::{digest, joined};

pub struct Setting {
    /// The keys from the top of a parameter file.
    pub path: Vec<String>,
    pub value: String,
    pub origin: Origin,
}

impl Setting {
    pub fn key(&self) -> String {
        self.path.join(".")
    }
}

impl Params {
    pub fn settings(&self) -> Vec<Setting> {
        let mut walker = Walker { path: Vec::new(), found: Vec::new(), show: &shown };
        for field in ROOT.fields() {
            let applies = field.shape.generation.is_none_or(|generation| generation == self.generation())
                && (field.shape.heat != Heat::Cloud || self.cluster.format.is_stack());
            if applies || self.place(field.name).is_some() {
                let shows_defaults = !["roles", "pools", "nodes"].contains(&field.name);
                walker.visit(field.name, self.tree.get(field.name), &field.shape, shows_defaults);
            }
        }
        walker.found
    }

    /// The settings that hold on one machine, wherever they were set.
    pub fn settings_of(&self, machine: &crate::params::Machine) -> Vec<Setting> {
        let mut walker = Walker { path: Vec::new(), found: Vec::new(), show: &shown };
        let Some(Kind::Map(_, shape)) = ROOT.field("nodes").map(|field| &field.shape.kind) else { return Vec::new() };
        let settings = machine.profile.whole_tree();
        for field in shape.fields() {
            let node = [&settings, &machine.host_tree, &machine.own].into_iter().find_map(|tree| tree.get(field.name));
            walker.visit(field.name, node, &field.shape, true);
        }
        walker.found
    }
}

/// Gives the text for a value, from its key, its node and its shape.
type Show<'a> = &'a dyn Fn(&str, &Node, &Shape) -> String;

/// What is set at or below `field`, with each value as `show` gives it.
pub(in crate::params) fn leaves(field: &Field, node: Option<&Node>, show: Show) -> Vec<Setting> {
    let mut walker = Walker { path: Vec::new(), found: Vec::new(), show };
    walker.visit(field.name, node, &field.shape, false);
    walker.found
}

struct Walker<'a> {
    path: Vec<String>,
    found: Vec<Setting>,
    show: Show<'a>,
}

impl Walker<'_> {
    fn visit(&mut self, key: &str, node: Option<&Node>, shape: &Shape, shows_defaults: bool) {
        self.path.push(key.to_owned());
        match (&shape.kind, node) {
            (Kind::Record(_), None) if shape.optional => {}
            (Kind::Record(fields), _) if !node.is_some_and(Node::is_null) => {
                fields.iter().for_each(|field| {
                    self.visit(field.name, node.and_then(|node| node.get(field.name)), &field.shape, shows_defaults)
                });
            }
            (Kind::Map(_, value), Some(node)) => {
                for (key, entry) in node.entries() {
                    self.visit(key, Some(&entry.node), value, shows_defaults);
                }
            }
            (Kind::List(item), Some(node)) if !item.fields().is_empty() && item.shorthand.is_none() => {
                node.items()
                    .iter()
                    .enumerate()
                    .for_each(|(index, node)| self.visit(&index.to_string(), Some(node), item, shows_defaults));
            }
            (Kind::Free, Some(node)) if node.as_map().is_some() => {
                node.entries().for_each(|(key, entry)| self.visit(key, Some(&entry.node), shape, shows_defaults));
            }
            (_, Some(node)) => {
                let value = (self.show)(key, node, shape);
                self.found.push(Setting { path: self.path.clone(), value, origin: node.origin.clone() });
            }
            (_, None) => {
                let default = shape.default.filter(|_| shows_defaults);
                self.found.extend(default.map(|value| Setting {
                    path: self.path.clone(),
                    value: value.to_owned(),
                    origin: Origin::Default,
                }));
            }
        }
        self.path.pop();
    }
}

fn shown(key: &str, node: &Node, shape: &Shape) -> String {
    let text = node.text().unwrap_or_default();
    let covered = || guarded::covered(key, node, PLACEHOLDER);
    match (&shape.kind, reference(node)) {
        _ if node.is_null() => "null".to_owned(),
        (Kind::Secret(_) | Kind::Content, Some(reference)) => described(reference),
        (Kind::Secret(rule), None) => concealed(text, rule),
        // Another layer, role or node may mark the file secret, so not even a digest of the text is safe here.
        (Kind::Content, None) => "<text>".to_owned(),
        (Kind::List(item), _) => joined(node.items().iter().map(|node| shown(key, node, item)), ", "),
        (Kind::Record(_), _) if node.as_map().is_some() => {
            let given = node.entries().filter(|(_, entry)| !entry.node.is_null());
            let parts: Vec<_> =
                given.filter_map(|(key, entry)| Some((key, shown(key, &entry.node, shape.inner(key)?)))).collect();
            match &parts[..] {
                [(key, value)] if shape.shorthand == Some(key) => value.clone(),
                _ => format!("{{{}}}", joined(parts.iter().map(|(key, value)| format!("{key}: {value}")), ", ")),
            }
        }
        (Kind::Free, _) if node.text().is_none() => covered().to_string(),
        (Kind::Text(rule), _) if rule.is_label => text.to_owned(),
        _ => match covered().as_str().unwrap_or(text) {
            long if long.contains('\n') || long.len() > 1000 => {
                let hidden = if long.contains(PLACEHOLDER) { format!(" and a {PLACEHOLDER}") } else { String::new() };
                format!("<text with the digest {}>{hidden}", digest(long.as_bytes(), 8))
            }
            short => short.to_owned(),
        },
    }
}
