//! What a changed file takes on a running node. Reports say it, and the update script does it.

use std::collections::BTreeSet;

pub use crate::components::model::Effect;
use crate::node::{File, NodeConfig, POD_DIRECTORY, UNIT_DIRECTORY, UnitState, unit_at};

/// Paths, by how they begin, whose readers no unit names: `reboot`, `reprovision`, `nothing`, or a unit to restart.
pub const KNOWN: [(&str, &str); 24] = [
    ("/etc/hostname", "reprovision"),
    ("/etc/kubekiln/node.env", "reprovision"),
    ("/etc/kubekiln/provisioned", "reprovision"),
    ("/etc/kubekiln/pki/ca", "reprovision"),
    ("/etc/kubekiln/pki/etcd-ca", "reprovision"),
    ("/etc/kubekiln/pki/front-proxy-ca", "reprovision"),
    ("/etc/kubekiln/pki/service-account", "reprovision"),
    ("/etc/kubekiln/pki/encryption", "reprovision"),
    ("/etc/kubekiln/owned", "nothing"),
    ("/opt/kubekiln/bin/fetch-image", "nothing"),
    ("/etc/containerd/certs.d/", "nothing"),
    ("/etc/systemd/network/", "reboot"),
    ("/etc/NetworkManager/", "reboot"),
    ("/etc/modprobe.d/", "reboot"),
    ("/etc/udev/", "reboot"),
    ("/etc/modules-load.d/", "systemd-modules-load.service"),
    ("/etc/sysctl.d/", "systemd-sysctl.service"),
    ("/etc/systemd/timesyncd.conf", "systemd-timesyncd.service"),
    ("/etc/systemd/journald.conf", "systemd-journald.service"),
    ("/etc/chrony.conf", "chronyd.service"),
    ("/etc/zincati/", "zincati.service"),
    ("/etc/containerd/", "containerd.service"),
    ("/etc/docker/daemon.json", "docker.service"),
    ("/etc/kubernetes/addons/", "kubekiln-addons.service"),
];

/// The same, for paths that have more readers than one.
pub const ALSO: [(&str, &str); 5] = [
    ("/etc/coreos/update.conf", "locksmithd.service"),
    ("/etc/flatcar/update.conf", "locksmithd.service"),
    ("/etc/ssl/certs/kubekiln.pem", "kubekiln-trust.service"),
    ("/etc/ssl/certs/kubekiln.pem", "reboot"),
    ("/etc/pki/ca-trust/", "reboot"),
];

/// What the tables say of `path`, and whether that is all.
pub fn listed(path: &str) -> (BTreeSet<Effect>, bool) {
    let first = KNOWN.iter().find(|(start, _)| path.starts_with(start));
    let effects =
        first.into_iter().chain(ALSO.iter().filter(|(start, _)| path.starts_with(start))).filter_map(|(_, word)| {
            match *word {
                "nothing" => None,
                "reboot" => Some(Effect::Reboot),
                "reprovision" => Some(Effect::Reprovision),
                unit => Some(Effect::Unit(unit.to_owned())),
            }
        });
    // A key that arrives for the first time is no reprovisioning, and its readers must be told.
    (effects.collect(), first.is_some_and(|(_, word)| *word != "reprovision"))
}

/// A unit or static pod restarts when its own file changes, or a file that it names, directly or through its scripts.
pub fn of_path(path: &str, config: &NodeConfig) -> BTreeSet<Effect> {
    let mut effects = BTreeSet::new();
    let mut seen = BTreeSet::from([path]);
    let mut pending = vec![path];
    while let Some(next) = pending.pop() {
        let (known, is_all) = listed(next);
        effects.extend(known.into_iter().filter(|effect| next == path || *effect != Effect::Reprovision));
        if let Some((unit, _)) = unit_at(next) {
            effects.extend(keeps_running(unit, config).then(|| Effect::Unit(unit.to_owned())));
        } else if let Some(name) = pod_at(next) {
            effects.insert(Effect::Pod(name.to_owned()));
        } else if !is_all {
            let readers = config.files.iter().filter(|file| names(file, next));
            pending.extend(readers.map(|file| file.path.as_str()).filter(|reader| seen.insert(reader)));
        }
    }
    effects
}

/// Whether the change from `old` to `new` leaves the effect's unit or pod with nothing to restart.
pub fn is_stopped(effect: &Effect, old: &NodeConfig, new: &NodeConfig) -> bool {
    match effect {
        Effect::Unit(name) => {
            let path = format!("{UNIT_DIRECTORY}{name}");
            new.system.units.get(name).is_some_and(|state| *state != UnitState::Enabled)
                || (old.file(&path).is_some() && new.file(&path).is_none())
        }
        Effect::Pod(name) => !new.files.iter().any(|file| pod_at(&file.path) == Some(name)),
        Effect::Reboot | Effect::Reprovision => false,
    }
}

fn pod_at(path: &str) -> Option<&str> {
    path.strip_prefix(POD_DIRECTORY).map(|name| name.rsplit_once('.').map_or(name, |(stem, _)| stem))
}

fn names(file: &File, path: &str) -> bool {
    let is_whole = |line: &str| {
        line.match_indices(path)
            .any(|(at, _)| !line[at + path.len()..].starts_with(|c: char| c.is_alphanumeric() || "._-/".contains(c)))
    };
    // Reviews do not see inside a secret, and the script must do what they say.
    let text = file.text().filter(|text| !file.provenance.secret && text.contains(path));
    text.is_some_and(|text| text.lines().any(|line| !line.trim_start().starts_with('#') && is_whole(line)))
}

/// A job that a timer starts reads its files afresh each time.
fn keeps_running(unit: &str, config: &NodeConfig) -> bool {
    let text = config.file(&format!("{UNIT_DIRECTORY}{unit}")).and_then(|file| file.text()).unwrap_or_default();
    config.system.units.get(unit) == Some(&UnitState::Enabled)
        || !text.contains("Type=oneshot")
        || text.contains("RemainAfterExit=")
}

/// What no restart brings about.
pub fn caveat(path: &str, is_removed: bool) -> Option<&'static str> {
    match path {
        "/etc/kubekiln/registration.env" => {
            Some("a node gets its labels and taints when it joins; on one that has, change them with kubectl too")
        }
        _ if is_removed && path.starts_with("/etc/kubernetes/addons/") => {
            Some("its objects stay in the cluster until you delete them")
        }
        _ => None,
    }
}
