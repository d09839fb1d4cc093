//! Whether the masters save snapshots of etcd.

use super::{Params, Profile, Role};
use crate::layout::is_within;

impl Params {
    pub fn saves_snapshots(&self) -> bool {
        let backup = &self.cluster.etcd_backup;
        let is_fit = |master: &&Profile| {
            !uses_version_2(master) && !master.settings.etcd_folders().any(|etcds| is_within(&backup.folder, etcds))
        };
        backup.enabled.unwrap_or_else(|| self.asks_for_snapshots() || masters(self).iter().all(is_fit))
    }

    /// Also to `false`.
    pub fn sets_snapshots(&self) -> bool {
        self.tree.get("etcd_backup").is_some_and(|given| !given.is_null())
    }

    /// As opposed to getting them by default.
    pub fn asks_for_snapshots(&self) -> bool {
        self.sets_snapshots() && self.cluster.etcd_backup.enabled != Some(false)
    }
}

pub fn masters(params: &Params) -> Vec<&Profile> {
    params.profiles().into_iter().filter(|profile| profile.role == Role::Master).map(AsRef::as_ref).collect()
}

pub fn uses_version_2(master: &Profile) -> bool {
    let given =
        master.settings.extra_args.apiserver.get("storage-backend").and_then(|value| value.as_ref()?.all().last());
    given.map_or(master.settings.kube_version.minor < 6, |backend| backend == "etcd2")
}
