//! `mounts`: for each disk a mount unit, and before it a unit that formats the disk if it is blank.
//!
//! Ignition's own filesystems would serve only one payload and only the first boot, and Ignition formats a disk that
//! has a partition table.

use serde::Serialize;
use tera::Value;

use super::model::{Component, Effect, Facts, Items, Placement, Setup};
use crate::layout::{DISK_UNIT_START, disk_unit, is_within, mount_unit, resolved};
use crate::params::Mount;
use crate::text::escape::systemd_path;

pub fn component() -> Component {
    Component {
        when: |facts| !facts.profile.settings.mounts.is_empty(),
        files: vec![
            Placement::unit("common/disk.mount", "*.mount").for_each(units).sharing_path().enabled(),
            Placement::unit("common/kubekiln-disk.service", &format!("{DISK_UNIT_START}*.service"))
                .for_each(units)
                .enabled(),
            Placement::script("common/disk.sh", "disk").for_starts(),
            // Adding this file takes nothing. So etcd can move to a disk, but not leave it or change it for another.
            Placement::file("common/etcd-disk", "/etc/kubekiln/etcd-disk-*")
                .for_each(with_etcd)
                .takes([Effect::Reprovision]),
        ],
        ..Component::default()
    }
}

/// `item` in the templates.
#[derive(Serialize)]
struct Disk {
    /// The mount point, with the system's links followed.
    folder: String,
    /// The folder that holds it, which may be on another disk.
    above: String,
    device: String,
    format: String,
    options: String,
    /// The unit that prepares it.
    unit: String,
    /// The units that must not start without it.
    needed_by: Vec<&'static str>,
    /// etcd's folder, if the disk holds it.
    etcd: String,
    /// What provisioning puts below the mount point, besides the files that kubekiln owns.
    given: Vec<String>,
}

fn disks<'s>(Setup { facts, .. }: &'s Setup) -> impl Iterator<Item = Disk> + 's {
    facts.profile.settings.mounts.iter().map(|(path, mount)| disk(facts, path, mount))
}

fn disk(facts: &Facts, path: &str, mount: &Mount) -> Disk {
    let os = facts.given.os;
    let settings = &facts.profile.settings;
    let folder = os.real_path(path);
    let held = |path: &str| Some(os.real_path(path)).filter(|path| is_within(path, &folder));
    let etcd = settings.etcd_folders().find_map(held).filter(|_| facts.machine.master);
    let holds_rkt = facts.cluster.classic && os.mount_touches(path, "/var/lib/rkt");
    let needed_by = [
        // Any pod may keep its data on any disk.
        ("kubelet.service", true),
        ("containerd.service", os.mount_touches(path, settings.containerd_folder())),
        ("docker.service", os.mount_touches(path, "/var/lib/docker")),
        ("etcd-member.service", facts.cluster.classic && facts.machine.master && (etcd.is_some() || holds_rkt)),
        ("flanneld.service", facts.cluster.flannel && holds_rkt),
    ];
    let users = ["core"].into_iter().chain(settings.users.keys().map(String::as_str).filter(|name| *name != "core"));
    let keys = users.filter_map(|name| held(&format!("/home/{name}/.ssh/authorized_keys.d")));
    Disk {
        above: resolved(&folder, ".."),
        device: mount.device.clone(),
        format: mount.format.clone(),
        options: if mount.options.is_empty() { "defaults".to_owned() } else { mount.options.join(",") },
        unit: disk_unit(&mount_unit(&folder)),
        needed_by: needed_by.into_iter().filter(|(_, needs)| *needs).map(|(unit, _)| unit).collect(),
        etcd: etcd.unwrap_or_default(),
        given: settings.ignition_paths().filter_map(held).chain(keys).collect(),
        folder,
    }
}

fn units(setup: &Setup) -> Items {
    disks(setup).map(|disk| (systemd_path(&disk.folder), Value::from_serializable(&disk))).collect()
}

fn with_etcd(setup: &Setup) -> Items {
    let item = |disk: Disk| (disk.folder[1..].replace('/', "-"), Value::from_serializable(&disk));
    disks(setup).filter(|disk| !disk.etcd.is_empty()).map(item).collect()
}
