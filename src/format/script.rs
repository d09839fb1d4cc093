//! Writes the script that brings a running node to a config. What each change takes is decided here, not on the node.

use std::fmt::Write;
use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::components::model::Runner;
use crate::impact::{self, Effect, Effects, Impact, Impacts, Removal};
use crate::node::{NodeConfig, POD_DIRECTORY};
use crate::text::escape::sh;
use crate::text::joined;

macro_rules! parts {
    ($($name:literal),*) => { concat!($(include_str!(concat!("../../templates/script/", $name, ".sh")), "\n"),*) };
}

const PROGRAM: &str = parts!("wanted", "plan", "versions", "keys", "users", "change", "update");

#[derive(Default)]
pub struct ScriptWriter {
    impacts: Impacts,
    /// The last node's impact, and its table of removals. The next node most often has the same.
    removals: Option<(Rc<Impact>, String)>,
}

impl ScriptWriter {
    /// The last line runs the script, so one that arrives cut short does nothing.
    pub fn document(&mut self, name: &str, config: &NodeConfig) -> String {
        let impact = self.impacts.of(config);
        let mut out = format!("{PROGRAM}describe() {{\n  node={}\n", sh(name));
        let order = impact::RESTARTED_FIRST.into_iter().chain(["other-units", "pods", Runner::ADDON_UNIT, "reboot"]);
        let _ = writeln!(out, "  restart_in_order {}", joined(order, " "));
        out += self.removals(&impact);
        describe_files(&mut out, config, &impact);
        describe_system(&mut out, config);
        out + "}\n\nmain \"$@\" </dev/null\n"
    }

    fn removals(&mut self, impact: &Rc<Impact>) -> &str {
        let known = self.removals.take().filter(|(last, _)| Rc::ptr_eq(last, impact));
        let table = known.unwrap_or_else(|| (Rc::clone(impact), impact.removals().iter().map(removal).collect()));
        &self.removals.insert(table).1
    }
}

fn words(effects: &Effects) -> String {
    let word = |effect: &Effect| match effect {
        Effect::Unit(name) => name.clone(),
        Effect::Pod(name) => format!("pod:{name}"),
        Effect::Reboot => "reboot".to_owned(),
        Effect::Reprovision => "reprovision".to_owned(),
    };
    joined(effects.iter().map(word), " ")
}

/// The patterns are encoded like the files, since some are words from a secret.
fn removal(row: &Removal) -> String {
    let patterns = STANDARD.encode(joined(row.paths.iter().map(|pattern| pattern.to_regex()), "\n"));
    let effects = if row.restarts_its_unit { "its-unit".to_owned() } else { words(&row.effects) };
    let after = if row.is_final { "stop" } else { "go-on" };
    format!("  on_removal '{patterns}' {} {} {after}\n", sh(&effects), sh(row.caveat.unwrap_or_default()))
}

fn describe_files(out: &mut String, config: &NodeConfig, impact: &Impact) {
    for file in &config.files {
        // The kubelet notices a changed manifest by itself.
        let effects = if file.path.starts_with(POD_DIRECTORY) { Effects::new() } else { impact.of(&file.path) };
        let path = sh(&file.path);
        let owner = sh(file.owner.as_deref().unwrap_or("root:root"));
        let content = STANDARD.encode(&file.content);
        let _ = writeln!(out, "  want_file {path} {:o} {owner} {} '{content}'", file.mode, sh(&words(&effects)));
        if file.unit().is_some_and(|(unit, _)| config.system.is_disk_unit(unit)) {
            let setting = |key| file.text()?.lines().find_map(|line| line.strip_prefix(key));
            if let (Some(device), Some(format)) = (setting("What="), setting("Type=")) {
                let _ = writeln!(out, "  want_disk {path} {} {}", sh(device), sh(format));
            }
        }
        if let Some(caveat) = impact::caveat(&file.path, false) {
            let _ = writeln!(out, "  on_change {path} {}", sh(caveat));
        }
    }
}

fn describe_system(out: &mut String, config: &NodeConfig) {
    for (unit, state) in &config.system.units {
        let _ = writeln!(out, "  want_unit {} {}", sh(unit), state.name());
    }
    for (name, user) in &config.system.users {
        let groups = sh(&user.groups.join(","));
        let shell = sh(user.shell.as_deref().unwrap_or_default());
        let hash = sh(user.password_hash.as_deref().unwrap_or_default());
        let keys = sh(&user.ssh_authorized_keys.join("\n"));
        let _ = writeln!(out, "  want_user {} {groups} {shell} {hash} {keys}", sh(name));
    }
}
