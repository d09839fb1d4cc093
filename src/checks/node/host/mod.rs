//! Rules for the host as a whole: what one file or setting names must exist, in another or on the system.

mod accounts;
mod disks;
mod later;
mod ordering;
mod programs;
mod stock;
mod sysctls;
mod unit_names;

use std::collections::BTreeMap;

use serde_json::Value;

use super::findings::Findings;
use crate::diagnostic::{Diagnostic, Rule};
use crate::node::{File, Maker, NodeConfig, UnitState};
use crate::params::{Machine, Os, Payload, Places};
use crate::text::unit_file::{Setting, parse};
use stock::Stock;

/// One host's config, and what has been found wrong with it so far.
pub struct Survey<'a> {
    config: &'a NodeConfig,
    os: Option<Os>,
    payload: Payload,
    stock: Stock,
    /// `None` for foreign user data.
    parameters: Option<(&'a Places, &'a Machine)>,
    /// By name, each unit that has a file or a drop-in here.
    units: BTreeMap<&'a str, Unit<'a>>,
    found: std::cell::RefCell<Vec<Diagnostic>>,
}

#[derive(Default)]
struct Unit<'a> {
    has_own_file: bool,
    /// Those of its own file and then of its drop-ins, each with the file that it is in.
    settings: Vec<(&'a File, Setting<'a>)>,
}

impl Unit<'_> {
    fn last(&self, key: &str) -> Option<&str> {
        self.settings.iter().rev().find(|(_, setting)| setting.key == key).map(|(_, setting)| setting.value.as_str())
    }

    fn is_switched(&self, key: &str, to: bool) -> bool {
        self.last(key).is_some_and(|value| ["1", "yes", "true", "on"].contains(&value.to_lowercase().as_str()) == to)
    }

    /// The units that the settings called one of `keys` list.
    fn names<'u>(&'u self, keys: &'u [&str]) -> impl Iterator<Item = Named<'u>> {
        let settings = self.settings.iter().filter(|(_, setting)| keys.contains(&setting.key));
        settings.flat_map(|(file, setting)| setting.value.split_whitespace().map(|name| Named { name, file, setting }))
    }
}

#[derive(Clone, Copy)]
struct Named<'a> {
    name: &'a str,
    file: &'a File,
    setting: &'a Setting<'a>,
}

/// Whether somebody else than kubekiln wrote the file, be it as a template override.
fn is_users(file: &File) -> bool {
    match file.provenance.maker {
        Maker::Unknown | Maker::User => true,
        Maker::Component => file.provenance.place.is_some(),
        _ => false,
    }
}

pub fn check(
    config: &NodeConfig,
    os: Option<Os>,
    payload: Payload,
    parameters: Option<(&Places, &Machine)>,
) -> Vec<Diagnostic> {
    let stock = Stock::of(os);
    let mut host = Survey { config, os, payload, stock, parameters, units: BTreeMap::new(), found: Default::default() };
    let sets_units = parameters.is_none_or(|(_, machine)| !machine.profile.units.is_empty());
    if sets_units || config.files.iter().any(|file| is_users(file) && file.unit().is_some()) {
        host.read_units();
        unit_names::check(&host);
        programs::check(&host);
        ordering::check(&host);
    }
    // Any system may read a cloud-config, and kubekiln knows only the accounts of its own three.
    if os.is_some() || payload == Payload::Ignition {
        accounts::check(&host);
    }
    sysctls::check(&host);
    later::check(&host);
    disks::check(&host);
    host.found.into_inner()
}

impl<'a> Survey<'a> {
    fn read_units(&mut self) {
        for file in &self.config.files {
            let Some((name, dropin)) = file.unit() else { continue };
            let unit = self.units.entry(name).or_default();
            unit.has_own_file |= dropin.is_none();
            let settings = parse(file.text().unwrap_or_default()).0;
            unit.settings.extend(settings.into_iter().map(|setting| (&**file, setting)));
        }
    }

    fn state(&self, unit: &str) -> Option<UnitState> {
        self.config.system.units.get(unit).copied()
    }

    /// The items of a list that kubekiln passes through to Ignition, such as `storage` and `files`.
    fn passed_through(&self, section: &str, list: &str) -> &'a [Value] {
        let items = self.config.system.other.get(section).and_then(|section| section[list].as_array());
        items.map_or(&[], Vec::as_slice)
    }

    /// Whether the config puts something at `path`.
    fn provides(&self, path: &str) -> bool {
        let mut entries = ["files", "links"].into_iter().flat_map(|list| self.passed_through("storage", list));
        self.config.file(path).is_some() || entries.any(|entry| entry["path"] == path)
    }

    /// Whether Ignition fetches more config, or the system an extension, which may hold anything.
    fn has_unseen_parts(&self) -> bool {
        let mut entries = ["files", "links"].into_iter().flat_map(|list| self.passed_through("storage", list));
        self.config.system.other.get("ignition").is_some_and(|ignition| !ignition["config"].is_null())
            || self.parameters.is_some_and(|(_, machine)| !machine.profile.settings.system_extensions.is_empty())
            || entries.any(|entry| entry["path"].as_str().is_some_and(|path| path.starts_with("/etc/extensions/")))
    }

    fn report(&self, rule: &'static Rule, file: &File, line: Option<usize>, finding: Diagnostic) {
        Findings { file, parameters: self.parameters, found: &mut self.found.borrow_mut() }.add(rule, line, finding);
    }

    /// For a finding about no file. `section` is named as `show` names it.
    fn report_in(&self, rule: &'static Rule, section: &str, finding: Diagnostic) {
        self.report(rule, &File::new(section, "", 0o644), None, finding);
    }
}
