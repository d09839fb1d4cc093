//! What a run would do, and the reasons against it that no single node can see.

use std::fmt::Write;

use indexmap::IndexMap;

use super::configs::Configs;
use super::fleet::Fleet;
use super::node::{Finding, Node, Planned};
use super::protocol::Ending;
use super::{Options, Purpose, members, records, verifying};
use crate::change::{Action, Plan, Workload};
use crate::kubernetes::Version;
use crate::text::{counted, joined};

/// The most nodes that one heading names.
const NAMED_NODES: usize = 8;

impl Node {
    /// The add-ons whose pods on this minion a master's plan replaces.
    pub(super) fn reached_by(&self, fleet: &Fleet) -> Vec<Workload> {
        let mut rollouts = if self.is_master || !self.is_live() { Vec::new() } else { fleet.rollouts() };
        rollouts.retain(|workload| !workload.is_only_on_masters);
        rollouts
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let Some(Planned { plan, host, last_update, .. }) = self.planned() else { return Vec::new() };
        let of_causes =
            plan.causes.iter().flat_map(|(path, cause)| cause.notes.iter().map(move |it| format!("{path}: {it}")));
        let strays = host.strays.iter().map(|path| format!("the kubelet runs {path}, which is not in the config"));
        let mut notes: Vec<String> = of_causes.chain(plan.notes.iter().cloned()).chain(strays).collect();
        notes.extend(
            (host.needs_reboot && !plan.needs_reboot).then(|| "an earlier change still needs a reboot".to_owned()),
        );
        if plan.has_work() {
            if host.runs_from_memory {
                notes.push(
                    "this node runs from memory; run 'kubekiln netboot' again too, or the next boot undoes this change"
                        .to_owned(),
                );
            } else if host.applies_cloud_config && !plan.steps.is_empty() {
                notes.push("from this change on, the node no longer applies its cloud-config at each boot".to_owned());
            }
            notes.extend(match last_update {
                Some(Ending::RolledBack(cause)) => Some(format!("the last update was undone: {cause}")),
                Some(Ending::Failed(cause)) => Some(format!("the last update failed: {cause}")),
                Some(Ending::Updated | Ending::Rebooted) | None => None,
            });
        }
        notes
    }

    fn steps(&self, fleet: &Fleet, options: &Options) -> Vec<String> {
        let Planned { plan, host, record, .. } = match &self.finding {
            Finding::NotAsked => return Vec::new(),
            Finding::Unreachable(reason) => return vec![format!("cannot be reached: {reason}")],
            Finding::Foreign(reason) => return vec![format!("is in the cluster, and is left alone: {reason}")],
            Finding::Refused(reasons) => return reasons.iter().map(|it| format!("refused: {}", it.reason)).collect(),
            Finding::Planned(planned) => &**planned,
        };
        let only_if = |is_so: bool, text: &str| is_so.then(|| text.to_owned());
        let listed = |title: &str, items: String| (!items.is_empty()).then(|| format!("{title}: {items}"));
        let mut lines: Vec<String> = self.unwell().map(|cause| format!("unwell: {cause}")).collect();
        lines.extend(self.variant.held.iter().map(|setting| format!("hold back: keep {setting}")));
        lines.extend(plan.held.iter().map(|path| format!("hold back {path}: its change takes reprovisioning")));
        lines.extend(plan.irreversible.iter().map(|step| format!("cannot be undone: {step}")));
        lines.extend(listed("first", joined(&plan.needs, ", ")));
        lines.extend(only_if(host.is_interrupted, "undo an update that was interrupted"));
        lines.extend(only_if(self.drains(options), "drain"));
        lines.extend(record.iter().map(records::step));
        lines.extend(plan.before.iter().map(ToString::to_string));
        lines.extend(plan.steps.iter().map(ToString::to_string));
        lines.extend(self.reached_by(fleet).into_iter().map(|workload| Action::RollOut(workload).to_string()));
        lines.extend(listed("prove", joined(&plan.proofs, ", ")));
        lines.extend(only_if(self.reboots(options), "reboot"));
        let by_hand = "reboot this node yourself: part of the change takes effect only then";
        lines.extend(only_if(plan.needs_reboot && !self.reboots(options), by_hand));
        lines.extend(plan.after.iter().map(ToString::to_string));
        lines.extend(plan.marks.changes.iter().map(ToString::to_string));
        lines.extend(only_if(self.awaits_uncordon(), "uncordon, which an earlier run did not get to"));
        lines.extend(self.variant.defers_verifying.then(|| verifying::step(&fleet.unverified)));
        lines.extend(self.notes().into_iter().map(|note| format!("note: {note}")));
        lines
    }

