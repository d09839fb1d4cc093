//! From a checked tree to typed values: fills in defaults, and reads or conceals secrets.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Context;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::diagnostic::{Diagnostic, Diagnostics, Refused, rules};
use crate::document::Node;
use crate::params::rules::TextRule;
use crate::params::shape::{Field, Kind, Shape};
use crate::secret_scan;
use crate::source::{decode_text, read_bytes};

rules! {
    /// A password in a file or variable begins or ends with a blank.
    STRAY_BLANK = ("stray-blank", Cluster, Warning);
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Secrets {
    Read,
    /// Stand a placeholder in for each, and open no file that holds one.
    Concealed,
}

/// A secret that was read from the parameters. There is no `Debug`, so it cannot be printed by accident.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Disclosed {
    Whole(String),
    /// Text of which only a part is spelt like a secret.
    Within(String),
    /// A URL that may have a login.
    Url(String),
}

/// The files that parameters name, each read once: it may be a pipe, or be named by every node.
#[derive(Default)]
pub struct FileCache(HashMap<PathBuf, Rc<Vec<u8>>>);

impl FileCache {
    pub fn read(&mut self, path: PathBuf) -> anyhow::Result<Rc<Vec<u8>>> {
        if let Some(bytes) = self.0.get(&path) {
            return Ok(Rc::clone(bytes));
        }
        let bytes = Rc::new(read_bytes(&path)?);
        self.0.insert(path, Rc::clone(&bytes));
        Ok(bytes)
    }
}

/// The path in `node`, taken from the folder of the file that it was written in.
pub fn path_in(node: &Node) -> PathBuf {
    let directory = node.span().map(|span| span.source.directory.clone()).unwrap_or_default();
    directory.join(node.text().unwrap_or_default())
}

/// `{file: PATH}` or `{env: NAME}`, if that is how a secret was given.
pub fn reference(node: &Node) -> Option<&Node> {
    node.items().first()
}

/// An inline secret as reviews show it.
pub fn concealed(text: &str, rule: &TextRule) -> String {
    if rule.is_url_with_login { conceal_login(text) } else { secret_scan::PLACEHOLDER.to_owned() }
}

/// A reference as reviews show it.
pub fn described(reference: &Node) -> String {
    match reference.text_of("file") {
        Some(file) => format!("{} from the file {file}", secret_scan::PLACEHOLDER),
        None => format!("{} from ${}", secret_scan::PLACEHOLDER, reference.text_of("env").unwrap_or_default()),
    }
}

fn conceal_login(url: &str) -> String {
    let Some(((scheme, login), host)) =
        url.rsplit_once('@').and_then(|(start, host)| Some((start.split_once("://")?, host)))
    else {
        return url.to_owned();
    };
    // A login with no password is a token.
    let user = login.split_once(':').map(|(user, _)| format!("{user}:")).unwrap_or_default();
    format!("{scheme}://{user}{}@{host}", secret_scan::PLACEHOLDER)
}

pub struct Converter<'a> {
    pub secrets: Secrets,
    pub reader: &'a mut FileCache,
    pub diagnostics: &'a mut Diagnostics,
    pub broken: &'a HashSet<String>,
    pub disclosed: BTreeSet<Disclosed>,
}

