//! Whether `etcd_backup` would save the cluster's data, in a place that lasts.

use super::shared_rules::PATH;
use crate::diagnostic::{Diagnostic, rules};
use crate::layout::{KUBELET_DATA, is_shared_folder, is_within};
use crate::params::Params;
use crate::params::snapshots::{masters, uses_version_2};

rules! {
    /// The API's objects would be in no snapshot, or etcd's flags do not list its members.
    pub ETCD_BACKUP = ("etcd-backup", Cluster, Either);
}

/// Folders that do not last, or whose files other programs read or remove.
const NOT_FOR_SNAPSHOTS: [&str; 9] =
    ["/dev", "/etc", "/proc", "/run", "/sys", "/tmp", "/var/run", "/var/tmp", KUBELET_DATA];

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
        let error = Diagnostic::error(fault).rule(PATH).at(params.place_at(&["etcd_backup", "folder"]));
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
