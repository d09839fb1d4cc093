//! The one judgement of what is secret, for files and settings that nobody has labelled.
//!
//! Golden trees, reports, `explain`, `show`, Heat templates and netboot all follow it, so they cannot disagree.

use std::rc::Rc;

use serde_json::Value;

use crate::layout::OWN_PROFILES;
use crate::node::{Claim, File, NodeConfig};
use crate::secret_scan::{self, Found, Kind, PLACEHOLDER, Table};

/// Each names a file of the API server's with tokens or passwords.
pub const API_LOGIN_FLAGS: [&str; 2] = ["token-auth-file", "basic-auth-file"];

/// Files that are closed to other users by convention, and that a reviewer needs to read.
const CLOSED_BUT_PUBLIC: [&str; 3] = ["/etc/sudoers", "/etc/audit/", OWN_PROFILES];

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
    let is_users = file.provenance.template.is_none() && !file.content.is_empty();
    let is_named =
        || !is_table_of_logins(file) && !file.content.starts_with(b"#!") && is_named_like_a_secret(&file.path);
    // kubekiln closes such a file itself, and a reviewer needs to read its users and groups.
    let is_closed_for_logins = file.is_rendered() && file.provenance.has_api_logins;
    if is_users && !is_closed_for_logins && (is_closed(&file.path, file.telling_mode()) || is_named()) {
        Secrecy::Whole
    } else if find(file, &String::from_utf8_lossy(&file.content)).is_empty() {
        Secrecy::Open
    } else {
        Secrecy::Parts
    }
}

/// The secrets in `text`, which is the content of `file`.
pub fn find(file: &File, text: &str) -> Vec<Found> {
    table_of(file).map_or_else(|| secret_scan::find(text), |table| secret_scan::find_in_table(table, text))
}

pub fn is_table_of_logins(file: &File) -> bool {
    table_of(file).is_some()
}

fn table_of(file: &File) -> Option<Table> {
    let is_pgpass = file.path.ends_with("pgpass") || file.path.ends_with("/pgpass.conf");
    if file.provenance.has_api_logins { Some(Table::ApiLogins) } else { is_pgpass.then_some(Table::Pgpass) }
}

/// In user data, marks the files that [`API_LOGIN_FLAGS`] name.
pub fn mark_api_logins(config: &mut NodeConfig) {
    let texts = config.files.iter().filter_map(|file| file.text());
    let after_flags = texts.flat_map(|text| API_LOGIN_FLAGS.map(|flag| text.split(flag).skip(1)));
    let path = |rest: &str| Some(rest.strip_prefix(['=', ' '])?.split([' ', '"', '\'', '\n', ',']).next()?.to_owned());
    let paths: Vec<String> = after_flags.flatten().filter_map(path).collect();
    for file in config.files.iter_mut().filter(|file| paths.contains(&file.path)) {
        Rc::make_mut(file).provenance.has_api_logins = true;
    }
}

pub fn is_closed(path: &str, mode: u32) -> bool {
    mode & 0o004 == 0 && !CLOSED_BUT_PUBLIC.iter().any(|start| path.starts_with(start))
}

fn is_named_like_a_secret(path: &str) -> bool {
    const ENDINGS: [&str; 8] = ["basic_auth", ".key", "-key.pem", "htpasswd", ".netrc", ".keytab", ".p12", ".pfx"];
    let name = path.rsplit('/').next().unwrap_or_default().to_lowercase();
    let stem = name.trim_end_matches(".csv").trim_end_matches(".txt");
    let ends_in_secret_word = || {
        let last_word = stem.rsplit(['.', '-', '_']).next().unwrap_or_default();
        secret_scan::is_secret_name(last_word.trim_end_matches('s'))
            || stem.ends_with("key") && secret_scan::is_secret_name(stem)
    };
    // A program named `fetch-token` holds none, and nor do the accounts and the rules for changing a password.
    let is_about_secrets = ["bin/", "/pam.d/", "/etc/passwd"].iter().any(|part| path.contains(part));
    !is_about_secrets && (ENDINGS.iter().any(|ending| stem.ends_with(ending)) || ends_in_secret_word())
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
        (Secrecy::Open | Secrecy::Parts, Some(text)) => {
            secret_scan::replace_found(text, find(file, text), |_| PLACEHOLDER.to_owned())
        }
        _ => format!("{PLACEHOLDER}\n"),
    };
    Rc::new(File { content: content.into_bytes(), ..File::clone(file) })
}

/// `value`, the setting called `name`, with each secret in it covered. The structure stays the same.
pub fn covered(name: &str, value: &Value, cover: Replace) -> Value {
    Walk { cover, guesses: true, depth: 0 }.value(name, value, SECRET_SECTIONS.contains(&name))
}

/// The same, without what only a name or a mode suggests to be a secret.
pub fn covered_where_certain(name: &str, value: &Value, cover: Replace) -> Value {
    Walk { cover, guesses: false, depth: 0 }.value(name, value, SECRET_SECTIONS.contains(&name))
}

/// How deep Ignition configs inside data URLs are followed.
const DEEPEST_MERGE: usize = 4;

#[derive(Clone, Copy)]
struct Walk<'a> {
    cover: Replace<'a>,
    guesses: bool,
    depth: usize,
}

impl Walk<'_> {
    fn value(self, name: &str, value: &Value, is_secret: bool) -> Value {
        match value {
            Value::Object(entries) => {
                let is_secret_file = self.is_secret_file_entry(value);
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
            Value::String(text)
                if is_secret
                    || (self.guesses && secret_scan::is_secret_datum(name, text))
                    || self.merges_secret(text) =>
            {
                (self.cover)(text).into()
            }
            Value::String(text) => secret_scan::replace_found(text, self.find(text), self.cover).into(),
            Value::Number(number)
                if is_secret || (self.guesses && secret_scan::is_secret_datum(name, &number.to_string())) =>
            {
                (self.cover)(&number.to_string()).into()
            }
            _ => value.clone(),
        }
    }

    /// Whether `text` is a data URL that holds a secret, be it in text or in an Ignition config.
    fn merges_secret(self, text: &str) -> bool {
        let Some(content) = secret_scan::data_url(text) else { return false };
        let inner = Walk { cover: &|_| PLACEHOLDER.to_owned(), depth: self.depth + 1, ..self };
        match serde_json::from_str::<Value>(&content) {
            Ok(config) => inner.depth > DEEPEST_MERGE || inner.value("", &config, false) != config,
            Err(_) => !self.find(&content).is_empty(),
        }
    }

    fn find(self, text: &str) -> Vec<Found> {
        secret_scan::find(text).into_iter().filter(|found| self.guesses || found.kind != Kind::Credential).collect()
    }

    /// Whether `entry` is one of Ignition's files, and a secret as a whole.
    fn is_secret_file_entry(self, entry: &Value) -> bool {
        let Some(path) = entry["path"].as_str() else { return false };
        // A parameter file writes the mode in octal, and Ignition in decimal.
        let mode = match &entry["mode"] {
            Value::String(octal) => u32::from_str_radix(octal.trim_start_matches("0o"), 8).ok(),
            number => number.as_u64().and_then(|mode| u32::try_from(mode).ok()),
        };
        let mode = mode.unwrap_or(0o644);
        let is_named = is_named_like_a_secret(path) || path.ends_with("pgpass");
        if self.guesses { is_closed(path, mode) || is_named } else { is_closed(path, mode) && mode & 0o077 == 0 }
    }
}

fn is_bare_flag(text: &str) -> bool {
    text.starts_with('-') && !text.contains('=')
}
