//! Every file that a component can put on a node.

use std::sync::LazyLock;

use crate::components::Name;
use crate::components::model::{Effect, Placement};
use crate::node::{File, Maker};

/// In the order of the components.
pub fn all() -> impl Iterator<Item = (Name, &'static Placement)> {
    Name::ALL.iter().flat_map(|name| name.component().files.iter().map(|placement| (*name, placement)))
}

/// The declaration of the file at `path`, if that is one of kubekiln's.
pub fn at(path: &str) -> Option<(Name, &'static Placement)> {
    type Row = (Name, &'static Placement);
    /// Each with the part of its path before any `*`, by which most can be ruled out at once.
    static ROWS: LazyLock<Vec<(&str, Row)>> = LazyLock::new(|| {
        let rows = all().filter(|(_, placement)| !placement.shares_path);
        rows.map(|row| (row.1.path.split('*').next().unwrap_or_default(), row)).collect()
    });
    ROWS.iter().find(|(start, (_, placement))| path.starts_with(start) && placement.lands_at(path)).map(|(_, row)| *row)
}

/// What a change to one of a component's files takes, by its own declaration.
pub fn takes(name: Name, placement: &Placement) -> Vec<Effect> {
    placement.takes.clone().unwrap_or_else(|| name.component().runs_as.restart().into_iter().collect())
}

/// The fragment of a Heat stack's user data that holds `file`.
pub fn fragment_of(file: &File) -> &'static str {
    match file.provenance.maker {
        Maker::Component => all().find(|(_, it)| it.lands_at(&file.path)).map_or("", |(name, _)| name.fragment()),
        Maker::AddonPlan => Name::Addons.fragment(),
        Maker::Ledger => "owned",
        Maker::Bundle => "secrets",
        Maker::UserAddon => "user-addons",
        Maker::User | Maker::Unknown => "custom",
    }
}
