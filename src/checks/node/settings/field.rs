//! A field of a settings file, given or not, and the checks that many rules share.

use std::cell::RefCell;
use std::collections::HashSet;
use std::ops::RangeInclusive;

use crate::diagnostic::{Severity, suggest};
use crate::document::{Node, Value};
use crate::go::{self, Parsed, Scalar};
use crate::secret_scan::PLACEHOLDER;
use crate::source::Span;

/// For a range with no upper end.
pub const UNLIMITED: i64 = i64::MAX;

#[derive(Clone, PartialEq)]
pub enum Step {
    Key(String),
    Index(usize),
}

/// Where a field is, or would be.
#[derive(Clone, Default)]
pub struct Position {
    pub path: Vec<Step>,
    /// Of the field, or else of the nearest that holds it.
    pub span: Option<Span>,
    pub is_given: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Syntax,
    UnknownField,
    Type,
    Value,
    Gate,
}

#[derive(Clone)]
pub struct Fault {
    pub cause: Cause,
    pub severity: Severity,
    pub position: Position,
    /// The other fields that play a part.
    pub related: Vec<Position>,
    /// A parameter outside the file that plays a part.
    pub parameter: Option<Vec<String>>,
    /// The rest of a sentence that begins with the field's name. It never holds the value, which may be a secret.
    pub problem: String,
    pub help: String,
}

pub type Faults = RefCell<Vec<Fault>>;

/// The methods that give a value return `None` if it is absent, has the wrong type, or is filled in later.
#[derive(Clone)]
pub struct Field<'a> {
    /// `None` if it is absent or null.
    pub node: Option<&'a Node>,
    pub position: Position,
    faults: &'a Faults,
}

impl<'a> Field<'a> {
    pub fn root(node: &'a Node, faults: &'a Faults) -> Self {
        Self { node: Some(node), position: Position { span: node.span().cloned(), ..Position::default() }, faults }
    }

    /// The top of another file, whose faults go with this one's.
    pub fn other_root<'b>(&'b self, node: &'b Node) -> Field<'b> {
        Field::root(node, self.faults)
    }

    fn child(&self, step: Step, node: Option<&'a Node>, span: Option<&Span>) -> Self {
        let node = node.filter(|node| !node.is_null());
        let path = self.position.path.iter().cloned().chain([step]).collect();
        let span = span.or(self.position.span.as_ref()).cloned();
        Self { node, position: Position { path, span, is_given: node.is_some() }, faults: self.faults }
    }

    pub fn get(&self, key: &str) -> Self {
        let entry = self.node.and_then(|node| node.as_map()?.get(key));
        self.child(Step::Key(key.to_owned()), entry.map(|entry| &entry.node), entry.and_then(|entry| entry.key.span()))
    }

    /// `path` has dots between its keys.
    pub fn at(&self, path: &str) -> Self {
        path.split('.').fold(self.clone(), |field, key| field.get(key))
    }

    pub fn items(&self) -> Vec<Self> {
        let items = self.node.map_or(&[][..], Node::items).iter().enumerate();
        items.map(|(index, item)| self.child(Step::Index(index), Some(item), item.span())).collect()
    }

    pub fn entries(&self) -> Vec<(&'a str, Self)> {
        self.node.into_iter().flat_map(Node::entries).map(|(key, _)| (key.as_str(), self.get(key))).collect()
    }

    pub fn is_given(&self) -> bool {
        self.node.is_some()
    }

    /// Given, and not as empty text or an empty list or map.
    pub fn is_set(&self) -> bool {
        self.node.is_some_and(|node| match &node.value {
            Value::Scalar { text, .. } => !text.is_empty(),
            _ => !node.items().is_empty() || node.entries().next().is_some(),
        })
    }

    /// A secret that is not shown, or a variable that something else fills in.
    pub fn is_unknown(&self) -> bool {
        self.node.and_then(Node::text).is_some_and(is_placeholder)
    }

