//! `mounts` and `swap`.

use super::values::Os;
use crate::layout::is_within;
use crate::params::rules::*;
use crate::params::shape::*;

parameters! {
    pub struct Mount {
        /// The disk or partition. A name under `/dev/disk/by-id` or `by-path` stays the same from boot to boot.
        device: String = text(&DEVICE).required(),
        /// The filesystem. A blank device gets it, and a device that holds anything else is left alone.
        format: String = choice(&["ext4", "xfs", "btrfs"]).default("ext4"),
        /// Mount options.
        options: Vec<String> = list(text(&MOUNT_OPTION)),
    }

    pub struct Swap {
        /// Swap to this disk or partition. It must be blank, or be swap already.
        device: Option<String> = text(&DEVICE),
        /// Swap to a file at this path, which the node makes.
        file: Option<String> = text(&DIRECTORY),
        /// Swap to compressed memory.
        zram: bool = boolean().default("false"),
        /// The size of the file, or of zram.
        size: Option<String> = text(&SIZE).derived("for zram, half of the memory"),
        /// Let Burstable pods swap, in proportion to their memory request. The classic kubelet has no such setting.
        for_pods: bool = boolean().default("true"),
    }
}

/// Fedora CoreOS's links into /var, and where each leads.
const FEDORA_LINKS: [(&str, &str); 6] = [
    ("/home", "/var/home"),
    ("/mnt", "/var/mnt"),
    ("/opt", "/var/opt"),
    ("/root", "/var/roothome"),
    ("/srv", "/var/srv"),
    ("/usr/local", "/var/usrlocal"),
];

impl Os {
    /// `path` with the system's own links followed. systemd refuses to mount on a path that has a link in it.
    pub fn real_path(self, path: &str) -> String {
        let link = FEDORA_LINKS.iter().find(|(link, _)| self == Self::FedoraCoreos && is_within(path, link));
        link.map_or_else(|| path.to_owned(), |(link, target)| format!("{target}{}", &path[link.len()..]))
    }

    /// Whether a disk at `mount_point` holds some or all of `folder`.
    pub fn mount_touches(self, mount_point: &str, folder: &str) -> bool {
        let (mount_point, folder) = (self.real_path(mount_point), self.real_path(folder));
        is_within(&folder, &mount_point) || is_within(&mount_point, &folder)
    }
}

impl Mount {
    pub fn has_option(&self, option: &str) -> bool {
        self.options.iter().any(|given| given == option)
    }
}
