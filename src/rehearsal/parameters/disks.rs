//! Gives each disk that the parameters name a virtual one in its place.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use super::scope::Reason::Hardware;
use super::scope::{Editor, Scope, replace_text};
use crate::document::Node;
use crate::params::Settings;
use crate::text::digest;

/// A virtual disk's serial number follows this in its path.
const BY_SERIAL: &str = "/dev/disk/by-id/virtio-";
pub const SYSTEM_DISK: &str = "try-system";
const FEDORA_BOOT_DISK: &str = "/dev/disk/by-id/coreos-boot-disk";
/// Devices that Ignition or the system makes on any hardware.
const MADE: [&str; 5] =
    ["/dev/md", "/dev/mapper/", "/dev/disk/by-id/dm-name-", "/dev/disk/by-id/md-", FEDORA_BOOT_DISK];
const SYSTEM_LABELS: [&str; 4] = ["ROOT", "OEM", "root", "boot"];
const BLANK_DISK_MIB: u64 = 16 << 10;

pub fn replace(editor: &mut Editor) {
    let mut names = Names::default();
    editor.each_scope(|scope| names.learn_system_disk(scope));
    editor.each_scope(|scope| names.learn(scope));
    editor.each_scope(|scope| {
        scope.remove(Hardware, &["install_disk"]);
        for folder in scope.keys(&["mounts"]) {
            scope.replace(Hardware, &["mounts", &folder, "device"], |device| names.stand_in(device));
        }
        scope.replace(Hardware, &["swap", "device"], |device| names.stand_in(device));
        if scope.get(&["swap", "file"]).is_some() {
            scope.replace(Hardware, &["swap", "size"], |_| Some("512M".to_owned()));
        }
        for list in ["disks", "raid", "filesystems", "luks"] {
            scope.edit(Hardware, &["ignition", "storage", list], |list| {
                list.children_mut().map(|(_, item)| names.replace_in(item)).filter(|has_changed| *has_changed).count()
                    > 0
            });
        }
    });
}

#[derive(Default)]
struct Names {
    install_disks: HashSet<String>,
    /// The serial number of each disk that Ignition partitions.
    partitioned: HashMap<String, String>,
    /// The labels and UUIDs that Ignition gives.
    labels: HashSet<String>,
}

impl Names {
    fn learn_system_disk(&mut self, scope: &Scope) {
        self.install_disks.extend(scope.node.text_of("install_disk").map(str::to_owned));
    }

    fn learn(&mut self, scope: &Scope) {
        let items = |list| scope.get(&["ignition", "storage", list]).map_or(&[][..], Node::items);
        let partitions = items("disks").iter().flat_map(|disk| disk.items_of("partitions"));
        for item in partitions.chain(items("filesystems")).chain(items("luks")) {
            let given = ["label", "uuid", "guid"].into_iter().filter_map(|key| item.text_of(key));
            self.labels.extend(given.map(str::to_owned));
        }
        for disk in items("disks") {
            let Some(device) = disk.text_of("device").filter(|device| !self.is_made(device)) else { continue };
            let has_root =
                disk.items_of("partitions").iter().any(|it| matches!(it.text_of("label"), Some("root" | "ROOT")));
            let is_system = has_root || device == "/dev/vda" || self.install_disks.contains(device);
            self.partitioned.insert(device.to_owned(), if is_system { SYSTEM_DISK.to_owned() } else { serial(device) });
        }
    }

    fn is_made(&self, device: &str) -> bool {
        let by_label = ["label", "partlabel", "uuid", "partuuid"].map(|kind| format!("/dev/disk/by-{kind}/"));
        let label = by_label.iter().find_map(|start| device.strip_prefix(start));
        MADE.iter().any(|start| device.starts_with(start))
            || label.is_some_and(|label| self.labels.contains(label) || SYSTEM_LABELS.contains(&label))
    }

    fn stand_in(&self, device: &str) -> Option<String> {
        let stem = device.trim_end_matches(|c: char| c.is_ascii_digit());
        let number = &device[stem.len()..];
        let mut disks =
            ["", "p", "-part"].into_iter().filter_map(|joint| self.partitioned.get(stem.strip_suffix(joint)?));
        match (self.partitioned.get(device), disks.next().filter(|_| !number.is_empty())) {
            _ if self.is_made(device) => None,
            (Some(serial), _) => Some(format!("{BY_SERIAL}{serial}")),
            (None, Some(serial)) => Some(format!("{BY_SERIAL}{serial}-part{number}")),
            (None, None) => Some(format!("{BY_SERIAL}{}", serial(device))),
        }
    }

    /// `item` is a disk, an array, a file system or an encrypted volume. Says whether it changed.
    fn replace_in(&self, item: &mut Node) -> bool {
        // Without its TPM or key server, Ignition keeps the volume's key in a file.
        let mut has_changed = item.remove("clevis").is_some();
        if let Some(device) = item.get_mut("device") {
            has_changed |= replace_text(device, |device| self.stand_in(device));
        }
        for (_, device) in item.get_mut("devices").into_iter().flat_map(Node::children_mut) {
            has_changed |= replace_text(device, |device| self.stand_in(device));
        }
        has_changed
    }
}

/// It follows from the real device alone, so it is the same after any change of the parameters.
fn serial(device: &str) -> String {
    format!("try-{}", digest(device.as_bytes(), 8))
}

/// The MiB that a machine with the rehearsal's `settings` needs on each disk, by serial number.
pub fn of_machine(settings: &Settings) -> BTreeMap<String, u64> {
    let serial_of = |device: &str| match device.strip_prefix(BY_SERIAL) {
        _ if device == FEDORA_BOOT_DISK => Some(SYSTEM_DISK.to_owned()),
        serial => serial.filter(|serial| !serial.contains("-part")).map(str::to_owned),
    };
    let storage = ["disks", "raid", "filesystems", "luks"].into_iter().flat_map(|list| settings.ignition_storage(list));
    let of_ignition =
        storage.flat_map(|item| item["devices"].as_array().into_iter().flatten().chain([&item["device"]]));
    let devices = (of_ignition.filter_map(Value::as_str))
        .chain(settings.mounts.values().map(|mount| mount.device.as_str()))
        .chain(settings.swap.iter().filter_map(|swap| swap.device.as_deref()));
    let mut sizes: BTreeMap<_, _> = devices.filter_map(serial_of).map(|serial| (serial, BLANK_DISK_MIB)).collect();
    sizes.insert(SYSTEM_DISK.to_owned(), 2 * BLANK_DISK_MIB);
    for disk in settings.ignition_storage("disks") {
        let numbers = |key| disk["partitions"].as_array().into_iter().flatten().filter_map(move |it| it[key].as_u64());
        let partitioned = numbers("sizeMiB").fold(numbers("startMiB").max().unwrap_or(0), u64::saturating_add);
        if let Some(size) = disk["device"].as_str().and_then(serial_of).and_then(|serial| sizes.get_mut(&serial)) {
            *size = size.saturating_add(partitioned);
        }
    }
    sizes
}
