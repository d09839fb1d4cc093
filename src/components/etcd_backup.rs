//! `etcd_backup`: snapshots on a timer, and the script that restores one. Both run etcd's own tools from its image.

use serde_json::json;

use super::Name;
use super::derived::Setup;
use super::etcd::{MEMBER, moved_local_url};
use super::model::{Component, Items, Placement, only};
use crate::layout::{LOOPBACK, port};

pub fn component() -> Component {
    Component {
        when: |facts| facts.machine.master && facts.given.etcd_backup.is_some(),
        files: vec![
            // Each run reads these afresh.
            Placement::file("common/etcd-backup.env", "/etc/kubekiln/etcd-backup.env").for_each(settings).takes([]),
            Placement::file("common/etcd-backup-hook", "/etc/kubekiln/etcd-backup-hook")
                .for_each(hook)
                .secret()
                .mode(0o700)
                .takes([]),
            Placement::file("common/etcd-tools.sh", "/opt/kubekiln/etcd-tools.sh").for_each(settings).takes([]),
            Placement::script("common/etcd-backup.sh", "etcd-backup").takes([]),
            Placement::script("common/etcd-restore.sh", "etcd-restore").takes([]),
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
    let Some(backup) = &facts.given.etcd_backup else { return Items::new() };
    let moved = setup.part(Name::Etcd).line.as_ref().and_then(moved_local_url);
    only(&json!({
        "every": backup.every,
        "keep": backup.keep,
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
    let hook = facts.given.etcd_backup.as_ref().and_then(|backup| backup.hook.as_ref());
    hook.map(|hook| only(&json!({"hook": hook.expose().trim_end()}))).unwrap_or_default()
}
