//! `etcd_backup`: snapshots on a timer, and the script that restores one.

use serde_json::json;

use super::Name;
use super::etcd::{MEMBER, moved_local_url};
use super::model::{Component, Items, Placement, Setup, only};
use crate::layout::{ETCD_BACKUP_ENV, ETCD_TOOLS, LOOPBACK, port};

pub fn component() -> Component {
    Component {
        when: |facts| facts.machine.master && facts.params.saves_snapshots(),
        files: vec![
            // Each run reads these afresh.
            Placement::file("common/etcd-backup.env", ETCD_BACKUP_ENV).for_each(settings).takes([]),
            Placement::file("common/etcd-backup-hook", "/etc/kubekiln/etcd-backup-hook")
                .for_each(hook)
                .secret()
                .mode(0o700)
                .takes([]),
            Placement::file("common/etcd-tools.sh", ETCD_TOOLS).for_each(settings).takes([]),
            Placement::script("common/etcd-backup.sh", "etcd-backup").for_each(settings).takes([]),
            // `kubekiln restore` brings its own, so the user data goes without it unless it is asked for.
            Placement::script("common/etcd-restore.sh", "etcd-restore")
                .when(|facts| facts.params.asks_for_snapshots())
                .takes([]),
            Placement::unit("common/kubekiln-etcd-backup.service", "kubekiln-etcd-backup.service").for_each(settings),
            Placement::unit("common/kubekiln-etcd-backup.timer", "kubekiln-etcd-backup.timer")
                .for_each(settings)
                .enabled(),
        ],
        ..Component::default()
    }
}

fn settings(setup: &Setup) -> Items {
    let facts = &setup.facts;
    let backup = &facts.given.etcd_backup;
    // Whoever has chosen how many to keep, or where, must not lose any to a limit that they did not set.
    let has_chosen = ["keep", "folder"].iter().any(|key| facts.params.place_at(&["etcd_backup", key]).is_some());
    let moved = setup.part(Name::Etcd).line.as_ref().and_then(moved_local_url);
    only(&json!({
        "every": backup.every,
        "keep": backup.keep,
        "max_disk_percent": backup.max_disk_percent.unwrap_or(if has_chosen { 100 } else { 10 }),
        "has_hook": backup.hook.is_some(),
        "restores": facts.params.asks_for_snapshots(),
        "folder": backup.folder,
        "etcd": moved.unwrap_or_else(|| facts.resolver.url(LOOPBACK, port::ETCD_CLIENT)),
        // The other members may take no other certificate on their peer ports.
        "etcd_ca": MEMBER.ca.name(),
        "etcd_client": MEMBER.name,
        // The flags of etcd that a restore must agree with, and the scripts' name for each.
        "variables": {
            "--name": "MEMBER_NAME",
            "--data-dir": "MEMBER_DATA",
            "--wal-dir": "WAL_FOLDER",
            "--initial-advertise-peer-urls": "MEMBER_PEER_URLS",
            "--initial-cluster": "MEMBERS",
        },
    }))
}

fn hook(Setup { facts, .. }: &Setup) -> Items {
    let hook = facts.given.etcd_backup.hook.as_ref();
    hook.map(|hook| only(&json!({"hook": hook.expose().trim_end()}))).unwrap_or_default()
}
