//! Writes the script that brings a running node to a config. What each change takes is decided here, not on the node.

use std::collections::HashMap;
use std::fmt::Write;
use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::components::derived::settings_in;
use crate::components::model::Runner;
use crate::impact::{self, Effect, Effects, Impact, Impacts, Removal};
use crate::layout::{folder_of, stem_of};
use crate::node::{File, NodeConfig, POD_DIRECTORY};
use crate::params::{Machine, Secrets};
use crate::text::escape::sh;
use crate::text::{digest, joined};

macro_rules! parts {
    ($($name:literal),*) => { concat!($(include_str!(concat!("../../templates/script/", $name, ".sh")), "\n"),*) };
}

const PROGRAM: &str = parts!(
    "wanted",
    "plan",
    "versions",
    "keys",
    "keys-kubelet",
    "keys-cluster",
    "kernel",
    "users",
    "ask",
    "containers",
    "health",
    "change",
    "rollback",
    "reboot",
    "update"
);

/// After the units that others depend on. The kubelet is last, so that it is never newer than its master's API server.
const RESTARTED_LATER: [&str; 7] =
    ["other-units", "pod:etcd", "pod:kube-apiserver", "pods", "kubelet.service", Runner::ADDON_UNIT, "reboot"];

pub struct ScriptWriter {
    /// With concealed secrets, a script can only tell what differs.
    secrets: Secrets,
    impacts: Impacts,
    /// The last node's impact, and its table of removals. The next node most often has the same.
    removals: Option<(Rc<Impact>, String)>,
    /// The statement for each manifest that nodes share. The file is kept so that its address cannot come to mean another.
    pods: HashMap<*const File, (Rc<File>, String)>,
}

impl ScriptWriter {
    pub fn new(secrets: Secrets) -> Self {
        Self { secrets, impacts: Impacts::default(), removals: None, pods: HashMap::new() }
    }

    /// The last line runs the script, so one that arrives cut short does nothing.
    pub fn document(&mut self, machine: &Machine, config: &NodeConfig) -> String {
        let impact = self.impacts.of(config);
        let mut out = format!("{PROGRAM}describe() {{\n  node={}\n", sh(&machine.name));
        let lacks_secrets = self.secrets == Secrets::Concealed;
        let whole_digest = match machine.profile.first_boot_secret() {
            Some(_) if lacks_secrets => "unknown".to_owned(),
            _ => digest(machine.profile.first_boot_settings().as_bytes(), 16),
        };
        let _ =
            writeln!(out, "  whole_digest={whole_digest} lacks_secrets={}", if lacks_secrets { "yes" } else { "''" });
        let order = impact::RESTARTED_FIRST.into_iter().chain(RESTARTED_LATER);
        let _ = writeln!(out, "  restart_in_order {}", joined(order, " "));
        out += self.removals(&impact);
        describe_files(&mut out, config, &impact, lacks_secrets);
        for file in config.files.iter().filter(|file| file.path.starts_with(POD_DIRECTORY)) {
            out += &self
                .pods
                .entry(Rc::as_ptr(file))
                .or_insert_with(|| (Rc::clone(file), lasting_pod(file).unwrap_or_default()))
                .1;
        }
        describe_system(&mut out, config, lacks_secrets);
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

fn describe_files(out: &mut String, config: &NodeConfig, impact: &Impact, lacks_secrets: bool) {
    for file in &config.files {
        // The script knows that a changed manifest restarts its pod.
        let effects = if file.path.starts_with(POD_DIRECTORY) { Effects::new() } else { impact.of(&file.path) };
        let path = sh(&file.path);
        let owner = sh(file.owner.as_deref().unwrap_or("root:root"));
        let content =
            if lacks_secrets && file.provenance.secret { "?".to_owned() } else { STANDARD.encode(&file.content) };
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

/// The statement for a static pod whose containers are meant to keep running, so that the script can wait for them.
fn lasting_pod(file: &File) -> Option<String> {
    let manifest = settings_in(file).filter(|_| folder_of(&file.path) == POD_DIRECTORY.trim_end_matches('/'))?;
    let spec = manifest.get("spec").filter(|spec| spec.text_of("restartPolicy").is_none_or(|it| it == "Always"))?;
    let name = manifest.get("metadata")?.text_of("name").filter(|_| !stem_of(&file.path).starts_with('.'))?;
    let action = format!("pod:{}", stem_of(&file.path));
    Some(format!("  want_pod {} {} {}\n", sh(&action), sh(name), spec.items_of("containers").len()))
}

fn describe_system(out: &mut String, config: &NodeConfig, lacks_secrets: bool) {
    for (unit, state) in &config.system.units {
        let _ = writeln!(out, "  want_unit {} {}", sh(unit), state.name());
    }
    for (name, user) in &config.system.users {
        let groups = sh(&user.groups.join(","));
        let shell = sh(user.shell.as_deref().unwrap_or_default());
        let hash = sh(user.password_hash.as_deref().filter(|_| !lacks_secrets).unwrap_or_default());
        let keys = sh(&user.ssh_authorized_keys.join("\n"));
        let _ = writeln!(out, "  want_user {} {groups} {shell} {hash} {keys}", sh(name));
    }
}
