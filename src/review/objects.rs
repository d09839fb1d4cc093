//! What becomes of the objects that leave the add-ons.

use std::collections::BTreeSet;

use super::mask::printable;
use super::{Kind, Snapshot};
use crate::change::addons::{self, Listing, leaving, unlisted_changes};
use crate::change::record::Record;
use crate::node::NodeConfig;

/// Each is a line of a report.
#[derive(Default)]
pub struct Objects {
    pub deleted: Vec<String>,
    pub left: Vec<String>,
}

impl Objects {
    pub fn new(old: &Snapshot, new: &Snapshot) -> Self {
        let [before, after] = [old, new].map(masters);
        let Some((first_before, first_after)) = before.first().zip(after.first()) else { return Self::default() };
        let files = |configs: &[NodeConfig]| Vec::from_iter(configs.iter().flat_map(addons::files));
        if files(&before) == files(&after) || !Record(first_before).is_of_cluster(Record(first_after)) {
            return Self::default();
        }
        let [had, wanted] = [&before, &after].map(|configs| {
            let mut listing = Listing::default();
            configs.iter().for_each(|config| listing.add(config));
            listing
        });
        let unlisted = |listing| BTreeSet::from_iter(unlisted_changes(listing, first_before, first_after));
        let may_have_it = crate::text::joined(unlisted(&wanted), " or ");
        let mut objects = Self::default();
        for (object, reason) in leaving(&had.objects, &wanted) {
            match reason {
                Some(reason) => objects.left.push(printable(&format!("{object}: {reason}"))),
                None if may_have_it.is_empty() => objects.deleted.push(printable(&object.to_string())),
                None => objects.deleted.push(printable(&format!("{object}, unless {may_have_it} has it"))),
            }
        }
        let unnamed = |path: String| printable(&format!("what leaves {path}; `apply --dry-run` names each object"));
        let unlisted = unlisted(&had).into_iter().filter(|path| !path.starts_with(crate::layout::ONCE_ADDON_DIRECTORY));
        objects.deleted.extend(unlisted.map(unnamed));
        objects
    }
}

fn masters(side: &Snapshot) -> Vec<NodeConfig> {
    let running = side.machines.values().filter(|subject| subject.kind == Kind::Node).map(|subject| &subject.config);
    running.filter(|config| Record(config).is_master()).cloned().collect()
}
