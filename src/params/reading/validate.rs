//! Checks one layer against the parameters' shapes, and gives every key and value its one spelling.

use std::collections::HashSet;

use super::{guarded, numbers};
use crate::diagnostic::common_rules::GUESSED_SECRET;
use crate::diagnostic::{Diagnostic, Diagnostics, closest, suggest};
use crate::document::{Entries, Entry, Node, Value};
use crate::params::declared::aliases;
use crate::params::rules::TextRule;
use crate::params::shape::{Field, Kind, Shape};
use crate::source::Span;
use crate::{limits, secret_scan};

/// No secret that is known by its form alone is shorter.
const SHORTEST_TOKEN: usize = 20;

pub struct Validator<'a> {
    pub root: &'a Shape,
    pub diagnostics: &'a mut Diagnostics,
    /// The names on the path to each refused value, so that later checks do not report its absence.
    pub broken: &'a mut HashSet<String>,
    pub path: Vec<String>,
    /// How many values have been checked. A list that is written as one text counts by its items.
    pub values: usize,
    /// Set when a value that is meant to be public looks like a secret.
    pub has_suspect_text: &'a mut bool,
}

/// The field that a written key stands for.
pub fn field_named<'s>(shape: &'s Shape, written: &str) -> Option<&'s Field> {
    shape
        .field(written)
        .or_else(|| shape.field(&aliases::spelling(written)))
        .or_else(|| shape.field(&aliases::key(written)))
        .or_else(|| shape.field(&aliases::value(written)))
        .or_else(|| {
            let spelling = aliases::spelling(written);
            shape.fields().iter().find(|field| field.shape.alias == Some(&spelling))
        })
}

