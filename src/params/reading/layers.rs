//! Reads parameter files and `--set` arguments, and lays them over each other.

use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;

use super::foreign::Foreign;
use super::validate::{Validator, field_named};
use super::{minimum_version, resource_registry};
use crate::diagnostic::common_rules::UNUSED_PARAMETER;
use crate::diagnostic::{Diagnostic, Diagnostics, Refused, Severity, closest, rules};
use crate::document::{Entries, Node, Origin, looks_like_assignments, parse_assignments, parse_yaml};
use crate::limits;
use crate::params::ROOT;
use crate::params::declared::aliases;
use crate::params::shape::{Kind, Shape};
use crate::source::Source;

rules! {
    /// A parameter file sets nothing.
    EMPTY_LAYER = ("empty-layer", Cluster, Warning);
}

const HEAT_SECTIONS: [&str; 6] = [
    "parameter_defaults",
    "parameters",
    "resource_registry",
    "parameter_merge_strategies",
    "encrypted_param_names",
    "event_sinks",
];

/// Every layer, checked and merged, with no defaults yet.
pub struct Layers {
    pub(in crate::params) tree: Node,
    pub(in crate::params) broken: HashSet<String>,
    pub(in crate::params) has_suspect_text: bool,
    /// The add-ons are to lose their secrets.
    pub(in crate::params) withholds_secrets: bool,
}

impl Layers {
    /// Each `ignition` as it was written, with its inline secrets, for the cluster and for each role, pool and node.
    pub fn ignition_as_written(&self) -> impl Iterator<Item = serde_json::Value> {
        let groups = ["roles", "pools", "nodes"].into_iter().filter_map(|key| self.tree.get(key));
        let scopes = groups.flat_map(Node::entries).map(|(_, entry)| &entry.node).chain([&self.tree]);
        scopes.filter_map(|scope| scope.get("ignition")).map(Node::to_json)
    }

    pub fn read(files: &[PathBuf], assignments: &[String], diagnostics: &mut Diagnostics) -> Result<Self, Refused> {
        let mut sources = Vec::new();
        for path in files {
            match Source::read(path) {
                Ok(source) => sources.push(source),
                Err(error) => diagnostics.push(Diagnostic::error(format!("{error:#}"))),
            }
        }
        let layers = Self::parse(&sources, assignments, diagnostics);
        if sources.len() < files.len() { Err(Refused) } else { layers }
    }

    /// These layers, with one top-level value over them that needs no checking.
    pub fn with(&self, key: &str, text: &str) -> Self {
        let mut tree = self.tree.clone();
        tree.insert(key, Node::scalar(text, Origin::Default));
        Self { tree, broken: self.broken.clone(), ..*self }
    }

    pub fn parse(
        sources: &[Rc<Source>],
        assignments: &[String],
        diagnostics: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let empty = Self {
            tree: Node::map(Entries::default(), Origin::Default),
            broken: HashSet::new(),
            has_suspect_text: false,
            withholds_secrets: false,
        };
        empty.under(sources, assignments, diagnostics)
    }

    /// These layers, with more `--set` arguments over them.
    pub fn with_assignments(&self, assignments: &[String], diagnostics: &mut Diagnostics) -> Result<Self, Refused> {
        Self { tree: self.tree.clone(), broken: self.broken.clone(), ..*self }.under(&[], assignments, diagnostics)
    }

    /// With every key and value in its one spelling.
    pub fn tree(&self) -> &Node {
        &self.tree
    }

    /// `tree`, which is an edited copy of these layers, with one more layer over it.
    pub fn rewritten(
        &self,
        tree: Node,
        over: &Rc<Source>,
        withholds_secrets: bool,
        diagnostics: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let layers = Self { tree, broken: self.broken.clone(), withholds_secrets, ..*self };
        layers.under(std::slice::from_ref(over), &[], diagnostics)
    }

    fn under(
        self,
        sources: &[Rc<Source>],
        assignments: &[String],
        diagnostics: &mut Diagnostics,
    ) -> Result<Self, Refused> {
        let mut layers = self;
        let mut parsed: Vec<_> =
            sources.iter().map(|source| (Rc::clone(source), file_layer(source, diagnostics))).collect();
        for assignment in assignments {
            let source = Source::new("--set", assignment.as_str());
            parsed.push((Rc::clone(&source), set_layer(&source)));
        }
        if let Some(error) = minimum_version::unmet(&parsed) {
            return Err(diagnostics.refuse_alone(error));
        }
        let mut all_parsed = Ok(());
        for (source, layer) in parsed {
            match layer {
                Ok(layer) => {
                    let mut validator = Validator {
                        root: &ROOT,
                        diagnostics,
                        broken: &mut layers.broken,
                        path: Vec::new(),
                        values: 0,
                        has_suspect_text: &mut layers.has_suspect_text,
                    };
                    let checked = validator.check(&layer, &ROOT);
                    if validator.has_given_up() {
                        let limit = if validator.values > limits::VALUES {
                            (limits::VALUES, "values")
                        } else {
                            (limits::ERRORS, "errors")
                        };
                        let message = format!("{} is over the limit of {} {}", source.name, limit.0, limit.1);
                        return Err(diagnostics.refuse(Diagnostic::error(message)));
                    }
                    checked.filter(|checked| !checked.is_null()).inspect(|checked| layers.tree.overlay(checked));
                    source.mark_vetted();
                }
                Err(error) => all_parsed = Err(diagnostics.refuse(*error)),
            }
        }
        diagnostics.allow(layers.tree.items_of("allow").iter().filter_map(Node::text).map(str::to_owned).collect());
        all_parsed.map(|()| layers)
    }
}

