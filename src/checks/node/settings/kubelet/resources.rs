//! What the kubelet reserves, and when it evicts.

use super::Kubelet;
use crate::checks::node::settings::field::{Field, UNLIMITED, refuse_repeats};
use crate::diagnostic::suggest;
use crate::go::{self, Parsed};

const RESERVABLE: [&str; 4] = ["cpu", "memory", "ephemeral-storage", "pid"];
const SIGNALS: [&str; 9] = [
    "memory.available",
    "nodefs.available",
    "nodefs.inodesFree",
    "imagefs.available",
    "imagefs.inodesFree",
    "containerfs.available",
    "containerfs.inodesFree",
    "pid.available",
    "allocatableMemory.available",
];
/// Each thing that can be enforced, and the field that must then name its cgroup.
const ENFORCEMENTS: [(&str, &str); 2] =
    [("system-reserved", "systemReservedCgroup"), ("kube-reserved", "kubeReservedCgroup")];
const COMPRESSIBLE_FROM: u32 = 32;

pub fn check(kubelet: &Kubelet) {
    reservations(&kubelet.root);
    enforcement(kubelet);
    eviction(&kubelet.root);
}

/// The entries of a map whose keys must be among `known`.
fn entries_among<'a>(map: &Field<'a>, what: &str, known: &[&str]) -> Vec<(&'a str, Field<'a>)> {
    let entries = map.entries();
    for (key, entry) in entries.iter().filter(|(key, _)| !known.contains(key)) {
        entry.refuse(&format!("is not {what}"), suggest(key, known.iter().copied()));
    }
    entries
}

fn amount(text: &str) -> Parsed<f64> {
    go::quantity(text).and_then(|amount| if amount < 0.0 { Err("use 0 or more".to_owned()) } else { Ok(amount) })
}

fn reservations(root: &Field) {
    for key in ["kubeReserved", "systemReserved"] {
        for (_, entry) in entries_among(&root.get(key), "a resource that can be reserved", &RESERVABLE) {
            entry.require().parse("a quantity", amount);
        }
    }
    for (_, share) in entries_among(&root.get("qosReserved"), "a resource that can be reserved", &["memory"]) {
        share.require().expect("a percentage", "use 0% to 100%", |text| {
            text.strip_suffix('%').and_then(|number| go::decimal(number).ok()).is_some_and(|n| (0..=100).contains(&n))
        });
    }
    let cpus = root.get("reservedSystemCPUs");
    cpus.parse("a list of CPUs", go::cpu_list);
    ENFORCEMENTS.iter().for_each(|(_, cgroup)| cpus.exclude(&root.get(cgroup)));
    let system = root.get("systemCgroups");
    system.need(&root.get("cgroupRoot"));
    system.expect("a cgroup of its own", "name one below the root, such as `/system.slice`", |text| text != "/");
}

fn enforcement(kubelet: &Kubelet) {
    let root = &kubelet.root;
    let list = root.get("enforceNodeAllocatable");
    let items = list.items();
    let has = |name: &str| items.iter().any(|item| item.text() == Some(name));
    let mut choices = vec!["pods", "system-reserved", "kube-reserved", "none"];
    if kubelet.minor() >= COMPRESSIBLE_FROM {
        choices.extend(["system-reserved-compressible", "kube-reserved-compressible"]);
        refuse_repeats(items.iter().cloned());
    }
    for item in &items {
        item.require().choose(&choices);
        let text = item.text().unwrap_or_default();
        if let Some((whole, cgroup)) = ENFORCEMENTS.iter().find(|(name, _)| text.starts_with(name)) {
            item.need(&root.get(cgroup));
            if text != *whole && has(whole) {
                item.refuse(&format!("cannot be used with `{whole}`"), "keep one");
            }
        } else if text == "none" && items.len() > 1 {
            item.refuse("must stand alone", "remove it, or the others");
        }
    }
    let per_class = root.get("cgroupsPerQOS");
    let is_enforcing = !list.is_given() || !items.is_empty() && (!has("none") || kubelet.minor() == 29);
    if per_class.switch() == Some(false) && is_enforcing {
        per_class.refuse_with(&[&list], "is false, so nothing can be enforced", "set `enforceNodeAllocatable` to `[]`");
    }
}

fn percentage(text: &str) -> Option<Parsed<f64>> {
    text.ends_with('%').then(|| go::float(text.trim_end_matches('%'), 32))
}

fn threshold(text: &str) -> Parsed<()> {
    let is_valid = match percentage(text) {
        Some(percent) => (0.0..=100.0).contains(&percent?),
        None => go::quantity(text)? > 0.0,
    };
    if is_valid { Ok(()) } else { Err("use more than 0, or 0% to 100%".to_owned()) }
}

fn eviction(root: &Field) {
    let signals = |key: &str| entries_among(&root.get(key), "an eviction signal", &SIGNALS);
    let grace = root.get("evictionSoftGracePeriod");
    for (_, limit) in signals("evictionHard") {
        limit.require().parse("a threshold", threshold);
    }
    for (signal, limit) in signals("evictionSoft") {
        limit.require().parse("a threshold", threshold);
        // These two turn the signal off.
        if !matches!(limit.text(), Some("0%" | "100%")) && !grace.is_unknown() {
            limit.need(&grace.get(signal));
        }
    }
    for (_, period) in signals("evictionSoftGracePeriod") {
        period.require().parse("a duration", go::duration);
        period.lasts(0..=UNLIMITED, "use 0s or more");
    }
    for (_, reclaim) in signals("evictionMinimumReclaim") {
        reclaim.require().parse("an amount to reclaim", |text| match percentage(text) {
            Some(Ok(percent)) if percent <= 0.0 => Err("use more than 0%".to_owned()),
            Some(percent) => percent,
            None => amount(text),
        });
    }
}
