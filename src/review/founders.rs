//! New masters that would start an etcd of their own.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::Snapshot;
use crate::change::record::{ETCD_FILES, Record};
use crate::layout::{ETCD_JOIN, NODE_ENV};

const ETCD_DROPINS: &str = "/etc/systemd/system/etcd-member.service.d/";

/// The masters that the old cluster's etcd does not know by this name and address, and that neither find it nor are told
/// to join it.
pub fn founders<'a>(old: &Snapshot, new: &Snapshot, names: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let old_masters: Vec<Record> =
        old.machines.values().map(|subject| Record(&subject.config)).filter(|record| record.is_master()).collect();
    let is_same = |one: Record, other: Record| {
        ["NODE_NAME", "NODE_IP"].iter().all(|key| one.setting(NODE_ENV, key) == other.setting(NODE_ENV, key))
    };
    let mut new_masters =
        new.machines.values().map(|subject| Record(&subject.config)).filter(|record| record.is_master());
    let keeps_a_master = new_masters.any(|record| old_masters.iter().any(|master| is_same(*master, record)));
    let is_founder = |record: Record| {
        record.is_master()
            && old_masters.iter().any(|master| master.is_of_cluster(record))
            && !old_masters.iter().any(|master| is_same(*master, record))
            && !(record.0.file(ETCD_JOIN).is_some() && keeps_a_master)
            && !joins(record)
    };
    // Two files of user data have no name, and say nothing of the cluster's other masters.
    let names = names.into_iter().filter(|name| !name.is_empty());
    names.filter(|name| new.machines.get(*name).is_some_and(|it| is_founder(Record(&it.config)))).cloned().collect()
}

/// By a flag, a variable or a settings file.
fn joins(record: Record) -> bool {
    static EXISTING: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?i)initial.cluster.state\W+(value\W+)?existing").ok());
    let etcd = record.lines(&ETCD_FILES).collect::<String>();
    let is_etcds = |path: &str| ETCD_FILES.contains(&path) || path.starts_with(ETCD_DROPINS) || etcd.contains(path);
    let mut texts = record.0.files.iter().filter(|file| is_etcds(&file.path)).filter_map(|file| file.text());
    texts.any(|text| EXISTING.as_ref().is_some_and(|pattern| pattern.is_match(text)))
}
