//! The settings that hold a cluster's state, so that a sound new value can still be a fatal change.
//!
//! `read` finds each program's settings in a node's files, and `rules` says what a change of each means. Both
//! [`judge`] and [`guards`] follow those rules. docs/operate/stateful-settings.md lists them.

mod guard;
mod read;
mod rule;
mod rules;
mod sides;
#[cfg(test)]
mod tests;
mod watch;

use std::collections::BTreeSet;

pub use guard::guards;
use read::Side;

use crate::layout::NODE_ENV;
use crate::node::NodeConfig;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Finding {
    /// Such as `etcd --data-dir`.
    pub setting: String,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    /// One sentence with the reason and the way round. It begins with the setting's name and quotes no secret.
    Refused(String),
    /// The node is drained, the kubelet stopped, these files (absolute paths) removed, and the kubelet started.
    ResetsKubelet(Vec<String>),
    /// Safe once the node is drained and rebooted.
    NeedsReboot,
    /// It works, and the operator has to know this.
    Note(String),
    /// It works and cannot be undone, so etcd is saved first. The text names the step.
    Irreversible(String),
}

/// The files of a running node whose text [`judge`] needs, given what it is to get.
pub fn files(wanted: &NodeConfig) -> Vec<String> {
    let mut paths = BTreeSet::from([NODE_ENV.to_owned()]);
    for subject in rules::SUBJECTS {
        paths.extend(Side::of(subject, wanted).settings.files().map(|file| file.path.clone()));
    }
    paths.into_iter().collect()
}

pub fn judge(old: &NodeConfig, new: &NodeConfig) -> Vec<Finding> {
    let mut findings = Vec::new();
    if old.files == new.files {
        return findings;
    }
    for subject in rules::SUBJECTS {
        let mut new = Side::of(subject, new);
        if !new.settings.is_present || new.settings.is_read_from(old) {
            continue;
        }
        let mut old = Side::of(subject, old);
        if !old.settings.is_present {
            continue;
        }
        let unread: BTreeSet<&String> = old.settings.unread.iter().chain(&new.settings.unread).collect();
        let is_changed = |path: &&String| {
            old.config.file(path) != new.config.file(path)
                || old.settings.unread.contains(path) != new.settings.unread.contains(path)
        };
        let changed: Vec<String> = unread.into_iter().filter(is_changed).cloned().collect();
        for side in [&mut old, &mut new] {
            side.is_partial = side.settings.unread.iter().any(|path| changed.contains(path));
        }
        findings.extend(changed.into_iter().map(|path| rule::unread(path, subject.name)));
        findings.extend(subject.rules.iter().filter_map(|rule| rule.judge(subject, &old, &new)));
    }
    findings
}
