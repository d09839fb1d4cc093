//! Writes the script that brings a running node to a config.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::impact::{self, Effect};
use crate::node::{NodeConfig, POD_DIRECTORY};
use crate::text::escape::sh;
use crate::text::joined;

const PROGRAM: &str = include_str!("../../templates/script/update.sh");

fn word(effect: &Effect) -> String {
    match effect {
        Effect::Unit(name) => name.clone(),
        Effect::Pod(name) => format!("pod:{name}"),
        Effect::Reboot => "reboot".to_owned(),
        Effect::Reprovision => "reprovision".to_owned(),
    }
}

/// The last line runs it, so a script that arrives cut short does nothing.
pub fn document(name: &str, config: &NodeConfig) -> String {
    let mut out = format!("{PROGRAM}\ndescribe() {{\n  node={}\n", sh(name));
    for (table, rows) in [("known", &impact::KNOWN[..]), ("also", &impact::ALSO)] {
        let _ = writeln!(
            out,
            "  {table}=({})",
            joined(rows.iter().map(|(start, word)| sh(&format!("{start} {word}"))), " ")
        );
    }
    for file in &config.files {
        // The kubelet notices a changed manifest by itself.
        let effects =
            if file.path.starts_with(POD_DIRECTORY) { Default::default() } else { impact::of_path(&file.path, config) };
        let effects = joined(effects.iter().map(word), " ");
        let owner = file.owner.as_deref().unwrap_or("root:root");
        let _ = writeln!(
            out,
            "  want_file {} {:o} {} {} '{}'",
            sh(&file.path),
            file.mode,
            sh(owner),
            sh(&effects),
            STANDARD.encode(&file.content)
        );
    }
    for (unit, state) in &config.system.units {
        let _ = writeln!(out, "  want_unit {} {}", sh(unit), state.name());
    }
    for (name, user) in &config.system.users {
        let optional = |text: &Option<String>| sh(text.as_deref().unwrap_or_default());
        let groups = sh(&user.groups.join(","));
        let keys = sh(&user.ssh_authorized_keys.join("\n"));
        let _ = writeln!(
            out,
            "  want_user {} {groups} {} {} {keys}",
            sh(name),
            optional(&user.shell),
            optional(&user.password_hash)
        );
    }
    out + "}\n\nmain \"$@\" </dev/null\n"
}