    pub fn scalar(&self) -> Option<Scalar<'a>> {
        Scalar::of(self.node.filter(|_| !self.is_unknown())?)
    }

    pub fn text(&self) -> Option<&'a str> {
        if let Scalar::Text(text) = self.scalar()? { Some(text) } else { None }
    }

    pub fn switch(&self) -> Option<bool> {
        if let Scalar::Switch(switch) = self.scalar()? { Some(switch) } else { None }
    }

    pub fn integer(&self) -> Option<i64> {
        if let Scalar::Integer(integer) = self.scalar()? { Some(integer) } else { None }
    }

    /// A number, or a quantity such as `100Mi`.
    pub fn amount(&self) -> Option<f64> {
        match self.scalar()? {
            Scalar::Integer(integer) => Some(integer as f64),
            Scalar::Float(float) => Some(float),
            Scalar::Text(text) => go::quantity(text).ok(),
            Scalar::Switch(_) => None,
        }
    }

    /// In nanoseconds.
    pub fn duration(&self) -> Option<i64> {
        go::duration(self.text()?).ok()
    }

    /// What `read` gives, or `default` if the field is absent.
    pub fn or<T>(&self, read: fn(&Self) -> Option<T>, default: T) -> Option<T> {
        if self.is_given() { read(self) } else { Some(default) }
    }

    /// A field gets one fault at most, and so does all that is inside a field of the wrong type.
    pub fn add(&self, cause: Cause, severity: Severity, related: &[&Field], problem: &str, help: impl Into<String>) {
        let mut faults = self.faults.borrow_mut();
        let covers = |Fault { position, cause, .. }: &Fault| {
            let path = &self.position.path;
            let is_inside = *cause == Cause::Type && path.starts_with(&position.path);
            position.source() == self.position.source() && (position.path == *path || is_inside)
        };
        if faults.len() < 200 && !faults.iter().any(covers) {
            let position = self.position.clone();
            let related = related.iter().map(|field| field.position.clone()).collect();
            faults.push(Fault {
                cause,
                severity,
                position,
                related,
                parameter: None,
                problem: problem.to_owned(),
                help: help.into(),
            });
        }
    }

    /// Adds a parameter, such as `["units", "a.swap"]`, to the fault that this field has.
    pub fn blame_too(&self, parameter: &[&str]) {
        if let Some(fault) = self.faults.borrow_mut().iter_mut().find(|fault| fault.position.path == self.position.path)
        {
            fault.parameter = Some(parameter.iter().map(|step| (*step).to_owned()).collect());
        }
    }

    pub fn refuse(&self, problem: &str, help: impl Into<String>) {
        self.refuse_with(&[], problem, help);
    }

    pub fn refuse_with(&self, related: &[&Field], problem: &str, help: impl Into<String>) {
        self.add(Cause::Value, Severity::Error, related, problem, help);
    }

    pub fn warn(&self, problem: &str, help: impl Into<String>) {
        self.add(Cause::Value, Severity::Warning, &[], problem, help);
    }

    pub fn require(&self) -> &Self {
        if !self.is_set() {
            self.refuse(if self.is_given() { "is empty" } else { "is missing" }, "give it a value");
        }
        self
    }

    /// Empty text passes, here and in `parse`, because Go cannot tell it from a field that is absent.
    pub fn choose(&self, choices: &[&str]) {
        if let Some(text) = self.text().filter(|text| !text.is_empty() && !choices.contains(text)) {
            self.refuse("is not one of its choices", suggest(text, choices.iter().copied()));
        }
    }

    pub fn parse<T>(&self, what: &str, parser: impl FnOnce(&'a str) -> Parsed<T>) -> Option<T> {
        let parsed = parser(self.text().filter(|text| !text.is_empty())?);
        parsed.map_err(|advice| self.refuse(&format!("is not {what}"), advice)).ok()
    }

    pub fn expect(&self, what: &str, help: &str, test: impl FnOnce(&str) -> bool) {
        self.parse(what, |text| if test(text) { Ok(()) } else { Err(help.to_owned()) });
    }

    pub fn within(&self, range: RangeInclusive<i64>) {
        if self.integer().is_some_and(|number| !range.contains(&number)) {
            let help = match range.into_inner() {
                (least, UNLIMITED) => format!("use {least} or more"),
                (least, most) => format!("use {least} to {most}"),
            };
            self.refuse("is out of range", help);
        }
    }

    /// `range` is in nanoseconds, and `help` says it in words.
    pub fn lasts(&self, range: RangeInclusive<i64>, help: &str) {
        if self.duration().is_some_and(|duration| !range.contains(&duration)) {
            self.refuse("is out of range", help);
        }
    }

    pub fn exclude(&self, other: &Field) {
        if self.is_set() && other.is_set() {
            self.refuse_with(&[other], &format!("cannot be used with `{}`", other.position.name()), "keep one");
        }
    }

    pub fn need(&self, other: &Field) {
        if self.is_set() && !other.is_set() {
            let name = other.position.name();
            self.refuse_with(&[other], &format!("needs `{name}`"), format!("set `{name}` too"));
        }
    }
}

pub fn refuse_repeats<'a>(fields: impl IntoIterator<Item = Field<'a>>) {
    let mut seen = HashSet::new();
    for field in fields {
        if field.text().is_some_and(|text| !text.is_empty() && !seen.insert(text)) {
            field.refuse("repeats an earlier one", "remove or change one of them");
        }
    }
}

impl Position {
    /// A file's path, or a flag with its dashes.
    pub fn source(&self) -> Option<&str> {
        Some(&self.span.as_ref()?.source.name)
    }

    /// Such as `rules[2].level`. A key that is not shaped like a name may be a secret, and is left out.
    pub fn name(&self) -> String {
        let is_name =
            |key: &str| key.len() < 64 && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:".contains(c));
        let step = |step: &Step| match step {
            Step::Key(key) if is_name(key) => format!(".{key}"),
            Step::Key(_) => ".(a key)".to_owned(),
            Step::Index(index) => format!("[{index}]"),
        };
        self.path.iter().map(step).collect::<String>().trim_start_matches('.').to_owned()
    }
}

fn is_placeholder(text: &str) -> bool {
    text.contains(PLACEHOLDER) || text.contains('$') || text.contains("{{")
}
