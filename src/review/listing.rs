//! A config as plain text, in an order that does not depend on how it was written.

use std::fmt::Write;

use serde_json::{Value, json};

use super::mask::{Masking, printable};
use super::stored;
use crate::change::{KERNEL_ARGUMENTS, OTHER_SETTINGS, UNITS, USERS};
use crate::node::{File, NodeConfig, System};
use crate::text::yaml;

/// Such as `0644` or `0600 etcd:etcd`.
pub fn access(file: &File) -> String {
    file.owner.as_ref().map_or_else(|| format!("{:04o}", file.mode), |owner| format!("{:04o} {owner}", file.mode))
}

/// All that is not a file, in named sections. An empty one has no text.
pub fn sections(system: &System, masking: Masking) -> [(&'static str, String); 4] {
    let mut users = system.users.clone();
    for user in users.values_mut() {
        user.ssh_authorized_keys.sort();
        user.groups.sort();
    }
    let text = |value: Value| {
        if [json!({}), json!([])].contains(&value) { String::new() } else { yaml::document(&masking.data(&value)) }
    };
    [
        (
            UNITS,
            printable(
                &system.units.iter().map(|(name, state)| format!("{name}: {}\n", state.name())).collect::<String>(),
            ),
        ),
        (USERS, text(json!(users))),
        (KERNEL_ARGUMENTS, text(json!(system.kernel_arguments))),
        (OTHER_SETTINGS, text(json!(system.other))),
    ]
}

/// The reverse of [`sections`]. Sections of other names are passed over.
pub fn system_of(sections: &[(&str, String)]) -> System {
    let keys = [(UNITS, "units"), (USERS, "users"), (KERNEL_ARGUMENTS, "kernel_arguments"), (OTHER_SETTINGS, "other")];
    let entry = |(name, key): (&str, &'static str)| {
        let (_, text) = sections.iter().find(|(other, text)| *other == name && !text.is_empty())?;
        Some((key, stored::parse::<Value>(text.as_bytes()).ok()?))
    };
    serde_json::from_value(keys.into_iter().filter_map(entry).collect()).unwrap_or_default()
}

pub fn listing(config: &NodeConfig, masking: Masking) -> String {
    let mut out = String::new();
    for file in &config.files {
        let content = masking.content(file);
        let end = if content.is_empty() || content.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
        let _ = writeln!(
            out,
            "==> {} <==\n{content}{end}",
            printable(&format!("{} ({})", file.path, access(file))).replace('\n', "\\n")
        );
    }
    for (name, text) in sections(&config.system, masking).iter().filter(|(_, text)| !text.is_empty()) {
        let _ = writeln!(out, "==> {name} <==\n{text}");
    }
    out
}
