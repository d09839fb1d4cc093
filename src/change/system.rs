//! The part of a plan for what is not a file: units and kernel arguments.

use std::collections::BTreeSet;

use super::demands::is_own_unit;
use super::liveness::Liveness;
use super::record::Record;
use super::{Action, Host, Need, NodeStep, Plan, Proof, Refusal, Subject, UnitChange};
use crate::node::{NodeConfig, System, UnitState};
use crate::secret_scan;

pub const UNITS: &str = "(units)";
pub const USERS: &str = "(users)";
pub const KERNEL_ARGUMENTS: &str = "(kernel arguments)";
pub const OTHER_SETTINGS: &str = "(other settings)";

/// What a node runs no pods without, and a master no API.
pub fn vital_subjects(record: Record) -> impl Iterator<Item = Subject> {
    let runtime = if record.is_classic() { "docker.service" } else { "containerd.service" };
    ["kubelet.service", runtime, "etcd-member.service", "pod:etcd", "pod:kube-apiserver"]
        .into_iter()
        .filter_map(Subject::of_word)
}

/// A node keeps no list of its kernel arguments if one is a secret, so it cannot replace them.
fn has_secret_argument(system: &System) -> bool {
    system.kernel_arguments.iter().any(|argument| secret_scan::conceal(argument).contains(secret_scan::PLACEHOLDER))
}

fn replaces_secret_arguments(old: &System, new: &System) -> bool {
    old.kernel_arguments != new.kernel_arguments && [old, new].into_iter().any(has_secret_argument)
}

pub(super) fn needs_first_boot(old: &System, new: &System) -> bool {
    old.other != new.other || replaces_secret_arguments(old, new)
}

pub(super) fn first_boot(old: &System, new: &System, plan: &mut Plan) -> Option<Refusal> {
    for (section, differs) in
        [(OTHER_SETTINGS, old.other != new.other), (KERNEL_ARGUMENTS, replaces_secret_arguments(old, new))]
    {
        if differs {
            plan.causes.entry(section.to_owned()).or_default().actions.insert(Action::Reprovision);
        }
    }
    needs_first_boot(old, new).then(|| Refusal::reprovision(first_boot_reason(old.kernel_arguments.is_empty())))
}

/// `may_be_unlisted` if the node may have kernel arguments that it has no list of.
pub fn first_boot_reason(may_be_unlisted: bool) -> String {
    let hint = ". If you changed kernel_arguments, update this node once with the old ones: it has no list of them yet";
    format!(
        "a change to `ignition` or to secret kernel arguments takes reprovisioning: install the node again from its \
         new config, or make the other changes with --hold-back{}",
        if may_be_unlisted { hint } else { "" }
    )
}

pub(super) fn kernel_arguments(old: &System, new: &System, plan: &mut Plan) {
    let only_in = |one: &System, other: &System| -> Vec<String> {
        let words: indexmap::IndexSet<_> = one.kernel_arguments.iter().collect();
        words.into_iter().filter(|word| !other.kernel_arguments.contains(word)).cloned().collect()
    };
    let (gone, added) = (only_in(old, new), only_in(new, old));
    if (gone.is_empty() && added.is_empty()) || replaces_secret_arguments(old, new) {
        return;
    }
    plan.needs.insert(Need::BootLoader);
    plan.steps.push(NodeStep::KernelArguments { gone, new: added });
    plan.causes.entry(KERNEL_ARGUMENTS.to_owned()).or_default().actions.insert(Action::Reboot);
}

/// The units that have lost their file or their state. They go while their files are still there.
pub(super) fn retirements(old: &NodeConfig, new: &NodeConfig, removed: &[&str], plan: &mut Plan) {
    let set = |name: &str, change| NodeStep::SetUnit {
        name: name.to_owned(),
        change,
        is_of_disk: old.system.is_disk_unit(name),
    };
    let mut retired = BTreeSet::new();
    for path in removed {
        if let Some((name, None)) = crate::node::unit_at(path) {
            retired.insert(name);
            add_switch(plan, path, set(name, UnitChange::Retire));
        }
    }
    for (name, state) in old.system.units.iter().filter(|(name, _)| !new.system.units.contains_key(*name)) {
        match state {
            UnitState::Enabled if !retired.contains(name.as_str()) => {
                add_switch(plan, UNITS, set(name, UnitChange::Retire));
            }
            UnitState::Masked => add_switch(plan, UNITS, set(name, UnitChange::Unmask)),
            UnitState::Enabled | UnitState::Disabled => {}
        }
    }
}

pub(super) fn switches(old: &System, new: &System, plan: &mut Plan) {
    for (name, state) in new.units.iter().filter(|(name, state)| old.units.get(*name) != Some(state)) {
        let is_of_disk = new.is_disk_unit(name);
        let change = match state {
            UnitState::Enabled => UnitChange::Enable,
            UnitState::Disabled => UnitChange::Disable,
            UnitState::Masked => UnitChange::Mask,
        };
        add_switch(plan, UNITS, NodeStep::SetUnit { name: name.clone(), change, is_of_disk });
        if change == UnitChange::Enable {
            let start = if is_of_disk { Action::Reboot } else { Action::Restart(Subject::Unit(name.clone())) };
            plan.causes.entry(UNITS.to_owned()).or_default().actions.insert(start);
        }
    }
}

/// Starts what should run and does not, unless it restarts anyway. Only a boot may start the unit of a disk.
pub(super) fn starts(host: &Host, new: &NodeConfig, restarts: &BTreeSet<Subject>) -> Vec<String> {
    let is_due = |name: &str, liveness: Liveness| {
        liveness != Liveness::Crashing
            && !new.system.is_disk_unit(name)
            && !restarts.contains(&Subject::Unit(name.to_owned()))
    };
    host.troubles.iter().filter(|(name, liveness)| is_due(name, *liveness)).map(|(name, _)| name.clone()).collect()
}

fn add_switch(plan: &mut Plan, cause: &str, step: NodeStep) {
    if matches!(&step, NodeStep::SetUnit { name, .. } if !is_own_unit(name)) {
        plan.proofs.insert(Proof::Login);
    }
    add(plan, cause, step);
}

pub(super) fn add(plan: &mut Plan, cause: &str, step: NodeStep) {
    plan.causes.entry(cause.to_owned()).or_default().actions.extend(step.action());
    plan.steps.push(step);
}
