//! The planner's refusals, turned round: what a node must have now for a script to lead it to this config.

use regex_lite::escape;

use super::super::statements::call;
use crate::change::impact::{Effect, Impact};
use crate::change::record::{ETCD_FILES, FIRST_BOOT_DIGEST, IDENTITY, KUBELET_FILES, LEDGERS, Record, fixed_lines};
use crate::change::versions::{etcd_step, kubernetes_step};
use crate::change::{self, Subject, hold, keys, state};
use crate::kubernetes::Release;
use crate::layout::{POD_DIRECTORY, PROVISIONED};
use crate::node::{File, Maker, NodeConfig, UnitState};
use crate::text::{digest, joined};

const KUBELET_VERSION: &str = r"^(kubelet kubelet-|Environment=KUBELET_IMAGE_TAG=)v1\.[0-9]+";
const ETCD_VERSION: &str = r"(image:.*:|ETCD_IMAGE_TAG=)v?3\.[0-9]+\.[0-9]+";
const ETCD_IMAGE: &str = r"(image:|ETCD_IMAGE_TAG=).*";
/// No release of etcd has had more.
const MOST_PATCHES: u32 = 60;

pub fn all(config: &NodeConfig, impact: &Impact, whole_digest: &str) -> Vec<String> {
    let mut lines = identity(config);
    lines.extend(first_boot(config, whole_digest));
    lines.extend(versions(config));
    lines.extend(fixed_files(config, impact));
    for guard in state::guards(config) {
        lines.push(or_refuse(&has(&guard.allowed, &guard.extract, &guard.files), &needs_a_view(&guard.setting)));
    }
    lines.extend(users_keys(config));
    lines.extend(stops(config));
    lines
}

fn needs_a_view(subject: &str) -> String {
    format!(
        "the change to {subject} needs a view of the cluster, which a script does not have: use 'kubekiln apply --ssh'"
    )
}

/// The user's own secret files that hold state, such as keys. No pattern may quote them, so any change counts.
fn users_keys(config: &NodeConfig) -> Vec<String> {
    let is_key = |file: &File| file.provenance.secret && file.provenance.maker == Maker::User && file.unit().is_none();
    if !config.files.iter().any(|file| is_key(file)) {
        return Vec::new();
    }
    let files = state::files(config).into_iter().filter_map(|path| config.file(&path)).filter(|file| is_key(file));
    files
        .map(|it| or_refuse(&call("has_digest", &[&it.path, &digest(&it.content, 64)]), &needs_a_view(&it.path)))
        .collect()
}

fn has(allowed: &str, pattern: &str, files: &[impl AsRef<str>]) -> String {
    let arguments: Vec<&str> = [allowed, pattern].into_iter().chain(files.iter().map(AsRef::as_ref)).collect();
    call("has", &arguments)
}

/// Matches `text` as `has` finds it, which is without quotes and blanks.
fn literal(text: &str) -> String {
    escape(&text.replace(['"', '\'', ' '], ""))
        .replace("\\-", "-")
        .replace("\\#", "#")
        .replace("\\&", "&")
        .replace("\\~", "~")
}

fn or_refuse(guard: &str, reason: &str) -> String {
    format!("{guard} || {}", call("refuse", &[reason]))
}

fn identity(config: &NodeConfig) -> Vec<String> {
    let guard = |(path, key): (&str, &str)| {
        let wanted = format!("{key}={}", Record(config).setting(path, key)?);
        let reason = format!("this is the wrong node: the script is for one with {wanted}");
        Some(or_refuse(&has(&literal(&wanted), &format!("^{key}=.*"), &[path]), &reason))
    };
    IDENTITY.into_iter().filter_map(guard).collect()
}

fn first_boot(config: &NodeConfig, whole_digest: &str) -> Vec<String> {
    let record = Record(config);
    let mut settings: Vec<(&str, &str)> =
        fixed_lines(record.text(PROVISIONED)).filter_map(|it| it.split_once('=')).collect();
    settings.sort_by_key(|(key, _)| format!("{key}="));
    let allowed = joined(settings.iter().map(|(key, value)| literal(&format!("{key}={value}"))), " ");
    let pattern = format!("^({})=.*", joined(settings.iter().map(|(key, _)| literal(key)), "|"));
    let digests =
        format!("({}|{whole_digest})", literal(record.setting(PROVISIONED, FIRST_BOOT_DIGEST).unwrap_or_default()));
    let digest = has(&format!("({FIRST_BOOT_DIGEST}={digests})?"), &format!("^{FIRST_BOOT_DIGEST}=.*"), &[PROVISIONED]);
    vec![
        or_refuse(&has(&allowed, &pattern, &[PROVISIONED]), &change::reprovisioning(PROVISIONED)),
        format!("{digest} || {}", call("hold", &[&change::first_boot_reason(true), PROVISIONED])),
    ]
}

