//! Holds an object of an add-on to the fields and types that the release's API server has.

use std::fmt::Write;

use foldhash::HashMap;

use crate::diagnostic::{Diagnostic, Severity, closest};
use crate::document::{Node, Value};
use crate::go::Scalar;
use crate::kubernetes::settings::Structs;
use crate::kubernetes::{quoted, scalars};

/// Every object has this struct, whoever defines its kind.
const METADATA: &str = "meta/v1.ObjectMeta";
const MOST_FAULTS: usize = 100;

/// What happens to a manifest before the API gets it.
#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Direct,
    /// kustomize quotes some values, and fills variables in.
    Built,
    /// A patch may also fix any fault.
    Patched,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

struct Walk<'a> {
    structs: Structs,
    route: Route,
    /// A table is searched as text, and a large object asks for the same few fields.
    types: HashMap<(&'static str, &'a str), Option<&'static str>>,
    path: Vec<Step<'a>>,
    /// A damaged Secret's values can look like keys.
    is_secret: bool,
    found: Vec<Diagnostic>,
}

pub fn faults(object: &Node, minor: u32, route: Route) -> Vec<Diagnostic> {
    let (Some(version), Some(kind)) = (object.text_of("apiVersion"), object.text_of("kind")) else { return Vec::new() };
    let structs = Structs::of_objects(minor);
    let is_secret = kind.eq_ignore_ascii_case("Secret");
    let mut walk = Walk { structs, route, types: HashMap::default(), path: Vec::new(), is_secret, found: Vec::new() };
    if let Some(of_kind) = structs.type_of(version, kind).filter(|name| name.ends_with(&format!(".{kind}"))) {
        walk.value(object, of_kind);
    } else if let Some(fault) = unknown_kind(object, structs, version, kind) {
        walk.found.push(fault);
    } else if let Some(metadata) = object.get("metadata") {
        walk.path.push(Step::Key("metadata"));
        walk.value(metadata, METADATA);
    }
    if route == Route::Patched {
        walk.found.iter_mut().for_each(|fault| fault.severity = Severity::Warning);
    }
    walk.found
}

/// `None` for what may be a custom resource, whose group has a dot and is not the API's own.
fn unknown_kind(object: &Node, structs: Structs, version: &str, kind: &str) -> Option<Diagnostic> {
    let group_of = |version: &str| version.rsplit_once('/').map_or("", |(group, _)| group).to_owned();
    let group = group_of(version);
    if group.contains('.') && !group.ends_with(".k8s.io") {
        return None;
    }
    let all: Vec<(&str, &str)> = structs.versions().collect();
    if group.contains('.') && all.iter().all(|(known, _)| group_of(known) != group) {
        return None;
    }
    let homes = all.iter().filter(|(_, known)| *known == kind).map(|(home, _)| *home);
    let home = homes.min_by_key(|home| (home.contains("alpha"), home.contains("beta"), group_of(home) != group));
    let meant = closest(kind, all.iter().filter(|(known, _)| *known == version).map(|(_, kind)| *kind));
    let (key, help) = match (home, meant) {
        (Some(home), _) => ("apiVersion", format!("write `apiVersion: {home}`")),
        (None, Some(meant)) => ("kind", format!("did you mean `{meant}`?")),
        (None, None) => ("kind", "`kubectl api-resources` lists the kinds".to_owned()),
    };
    let message = format!("the API has no kind {} in the version {}", quoted(kind), quoted(version));
    // A later release may bring a kind, or take one out of beta, and it makes no group without a dot.
    let is_group = all.iter().any(|(known, _)| group_of(known) == group);
    let is_sure = structs.is_surveyed() || !is_group || meant.is_some_and(|meant| meant.eq_ignore_ascii_case(kind));
    let finding = if is_sure { Diagnostic::error(message) } else { Diagnostic::warning(message) };
    Some(finding.at(object.place(&[key])).help(help))
}

impl<'a> Walk<'a> {
    fn value(&mut self, node: &'a Node, type_name: &'static str) {
        if node.is_null() || self.found.len() >= MOST_FAULTS {
            return;
        }
        if let Some(of_items) = type_name.strip_prefix("[]") {
            if !matches!(node.value, Value::List(_)) {
                return self.wrong(node, "a list", "begin each item with `- `, or put it in brackets".to_owned());
            }
            for (index, item) in node.items().iter().enumerate() {
                self.below(Step::Index(index), item, of_items);
            }
        } else if let Some((what, outcome)) = scalars::judge(Scalar::of(node), type_name, false) {
            let may_be_fixed = node.text().is_some_and(|text| type_name == "text" || text.contains("$("));
            if let Some(help) = outcome.err().filter(|_| self.route == Route::Direct || !may_be_fixed) {
                self.wrong(node, what, help);
            }
        } else if node.as_map().is_none() {
            self.wrong(node, "a map", "write `key: value` entries under it, with no `- ` before them".to_owned());
        } else {
            for (key, entry) in node.entries() {
                let structs = self.structs;
                let mut of_field =
                    || *self.types.entry((type_name, key)).or_insert_with(|| structs.type_of(type_name, key));
                match type_name.strip_prefix("{}").or_else(&mut of_field) {
                    Some(of_entry) => self.below(Step::Key(key), &entry.node, of_entry),
                    None => {
                        entry.node.hide();
                        let fault = self.unknown_field(type_name, key).at(entry.key.span());
                        self.found.push(fault);
                    }
                }
            }
        }
    }

    fn below(&mut self, step: Step<'a>, node: &'a Node, type_name: &'static str) {
        self.path.push(step);
        self.value(node, type_name);
        self.path.pop();
    }

    fn wrong(&mut self, node: &Node, what: &str, help: String) {
        self.found.push(Diagnostic::error(format!("{} must be {what}", self.name())).at(node.span()).help(help));
    }

    fn unknown_field(&self, of: &str, key: &str) -> Diagnostic {
        let shown = if self.is_secret { "of this name".to_owned() } else { quoted(key) };
        let message = format!("{} has no field {shown}", self.name());
        let is_slip = |(name, _): (&str, _)| strsim::osa_distance(&name.to_lowercase(), &key.to_lowercase()) <= 1;
        let finding = if self.structs.is_surveyed() || (key.len() < 200 && self.structs.fields(of).any(is_slip)) {
            Diagnostic::error(message)
        } else {
            Diagnostic::warning(message).note("that is so in the nearest releases that kubekiln knows")
        };
        finding.help(self.structs.advice_for(of, key))
    }

    /// Such as `spec.containers[0]`.
    fn name(&self) -> String {
        let mut name = String::new();
        for step in &self.path {
            let _ = match step {
                Step::Key(key)
                    if key.len() < 64 && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c)) =>
                {
                    write!(name, ".{key}")
                }
                Step::Key(_) => write!(name, ".(a key)"),
                Step::Index(index) => write!(name, "[{index}]"),
            };
        }
        name.strip_prefix('.').map_or("this object".to_owned(), |name| format!("`{name}`"))
    }
}