impl Converter<'_> {
    pub fn typed<T: DeserializeOwned>(&mut self, node: &Node, fields: &[Field]) -> Result<T, Refused> {
        let values = self.record(Some(node), fields)?;
        let fault = |error| Diagnostic::error(format!("a parameter does not fit its type: {error}")).at(node.span());
        serde_json::from_value(Value::Object(values)).map_err(|error| self.diagnostics.refuse(fault(error)))
    }

    pub fn record(&mut self, node: Option<&Node>, fields: &[Field]) -> Result<Map<String, Value>, Refused> {
        let mut values = Map::with_capacity(fields.len());
        let mut outcome = Ok(());
        for field in fields {
            let given = node.and_then(|node| node.get(field.name));
            if given.is_none() && field.shape.required {
                outcome = Err(self.missing(node, field));
            }
            match self.value(given, &field.shape) {
                Ok(value) => drop(values.insert(field.name.to_owned(), value)),
                Err(refused) => outcome = Err(refused),
            }
        }
        outcome.map(|()| values)
    }

    fn missing(&mut self, parent: Option<&Node>, field: &Field) -> Refused {
        if self.broken.contains(field.name) {
            return Refused;
        }
        let help = match &field.shape.kind {
            Kind::Text(rule) => format!("add it, like `{}: {}`", field.name, rule.example),
            _ => format!("add it: {}", field.shape.expectation()),
        };
        self.diagnostics.refuse(
            Diagnostic::error(format!("`{}` is required", field.name)).at(parent.and_then(Node::span)).help(help),
        )
    }

    fn value(&mut self, node: Option<&Node>, shape: &Shape) -> Result<Value, Refused> {
        let text = node.and_then(Node::text).or(shape.default);
        Ok(match (&shape.kind, node) {
            (Kind::Record(_), None) if shape.optional => Value::Null,
            (Kind::Record(fields), _) => Value::Object(self.record(node, fields)?),
            (Kind::List(_), None) => shape.default.into_iter().collect(),
            (Kind::List(item), Some(node)) => {
                node.items().iter().map(|node| self.value(Some(node), item)).collect::<Result<_, _>>()?
            }
            (Kind::Map(_, value), _) => {
                let entries = node
                    .into_iter()
                    .flat_map(Node::entries)
                    .filter(|(_, entry)| value.optional || !entry.node.is_null());
                let convert = |(key, entry): (&String, &crate::document::Entry)| {
                    Ok((key.clone(), self.value(Some(&entry.node).filter(|node| !node.is_null()), value)?))
                };
                Value::Object(entries.map(convert).collect::<Result<_, _>>()?)
            }
            (Kind::Text(_), Some(node)) if shape.takes_list && node.text().is_none() => {
                node.items().iter().map(Node::text).collect()
            }
            (Kind::Text(rule), Some(node)) if shape.takes_file && node.text().is_none() => {
                rule.apply(&self.read_content(reference(node).unwrap_or(node))?).map(Value::from).map_err(|help| {
                    let error = Diagnostic::error(format!("the file that this refers to does not hold {}", rule.what));
                    self.diagnostics.refuse(error.help(help).at(node.span()))
                })?
            }
            (Kind::Secret(rule), Some(node)) => self.secret(node, rule)?.into(),
            (Kind::Content, Some(node)) => match (reference(node), self.secrets) {
                (Some(reference), Secrets::Read) => self.read_content(reference)?.into(),
                (Some(_), Secrets::Concealed) => secret_scan::PLACEHOLDER.into(),
                (None, _) => text.into(),
            },
            (Kind::Free, Some(node)) => node.to_json(),
            (Kind::Bool, _) => text.map(|text| text == "true").into(),
            (Kind::Integer(_), _) => text.and_then(|text| text.parse::<i64>().ok()).into(),
            _ => text.into(),
        })
    }

    fn secret(&mut self, node: &Node, rule: &TextRule) -> Result<String, Refused> {
        let text = node.text().unwrap_or_default();
        let secret = match (reference(node), self.secrets) {
            (Some(reference), Secrets::Read) => self.read_value(reference, rule)?,
            (Some(_), Secrets::Concealed) => return Ok(secret_scan::PLACEHOLDER.to_owned()),
            (None, Secrets::Read) => text.to_owned(),
            (None, Secrets::Concealed) => return Ok(concealed(text, rule)),
        };
        let kind = if rule.is_url_with_login { Disclosed::Url } else { Disclosed::Whole };
        self.disclosed.insert(kind(secret.clone()));
        Ok(secret)
    }

    /// The one value, such as a password, that `reference` leads to.
    pub fn read_value(&mut self, reference: &Node, rule: &TextRule) -> Result<String, Refused> {
        let text = if rule.is_source {
            as_source(&self.read_bytes(reference)?)
        } else {
            // Editors end a file with a line break that is no part of a password.
            self.read_content(reference)?.trim_end_matches('\n').to_owned()
        };
        let error = match rule.apply(&text) {
            _ if text.is_empty() => Diagnostic::error("the secret that this refers to is empty"),
            Ok(text) => {
                if text.trim() != text && !text.contains('\n') {
                    let warning = Diagnostic::warning("the secret that this refers to begins or ends with a blank");
                    let help = "the blank counts as part of it; remove it, unless it is meant";
                    self.diagnostics.push(warning.rule(STRAY_BLANK).at(reference.span()).help(help));
                }
                return Ok(text);
            }
            Err(_) if text.lines().next().is_some_and(|first| rule.apply(first).is_ok()) => {
                Diagnostic::error("the secret that this refers to has more than one line").help("keep only the value")
            }
            Err(help) => Diagnostic::error(format!("the secret that this refers to is not {}", rule.what)).help(help),
        };
        Err(self.diagnostics.refuse(error.at(reference.span())))
    }

    fn read_content(&mut self, reference: &Node) -> Result<String, Refused> {
        let bytes = self.read_bytes(reference)?;
        let text = match reference.get("file") {
            Some(file) => decode_text(&bytes).with_context(|| format!("cannot read {}", path_in(file).display())),
            None => Ok(String::from_utf8_lossy(&bytes).into_owned()),
        };
        text.map_err(|error| self.diagnostics.refuse(Diagnostic::error(format!("{error:#}")).at(reference.span())))
    }

    fn read_bytes(&mut self, reference: &Node) -> Result<Rc<Vec<u8>>, Refused> {
        let read = match (reference.get("file"), reference.text_of("env").unwrap_or_default()) {
            (Some(file), _) => self.reader.read(path_in(file)),
            (None, name) => {
                let value = std::env::var(name).ok().map(|value| Rc::new(value.into_bytes()));
                value.with_context(|| format!("the environment variable {name} is not set"))
            }
        };
        let message = match read {
            Ok(bytes) if !bytes.is_empty() => return Ok(bytes),
            Ok(_) => "the secret that this refers to is empty".to_owned(),
            Err(error) => format!("{error:#}"),
        };
        Err(self.diagnostics.refuse(Diagnostic::error(message).at(reference.span())))
    }
}

/// The URL that `bytes` hold, if Ignition can fetch it, and else a data URL of the bytes themselves.
fn as_source(bytes: &[u8]) -> String {
    const SCHEMES: [&str; 6] = ["data:", "http://", "https://", "tftp://", "s3://", "gs://"];
    let is_url =
        |text: &&str| SCHEMES.iter().any(|scheme| text.starts_with(scheme)) && !text.contains(char::is_whitespace);
    match std::str::from_utf8(bytes).ok().map(str::trim_end).filter(is_url) {
        Some(url) => url.to_owned(),
        None => format!("data:;base64,{}", STANDARD.encode(bytes)),
    }
}
