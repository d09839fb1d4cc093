//! From a checked tree to typed values: fills in defaults, and reads or conceals secrets.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Context;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::rules::{self, Rule};
use super::shape::{Field, Kind, Shape};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::document::Node;
use crate::source::{decode_text, read_bytes};
use crate::text::secrets;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Secrets {
    Read,
    /// Stand a placeholder in for each, and open no file that holds one.
    Concealed,
}

/// The files that parameters name, each read once: it may be a pipe, or be named by every node.
#[derive(Default)]
pub struct Reader(HashMap<PathBuf, Rc<Vec<u8>>>);

impl Reader {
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
pub fn concealed(text: &str, rule: &Rule) -> String {
    if std::ptr::eq(rule, &rules::PROXY) { conceal_login(text) } else { secrets::PLACEHOLDER.to_owned() }
}

fn conceal_login(url: &str) -> String {
    let Some(((scheme, login), host)) =
        url.rsplit_once('@').and_then(|(start, host)| Some((start.split_once("://")?, host)))
    else {
        return url.to_owned();
    };
    // A login with no password is a token.
    let user = login.split_once(':').map(|(user, _)| format!("{user}:")).unwrap_or_default();
    format!("{scheme}://{user}{}@{host}", secrets::PLACEHOLDER)
}

pub struct Converter<'a> {
    pub secrets: Secrets,
    pub reader: &'a mut Reader,
    pub diagnostics: &'a mut Diagnostics,
    pub broken: &'a HashSet<String>,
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
            (Kind::Secret(rule), Some(node)) => self.secret(node, rule)?.into(),
            (Kind::Content, Some(node)) if reference(node).is_some() => self.secret(node, &rules::TEXT)?.into(),
            (Kind::Free, Some(node)) => node.to_json(),
            (Kind::Bool, _) => text.map(|text| text == "true").into(),
            (Kind::Integer(_), _) => text.and_then(|text| text.parse::<i64>().ok()).into(),
            _ => text.into(),
        })
    }

    fn secret(&mut self, node: &Node, rule: &Rule) -> Result<String, Refused> {
        let reference = match (reference(node), self.secrets) {
            (Some(reference), Secrets::Read) => reference,
            (Some(_), Secrets::Concealed) => return Ok(secrets::PLACEHOLDER.to_owned()),
            (None, Secrets::Read) => return Ok(node.text().unwrap_or_default().to_owned()),
            (None, Secrets::Concealed) => return Ok(concealed(node.text().unwrap_or_default(), rule)),
        };
        let read = match (reference.get("file"), reference.text_of("env").unwrap_or_default()) {
            (Some(file), _) => self.reader.read(path_in(file)).and_then(|bytes| {
                let text = decode_text(&bytes).with_context(|| format!("cannot read {}", path_in(file).display()))?;
                // Editors end a file with a line break that is no part of a password.
                Ok(if std::ptr::eq(rule, &rules::TEXT) { text } else { text.trim_end_matches('\n').to_owned() })
            }),
            (None, name) => {
                std::env::var(name).ok().with_context(|| format!("the environment variable {name} is not set"))
            }
        };
        let error = match read.map(|text| (text.is_empty(), rule.apply(&text))) {
            Ok((false, Ok(text))) => return Ok(text),
            Ok((true, _)) => Diagnostic::error("the secret that this refers to is empty"),
            Ok((_, Err(help))) => {
                Diagnostic::error(format!("the secret that this refers to is not {}", rule.what)).help(help)
            }
            Err(error) => Diagnostic::error(format!("{error:#}")),
        };
        Err(self.diagnostics.refuse(error.at(node.span())))
    }
}