/// A layer that was not read from a file of parameters, in its one spelling. Otherwise, its first error.
pub fn checked_alone(layer: &Node) -> Result<Node, Box<Diagnostic>> {
    let (diagnostics, broken) = (&mut Diagnostics::default(), &mut HashSet::new());
    let mut validator =
        Validator { root: &ROOT, diagnostics, broken, path: Vec::new(), values: 0, has_suspect_text: &mut false };
    let checked = validator.check(layer, &ROOT);
    match diagnostics.iter().find(|finding| finding.severity == Severity::Error) {
        Some(error) => Err(error.clone().into()),
        None => checked
            .ok_or_else(|| Diagnostic::error(format!("this is over the limit of {} values", limits::VALUES)).into()),
    }
}

fn file_layer(source: &Rc<Source>, diagnostics: &mut Diagnostics) -> Result<Node, Box<Diagnostic>> {
    if let Some(foreign) = Foreign::by_name(source) {
        return Err(foreign.refusal(source));
    }
    if looks_like_assignments(&source.text) {
        return Ok(from_magnum(&parse_assignments(source)?, diagnostics));
    }
    let parsed = parse_yaml(source)?;
    if let Some(foreign) = Foreign::by_content(source, parsed.documents.iter().map(|(root, _)| root)) {
        return Err(foreign.refusal(source));
    }
    diagnostics.extend(parsed.repeated.iter().take(limits::ERRORS).map(|key| key.diagnostic()));
    let root = match parsed.documents.as_slice() {
        [] => {
            diagnostics.push(Diagnostic::warning(format!("{} sets no parameters", source.name)).rule(EMPTY_LAYER));
            return Ok(Node::null(Origin::Default));
        }
        [(root, _)] => root.clone(),
        [_, (second, _), ..] => {
            let error =
                Diagnostic::error("a parameter file holds one YAML document, and this is a second").at(second.span());
            return Err(error.help("remove the `---`, or put each document in a file of its own").into());
        }
    };
    let refusal = |what: &str, key, help: &str| {
        Diagnostic::error(format!("{} is {what}", source.name)).at(root.key_place(&[key])).help(help)
    };
    if root.get("sops").is_some() {
        return Err(refusal("encrypted with SOPS", "sops", "pass it as <(sops -d FILE)").into());
    }
    if root.get("ca").is_some() && root.get("format").is_some() {
        return Err(refusal("a secrets bundle", "ca", "pass it with --secrets").into());
    }
    if root.get("variant").is_some() && root.get("version").is_some() {
        let help = "move its files, units and users to the parameters of those names, and its disks to `ignition`";
        return Err(refusal("a Butane config, not a file of parameters", "variant", help).into());
    }
    if !root.entries().any(|(key, _)| HEAT_SECTIONS[..3].contains(&key.as_str())) {
        return Ok(root);
    }
    if let Some((key, _)) = root.entries().find(|(key, _)| !HEAT_SECTIONS.contains(&key.as_str())) {
        return Err(refusal(
            "a Heat environment with a section that Heat does not have",
            key,
            "indent it under `parameters`",
        )
        .into());
    }
    let mut values = Node::map(Entries::default(), root.origin.clone());
    for section in HEAT_SECTIONS[..2].iter().filter_map(|name| root.get(name)) {
        if section.as_map().is_none() {
            return Err(Diagnostic::error("this section must be a map of parameters").at(section.span()).into());
        }
        section.entries().filter_map(|(key, _)| values.get(key)).for_each(Node::hide);
        values.overlay(section);
    }
    diagnostics.extend(resource_registry::ignored(&root, &values));
    Ok(from_magnum(&values, diagnostics))
}

