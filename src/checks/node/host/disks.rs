//! Disks that Ignition prepares and nothing uses, or that it takes from the system.

use super::Survey;
use crate::diagnostic::{Diagnostic, rules};
use crate::layout::UNIT_DIRECTORY;
use crate::node::UnitState;
use crate::text::escape::systemd_path;

rules! {
    /// No unit mounts a filesystem.
    UNMOUNTED_DISK = ("unmounted-disk", Host, Warning);
    /// The disk that the system is installed on would be wiped.
    SYSTEM_DISK = ("system-disk", Host, Warning);
}

const SECTION: &str = "(other settings)";

/// The system mounts these by itself.
const MOUNTED: [&str; 5] = ["/", "/boot", "/boot/efi", "/oem", "/usr/share/oem"];

pub fn check(host: &Survey) {
    for (index, filesystem) in host.passed_through("storage", "filesystems").iter().enumerate() {
        let Some(path) = filesystem["path"].as_str().filter(|path| !MOUNTED.contains(path)) else { continue };
        if let Some(warning) = unmounted(host, path) {
            let blamed = ["ignition", "storage", "filesystems", &index.to_string(), "path"];
            host.report_in(UNMOUNTED_DISK, SECTION, warning.blame(&blamed));
        }
    }
    let install_disk = host.parameters.and_then(|(_, machine)| machine.profile.settings.install_disk.as_deref());
    for (list, is_destructive) in [("disks", "wipeTable"), ("filesystems", "wipeFilesystem")] {
        for (index, entry) in host.passed_through("storage", list).iter().enumerate() {
            let Some(device) = entry["device"].as_str().filter(|device| install_disk == Some(device)) else { continue };
            if entry[is_destructive] == true || list == "filesystems" {
                let warning = Diagnostic::warning(format!(
                    "{device} is the `install_disk`, and Ignition cannot overwrite the disk that it booted from"
                ));
                let warning = warning.help("name another disk, or add a partition to this one without `wipeTable`");
                let blamed = ["ignition", "storage", list, &index.to_string(), "device"];
                host.report_in(SYSTEM_DISK, SECTION, warning.blame(&blamed).blame(&["install_disk"]));
            }
        }
    }
}

fn unmounted(host: &Survey, path: &str) -> Option<Diagnostic> {
    let stem = systemd_path(path);
    let unit = format!("{stem}.mount");
    let is_started = |name: &str| {
        let asks = |other: &super::Unit| {
            other.names(&["Wants", "Requires", "BindsTo"]).any(|named| named.name == name)
                || other.names(&["RequiresMountsFor"]).any(|named| named.name.starts_with(path))
        };
        host.state(name) == Some(UnitState::Enabled) || host.units.values().any(asks)
    };
    let help = if host.provides("/etc/fstab") || is_started(&format!("{stem}.automount")) {
        return None;
    } else if !host.provides(&format!("{UNIT_DIRECTORY}{unit}")) {
        format!("add the unit `{unit}`, and enable it")
    } else if !is_started(&unit) {
        format!("give `{unit}` the setting `enabled: true`")
    } else {
        return None;
    };
    let message = format!(
        "Ignition mounts {path} only while it provisions, so what is written there later goes to the root disk"
    );
    Some(Diagnostic::warning(message).help(help))
}
