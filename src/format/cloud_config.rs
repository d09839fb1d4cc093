//! Writes cloud-config that both coreos-cloudinit parsers, and cloud-init's `write_files`, read alike.

use std::collections::BTreeSet;
use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{Carriage, packed};
use crate::change::impact::{self, Effect};
use crate::layout::{HOSTNAME, NETWORKD_DIRECTORY};
use crate::node::{File, NodeConfig, UNIT_DIRECTORY, UnitState, User};
use crate::text::{escape, joined};

pub const HEAD: &str = "#cloud-config\nwrite_files:\n";

/// How far the lines of a readable file are indented.
pub const CONTENT_INDENT: usize = 4;

/// kubekiln adds this unit to every cloud-config. It is not part of the `NodeConfig`.
pub const START_UNIT: &str = "kubekiln-start.service";

/// coreos-cloudinit replaces these anywhere in the document, before it parses it.
pub const ADDRESS_TOKENS: [&str; 4] = ["$private_ipv4", "$public_ipv4", "$private_ipv6", "$public_ipv6"];

fn quoted(text: &str) -> String {
    escape::yaml(text).replace('$', "\\x24")
}

fn block(text: &str, indent: usize) -> Option<String> {
    escape::yaml_block(text, indent).filter(|_| !ADDRESS_TOKENS.iter().any(|token| text.contains(token)))
}

pub fn entry(file: &File, carriage: Carriage) -> String {
    let mut out = format!("- path: {}\n  permissions: \"{:04o}\"\n", quoted(&file.path), file.mode);
    if let Some(owner) = &file.owner {
        let _ = writeln!(out, "  owner: {}", quoted(owner));
    }
    let _ = match (carriage, file.text().and_then(|text| block(text, CONTENT_INDENT))) {
        _ if file.content.is_empty() => writeln!(out, "  content: \"\""),
        (Carriage::Readable, Some(block)) => writeln!(out, "  content: {block}"),
        (Carriage::Compressed, _) => {
            writeln!(out, "  encoding: gzip+base64\n  content: \"{}\"", STANDARD.encode(super::gzip(&file.content)))
        }
        (Carriage::Encoded, _) => {
            writeln!(out, "  encoding: base64\n  content: \"{}\"", String::from_utf8_lossy(&file.content))
        }
        (Carriage::EncodedGzip, _) => {
            writeln!(out, "  encoding: gzip+base64\n  content: \"{}\"", String::from_utf8_lossy(&file.content))
        }
        _ => writeln!(out, "  encoding: base64\n  content: \"{}\"", STANDARD.encode(&file.content)),
    };
    out
}

/// All that follows the files.
pub fn tail(config: &NodeConfig) -> String {
    settings(config) + &started(START_UNIT, &start_unit(config))
}

/// The same for a document whose files are [`packed`].
pub fn unpacking_tail(config: &NodeConfig) -> String {
    settings(config) + &started(packed::UNIT, packed::CLOUD_CONFIG_UNIT) + &started(START_UNIT, &start_unit(config))
}

/// A unit that coreos-cloudinit starts, and waits for.
fn started(name: &str, content: &str) -> String {
    let content = block(content, 6).unwrap_or_else(|| quoted(content));
    format!("  - name: {name}\n    runtime: true\n    command: start\n    content: {content}\n")
}