/// Leaves out the placeholders that Magnum never filled, and the keys that only Magnum has a use for.
fn from_magnum(values: &Node, diagnostics: &mut Diagnostics) -> Node {
    let is_placeholder = |key: &str| {
        let name = values.text_of(key).and_then(|text| text.strip_prefix('$'));
        name.is_some_and(|name| name.eq_ignore_ascii_case(key) || aliases::key(name) == aliases::key(key))
    };
    let is_unused = |key: &str| field_named(&ROOT, key).is_none() && aliases::is_magnum_only(key);
    let unused: Vec<&str> = values.entries().map(|(key, _)| key.as_str()).filter(|key| is_unused(key)).collect();
    unused.iter().filter_map(|key| values.get(key)).for_each(Node::hide);
    if let Some(first) = unused.first() {
        let warning =
            Diagnostic::warning(format!("kubekiln has no use for these keys of Magnum's: {}", unused.join(", ")));
        diagnostics.push(warning.rule(UNUSED_PARAMETER).at(values.key_place(&[first])));
    }
    values.select(|key| !is_placeholder(key) && !is_unused(key))
}

fn set_layer(source: &Rc<Source>) -> Result<Node, Box<Diagnostic>> {
    let Some((path, text)) = source.text.split_once('=') else {
        let error = Diagnostic::error("--set takes KEY=VALUE").at(&source.span(0..source.text.len()));
        return Err(error.help("for example: --set nodes.minion-0.ip=10.0.0.20").into());
    };
    // A mistyped `--set password:a=b` has part of its value before the `=`.
    if !path.contains([':', ' ', '@']) {
        source.span(0..path.len() + 1).reveal();
    }
    let key = Origin::File(source.span(0..path.len()));
    let value = Origin::File(source.span(path.len() + 1..source.text.len()));
    let (keys, shape) = split_path(path, !(["null", "~"].contains(&text) || text.starts_with('{')));
    let takes_structure = shape.is_none_or(|shape| match shape.kind {
        Kind::Text(_) if !shape.takes_secret && !shape.takes_file => false,
        Kind::Text(_) | Kind::Secret(_) | Kind::Content => text.starts_with("{file:") || text.starts_with("{env:"),
        _ => true,
    });
    let node = match text {
        "null" | "~" => Node::null(value),
        _ if takes_structure && text.starts_with(['[', '{']) => {
            let inline = Source::new("--set", text);
            let parsed = parse_yaml(&inline)?;
            if let Some(key) = parsed.repeated.first() {
                return Err(key.diagnostic().into());
            }
            parsed.documents.into_iter().next().map_or(Node::null(value), |(node, _)| node)
        }
        _ => Node::scalar(text, value),
    };
    Ok(keys.iter().rev().fold(node, |node, name| {
        let entry = crate::document::Entry { key: key.clone(), node };
        Node::map(Entries::from_iter([(name.clone(), entry)]), key.clone())
    }))
}

/// A dotted path with our own names in it, if it leads to a parameter.
pub fn canonical_key(path: &str) -> Option<String> {
    let mut shape = &*ROOT;
    let mut names = Vec::new();
    for key in split_path(path, false).0 {
        let (name, next) = match &shape.kind {
            Kind::Map(_, value) => (key, &**value),
            Kind::Free => (key, shape),
            _ => field_named(shape, &key).map(|field| (field.name.to_owned(), &field.shape))?,
        };
        names.push(name);
        shape = next;
    }
    Some(names.join("."))
}

/// The keys of a dotted path, and the shape at its end. The shapes tell which dots are part of a key, as in
/// `units.hello.service.enabled`; `\.` always is. With `is_single`, the path is for a value that is no map.
fn split_path(path: &str, is_single: bool) -> (Vec<String>, Option<&'static Shape>) {
    let parts: Vec<String> = path.replace("\\.", "\0").split('.').map(|part| part.replace('\0', ".")).collect();
    let mut rest = parts.as_slice();
    let mut shape = Some(&*ROOT);
    let mut keys = Vec::new();
    while let Some(first) = rest.first() {
        let (taken, next) = match shape.map(|shape| (shape, &shape.kind)) {
            Some((_, Kind::Map(_, value))) => {
                let field = rest.iter().skip(1).position(|part| field_named(value, part).is_some());
                // The value cannot be the entry itself, so one of the parts is a misspelt field.
                let needs_field = is_single && !value.fields().is_empty() && value.shorthand.is_none();
                let names = || value.fields().iter().map(|field| field.name);
                let misspelt = || rest.iter().skip(1).position(|part| closest(part, names()).is_some()).unwrap_or(0);
                (field.or_else(|| needs_field.then(misspelt)).map_or(rest.len(), |at| at + 1), Some(&**value))
            }
            Some((shape, _)) => (1, field_named(shape, first).map(|field| &field.shape)),
            // No real path is this deep; the cut keeps the tree within the limit on nesting.
            None if keys.len() >= limits::NESTING => (rest.len(), None),
            None => (1, None),
        };
        keys.push(rest[..taken].join("."));
        (rest, shape) = (&rest[taken..], next);
    }
    (keys, shape)
}
