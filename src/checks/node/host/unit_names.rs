//! Units that are named and do not exist, and units that are needed and turned off. systemd is silent about most.

use super::{Survey, is_users};
use crate::diagnostic::{Diagnostic, closest, rules};
use crate::layout::UNIT_DIRECTORY;
use crate::node::{UnitState, is_unit_name};

rules! {
    /// A unit that is required, enabled or given a drop-in does not exist, or its name is misspelt.
    UNKNOWN_UNIT = ("unknown-unit", Host, Warning);
    /// A unit is turned off although the node or another unit requires it.
    MASKED_UNIT = ("masked-unit", Host, Warning);
}

/// Without the unit that one of these names, this one does not start.
const NEEDS: [&str; 5] = ["Requires", "Requisite", "BindsTo", "WantedBy", "RequiredBy"];
/// These may name a unit that only some machines have, so only a likely misspelling counts.
const MENTIONS: [&str; 6] = ["Wants", "After", "Before", "PartOf", "Conflicts", "OnFailure"];

/// No unit of kubekiln's names these, but a node needs them.
const NEEDED_BY_NODES: [(&str, &str); 4] = [
    ("kubelet.service", "the node never joins"),
    ("systemd-networkd.service", "the node has no network, unless something else sets it up"),
    ("NetworkManager.service", "the node has no network, unless something else sets it up"),
    ("systemd-resolved.service", "the kubelet lacks /run/systemd/resolve/resolv.conf and starts no pod"),
];

pub fn check(host: &Survey) {
    // Foreign user data may be one part of several, or for a system that kubekiln does not know.
    let knows_all = host.parameters.is_some() && !host.has_unseen_parts();
    for unit in host.units.values() {
        for named in unit.names(&[&NEEDS[..], &MENTIONS].concat()).filter(|named| is_users(named.file)) {
            let key = named.setting.key;
            let Some(warning) = host.unknown_unit(named.name, knows_all && NEEDS.contains(&key)) else { continue };
            let outcome = if NEEDS.contains(&key) { "this unit does not start" } else { "systemd passes over it" };
            host.report(
                UNKNOWN_UNIT,
                named.file,
                Some(named.setting.line),
                warning.note(format!("`{key}` names it, so {outcome}")),
            );
        }
    }
    for file in host.config.files.iter().filter(|file| is_users(file)) {
        let Some((name, Some(_))) = file.unit() else { continue };
        let Some(warning) = host.unknown_unit(name, knows_all) else { continue };
        host.report(UNKNOWN_UNIT, file, None, warning.note("its drop-in does nothing").blame_name(&["units", name]));
    }
    for (name, state) in host.config.system.units.iter().filter(|(name, _)| !host.units.contains_key(name.as_str())) {
        let Some(warning) = host.unknown_unit(name, knows_all && *state == UnitState::Enabled) else { continue };
        host.report_in(UNKNOWN_UNIT, "(units)", warning.blame_name(&["units", name]));
    }
    turned_off(host);
}

impl Survey<'_> {
    fn has_unit(&self, name: &str) -> bool {
        let template =
            name.split_once('@').and_then(|(stem, rest)| Some(format!("{stem}@.{}", rest.rsplit_once('.')?.1)));
        let is_given = |name: &str| self.provides(&format!("{UNIT_DIRECTORY}{name}"));
        let is_generated = || {
            ((name.ends_with(".mount") || name.ends_with(".swap")) && self.provides("/etc/fstab"))
                || self.config.files.iter().any(|file| file.path.starts_with("/etc/containers/systemd/"))
        };
        let is_alias = || self.units.values().any(|unit| unit.names(&["Alias"]).any(|alias| alias.name == name));
        // A drop-in for `a-.service` reaches every service whose name begins with `a-`.
        let is_family = name.contains("-.");
        is_given(name)
            || template.is_some_and(|template| is_given(&template))
            || self.stock.has_unit(name)
            || is_generated()
            || is_alias()
            || is_family
    }

    /// Unless `always`, there is a warning only for what looks like a misspelling.
    fn unknown_unit(&self, name: &str, always: bool) -> Option<Diagnostic> {
        if name.contains('%') || self.has_unit(name) {
            return None;
        }
        let own = self.units.iter().filter(|(_, unit)| unit.has_own_file).map(|(name, _)| (*name).to_owned());
        let known: Vec<String> = own.chain(self.stock.units()).collect();
        let stem = |name: &'_ str| name.rsplit_once('.').map_or(name, |(stem, _)| stem).to_owned();
        let is_close = |other: &&str| closest(&stem(name), [stem(other).as_str()]).is_some();
        let meant = match is_unit_name(name) {
            true => closest(name, known.iter().map(String::as_str).filter(is_close)),
            false => known.iter().map(String::as_str).find(|other| stem(other) == name),
        };
        let help = match meant {
            Some(meant) => format!("did you mean `{meant}`?"),
            None if !is_unit_name(name) => "write the unit's whole name, such as `a.service`".to_owned(),
            None if always => "add it to `units`; if the system has it, put `unknown-unit` in `allow`".to_owned(),
            None => return None,
        };
        Some(
            Diagnostic::warning(format!("{name} is neither in the config nor known to be on {}", self.stock.name()))
                .help(help),
        )
    }
}

fn turned_off(host: &Survey) {
    let is_off = |name: &str| matches!(host.state(name), Some(UnitState::Masked | UnitState::Disabled));
    for (name, state) in host.config.system.units.iter().filter(|(name, _)| is_off(name)) {
        // A unit that is only disabled still starts when another asks for it.
        let asks = |(user, unit): &(&&str, &super::Unit)| {
            let is_needed =
                |named: super::Named| named.name == name && (named.setting.key != "Wants" || !is_users(named.file));
            *state == UnitState::Masked
                && !is_off(user)
                && unit.names(&["Wants", "Requires", "Requisite", "BindsTo"]).any(is_needed)
        };
        let for_nodes = NEEDED_BY_NODES.iter().find(|(needed, _)| needed == name && host.parameters.is_some());
        let outcome = match (for_nodes, host.units.iter().find(asks)) {
            (Some((_, outcome)), _) => (*outcome).to_owned(),
            (None, Some((user, _))) => format!("{user} lacks a unit that it needs"),
            (None, None) => continue,
        };
        let warning = Diagnostic::warning(format!("{name} is {}, so {outcome}", state.name()));
        let warning = warning.help("leave it on, unless something else does its job").blame_name(&["units", name]);
        host.report_in(MASKED_UNIT, "(units)", warning);
    }
}
