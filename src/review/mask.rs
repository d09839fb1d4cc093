//! Files and settings as text that is safe to show.

use serde_json::Value;

use crate::node::File;
use crate::text::{digest, joined, secrets};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Masking {
    On,
    /// The user asked for the secrets, or this is a golden tree, which has none.
    Off,
}

/// Sixteen bits show that a secret changed, and are too few to confirm a guess at it.
fn cover(secret: &str) -> String {
    format!("<secret {}>", digest(secret.as_bytes(), 4))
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

impl Masking {
    pub fn content(self, file: &File) -> String {
        let is_closed = self == Self::On && (!file.is_world_readable() || is_named_like_a_secret(&file.path));
        printable(&match file.text().filter(|text| !text.contains('\0')) {
            None if is_closed => format!("<secret {}>\n", digest(&file.content, 4)),
            None => format!("<{} bytes of binary data, SHA-256 {}>\n", file.content.len(), digest(&file.content, 16)),
            Some(text) if self == Self::Off || text.is_empty() => text.to_owned(),
            Some(text) if is_closed => masked_assignments(text).unwrap_or_else(|| cover(text) + "\n"),
            Some(text) => secrets::replace(&masked_secret_objects(text), cover),
        })
    }

    /// The data with its keys in order, and with its lists in order where the order means nothing.
    pub fn data(self, value: &Value) -> Value {
        self.walk(value, false)
    }

    fn walk(self, value: &Value, is_secret: bool) -> Value {
        match value {
            Value::Object(entries) => {
                let is_closed = value["mode"].as_u64().is_some_and(|mode| mode & 0o004 == 0);
                let hides = |key: &str| {
                    let is_content = ["contents", "append"].contains(&key);
                    secrets::is_credential_name(key)
                        || ["keyFile", "httpHeaders", "plain_text_passwd", "chpasswd"].contains(&key)
                        || (is_closed && is_content)
                };
                let mut entries: Vec<_> = entries
                    .iter()
                    .map(|(key, value)| (key.clone(), self.walk(value, is_secret || hides(key))))
                    .collect();
                entries.sort_by(|(a, _), (b, _)| a.cmp(b));
                entries.into_iter().collect()
            }
            Value::Array(items) => {
                let mut items: Vec<Value> = items.iter().map(|item| self.walk(item, is_secret)).collect();
                if items.iter().all(|item| item["path"].is_string() || item["name"].is_string()) {
                    items.sort_by_key(|item| (item["path"].to_string(), item["name"].to_string()));
                }
                items.into()
            }
            Value::String(_) | Value::Number(_) if self == Self::On && is_secret => cover(&value.to_string()).into(),
            Value::String(text) if self == Self::On => secrets::replace(text, cover).into(),
            other => other.clone(),
        }
    }
}

fn is_named_like_a_secret(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default().to_lowercase();
    let stem = name.trim_end_matches(".csv").trim_end_matches(".txt");
    secrets::is_credential_name(stem.trim_end_matches('s'))
        || ["basic_auth", "credentials", ".key", "htpasswd", ".netrc"].iter().any(|end| stem.ends_with(end))
}

/// A file of nothing but variables keeps their names, so that a reviewer sees which one changed.
fn masked_assignments(text: &str) -> Option<String> {
    let masked = |line: &str| {
        let (name, value) = line.split_once('=')?;
        // Padded base64 also has a `=`.
        let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && (value.starts_with('"') || name.contains('_'));
        let is_unset = value == "\"\"" || value.trim_matches('"') == format!("${name}");
        (is_name && !value.is_empty() && value != "=")
            .then(|| if is_unset { line.to_owned() } else { format!("{name}={}", cover(value)) })
    };
    let lines = text.lines().filter(|line| !line.is_empty()).map(masked);
    Some(joined(lines.collect::<Option<Vec<_>>>()?, "\n") + "\n")
}

/// Covers the data of each Kubernetes Secret in the text, which may be a script that writes one.
fn masked_secret_objects(text: &str) -> String {
    let is_secret = |document: &str| document.replace([' ', '"', '\''], "").contains("kind:Secret");
    let mask = |document: &str| {
        let mut within = None;
        let line = |line: &str| {
            let indent = line.len() - line.trim_start().len();
            let bare = line.replace(['"', ' '], "");
            if within.is_some_and(|outer| indent > outer || line.trim().is_empty()) {
                let key = line.split_once(": ").map_or(&line[..indent], |(key, _)| &line[..key.len() + 2]);
                return if line.trim().is_empty() { line.to_owned() } else { format!("{key}{}", cover(line)) };
            }
            let opens =
                bare.matches("data:").count() > bare.matches("metadata:").count() || bare.contains("stringData:");
            within = opens.then_some(indent);
            if opens && !bare.ends_with([':', '{']) {
                format!("{}{}", &line[..indent], cover(line))
            } else {
                line.to_owned()
            }
        };
        joined(document.split('\n').map(line), "\n")
    };
    joined(
        text.split("\n---").map(|document| if is_secret(document) { mask(document) } else { document.to_owned() }),
        "\n---",
    )
}
