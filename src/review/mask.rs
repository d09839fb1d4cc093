//! Files and settings as text that is safe to show.

use serde_json::Value;

use super::Cover;
use crate::node::File;
use crate::secrecy::{self, Secrecy};
use crate::secret_scan;
use crate::text::{digest, joined};

#[derive(Clone, Copy)]
pub enum Masking<'a> {
    On(&'a Cover),
    /// The user asked for the secrets, or this is a golden tree, which has none.
    Off,
}

/// Control characters are spelt out, so that content cannot drive a terminal or hide a line.
pub fn printable(text: &str) -> String {
    let is_hidden = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
    };
    if !text.contains(is_hidden) {
        return text.to_owned();
    }
    text.chars().map(|c| if is_hidden(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

impl Masking<'_> {
    pub fn content(self, file: &File) -> String {
        let text = file.text().filter(|text| !text.contains('\0'));
        let secrecy = match self {
            Self::On(cover) => Some((secrecy::of_file(file), cover)),
            Self::Off => None,
        };
        printable(&match (text, secrecy) {
            (Some(text), None | Some((Secrecy::Open, _))) => text.to_owned(),
            (None, None | Some((Secrecy::Open, _))) => {
                format!("<{} bytes of binary data, SHA-256 {}>\n", file.content.len(), digest(&file.content, 16))
            }
            (Some(text), Some((Secrecy::Parts, cover))) => {
                secret_scan::replace_found(text, secrecy::find(file, text), |secret| cover.of(secret.as_bytes()))
            }
            (text, Some((_, cover))) => {
                let assignments = text.and_then(|text| masked_assignments(text, cover));
                assignments.unwrap_or_else(|| cover.of(&file.content) + "\n")
            }
        })
    }

    pub fn secret(self, value: &str) -> String {
        match self {
            Self::On(cover) => cover.of(value.as_bytes()),
            Self::Off => value.to_owned(),
        }
    }

    /// The data with its keys in order, and with its lists in order where the order means nothing.
    pub fn data(self, value: &Value) -> Value {
        let value = sorted(value);
        match self {
            Self::On(cover) => secrecy::covered("", &value, &|secret| cover.of(secret.as_bytes())),
            Self::Off => value,
        }
    }
}

fn sorted(value: &Value) -> Value {
    match value {
        Value::Object(entries) => {
            let mut entries: Vec<_> = entries.iter().map(|(key, value)| (key.clone(), sorted(value))).collect();
            entries.sort_by(|(a, _), (b, _)| a.cmp(b));
            entries.into_iter().collect()
        }
        Value::Array(items) => {
            let mut items: Vec<Value> = items.iter().map(sorted).collect();
            if items.iter().all(|item| item["path"].is_string() || item["name"].is_string()) {
                items.sort_by_key(|item| (item["path"].to_string(), item["name"].to_string()));
            }
            items.into()
        }
        other => other.clone(),
    }
}

/// A file of nothing but variables keeps their names, so that a reviewer sees which one changed.
fn masked_assignments(text: &str, cover: &Cover) -> Option<String> {
    let masked = |line: &str| {
        let (name, value) = line.split_once('=')?;
        // A line of padded base64 also has a `=`, and must not be taken for a variable's name.
        let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && (value.starts_with('"') || name.contains('_'));
        let is_unset = value == "\"\"" || value.trim_matches('"') == format!("${name}");
        (is_name && !value.is_empty() && value != "=")
            .then(|| if is_unset { line.to_owned() } else { format!("{name}={}", cover.of(value.as_bytes())) })
    };
    let lines = text.lines().filter(|line| !line.is_empty()).map(masked);
    Some(joined(lines.collect::<Option<Vec<_>>>()?, "\n") + "\n")
}
