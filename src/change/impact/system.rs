//! What a change takes where no component declares the file: in the system's own folders.

use super::Effect;
use crate::components::model::Runner;
use crate::layout::{ADDON_DIRECTORY, HOSTNAME, NETWORKD_DIRECTORY};

#[derive(Clone, Copy)]
pub enum Takes {
    Nothing,
    Restart(&'static str),
    Reboot,
    Reprovision,
}

/// Paths by how they begin. The first row that fits a path counts.
pub const PATHS: [(&str, Takes); 19] = [
    (HOSTNAME, Takes::Reprovision),
    (NETWORKD_DIRECTORY, Takes::Reboot),
    ("/etc/NetworkManager/", Takes::Reboot),
    ("/etc/modprobe.d/", Takes::Reboot),
    ("/etc/udev/", Takes::Reboot),
    ("/etc/pki/ca-trust/", Takes::Reboot),
    ("/etc/modules-load.d/", Takes::Restart("systemd-modules-load.service")),
    ("/etc/sysctl.d/", Takes::Restart("systemd-sysctl.service")),
    ("/etc/systemd/timesyncd.conf", Takes::Restart("systemd-timesyncd.service")),
    ("/etc/systemd/journald.conf", Takes::Restart("systemd-journald.service")),
    ("/etc/chrony.conf", Takes::Restart("chronyd.service")),
    ("/etc/coreos/update.conf", Takes::Restart("locksmithd.service")),
    ("/etc/flatcar/update.conf", Takes::Restart("locksmithd.service")),
    ("/etc/flatcar/enabled-sysext.conf", Takes::Reboot),
    ("/etc/zincati/", Takes::Restart("zincati.service")),
    ("/etc/containerd/certs.d/", Takes::Nothing),
    ("/etc/containerd/", Takes::Restart("containerd.service")),
    ("/etc/docker/daemon.json", Takes::Restart("docker.service")),
    (ADDON_DIRECTORY, Takes::Restart(Runner::ADDON_UNIT)),
];

impl Takes {
    pub fn effect(self) -> Option<Effect> {
        match self {
            Self::Nothing => None,
            Self::Restart(unit) => Some(Effect::unit(unit)),
            Self::Reboot => Some(Effect::Reboot),
            Self::Reprovision => Some(Effect::Reprovision),
        }
    }
}

pub fn effect_of(path: &str) -> Option<Effect> {
    PATHS.iter().find(|(start, _)| path.starts_with(start))?.1.effect()
}
