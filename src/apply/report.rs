//! A run as JSON: each node's plan, and its outcome. docs/operate/apply.md has the keys.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::fleet::Fleet;
use super::heat::Change;
use super::node::{Finding, Node};
use super::recovery::Unwell;
use super::rollout::Pruned;
use super::update::{Outcome, Standing};
use super::{Options, members};
use crate::change::addons::Object;
use crate::change::{Action, NodeStep, UnitChange};
use crate::review::report::action;

/// How a run ends.
pub struct End<'a> {
    pub result: &'static str,
    /// With any of these, no node was changed.
    pub errors: Vec<String>,
    pub outcomes: Vec<(&'a Node, Outcome)>,
    pub pruned: Pruned,
    pub unwell: Unwell,
    /// `None` if the stack's half did not begin. The error is its cause.
    pub stack: Option<Result<(), String>>,
}

impl End<'_> {
    pub fn new(result: &'static str) -> Self {
        Self { result, errors: Vec::new(), outcomes: Vec::new(), pruned: None, unwell: Vec::new(), stack: None }
    }

    pub fn refused(errors: Vec<String>) -> Self {
        Self { errors, ..Self::new("refused") }
    }
}

pub fn json(fleet: &Fleet, change: Option<&Change>, options: &Options, end: &End) -> Value {
    let outcomes: HashMap<&str, &Outcome> = end.outcomes.iter().map(|(node, it)| (node.name.as_str(), it)).collect();
    let node = |node: &Node| {
        let mut report = json!({
            "name": node.name, "address": node.address, "config": node.config, "pool": node.pool,
            "role": if node.is_master { "master" } else { "minion" },
            "plan": null, "refused": [], "unreachable": null, "left_alone": null,
            "outcome": outcomes.get(node.name.as_str()).map(|it| outcome(it)),
        });
        match &node.finding {
            Finding::NotAsked => {}
            Finding::Unreachable(reason) => report["unreachable"] = json!(reason),
            Finding::Foreign(reason) => report["left_alone"] = json!(reason),
            Finding::Refused(reasons) => report["refused"] = json!(reasons),
            Finding::Planned(_) => report["plan"] = plan(node, fleet, options),
        }
        report
    };
    let object = |it: &Object| json!({"kind": it.kind, "namespace": it.namespace, "name": it.name});
    let pruning = &fleet.pruning;
    let mut stack = change.map(|change| change.json(options));
    if let Some(stack) = &mut stack {
        stack["done"] = json!(matches!(end.stack, Some(Ok(()))));
        stack["cause"] = json!(end.stack.as_ref().and_then(|outcome| outcome.as_ref().err()));
    }
    json!({
        "result": end.result,
        "errors": end.errors,
        "unwell": end.unwell.iter().map(|(node, cause)| json!({"node": node, "cause": cause})).collect::<Value>(),
        "objects": {
            "deleted": pruning.deleted.iter().map(|it| object(&it.object)).collect::<Value>(),
            "left": pruning.left.iter().map(|(it, reason)| json!({"object": object(it), "reason": reason})).collect::<Value>(),
            "not_compared": pruning.unknown,
            "done": matches!(end.pruned, Some(Ok(_))),
            "cause": end.pruned.as_ref().and_then(|pruned| pruned.as_ref().err()),
        },
        "stack": stack,
        "unlisted_members": members::unlisted(fleet, &options.skipped),
        "nodes": fleet.chosen().map(node).collect::<Value>(),
    })
}

/// A name in a plan may come from a file that is a secret.
pub fn cover(value: &mut Value, options: &Options) {
    match value {
        Value::String(text) => *text = options.ssh.for_people(text),
        Value::Array(items) => items.iter_mut().for_each(|item| cover(item, options)),
        Value::Object(entries) => entries.values_mut().for_each(|entry| cover(entry, options)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

fn plan(node: &Node, fleet: &Fleet, options: &Options) -> Value {
    let Some(plan) = node.planned().map(|planned| &planned.plan) else { return Value::Null };
    let mut actions = plan.actions();
    actions.extend(node.reached_by(fleet).into_iter().map(Action::RollOut));
    let texts = |items: &mut dyn Iterator<Item = String>| items.collect::<Value>();
    let of_cluster = |step: &crate::change::ClusterStep| json!({"step": "rotate", "text": step.to_string()});
    let steps =
        plan.before.iter().map(of_cluster).chain(plan.steps.iter().map(step)).chain(plan.after.iter().map(of_cluster));
    let record = node.planned().and_then(|planned| planned.record.as_ref());
    let record = record.map(|it| json!({"step": "record", "name": it.pool, "text": super::records::step(it)}));
    let verify = json!({"step": "verify-kubelets", "name": null, "text": super::verifying::step(&fleet.unverified)});
    let steps = record.into_iter().chain(steps).chain(
        plan.marks
            .changes
            .iter()
            .map(|it| json!({"step": it.kind.to_string(), "name": it.key, "text": it.to_string()})),
    );
    json!({
        "takes": actions.iter().map(action).collect::<Value>(),
        "needs": texts(&mut plan.needs.iter().map(ToString::to_string)),
        "steps": steps.chain(node.variant.defers_verifying.then_some(verify)).collect::<Value>(),
        "proofs": texts(&mut plan.proofs.iter().map(ToString::to_string)),
        "drains": node.drains(options),
        "reboots": node.reboots(options),
        "irreversible": plan.irreversible,
        "held_back": texts(&mut node.variant.held.iter().chain(&plan.held).cloned()),
        "notes": node.notes(),
    })
}

fn step(step: &NodeStep) -> Value {
    let (kind, name) = match step {
        NodeStep::Snapshot => ("snapshot", None),
        NodeStep::UpdateUser(name) => ("update-user", Some(name.clone())),
        NodeStep::KernelArguments { .. } => ("kernel-arguments", None),
        NodeStep::Write(path) => ("write", Some(path.clone())),
        NodeStep::Remove(path) => ("remove", Some(path.clone())),
        NodeStep::SetUnit { name, change, .. } => {
            let kind = match change {
                UnitChange::Enable => "enable",
                UnitChange::Disable | UnitChange::Retire => "disable",
                UnitChange::Mask => "mask",
                UnitChange::Unmask => "unmask",
            };
            (kind, Some(name.clone()))
        }
        NodeStep::ResetKubelet(_) => ("reset-kubelet", None),
        NodeStep::Start(name) => ("start", Some(name.clone())),
        NodeStep::Restart(subject) => ("restart", Some(subject.word())),
    };
    json!({"step": kind, "name": name, "text": step.to_string()})
}

fn outcome(Outcome { standing, snapshot, notes }: &Outcome) -> Value {
    let name = match standing {
        Standing::UpToDate => "up-to-date",
        Standing::Updated => "updated",
        Standing::Rebooted => "rebooted",
        Standing::NeedsReboot => "needs-reboot",
        Standing::LeftAlone => "left-alone",
        Standing::NotStarted => "not-started",
        Standing::Blocked(_) => "blocked",
        Standing::RolledBack(_) => "rolled-back",
        Standing::Failed(_) => "failed",
    };
    json!({"standing": name, "cause": standing.cause(), "snapshot": snapshot, "notes": notes})
}
