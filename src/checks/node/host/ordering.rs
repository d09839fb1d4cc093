//! Units that must each start before the other. systemd breaks such a cycle by leaving one of them out of the boot.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::{Named, Survey, Unit, is_users};
use crate::diagnostic::{Diagnostic, rules};
use crate::node::UnitState;

rules! {
    /// Units must each start before the other, counting the order that systemd adds.
    UNIT_CYCLE = ("unit-cycle", Host, Error);
}

/// Each unit of the system's, and one that it starts after.
const SYSTEM_ORDER: [(&str, &str); 15] = [
    ("local-fs.target", "local-fs-pre.target"),
    ("sysinit.target", "local-fs.target"),
    ("sysinit.target", "swap.target"),
    ("sysinit.target", "systemd-sysctl.service"),
    ("sysinit.target", "systemd-tmpfiles-setup.service"),
    ("systemd-sysctl.service", "systemd-modules-load.service"),
    ("systemd-tmpfiles-setup.service", "local-fs.target"),
    ("basic.target", "sysinit.target"),
    ("basic.target", "sockets.target"),
    ("basic.target", "paths.target"),
    ("multi-user.target", "basic.target"),
    ("network.target", "network-pre.target"),
    ("network-online.target", "network.target"),
    ("containerd.service", "basic.target"),
    ("containerd.service", "network.target"),
];
/// Every boot starts these.
#[rustfmt::skip]
const BOOTED: [&str; 11] = [
    "local-fs.target", "swap.target", "sysinit.target", "sockets.target", "paths.target", "timers.target",
    "basic.target", "multi-user.target", "systemd-sysctl.service", "systemd-tmpfiles-setup.service", "network.target",
];
const NETWORK_FILESYSTEMS: [&str; 8] = ["nfs", "nfs4", "cifs", "smb3", "ceph", "glusterfs", "lustre", "fuse.sshfs"];

/// For each unit, those that it starts after.
type Order<'a> = BTreeMap<&'a str, BTreeSet<&'a str>>;

pub fn check(host: &Survey) {
    let order = order(host);
    let stuck = stuck(&order, booted(host));
    let mut reported = BTreeSet::new();
    for (name, unit) in host.units.iter().filter(|(name, _)| stuck.contains(**name)) {
        for named in unit.names(&["After", "Before"]).filter(|named| is_users(named.file) && named.name != *name) {
            let (later, earlier) = if named.setting.key == "After" { (*name, named.name) } else { (named.name, *name) };
            let Some(cycle) = (!reported.contains(name)).then(|| chain(&order, &stuck, earlier, later)).flatten()
            else {
                continue;
            };
            reported.extend(cycle.iter().copied());
            report(host, named, &[&[later], cycle.as_slice()].concat());
        }
    }
}

fn report(host: &Survey, named: Named, cycle: &[&str]) {
    let error = Diagnostic::error(format!(
        "`{}={}` makes a cycle, so systemd leaves a unit out of the boot",
        named.setting.key, named.name
    ));
    let mut help = "remove one of these orderings".to_owned();
    if cycle.contains(&"sysinit.target") {
        help += "; a unit that must run this early needs `DefaultDependencies=no`, and a mount that waits for the network `_netdev`";
    }
    let error = error.note(format!("each starts after the next: {}", cycle.join(", "))).help(help);
    host.report(UNIT_CYCLE, named.file, Some(named.setting.line), error);
}

/// The units that a boot starts. A cycle among others does no harm.
fn booted<'h>(host: &'h Survey) -> BTreeSet<&'h str> {
    let mut wants = Order::new();
    for (name, unit) in &host.units {
        wants.entry(name).or_default().extend(unit.names(&["Wants", "Requires", "BindsTo"]).map(|named| named.name));
        for by in unit.names(&["WantedBy", "RequiredBy"]).filter(|_| host.state(name) == Some(UnitState::Enabled)) {
            wants.entry(by.name).or_default().insert(name);
        }
    }
    let (mut booted, mut next) = (BTreeSet::new(), Vec::from(BOOTED));
    while let Some(name) = next.pop() {
        if host.state(name) != Some(UnitState::Masked) && booted.insert(name) {
            next.extend(wants.get(name).into_iter().flatten());
        }
    }
    booted
}