    pub(super) fn unwell(&self) -> impl Iterator<Item = &String> {
        self.problems.iter().filter(|problem| problem.is_drift).map(|problem| &problem.cause)
    }

    fn title(&self) -> String {
        match self.config.as_ref().filter(|config| **config != self.name) {
            Some(config) => format!("{} ({}, config {config})", self.name, self.address),
            None => self.name.clone(),
        }
    }
}

/// Nodes with the same steps share a heading.
pub fn describe(fleet: &Fleet, options: &Options) -> String {
    let mut groups = IndexMap::<Vec<String>, Vec<&Node>>::new();
    fleet.chosen().for_each(|node| groups.entry(node.steps(fleet, options)).or_default().push(node));
    let unchanged = groups.shift_remove(&Vec::new()).unwrap_or_default();
    let mut text = String::new();
    for (steps, nodes) in &groups {
        let _ = writeln!(text, "{}:", names(nodes));
        steps.iter().for_each(|step| text.extend(["  ", &options.ssh.for_people(step), "\n"]));
    }
    if !unchanged.is_empty() {
        let _ = writeln!(text, "{}: up to date", names(&unchanged));
    }
    let in_cluster = cluster_steps(fleet, options);
    text.extend((!in_cluster.is_empty()).then_some("in the cluster:\n"));
    in_cluster.iter().for_each(|step| text.extend(["  ", &options.ssh.for_people(step), "\n"]));
    let masters = fleet.masters().count();
    if masters < 3 && fleet.chosen().any(|node| node.is_master && (node.plans(Plan::disturbs) || node.reboots(options)))
    {
        let _ = writeln!(
            text,
            "with {}, the API is away while etcd or the API server restarts",
            counted(masters, "master")
        );
    }
    text
}

/// What differs from the parameters, and is on no node.
pub fn cluster_steps(fleet: &Fleet, options: &Options) -> Vec<String> {
    let refused = unlisted_members(fleet, options).map(|reason| format!("refused: {reason}"));
    refused.into_iter().chain(fleet.pruning.steps()).collect()
}

/// etcd would go on counting them towards its majority.
fn unlisted_members(fleet: &Fleet, options: &Options) -> Option<String> {
    let names = members::unlisted(fleet, &options.skipped);
    let first = names.first().filter(|_| options.purpose == Purpose::Apply)?;
    Some(format!(
        "etcd still has {}, which the parameters do not list; first take each out with `kubekiln remove --node {first}`",
        names.join(", ")
    ))
}

pub fn names(nodes: &[&Node]) -> String {
    let named = joined(nodes.iter().take(NAMED_NODES).map(|node| node.title()), ", ");
    match nodes.len().saturating_sub(NAMED_NODES) {
        0 => named,
        rest => format!("{named} and {rest} more"),
    }
}