/// It ends within the list of units.
fn settings(config: &NodeConfig) -> String {
    let mut out = String::new();
    if let Some(name) = config.file(HOSTNAME).and_then(|file| file.text()) {
        let _ = writeln!(out, "hostname: {}", quoted(name.trim()));
    }
    let mut users = String::new();
    for (name, user) in &config.system.users {
        let has_only_keys = *user == User { ssh_authorized_keys: user.ssh_authorized_keys.clone(), ..User::default() };
        if name == "core" && has_only_keys && !user.ssh_authorized_keys.is_empty() {
            list(&mut out, "", "ssh_authorized_keys", &user.ssh_authorized_keys);
            continue;
        }
        let _ = writeln!(users, "- name: {}", quoted(name));
        list(&mut users, "  ", "ssh_authorized_keys", &user.ssh_authorized_keys);
        list(&mut users, "  ", "groups", &user.groups);
        for (key, value) in [("shell", &user.shell), ("passwd", &user.password_hash)] {
            users.extend(value.iter().map(|value| format!("  {key}: {}\n", quoted(value))));
        }
    }
    if !users.is_empty() {
        let _ = write!(out, "users:\n{users}");
    }

    out += "coreos:\n  units:\n";
    for (name, state) in &config.system.units {
        let setting = match state {
            UnitState::Enabled => "enable: true",
            UnitState::Disabled => "enable: false",
            UnitState::Masked => "mask: true",
        };
        let _ = writeln!(out, "  - name: {}\n    {setting}", quoted(name));
    }
    out
}

fn list(out: &mut String, indent: &str, key: &str, items: &[String]) {
    if !items.is_empty() {
        let _ = writeln!(out, "{indent}{key}:");
        out.extend(items.iter().map(|item| format!("{indent}- {}\n", quoted(item))));
    }
}

/// coreos-cloudinit reloads systemd only for a unit that has content, and waits for each unit that it starts.
/// This one has content, so every drop-in takes effect, and it starts the others without waiting.
pub(super) fn start_unit(config: &NodeConfig) -> String {
    let in_state =
        |wanted| config.system.units.iter().filter(move |(_, state)| **state == wanted).map(|(name, _)| name.clone());
    // The units that the system started before these files were written, and that must be restarted.
    let mut early = BTreeSet::new();
    let mut running = BTreeSet::new();
    for file in &config.files {
        if file.path.starts_with(NETWORKD_DIRECTORY) {
            early.insert("systemd-networkd.service".to_owned());
        }
        let of_dropin =
            file.unit().filter(|(_, dropin)| dropin.is_some()).map(|(unit, _)| Effect::Unit(unit.to_owned()));
        for effect in impact::system_effect(&file.path).into_iter().chain(of_dropin) {
            let Effect::Unit(unit) = effect else { continue };
            if config.file(&format!("{UNIT_DIRECTORY}{unit}")).is_some() || unit.contains("@.") {
                continue;
            }
            let is_early = ["systemd-modules-load.service", "systemd-sysctl.service"].contains(&unit.as_str());
            if is_early { &mut early } else { &mut running }.insert(unit);
        }
    }

    let mut out = "[Unit]\nDescription=Put this cloud-config into effect\n\n[Service]\nType=oneshot\n".to_owned();
    let mut run = |command: &str, units: Vec<String>| {
        if !units.is_empty() {
            let _ = writeln!(
                out,
                "ExecStart={command} {}",
                joined(units.iter().map(|unit| escape::systemd_arg(unit)), " ")
            );
        }
    };
    // On later boots the system has read the files by itself.
    let at_first_boot =
        |command| format!("-/bin/sh -c 'test -e /var/lib/kubekiln/started || systemctl {command} \"$$@\"' -");
    for unit in early {
        run(&at_first_boot("restart"), vec![unit]);
    }
    run(&at_first_boot("--no-block try-restart"), running.into_iter().collect());
    // At the first boot nothing else makes the user's units wait for the disks.
    run(
        "-/usr/bin/systemctl start",
        in_state(UnitState::Enabled).filter(|unit| config.system.is_disk_unit(unit)).collect(),
    );
    run("-/usr/bin/systemctl disable", in_state(UnitState::Disabled).collect());
    run(
        "-/usr/bin/systemctl --no-block stop",
        in_state(UnitState::Disabled).chain(in_state(UnitState::Masked)).collect(),
    );
    run("/usr/bin/install -D -m 0644 /dev/null", vec!["/var/lib/kubekiln/started".to_owned()]);
    run(
        "/usr/bin/systemctl --no-block start",
        in_state(UnitState::Enabled).filter(|unit| !unit.contains("@.")).collect(),
    );
    out
}