impl Validator<'_> {
    /// Whether a limit has ended the check, so that part of the layer was never looked at.
    pub fn has_given_up(&self) -> bool {
        self.values > limits::VALUES || self.diagnostics.errors() >= limits::ERRORS
    }

    /// `None` if the value was refused.
    pub fn check(&mut self, node: &Node, shape: &Shape) -> Option<Node> {
        self.values += 1;
        if self.has_given_up() {
            return None;
        }
        if matches!(shape.kind, Kind::Secret(_) | Kind::Content) && !node.is_reference() {
            node.hide();
        }
        if shape.guarded {
            for guess in guarded::hide(self.path.last().map_or("", String::as_str), node) {
                self.ask_about(&guess, "if it is one, give it as `{file: PATH}` or `{env: NAME}`");
            }
        }
        // Blank text counts as null, because Magnum and shells have no other way to write "unset".
        if node.is_null() || (!keeps_blank(shape) && node.text().is_some_and(|text| text.trim().is_empty())) {
            return Some(Node::null(node.origin.clone()));
        }
        match (&shape.kind, &node.value) {
            (Kind::Text(_), Value::Map(_)) if shape.takes_secret => self.reference(node).map(|_| node.clone()),
            (Kind::Text(_), Value::Map(_)) if shape.takes_file && node.get("file").is_some() => self.reference(node),
            (Kind::Text(rule), Value::Scalar { text, .. }) if shape.takes_secret && !shape.takes_list => {
                self.scalar(node, rule.what, rule.apply(text))
            }
            (Kind::Text(_), Value::List(items)) if shape.takes_list => {
                self.list(node, items, &Shape { takes_list: false, takes_secret: false, ..shape.clone() })
            }
            (Kind::Text(rule), Value::Scalar { text, .. })
                if shape.takes_list && !rule.keeps_commas && text.contains(',') =>
            {
                self.check(node, &crate::params::shape::list(Shape { takes_list: false, ..shape.clone() }))
            }
            (Kind::Text(rule), Value::Scalar { text, .. }) => self.public_text(node, text, rule),
            (Kind::Secret(rule), Value::Scalar { text, .. }) => self.scalar(node, rule.what, rule.apply(text)),
            (Kind::Content, Value::Scalar { .. }) => Some(node.clone()),
            (Kind::Secret(_) | Kind::Content, Value::Map(_)) => self.reference(node),
            (Kind::Choice(names), Value::Scalar { text, .. }) => {
                let name = aliases::value(text);
                let outcome =
                    if names.contains(&name.as_str()) { Ok(name) } else { Err(suggest(text, names.iter().copied())) };
                self.scalar(node, &shape.expectation(), outcome)
            }
            (Kind::Bool, Value::Scalar { text, .. }) => self.scalar(node, &shape.expectation(), boolean(text)),
            (Kind::Integer(range), Value::Scalar { text, .. }) => {
                let number = whole_number(text, self.path.last().is_some_and(|name| name == "mode"), range);
                self.scalar(node, &shape.expectation(), number)
            }
            (Kind::List(item), Value::List(items)) => self.list(node, items, item),
            (Kind::List(item), Value::Scalar { text, .. }) if item.fields().is_empty() || item.shorthand.is_some() => {
                if split(text, item).nth(limits::VALUES - self.values).is_some() {
                    self.values = limits::VALUES + 1;
                    return None;
                }
                let items: Vec<Node> = split(text, item).map(|part| Node::scalar(part, node.origin.clone())).collect();
                self.list(node, &items, item)
            }
            (Kind::Map(key, value), Value::Map(entries)) => Some(self.map(node, entries, key, value)),
            (Kind::Record(_), Value::Map(entries)) => Some(self.record(node, entries, shape)),
            (Kind::Record(_), Value::Scalar { text, .. }) if shape.shorthand.is_some() => {
                let mut whole = Node::map(Entries::default(), node.origin.clone());
                let switch = shape.switch().filter(|_| boolean(text).is_ok());
                whole.insert(switch.or(shape.shorthand)?, node.clone());
                self.check(&whole, shape)
            }
            (Kind::Free, Value::Map(_)) => {
                Some(numbers::spelt_plainly(self.path.last().map_or("", String::as_str), node))
            }
            _ => {
                node.hide();
                let message = format!("{} must be {}, not {}", self.name(), shape.expectation(), node.kind_name());
                let help = match &shape.kind {
                    Kind::Text(_) | Kind::Secret(_) => {
                        "quote a value that begins with `[` or `{`, or that holds `: `".to_owned()
                    }
                    Kind::Map(key, _) => format!("write `{}: ...` on an indented line below the key", key.example),
                    Kind::Record(fields) => format!("its keys: {}", suggest("", fields.iter().map(|field| field.name))),
                    _ => "check the indentation".to_owned(),
                };
                self.refuse(Diagnostic::error(message).at(node.span()).help(help))
            }
        }
    }

    fn name(&self) -> String {
        if self.path.is_empty() { "a parameter file".to_owned() } else { format!("`{}`", self.path.join(".")) }
    }

    fn refuse(&mut self, error: Diagnostic) -> Option<Node> {
        self.broken.extend(self.path.iter().cloned());
        self.diagnostics.push(error);
        None
    }

    fn scalar(&mut self, node: &Node, what: &str, outcome: Result<String, String>) -> Option<Node> {
        match outcome {
            Ok(text) if matches!(&node.value, Value::Scalar { text: given, plain: true } if **given == *text) => {
                Some(node.clone())
            }
            Ok(text) => Some(Node::scalar(&text, node.origin.clone())),
            Err(help) => {
                if node.text().is_some_and(may_hold_login) {
                    node.hide();
                }
                self.refuse(Diagnostic::error(format!("{} is not {what}", self.name())).at(node.span()).help(help))
            }
        }
    }

    fn public_text(&mut self, node: &Node, text: &str, rule: &TextRule) -> Option<Node> {
        // Most values are addresses and short names, which need no search.
        let may_hold_one = !rule.is_label && (text.len() >= SHORTEST_TOKEN || text.contains(['@', '=']));
        let found = if may_hold_one { secret_scan::find(text) } else { Vec::new() };
        if let Some(found) = found.iter().find(|found| found.kind != secret_scan::Kind::Credential) {
            node.hide();
            let error = Diagnostic::error(format!("{} holds {}, but is not a secret", self.name(), found.kind.name()));
            return self.refuse(error.at(node.span()).help("put it in `files`, with `secret: true`"));
        }
        let is_named = !rule.is_label && self.path.last().is_some_and(|key| secret_scan::is_secret_datum(key, text));
        if (is_named || !found.is_empty()) && !guarded::is_waived(node) {
            *self.has_suspect_text = true;
            node.hide();
            self.ask_about(node, "if it is one, move it to a file of `files` with `secret: true`");
        }
        self.scalar(node, rule.what, rule.apply(text))
    }

    fn ask_about(&mut self, guess: &Node, if_secret: &str) {
        let message = format!("a value in {} looks like a secret, so reviews hide it", self.name());
        let help = format!("{if_secret}; if not, add the comment `# {}` to its line", secret_scan::WAIVER);
        self.diagnostics.push(Diagnostic::warning(message).rule(GUESSED_SECRET).at(guess.span()).help(help));
    }

    fn reference(&mut self, node: &Node) -> Option<Node> {
        if node.is_reference() {
            // A list does not merge, so a later `{env: ...}` replaces an earlier `{file: ...}` whole.
            return Some(Node::list(vec![node.clone()], node.origin.clone()));
        }
        node.entries().filter_map(|(_, entry)| entry.key.span()).for_each(Span::hide);
        let error = Diagnostic::error(format!("{} must be text, `{{file: PATH}}` or `{{env: NAME}}`", self.name()));
        self.refuse(error.at(node.span()).help("quote text that begins with `{`"))
    }

    fn list(&mut self, node: &Node, items: &[Node], shape: &Shape) -> Option<Node> {
        let checked: Vec<Option<Node>> = items.iter().map(|item| self.check(item, shape)).collect();
        let items = checked.into_iter().collect::<Option<Vec<Node>>>()?;
        Some(Node::list(items.into_iter().filter(|item| !item.is_null()).collect(), node.origin.clone()))
    }

    fn map(&mut self, node: &Node, entries: &Entries, key: &TextRule, value: &Shape) -> Node {
        let mut checked = Entries::with_capacity_and_hasher(entries.len(), Default::default());
        for (written, entry) in entries {
            if self.has_given_up() {
                break;
            }
            match key.apply(written) {
                Ok(name) => self.entry(&mut checked, name, entry, value),
                Err(help) => {
                    entry.node.hide();
                    entry.key.span().filter(|_| may_hold_login(written)).inspect(|span| span.hide());
                    let error = Diagnostic::error(format!("a key of {} is not {}", self.name(), key.what));
                    self.refuse(error.at(entry.key.span()).help(help));
                }
            }
        }
        Node::map(checked, node.origin.clone())
    }

    fn record(&mut self, node: &Node, entries: &Entries, shape: &Shape) -> Node {
        let mut checked = Entries::with_capacity_and_hasher(entries.len(), Default::default());
        let mut follows_secret = false;
        for (written, entry) in entries {
            if self.has_given_up() {
                break;
            }
            if let Some(field) = field_named(shape, written) {
                follows_secret = matches!(field.shape.kind, Kind::Secret(_) | Kind::Content);
                self.entry(&mut checked, field.name.to_owned(), entry, &field.shape);
                continue;
            }
            // A misspelt key may hold a secret.
            entry.node.hide();
            let is_bare = |key: &&Span| !key.source.text[key.range.end..].trim_start().starts_with([':', '=', '.']);
            if let Some(rest_of_secret) = entry.key.span().filter(|key| follows_secret && is_bare(key)) {
                rest_of_secret.hide();
                let error = Diagnostic::error(format!("a comma ends a value early in {}", self.name()));
                self.refuse(error.at(rest_of_secret).help("quote the whole value"));
            } else if !(self.path.is_empty() && written.starts_with("x-")) {
                self.unknown(written, entry, shape);
            }
        }
        if shape.is_one_of && checked.values().any(|entry| !entry.node.is_null()) {
            for field in shape.fields() {
                let unset = || Entry { key: node.origin.clone(), node: Node::null(node.origin.clone()) };
                checked.entry(field.name.to_owned()).or_insert_with(unset);
            }
        }
        Node::map(checked, node.origin.clone())
    }

    fn entry(&mut self, checked: &mut Entries, name: String, entry: &Entry, shape: &Shape) {
        self.path.push(name.clone());
        if let Some(node) = self.check(&entry.node, shape) {
            match checked.get(&name).filter(|first| !first.node.is_null()) {
                Some(first) if node.is_null() || first.node.to_json() == node.to_json() => {}
                Some(first) => {
                    let error = Diagnostic::error(format!("{} is given twice, under two spellings", self.name()));
                    self.refuse(error.at(entry.key.span()).also(first.key.span(), "first given here").help("keep one"));
                }
                None => drop(checked.insert(name, Entry { key: entry.key.clone(), node })),
            }
        }
        self.path.pop();
    }

    fn unknown(&mut self, written: &str, entry: &Entry, shape: &Shape) {
        let names = || shape.fields().iter().map(|field| field.name);
        let meant = closest(written, names().chain(shape.fields().iter().flat_map(aliases::of_field)))
            .and_then(|name| field_named(shape, name))
            .map(|field| field.name.to_owned());
        let help = match (elsewhere(written, self.root, &self.path), &meant) {
            (Some(help), _) => help,
            (None, Some(meant)) => format!("did you mean `{meant}`?"),
            (None, None) if self.path.is_empty() => {
                "`kubekiln schema --report markdown` lists the parameters".to_owned()
            }
            (None, None) => suggest(written, names()),
        };
        // YAML reads `password:hunter2`, with no blank after the colon, as one key. Only its start is shown.
        let shown = written.split([':', '=', ' ']).next().unwrap_or_default();
        if shown != written {
            entry.key.span().inspect(|span| span.hide());
        }
        let within = if self.path.is_empty() { String::new() } else { format!(" in {}", self.name()) };
        self.broken.extend(self.path.iter().cloned().chain(meant));
        self.diagnostics
            .push(Diagnostic::error(format!("unknown parameter `{shown}`{within}")).at(entry.key.span()).help(help));
    }
}