fn kubelet_among(minors: impl Iterator<Item = u32>) -> String {
    has(&format!(r"(.*v1\.({}))?", joined(minors, "|")), KUBELET_VERSION, &KUBELET_FILES)
}

pub fn same_kubernetes_minor(config: &NodeConfig) -> Option<String> {
    Some(kubelet_among([Record(config).kubelet_minor()?].into_iter()))
}

/// A tag that is no version may be any release.
pub fn same_etcd_minor(config: &NodeConfig) -> Option<String> {
    let same_image = format!(".*[:=]{}", literal(Record(config).etcd_image()?));
    let allowed = Record(config)
        .etcd_release()
        .map_or(same_image, |it| format!(r".*[:=]v?3\.{}\.[0-9]+[^:/]*(:[0-9a-f]+)?", it.minor));
    Some(has(&allowed, ETCD_IMAGE, &ETCD_FILES))
}

fn versions(config: &NodeConfig) -> Vec<String> {
    let ask = "'kubekiln apply --dry-run' says how to get there";
    let kubernetes = Record(config).kubelet_minor().map(|to| {
        let from = || (to.saturating_sub(2)..=to).filter(|from| kubernetes_step(*from, to).is_none());
        let minors = joined(from().map(|minor| format!("v1.{minor}")), " or ");
        or_refuse(&kubelet_among(from()), &format!("only a node with Kubernetes {minors} can go to v1.{to}; {ask}"))
    });
    let etcd = Record(config).etcd_release().map(|to| {
        let minor = to.minor.saturating_sub(1);
        let patches = || (0..=MOST_PATCHES).filter(|patch| etcd_step(Release { minor, patch: *patch }, to).is_none());
        let allowed = format!(r"(.*[:=]v?3\.({}\.[0-9]+|{minor}\.({})))?", to.minor, joined(patches(), "|"));
        let least = patches().next().unwrap_or_default();
        let reason =
            format!("only etcd from 3.{minor}.{least} up to 3.{0} can go to 3.{0}.{1}; {ask}", to.minor, to.patch);
        or_refuse(&has(&allowed, ETCD_VERSION, &ETCD_FILES), &reason)
    });
    kubernetes.into_iter().chain(etcd).collect()
}

/// The files that a script may add, and not change.
fn fixed_files(config: &NodeConfig, impact: &Impact) -> Vec<String> {
    let hold_disks = |guard: &str, path: &str| {
        format!(
            "{guard} || {}",
            call("hold", &[&[change::reprovisioning(path).as_str()], &hold::OF_DISKS[..]].concat())
        )
    };
    let key_lists: Vec<String> = keys::paths().collect();
    let mut lines = Vec::new();
    for file in config.files.iter().filter(|file| file.path != PROVISIONED) {
        let guard = |function| call(function, &[&file.path, &digest(&file.content, 64)]);
        if file.path.starts_with(hold::ETCD_DISK) {
            lines.push(hold_disks(&guard("has_digest"), &file.path));
        } else if impact.of(&file.path).contains(&Effect::Reprovision) {
            lines.push(or_refuse(&guard("has_digest"), &change::reprovisioning(&file.path)));
        } else if key_lists.contains(&file.path) {
            let reason = format!(
                "{} differs, so this is a step of a rotation or another cluster's bundle. A rotation needs a view of \
                 the cluster, which a script does not have: use 'kubekiln apply --ssh'",
                file.path
            );
            lines.push(or_refuse(&guard("has_key"), &reason));
        }
    }
    let disks = config.files.iter().filter(|file| file.path.starts_with(hold::ETCD_DISK));
    let allowed = disks.map(|file| format!("({} ?)?", literal(&file.path))).collect::<String>();
    let keeps_disk = has(&format!("{allowed} ?"), &format!("^{}.*", hold::ETCD_DISK), &LEDGERS);
    lines.extend(Record(config).is_master().then(|| hold_disks(&keeps_disk, hold::OF_DISKS[0])));
    lines
}

fn stops(config: &NodeConfig) -> Vec<String> {
    let record = Record(config);
    let guard = |subject: Subject| {
        let guard = match &subject {
            Subject::Unit(name) => {
                config.system.units.get(name).filter(|state| **state != UnitState::Enabled)?;
                format!("! systemctl --quiet is-active {name}")
            }
            Subject::Pod(name) => {
                let path = Some(format!("{POD_DIRECTORY}{name}.yaml")).filter(|path| config.file(path).is_none())?;
                format!("[ ! -e {path} ]")
            }
        };
        Some(or_refuse(&guard, &change::stopping_master(&subject)))
    };
    change::vital_subjects(record).filter(|_| record.is_master()).filter_map(guard).collect()
}
