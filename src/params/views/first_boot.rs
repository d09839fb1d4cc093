//! The settings that Ignition applies at the first boot: `ignition` and `kernel_arguments`.

use std::sync::LazyLock;

use indexmap::IndexSet;
use regex_lite::{Captures, Regex};
use serde_json::Value;

use super::explain::leaves;
use crate::document::Node;
use crate::params::reading::convert::{concealed, reference};
use crate::params::reading::guarded::DECOY;
use crate::params::shape::{Kind, Shape};
use crate::params::{Profile, ROOT};
use crate::secrecy;
use crate::secret_scan::PLACEHOLDER;
use crate::text::{digest, joined};

const SETTINGS: [&str; 2] = ["ignition", "kernel_arguments"];

impl Profile {
    /// These settings as text that is the same however they were layered.
    ///
    /// Running nodes keep a digest of this text, and the update script refuses a node whose digest differs. So the text
    /// for given settings must never change from one release to the next.
    pub fn first_boot_settings(&self) -> String {
        self.as_text(&SETTINGS)
    }

    /// The same, without the kernel arguments that can change in place.
    pub fn fixed_settings(&self) -> String {
        self.as_text(if self.changeable_kernel_arguments().is_empty() { &SETTINGS } else { &["ignition"] })
    }

    /// A node lists its arguments in a file that is no secret, so that the update script knows which to remove. If one
    /// is a secret, none is listed.
    pub fn changeable_kernel_arguments(&self) -> Vec<String> {
        let arguments = &self.decoy.get().map_or(self, |decoy| decoy).settings.kernel_arguments;
        let covered = secrecy::covered("kernel_arguments", &arguments.clone().into(), &|_| DECOY.to_owned());
        if keys_to_decoy(&covered).is_some() {
            Vec::new()
        } else {
            IndexSet::<&String>::from_iter(arguments).into_iter().cloned().collect()
        }
    }

    fn as_text(&self, names: &[&str]) -> String {
        let fields = ROOT.fields().iter().filter(|field| names.contains(&field.name));
        let settings = fields.flat_map(|field| leaves(field, self.tree.get(field.name), &digested));
        let line =
            |key: String, value: &str| format!("{key}={}", if value.starts_with(PLACEHOLDER) { "" } else { value });
        joined(
            settings.filter(|setting| !setting.value.is_empty()).map(|setting| line(setting.key(), &setting.value)),
            "\n",
        )
    }

    /// The keys that lead to a secret among these settings. A machine needs it to boot, so it cannot be sent later.
    pub fn first_boot_secret(&self) -> Option<Vec<String>> {
        // Only the decoy still shows which values were read from a file or a variable.
        let settings = &self.decoy.get().map_or(self, |decoy| decoy).settings;
        let given = [Value::clone(&settings.ignition), settings.kernel_arguments.clone().into()];
        SETTINGS.into_iter().zip(given).find_map(|(name, value)| {
            let keys = keys_to_decoy(&secrecy::covered(name, &value, &|_| DECOY.to_owned()))?;
            Some([vec![name.to_owned()], keys].concat())
        })
    }
}

fn keys_to_decoy(value: &Value) -> Option<Vec<String>> {
    match value {
        Value::String(text) => {
            let has_login = url::Url::parse(text).is_ok_and(|url| !url.username().is_empty());
            (text.contains(DECOY) || has_login).then(Vec::new)
        }
        Value::Array(items) => items.iter().find_map(keys_to_decoy),
        Value::Object(entries) => {
            entries.iter().find_map(|(key, value)| Some([vec![key.clone()], keys_to_decoy(value)?].concat()))
        }
        _ => None,
    }
}

/// One value as the digest takes it.
fn digested(_key: &str, node: &Node, shape: &Shape) -> String {
    let text = node.text().unwrap_or_default();
    match &shape.kind {
        _ if node.is_null() => "null".to_owned(),
        Kind::Secret(_) if reference(node).is_some() => PLACEHOLDER.to_owned(),
        Kind::Secret(rule) => concealed(text, rule),
        Kind::List(item) => joined(node.items().iter().map(|node| digested("", node, item)), ", "),
        _ if text.contains('\n') || text.len() > 1000 => {
            format!("<text with the digest {}>", digest(text.as_bytes(), 8))
        }
        _ => without_passwords(text),
    }
}

/// Leaves out the values that 0.1.0 left out of the digest. Do not add spellings here: see `first_boot_settings`.
fn without_passwords(text: &str) -> String {
    const NAMES: &str = "password|passwd|passphrase|password_?hash|secret|token|trust_id|key-data|api_?key|access_key|\
        secret_key|encryption_key|authorization|\"auth";
    static ASSIGNMENT: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let name = format!(r#"(?i:{NAMES})["']?[ \t]*[:=][ \t]*"#);
        Regex::new(&format!(r#"({name}")([^"]*)|({name}')([^']*)|({name})((?:Bearer |Basic )?[^\s"']*)"#)).ok()
    });
    let Some(assignment) = text.contains([':', '=']).then(|| ASSIGNMENT.as_ref()).flatten() else {
        return text.to_owned();
    };
    let cover = |found: &Captures| {
        let mut parts = found.iter().skip(1).flatten().map(|part| part.as_str());
        let name = parts.next().unwrap_or_default();
        let value = parts.next().unwrap_or_default();
        let is_variable =
            value.strip_prefix('$').is_some_and(|name| name.chars().all(|c| c.is_alphabetic() || c == '_'));
        let is_kept = is_variable
            || ["", "true", "false", "null", DECOY].contains(&value)
            || ["{", "[", "`", "env.", "%s", "$(", "${"].iter().any(|start| value.starts_with(start));
        format!("{name}{}", if is_kept { value } else { PLACEHOLDER })
    };
    assignment.replace_all(text, cover).into_owned()
}
