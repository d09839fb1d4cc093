//! What removing a file takes. Only the node knows which files an earlier config left there, so the update script gets
//! the answer for every path, as a table of patterns.

use super::pattern::{ANY_NAME, Pattern};
use super::{Effects, Impact, caveat, is_on_node, own_effects, restarts, system};
use crate::components::derived::catalogue;
use crate::layout::{
    ADDON_DIRECTORY, CLOUD_UNIT, DISK_UNIT_START, OWNED_BY_NODE, POD_DIRECTORY, PROXY_ADDON, UNIT_DIRECTORY,
};
use crate::node::unit_at;

/// A row of the table. Each row that fits a path adds its effects, up to the first that is final.
#[derive(Default)]
pub struct Removal {
    pub paths: Vec<Pattern>,
    pub effects: Effects,
    /// The path is a drop-in's, and the unit in its folder's name restarts.
    pub restarts_its_unit: bool,
    pub caveat: Option<&'static str>,
    pub is_final: bool,
}

impl Removal {
    fn of(path: Pattern, effects: Effects) -> Self {
        Self { paths: vec![path], effects, ..Self::default() }
    }

    fn last(path: Pattern, effects: Effects) -> Self {
        Self { is_final: true, ..Self::of(path, effects) }
    }
}

impl Impact {
    /// The readers are those of the new config. One that no longer names a removed file has changed, and restarts anyway.
    pub fn removals(&self) -> Vec<Removal> {
        let config = &self.config;
        let mut rows = self.units_and_pods();
        rows.push(Removal::last(Pattern::new(OWNED_BY_NODE), Effects::new()));
        let proxy = Removal::last(Pattern::new(PROXY_ADDON), own_effects(ADDON_DIRECTORY, config));
        rows.push(Removal { caveat: caveat(PROXY_ADDON, true), ..proxy });
        rows.push(Removal::last(Pattern::starting_with(ADDON_DIRECTORY), own_effects(ADDON_DIRECTORY, config)));

        let is_gone = |pattern: &&Pattern| pattern.literal().is_none_or(|path| config.file(path).is_none());
        let mut read = std::collections::BTreeMap::<&Effects, Vec<Pattern>>::new();
        for reader in self.certain.all.values() {
            read.entry(&reader.effects).or_default().extend(reader.names.iter().filter(is_gone).cloned());
        }
        for (effects, paths) in read.into_iter().filter(|(_, paths)| !paths.is_empty()) {
            rows.push(Removal { paths, effects: effects.clone(), ..Removal::default() });
        }

        for (name, file) in catalogue::all().filter(|(_, file)| config.file(&file.path).is_none()) {
            let effects: Effects =
                catalogue::takes(name, file).into_iter().filter(|it| is_on_node(it, config)).collect();
            let has_a_row = [UNIT_DIRECTORY, POD_DIRECTORY, ADDON_DIRECTORY].iter().any(|it| file.path.starts_with(it));
            rows.extend(
                (!effects.is_empty() && !has_a_row).then(|| Removal::of(Pattern::declared(&file.path), effects)),
            );
        }
        for (start, takes) in system::PATHS {
            let effects = takes.effect().into_iter().filter(|effect| is_on_node(effect, config)).collect();
            rows.push(Removal::last(Pattern::starting_with(start), effects));
        }
        rows
    }

    /// What a removed unit or pod ran is stopped. A removed drop-in takes what a changed one would.
    fn units_and_pods(&self) -> Vec<Removal> {
        let dropins = |unit: &str| Pattern::new(format!("{UNIT_DIRECTORY}{unit}.d/{ANY_NAME}.conf"));
        let mut rows = Vec::new();
        for (unit, _) in
            self.config.files.iter().filter_map(|file| unit_at(&file.path)).filter(|(_, name)| name.is_none())
        {
            let effects = restarts(unit, &self.config);
            if effects != Effects::from([super::Effect::unit(unit)]) {
                rows.push(Removal::last(dropins(unit), effects));
            }
        }
        let disks = format!("{UNIT_DIRECTORY}{DISK_UNIT_START}{ANY_NAME}.service");
        let reboot = Effects::from([super::Effect::Reboot]);
        rows.push(Removal { caveat: caveat(&disks, true), ..Removal::last(Pattern::new(&disks), reboot) });
        rows.push(Removal {
            caveat: caveat(CLOUD_UNIT, true),
            ..Removal::last(Pattern::new(CLOUD_UNIT), Effects::new())
        });
        let any_unit = format!("{ANY_NAME}.{ANY_NAME}");
        rows.push(Removal { restarts_its_unit: true, ..Removal::last(dropins(&any_unit), Effects::new()) });
        rows.push(Removal::last(Pattern::new(format!("{UNIT_DIRECTORY}{any_unit}")), Effects::new()));
        rows.push(Removal::last(Pattern::starting_with(POD_DIRECTORY), Effects::new()));
        rows
    }
}