/// Whether blank text is a value of its own, such as an empty file, and not a way to write "unset".
fn keeps_blank(shape: &Shape) -> bool {
    match &shape.kind {
        Kind::Text(rule) => rule.verbatim,
        Kind::Content => true,
        _ => shape.shorthand.and_then(|name| shape.field(name)).is_some_and(|field| keeps_blank(&field.shape)),
    }
}

fn may_hold_login(text: &str) -> bool {
    text.rsplit_once('@').is_some_and(|(login, _)| login.contains(':'))
}

/// Advice for a key that is right in another place, or in another tool.
fn elsewhere(written: &str, root: &Shape, path: &[String]) -> Option<String> {
    let within_ignition = path.iter().any(|name| name == "ignition");
    let ours = match written {
        "write_files" | "write-files" => Some("files"),
        "coreos" | "systemd" => Some("units"),
        "users" if within_ignition => Some("users"),
        "shouldExist" => Some("kernel_arguments"),
        "enable" => Some("enabled"),
        "contents" | "inline" if !within_ignition => Some("content"),
        _ => None,
    };
    if let Some(ours) = ours {
        return Some(format!("kubekiln's name for this is `{ours}`"));
    }
    if within_ignition {
        return None;
    }
    if !path.is_empty() {
        return field_named(root, written)
            .map(|field| format!("`{}` goes at the top level; check the indentation", field.name));
    }
    let parent = root.fields().iter().find(|field| match &field.shape.kind {
        Kind::Map(_, value) => value.field(written).is_some(),
        _ => field.shape.field(written).is_some(),
    });
    parent.map(|parent| format!("`{written}` goes under `{}`; check the indentation", parent.name))
}