/// What is left of `booted` when every unit that can start has started. Any cycle is among these.
fn stuck<'h>(order: &Order<'h>, mut booted: BTreeSet<&'h str>) -> BTreeSet<&'h str> {
    let mut followers = Order::new();
    let mut awaited = BTreeMap::new();
    for later in &booted {
        let earlier = order.get(later).into_iter().flatten().filter(|earlier| booted.contains(*earlier));
        awaited.insert(*later, earlier.filter(|earlier| followers.entry(earlier).or_default().insert(later)).count());
    }
    let mut free: Vec<&str> = awaited.iter().filter(|(_, count)| **count == 0).map(|(name, _)| *name).collect();
    while let Some(started) = free.pop() {
        booted.remove(started);
        for later in followers.get(started).into_iter().flatten() {
            let count = awaited.entry(later).or_insert(1);
            *count -= 1;
            free.extend((*count == 0).then_some(*later));
        }
    }
    booted
}

fn order<'h>(host: &'h Survey) -> Order<'h> {
    let is_replaced = |name: &str| host.units.get(name).is_some_and(|unit| unit.has_own_file);
    let mut pairs: BTreeSet<_> = SYSTEM_ORDER.into_iter().filter(|(later, _)| !is_replaced(later)).collect();
    let has_defaults = |unit: &Unit| unit.has_own_file && !unit.is_switched("DefaultDependencies", false);
    for (name, unit) in &host.units {
        pairs.extend(unit.names(&["After"]).map(|named| (*name, named.name)));
        pairs.extend(unit.names(&["Before"]).map(|named| (named.name, *name)));
        pairs.extend(triggered(host, name, unit).map(|service| (service, *name)));
        if has_defaults(unit) {
            let (after, before) = default_order(name, unit);
            pairs.extend(after.map(|after| (*name, after)).into_iter().chain(before.map(|before| (before, *name))));
        }
    }
    // This target waits for the units that it wants, except those that are told to wait for it.
    const LAST: &str = "multi-user.target";
    for (name, unit) in host.units.iter().filter(|(name, _)| host.state(name) == Some(UnitState::Enabled)) {
        let is_wanted = unit.names(&["WantedBy", "RequiredBy"]).any(|by| by.name == LAST);
        if is_wanted && has_defaults(unit) && !pairs.contains(&(name, LAST)) {
            pairs.insert((LAST, name));
        }
    }
    let mut order = Order::new();
    for (later, earlier) in pairs {
        order.entry(later).or_default().insert(earlier);
    }
    order
}

/// The unit that a socket, timer or path unit starts. It always comes after its trigger.
fn triggered<'h>(host: &'h Survey, name: &str, unit: &'h Unit) -> Option<&'h str> {
    let (stem, "socket" | "timer" | "path") = name.rsplit_once('.')? else { return None };
    let of_same_name = || host.units.get_key_value(format!("{stem}.service").as_str()).map(|(name, _)| *name);
    unit.last("Unit").or(unit.last("Service")).or_else(of_same_name)
}

/// What systemd starts a unit of this kind after, and what before, without being told.
fn default_order(name: &str, unit: &Unit) -> (Option<&'static str>, Option<&'static str>) {
    let has_option =
        |wanted: &str| unit.last("Options").is_some_and(|options| options.split(',').any(|option| option == wanted));
    let is_remote =
        || has_option("_netdev") || unit.last("Type").is_some_and(|kind| NETWORK_FILESYSTEMS.contains(&kind));
    match name.rsplit('.').next() {
        Some("service") => (Some("basic.target"), None),
        Some("socket") => (Some("sysinit.target"), Some("sockets.target")),
        Some("path") => (Some("sysinit.target"), Some("paths.target")),
        Some("timer") => (Some("sysinit.target"), Some("timers.target")),
        Some("swap") => (None, Some("swap.target")),
        Some("mount") if is_remote() => (Some("network-online.target"), None),
        Some("mount") => (Some("local-fs-pre.target"), (!has_option("nofail")).then_some("local-fs.target")),
        _ => (None, None),
    }
}

/// The shortest chain of `units` from `first` to `last` in which each starts after the next.
fn chain<'a>(order: &Order<'a>, units: &BTreeSet<&str>, first: &'a str, last: &str) -> Option<Vec<&'a str>> {
    let mut seen = BTreeSet::from([first]);
    let mut chains = VecDeque::from([vec![first]]);
    while let Some(chain) = chains.pop_front() {
        let end = *chain.last()?;
        if !units.contains(end) {
            continue;
        }
        if end == last {
            return Some(chain);
        }
        let unseen = order.get(end).into_iter().flatten().filter(|earlier| seen.insert(earlier));
        chains.extend(unseen.map(|earlier| [chain.as_slice(), &[earlier]].concat()));
    }
    None
}
