//! The one judgement of what is secret, for files and settings that nobody has labelled.
//!
//! Golden trees, reports, `explain`, `show`, Heat templates and netboot all follow it, so they cannot disagree.

use std::rc::Rc;

use serde_json::Value;

use crate::node::{Claim, File};
use crate::text::secrets::{self, PLACEHOLDER};

/// Files that are closed to other users by convention, and that a reviewer needs to read.
const CLOSED_BUT_PUBLIC: [&str; 3] =
    ["/etc/sudoers", "/etc/audit/", "/etc/NetworkManager/system-connections/kubekiln-"];

/// Everything below one of these keys is a secret, in Ignition, cloud-config, the kubelet's or containerd's settings.
const SECRET_SECTIONS: [&str; 7] =
    ["keyFile", "httpHeaders", "staticPodURLHeader", "header", "headers", "chpasswd", "plain_text_passwd"];

/// Within a secret section, these only describe the secret.
const DESCRIPTIONS: [&str; 2] = ["name", "compression"];

/// Turns a secret into what is shown in its place.
pub type Replace<'a> = &'a dyn Fn(&str) -> String;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Secrecy {
    Open,
    /// Some of its text is spelt like a secret.
    Parts,
    /// Its mode or its name says that it is a secret.
    Whole,
}

pub fn of_file(file: &File) -> Secrecy {
    // The modes and names of kubekiln's own files say nothing that its templates have not declared.
    if file.provenance.template.is_none()
        && !file.content.is_empty()
        && is_whole_secret(&file.path, file.telling_mode())
    {
        Secrecy::Whole
    } else if secrets::find(&String::from_utf8_lossy(&file.content)).is_empty() {
        Secrecy::Open
    } else {
        Secrecy::Parts
    }
}

fn is_whole_secret(path: &str, mode: u32) -> bool {
    let is_closed = mode & 0o004 == 0 && !CLOSED_BUT_PUBLIC.iter().any(|start| path.starts_with(start));
    is_closed || is_named_like_a_secret(path)
}

fn is_named_like_a_secret(path: &str) -> bool {
    const ENDINGS: [&str; 8] = ["basic_auth", ".key", "-key.pem", "htpasswd", ".netrc", ".keytab", ".p12", ".pfx"];
    let name = path.rsplit('/').next().unwrap_or_default().to_lowercase();
    let stem = name.trim_end_matches(".csv").trim_end_matches(".txt");
    let ends_in_secret_word = || {
        let last_word = stem.rsplit(['.', '-', '_']).next().unwrap_or_default();
        secrets::is_secret_name(last_word.trim_end_matches('s'))
            || stem.ends_with("key") && secrets::is_secret_name(stem)
    };
    // A program named `fetch-token` holds none.
    !path.contains("bin/") && (ENDINGS.iter().any(|ending| stem.ends_with(ending)) || ends_in_secret_word())
}

/// Marks `file` as a secret if the judgement finds it to be or hold one.
pub fn infer(file: &mut File) {
    if of_file(file) != Secrecy::Open {
        file.provenance.secret = true;
        file.provenance.claim = Claim::Inferred;
    }
}

/// `file` as a review may hold it. A declared secret needs nothing here, because a review never reads it.
pub fn for_review(file: &Rc<File>) -> Rc<File> {
    if file.provenance.claim != Claim::Inferred {
        return Rc::clone(file);
    }
    let content = match (of_file(file), file.text()) {
        (Secrecy::Open | Secrecy::Parts, Some(text)) => secrets::conceal(text),
        _ => format!("{PLACEHOLDER}\n"),
    };
    Rc::new(File { content: content.into_bytes(), ..File::clone(file) })
}

/// `value`, the setting called `name`, with each secret in it covered. The structure stays the same.
pub fn covered(name: &str, value: &Value, cover: Replace) -> Value {
    Walk { cover, depth: 0 }.value(name, value, SECRET_SECTIONS.contains(&name))
}

/// How deep Ignition configs inside data URLs are followed.
const DEEPEST_MERGE: usize = 4;

#[derive(Clone, Copy)]
struct Walk<'a> {
    cover: Replace<'a>,
    depth: usize,
}

impl Walk<'_> {
    fn value(self, name: &str, value: &Value, is_secret: bool) -> Value {
        match value {
            Value::Object(entries) => {
                let is_secret_file = is_secret_file_entry(value);
                let entry = |(key, value): (&String, &Value)| {
                    let is_secret = (is_secret && !DESCRIPTIONS.contains(&key.as_str()))
                        || SECRET_SECTIONS.contains(&key.as_str())
                        || (is_secret_file && ["contents", "append"].contains(&key.as_str()));
                    (key.clone(), self.value(key, value, is_secret))
                };
                entries.iter().map(entry).collect()
            }
            Value::Array(items) => {
                let item = |(index, item): (usize, &Value)| {
                    let flag = items[..index].last().and_then(Value::as_str).filter(|text| is_bare_flag(text));
                    let is_value = !item.as_str().is_some_and(|text| text.starts_with('-'));
                    self.value(flag.filter(|_| is_value).unwrap_or(name), item, is_secret)
                };
                items.iter().enumerate().map(item).collect()
            }
            Value::String(text) if text.is_empty() || text.starts_with(PLACEHOLDER) => value.clone(),
            Value::String(text) if is_secret || secrets::is_secret_datum(name, text) || self.merges_secret(text) => {
                (self.cover)(text).into()
            }
            Value::String(text) => secrets::replace(text, self.cover).into(),
            Value::Number(number) if is_secret || secrets::is_secret_name(name) => {
                (self.cover)(&number.to_string()).into()
            }
            _ => value.clone(),
        }
    }

    /// Whether `text` is a data URL that holds a secret, be it in text or in an Ignition config.
    fn merges_secret(self, text: &str) -> bool {
        let Some(content) = secrets::data_url(text) else { return false };
        let inner = Walk { cover: &|_| PLACEHOLDER.to_owned(), depth: self.depth + 1 };
        match serde_json::from_str::<Value>(&content) {
            Ok(config) => inner.depth > DEEPEST_MERGE || inner.value("", &config, false) != config,
            Err(_) => !secrets::find(&content).is_empty(),
        }
    }
}

fn is_bare_flag(text: &str) -> bool {
    text.starts_with('-') && !text.contains('=')
}

/// Whether `entry` is one of Ignition's files, and a secret as a whole.
fn is_secret_file_entry(entry: &Value) -> bool {
    let Some(path) = entry["path"].as_str() else { return false };
    // A parameter file writes the mode in octal, and Ignition in decimal.
    let mode = match &entry["mode"] {
        Value::String(octal) => u32::from_str_radix(octal.trim_start_matches("0o"), 8).ok(),
        number => number.as_u64().and_then(|mode| u32::try_from(mode).ok()),
    };
    is_whole_secret(path, mode.unwrap_or(0o644))
}
