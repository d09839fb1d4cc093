//! Whether `etcd_backup` would save the cluster's data, in a place that lasts.

use crate::diagnostic::Diagnostic;
use crate::layout::{is_shared_folder, is_within};
use crate::params::{Params, Profile, Role};

/// Folders that do not last, or whose files other programs read or remove.
const NOT_FOR_SNAPSHOTS: [&str; 9] =
    ["/dev", "/etc", "/proc", "/run", "/sys", "/tmp", "/var/run", "/var/tmp", "/var/lib/kubelet"];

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

fn masters(params: &Params) -> Vec<&Profile> {
    params.profiles().into_iter().filter(|profile| profile.role == Role::Master).map(AsRef::as_ref).collect()
}

pub fn backup(params: &Params, found: &mut Vec<Diagnostic>) {
    if !params.asks_for_snapshots() {
        return;
    }
    let folder = params.cluster.etcd_backup.folder.as_str();
    let masters = masters(params);

    let is_unfit = is_shared_folder(folder)
        || NOT_FOR_SNAPSHOTS.iter().any(|other| is_within(folder, other))
        || params.cluster.os.unwritable(&format!("{folder}/snapshot")).is_some();
    let etcds = masters.iter().flat_map(|master| master.settings.etcd_folders()).find(|etcds| is_within(folder, etcds));
    let fault = match etcds {
        Some(etcds) => Some(format!("snapshots in {etcds} would be lost with etcd's own data")),
        None => is_unfit.then(|| "snapshots need a folder of their own that lasts and can be written to".to_owned()),
    };
    found.extend(fault.map(|fault| {
        let error = Diagnostic::error(fault).rule("path").at(params.place_at(&["etcd_backup", "folder"]));
        error.help("use one such as /var/lib/etcd-backups")
    }));

    let place = || params.tree.key_place(&["etcd_backup"]);
    if masters.iter().any(|master| uses_version_2(master)) {
        let error =
            Diagnostic::error("this API server stores its objects with etcd's version 2, which no snapshot holds");
        found.push(error.at(place()).help("remove `etcd_backup`, or use v1.6 or later with the storage backend etcd3"));
    }
    let hides_members = |flag: &&str| masters.iter().any(|master| master.settings.extra_args.etcd.contains_key(*flag));
    if let Some(flag) = ["config-file", "discovery", "discovery-srv", "discovery-token"].into_iter().find(hides_members)
    {
        let warning =
            Diagnostic::warning(format!("with etcd's `--{flag}`, the restore script may not know its members"));
        found.push(warning.at(place()).help("let kubekiln list the members, or restore with etcd's own tools"));
    }
}

fn uses_version_2(master: &Profile) -> bool {
    let given =
        master.settings.extra_args.apiserver.get("storage-backend").and_then(|value| value.as_ref()?.all().last());
    given.map_or(master.settings.kube_version.minor < 6, |backend| backend == "etcd2")
}
