//! Forms that only the kubelet's flags have.

use super::advice::{advise, dual_stack};
use crate::diagnostic::suggest;
use crate::go::{self, Parsed};
use crate::kubernetes::labels;

const SIGNALS: [&str; 10] = [
    "memory.available",
    "nodefs.available",
    "nodefs.inodesFree",
    "imagefs.available",
    "imagefs.inodesFree",
    "containerfs.available",
    "containerfs.inodesFree",
    "allocatableMemory.available",
    "allocatableNodeFs.available",
    "pid.available",
];
const RESERVABLE: [&str; 4] = ["cpu", "memory", "ephemeral-storage", "pid"];
const EFFECTS: [&str; 3] = ["NoSchedule", "PreferNoSchedule", "NoExecute"];

fn known(name: &str, names: &[&'static str]) -> Parsed<()> {
    if names.contains(&name) { Ok(()) } else { Err(suggest(name, names.iter().copied())) }
}

fn percentage(amount: &str) -> Option<Parsed<f64>> {
    amount.ends_with('%').then(|| go::float(amount.trim_end_matches('%'), 32))
}

pub fn thresholds(value: &str) -> Parsed<()> {
    go::thresholds(value)?.into_iter().try_for_each(|(signal, amount)| {
        known(signal, &SIGNALS)?;
        match percentage(amount) {
            Some(share) => advise((0.0..=100.0).contains(&share?), "write a share from 0% to 100%"),
            None => advise(go::quantity(amount)? > 0.0, "write an amount above zero, or `0%` for no threshold"),
        }
    })
}

pub fn grace_periods(value: &str) -> Parsed<()> {
    go::map(value)?.into_iter().try_for_each(|(signal, period)| {
        known(signal, &SIGNALS)?;
        advise(go::duration(period)? >= 0, "write no negative period")
    })
}

pub fn reclaims(value: &str) -> Parsed<()> {
    go::map(value)?.into_iter().try_for_each(|(signal, amount)| {
        known(signal, &SIGNALS)?;
        match percentage(amount) {
            Some(share) => advise(share? > 0.0, "write a share above 0%"),
            None => advise(go::quantity(amount)? >= 0.0, "write no negative amount"),
        }
    })
}

pub fn reservations(value: &str) -> Parsed<()> {
    go::map(value)?.into_iter().try_for_each(|(resource, amount)| {
        known(resource, &RESERVABLE)?;
        advise(go::quantity(amount)? >= 0.0, "write no negative amount")
    })
}

pub fn reserved_memory(value: &str) -> Parsed<()> {
    let advice = "write `NODE:memory=AMOUNT` for each NUMA node, with semicolons between them, such as `0:memory=1Gi`";
    for reservation in value.split(';') {
        let (node, amounts) = reservation.split_once(':').ok_or(advice)?;
        advise(go::decimal(node).is_ok(), advice)?;
        for amount in amounts.split(',') {
            let (kind, amount) = amount.split_once('=').ok_or(advice)?;
            advise(kind == "memory" || kind.starts_with("hugepages-"), advice)?;
            go::quantity(amount)?;
        }
    }
    Ok(())
}

fn label(key: &str, value: &str) -> Parsed<()> {
    advise(labels::is_key(key), "write a key such as `tier` or `example.com/tier`")?;
    advise(labels::is_value(value), "a value has at most 63 letters and digits, with `-`, `_` and `.` between them")
}

pub fn labels(value: &str) -> Parsed<()> {
    let pairs = value.split(',').filter(|item| !item.is_empty()).map(|item| item.split_once('=').unwrap_or((item, "")));
    pairs.into_iter().try_for_each(|(key, value)| label(key.trim(), value.trim()))
}

pub fn taints(value: &str) -> Parsed<()> {
    // The kubelet passes over a taint that is written as one to remove.
    for taint in value.split(',').filter(|taint| !taint.ends_with('-')) {
        let (pair, effect) = taint.split_once(':').ok_or("write `key=value:Effect`, such as `gpu=true:NoSchedule`")?;
        known(effect, &EFFECTS)?;
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        label(key, value)?;
    }
    Ok(())
}

/// The kubelet passes over what is no address, but then needs one that is.
pub fn node_ips(value: &str) -> Parsed<()> {
    let addresses: Vec<_> = value.split(',').filter_map(|item| go::ip(item.trim()).ok()).collect();
    if addresses.is_empty() {
        return Ok(());
    }
    let has_any = addresses.len() > 1 && addresses.iter().any(|address| address.is_unspecified());
    advise(!has_any, "write the node's own addresses: a pair cannot hold `0.0.0.0` or `::`")?;
    dual_stack(addresses.into_iter().map(Ok))
}

pub fn headers(value: &str) -> Parsed<()> {
    let is_sound = value.split(',').all(|item| item.is_empty() || item.contains(':'));
    advise(is_sound, "write `name:value`, with commas between them")
}