/// A list given as one value: comma-separated as Magnum writes them, unless the items may hold commas.
fn split<'t>(text: &'t str, item: &Shape) -> impl Iterator<Item = &'t str> {
    let keeps_commas = matches!(item.kind, Kind::Text(rule) if rule.keeps_commas);
    let is_pem = text.contains("-----BEGIN");
    text.split(move |c| !is_pem && (c == '\n' || (c == ',' && !keeps_commas))).map(str::trim)
}

fn boolean(text: &str) -> Result<String, String> {
    match text.trim().to_lowercase().as_str() {
        "true" | "t" | "yes" | "y" | "on" | "1" => Ok("true".to_owned()),
        "false" | "f" | "no" | "n" | "off" | "0" => Ok("false".to_owned()),
        _ => Err("write `true` or `false`".to_owned()),
    }
}

fn whole_number(text: &str, is_mode: bool, range: &std::ops::RangeInclusive<i64>) -> Result<String, String> {
    let text = text.trim().strip_suffix(".0").unwrap_or(text.trim());
    let number = match text.strip_prefix('0').filter(|rest| !rest.is_empty()) {
        Some(octal) if is_mode => i64::from_str_radix(octal.trim_start_matches('o'), 8),
        Some(_) => return Err("some tools read a leading zero as octal; leave it out".to_owned()),
        None => text.parse(),
    };
    // Where the digits are a usual mode and the number is none, they were meant as octal.
    let is_usual = |mode: Option<u32>| mode.and_then(crate::node::usual_mode).is_some();
    let lacks_zero = is_mode
        && !text.starts_with('0')
        && is_usual(u32::from_str_radix(text, 8).ok())
        && !is_usual(text.parse().ok());
    match number {
        Ok(number) if !lacks_zero && range.contains(&number) => Ok(number.to_string()),
        _ if is_mode => Err("write the mode with a leading zero, such as 0644".to_owned()),
        Ok(_) => Err("choose a number in that range".to_owned()),
        Err(_) => Err("write digits only".to_owned()),
    }
}