/// Why the run must not begin. The nodes that were not chosen count only if they were examined for a change of keys.
pub fn objections(fleet: &Fleet, configs: &Configs, options: &Options) -> Vec<String> {
    let mut found = Vec::new();
    let changes_keys = fleet.chosen().any(|node| node.plans(|plan| plan.changes_keys));
    let with = |is_meant: fn(&Finding) -> bool, is_chosen: bool| -> Vec<&Node> {
        fleet.nodes.iter().filter(|node| node.is_chosen == is_chosen && is_meant(&node.finding)).collect()
    };
    let unreachable = with(|finding| matches!(finding, Finding::Unreachable(_)), true);
    if !unreachable.is_empty() {
        found.push(format!("cannot reach {}; fix that, or leave a node out with --skip NAME", names(&unreachable)));
    }
    let refusing = with(|finding| matches!(finding, Finding::Refused(_)), true);
    if !refusing.is_empty() {
        found.push(format!("the change is refused on {}, for the reason in the plan", names(&refusing)));
    }
    let behind = with(|finding| matches!(finding, Finding::Unreachable(_) | Finding::Refused(_)), false);
    for node in behind.iter().filter(|_| changes_keys) {
        let reason = node.steps(fleet, options).pop().unwrap_or_default();
        found.push(format!("a change of keys has to fit every node, and {} is not ready for it: {reason}", node.name));
    }
    let foreign: Vec<&Node> = fleet.nodes.iter().filter(|node| matches!(node.finding, Finding::Foreign(_))).collect();
    if changes_keys && !foreign.is_empty() {
        found.push(format!(
            "a change of keys would leave {} behind; bring them into the parameters, or accept that with --skip NAME",
            names(&foreign)
        ));
    }
    let cannot_wait = |node: &&Node| node.plans(|plan| !plan.reboots_for.is_empty()) && !node.reboots(options);
    let unrebooted: Vec<&Node> = fleet.chosen().filter(cannot_wait).collect();
    if !unrebooted.is_empty() {
        let fix = match options.reboots {
            true => "a boot would undo the change there: drain each, and boot it from its new config",
            false => "add --reboot",
        };
        found.push(format!("{} must reboot right after this change; {fix}", names(&unrebooted)));
    }
    found.extend(unlisted_members(fleet, options));
    found.extend(missing_machines(fleet, configs, options));
    found.extend(skew(fleet, configs));
    found
}

/// Before any master has come up, no machine can have joined.
pub fn missing_machines(fleet: &Fleet, configs: &Configs, options: &Options) -> Option<String> {
    let reason = fleet.unlisted.as_ref()?;
    let is_meant = |name: &str, pool| {
        options.chooses_name(name, pool) || fleet.chosen().any(|node| node.plans(|plan| plan.changes_keys))
    };
    let shared = configs.machines().find(|machine| !machine.is_one() && is_meant(&machine.name, machine.pool()))?;
    let is_new = fleet.nodes.iter().any(|node| node.is_master)
        && fleet.nodes.iter().filter(|node| node.is_master).all(|node| node.planned().is_some() && !node.is_live());
    (!is_new).then(|| {
        format!(
            "only the API knows the machines of the config `{}`, and {reason}; to fix the masters first, name them with --node",
            shared.name
        )
    })
}

/// The parameters were checked as a whole, but the nodes that are left out keep their release.
fn skew(fleet: &Fleet, configs: &Configs) -> Option<String> {
    let running = |node: &Node| node.registered.as_ref()?.version();
    let afterwards = |node: &Node| -> Option<Version> {
        let wanted = node.config.as_ref().and_then(|name| configs.machine(name)).filter(|_| node.is_chosen);
        wanted.map(|machine| machine.profile.settings.kube_version.clone()).or_else(|| running(node))
    };
    let moves = |node: &Node| node.is_chosen && node.plans(|plan| plan.changes_minor);
    let masters = fleet.nodes.iter().filter(|node| node.is_master);
    for (master, node) in masters.flat_map(|master| fleet.nodes.iter().map(move |node| (master, node))) {
        let (Some(api), Some(kubelet)) = (afterwards(master), afterwards(node)) else { continue };
        // Minions follow the masters, so for a while they have their old release.
        let oldest = running(node).filter(|_| !node.is_master).unwrap_or_else(|| kubelet.clone());
        let lag = if node.is_master { 1 } else { oldest.allowed_lag() };
        if moves(master) && api.minor > oldest.minor + lag {
            return Some(format!(
                "{} runs {oldest}, which is too old for {api} on {}: upgrade it first",
                node.name, master.name
            ));
        }
        if moves(node) && !node.is_master && kubelet.minor > api.minor {
            return Some(format!(
                "{} would run {kubelet}, and {} still runs {api}: upgrade the masters first",
                node.name, master.name
            ));
        }
    }
    None
}
