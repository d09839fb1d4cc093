//! Holding back what requires reprovisioning, so that the other changes can be made.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::Plan;
use super::impact::Pattern;
use super::record::{LEDGERS, Record};
use crate::layout::{DISK_SCRIPT, PROVISIONED, UNIT_DIRECTORY};
use crate::node::{File, NodeConfig, System};

pub const ETCD_DISK: &str = "/etc/kubekiln/etcd-disk-";
/// While etcd keeps its disk, every mount stays as it is.
pub const OF_DISKS: [&str; 4] =
    ["/etc/kubekiln/etcd-disk-*", "/etc/systemd/system/kubekiln-disk-*", "/etc/systemd/system/*.mount", DISK_SCRIPT];

/// `wanted`, with what `old` has in place of the changes that can be held back.
pub(super) fn without_reprovisioning(old: &NodeConfig, wanted: &NodeConfig, plan: &mut Plan) -> NodeConfig {
    let mut system = System::clone(&wanted.system);
    let mut held = Vec::new();
    if super::system::needs_first_boot(&old.system, &wanted.system) {
        plan.held.push(PROVISIONED.to_owned());
        held.push(Pattern::new(PROVISIONED));
        system.other.clone_from(&old.system.other);
        system.kernel_arguments.clone_from(&old.system.kernel_arguments);
    }
    let moves = |file: &&Rc<File>| wanted.file(&file.path).is_none_or(|new| new.content != file.content);
    if let Some(disk) = old.files.iter().filter(|file| file.path.starts_with(ETCD_DISK)).find(moves) {
        plan.held.push(disk.path.clone());
        held.extend(OF_DISKS.map(Pattern::declared));
    }
    let is_held = |path: &str| held.iter().any(|pattern| pattern.matches(path));
    let is_held_unit = |name: &str| is_held(&format!("{UNIT_DIRECTORY}{name}"));

    system.units.retain(|name, _| !is_held_unit(name));
    system.units.extend(old.system.units.iter().filter(|(name, _)| is_held_unit(name)).map(|(k, v)| (k.clone(), *v)));
    let files = wanted.files.iter().filter(|file| !is_held(&file.path));
    let files = files.chain(old.files.iter().filter(|file| is_held(&file.path)));
    let mut files: BTreeMap<&str, Rc<File>> = files.map(|file| (file.path.as_str(), Rc::clone(file))).collect();

    // The lists of what kubekiln owns go on naming what is held back, so that a later run still knows it.
    for path in LEDGERS {
        let text = Record(wanted).text(path);
        let is_kept = |line: &&str| is_held(line) || line.split_once(' ').is_some_and(|(_, unit)| is_held_unit(unit));
        let kept = Record(old).text(path).lines().filter(is_kept).filter(|line| text.lines().all(|it| it != *line));
        let kept: String = kept.flat_map(|line| [line, "\n"]).collect();
        if !kept.is_empty() {
            let text = text.to_owned() + &kept;
            files.insert(path, Rc::new(File::new(path, text.as_str(), 0o644)));
            plan.own_texts.insert(path.to_owned(), text);
        }
    }
    NodeConfig::new(files.into_values().collect(), Rc::new(system))
}
