//! The settings that kubekiln passes on to other programs, and that may hold secrets anywhere in them.
//!
//! Before anything reads such a setting, each `{file: PATH}` or `{env: NAME}` in it is replaced by its text, or for a
//! review by a placeholder. So is each value that [`secrecy`] judges to be a secret.

use serde_json::Value;

use super::convert::{Converter, Disclosed, Secrets, described};
use crate::document::Node;
use crate::params::rules;
use crate::params::shape::{Kind, Shape};
use crate::secrecy;
use crate::secret_scan::{PLACEHOLDER, WAIVER};

/// Stands for the secrets in a second render. A file that comes out differently there holds one of them.
pub const DECOY: &str = "<decoy>";

/// The mode of an Ignition file whose content is a secret, unless it has one: 0600.
const CLOSED_MODE: &str = "384";

/// Keeps the secrets in the setting `name` out of the excerpts that messages show. Returns those that are only guesses.
pub fn hide(name: &str, node: &Node) -> Vec<Node> {
    let given = node.to_json();
    let mut shown = covered(name, node, PLACEHOLDER);
    each_difference(node, &mut shown, &given, &mut |node, _, _| node.hide());
    let mut guesses = Vec::new();
    if shown != given {
        let certain = secrecy::covered_where_certain(name, &given, &|_| PLACEHOLDER.to_owned());
        each_difference(node, &mut shown, &certain, &mut |node, _, _| guesses.push(node.clone()));
    }
    guesses
}

/// The setting as data, with `cover` for each secret in it. A comment on a value's line can waive a guess.
pub fn covered(name: &str, node: &Node, cover: &str) -> Value {
    let given = node.to_json();
    let mut covered = secrecy::covered(name, &given, &|_| cover.to_owned());
    if covered != given {
        let certain = secrecy::covered_where_certain(name, &given, &|_| cover.to_owned());
        each_difference(node, &mut covered, &certain, &mut |node, covered, certain| {
            if is_waived(node) {
                covered.clone_from(certain);
            }
        });
    }
    covered
}

pub fn is_waived(node: &Node) -> bool {
    node.span().is_some_and(|span| span.source.text[span.source.line_span(span.line()).range].contains(WAIVER))
}

/// Visits each scalar of `node` at whose place the two versions of its data differ.
fn each_difference(node: &Node, one: &mut Value, other: &Value, visit: &mut dyn FnMut(&Node, &mut Value, &Value)) {
    match one {
        _ if one == other || node.is_reference() => {}
        Value::Array(items) => {
            let pairs = node.items().iter().zip(items).enumerate();
            pairs.for_each(|(index, (node, item))| each_difference(node, item, &other[index], visit));
        }
        Value::Object(entries) => {
            let pairs = entries.iter_mut().filter_map(|(key, value)| Some((node.get(key)?, value, &other[key])));
            pairs.for_each(|(node, value, other)| each_difference(node, value, other, visit));
        }
        _ => visit(node, one, other),
    }
}

pub struct Substitution<'c, 'a> {
    pub converter: &'c mut Converter<'a>,
    pub use_decoy: bool,
    /// Whether any secret was met.
    pub found: bool,
}

impl Substitution<'_, '_> {
    /// `node` with the secrets of its guarded settings replaced, or `None` if that changes nothing.
    pub fn apply(&mut self, name: &str, node: &Node, shape: &Shape) -> Option<Node> {
        if !shape.guarded {
            return node.with_children(|key, _, child| self.apply(key, child, shape.inner(key)?));
        }
        let cover = if self.use_decoy { DECOY } else { PLACEHOLDER };
        self.replace(node, shape, &covered(name, node, cover))
    }

    fn replace(&mut self, node: &Node, shape: &Shape, covered: &Value) -> Option<Node> {
        let is_read = self.converter.secrets == Secrets::Read;
        let text = match (&shape.kind, covered) {
            // The converter deals with what is a secret by its type.
            (Kind::Secret(_), _) => return None,
            (Kind::Text(_) | Kind::Free, _) if node.is_reference() => {
                self.found = true;
                self.referenced(node, shape)
            }
            (_, Value::String(text)) if node.text().is_some_and(|given| given != text) => {
                self.found = true;
                if is_read && !self.use_decoy {
                    let kind = if text == PLACEHOLDER { Disclosed::Whole } else { Disclosed::Within };
                    self.converter.disclosed.extend(node.text().map(|given| kind(given.to_owned())));
                }
                Some(text.clone()).filter(|_| self.use_decoy || !is_read)?
            }
            _ => {
                let replaced = node.with_children(|key, index, child| {
                    let covered = if covered.is_array() { &covered[index] } else { &covered[key] };
                    self.replace(child, shape.inner(key)?, covered)
                });
                return replaced.map(|replaced| with_closed_mode(replaced, node, shape));
            }
        };
        Some(Node::quoted(&text, node.origin.clone()))
    }

    fn referenced(&mut self, reference: &Node, shape: &Shape) -> String {
        let rule = if let Kind::Text(rule) = shape.kind { rule } else { &rules::TEXT };
        match self.converter.secrets {
            _ if self.use_decoy => DECOY.to_owned(),
            Secrets::Concealed => described(reference),
            Secrets::Read => match self.converter.read_value(reference, rule) {
                Ok(secret) => {
                    self.converter.diagnostics.conceal(&secret);
                    self.converter.disclosed.insert(Disclosed::Whole(secret.clone()));
                    secret
                }
                // The error has been reported, and ends the run once the other checks have run.
                Err(_) => PLACEHOLDER.to_owned(),
            },
        }
    }
}

/// Ignition makes a file readable by all unless it has a mode, which is wrong for content that was given as a secret.
fn with_closed_mode(mut entry: Node, given: &Node, shape: &Shape) -> Node {
    let mut resources = given.get("contents").into_iter().chain(given.items_of("append"));
    let has_secret_content = resources.any(|resource| resource.get("source").is_some_and(Node::is_reference));
    if has_secret_content && shape.field("mode").is_some() && given.get("mode").is_none() {
        entry.insert("mode", Node::scalar(CLOSED_MODE, given.origin.clone()));
    }
    entry
}
