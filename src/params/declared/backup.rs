//! `etcd_backup`.

use super::values::Secret;
use crate::params::rules::*;
use crate::params::shape::*;

parameters! {
    pub struct EtcdBackup {
        /// Whether masters save them. Unset, they do wherever a snapshot can hold the API's objects.
        enabled: Option<bool> = boolean(),
        /// The time between two snapshots, in minutes (`m`), hours (`h`) or days (`d`).
        every: String = text(&INTERVAL).default("6h"),
        /// How many snapshots each master keeps.
        keep: u32 = integer(1..=100_000).default("28"),
        /// How much of their disk they may fill, in percent. The newest always stays. Unset, it is 10, or no limit if you set `keep` or `folder`.
        max_disk_percent: Option<u8> = integer(1..=100),
        /// Where each master keeps them.
        folder: String = text(&DIRECTORY).default("/var/lib/etcd-backups"),
        /// A script that copies a snapshot away. It runs as root, with the snapshot's path as `$1`.
        hook: Option<Secret> = secret(&TEXT),
    }
}
