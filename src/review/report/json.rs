use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::change::{Action, Subject};
use crate::heat::update::Verdict;
use crate::review::parameter_change::ParameterChange;
use crate::review::{Builds, Comparison};

pub fn action(action: &Action) -> Value {
    let named = |action: &str, name: &str| json!({"action": action, "name": name});
    match action {
        Action::Snapshot => json!({"action": "snapshot"}),
        Action::UpdateUser(name) => named("update-user", name),
        Action::UpdateNode => json!({"action": "update-node"}),
        Action::Start(name) => named("start-unit", name),
        Action::Stop(Subject::Unit(name)) => named("stop-unit", name),
        Action::Stop(Subject::Pod(name)) => named("stop-pod", name),
        Action::Restart(Subject::Unit(name)) => named("restart-unit", name),
        Action::Restart(Subject::Pod(name)) => named("restart-pod", name),
        Action::RollOut(workload) => named("roll-out", &workload.name),
        Action::Drain => json!({"action": "drain"}),
        Action::Reboot => json!({"action": "reboot"}),
        Action::Reprovision => json!({"action": "reprovision"}),
    }
}

fn actions(actions: &BTreeSet<Action>) -> Value {
    actions.iter().map(action).collect()
}

fn verdict(verdict: Verdict) -> String {
    verdict.name().replace(' ', "-")
}

/// A comparison of two user-data files has one node with no name, which is left out.
fn named(nodes: &[String]) -> Vec<&String> {
    nodes.iter().filter(|node| !node.is_empty()).collect()
}

fn writers(Builds { old, new }: &Builds) -> Value {
    json!({"old": old.to_string(), "new": new.to_string(), "differs": old != new})
}

pub fn json(comparison: &Comparison) -> Value {
    let parameter = |change: &ParameterChange| json!({"name": change.name, "old": change.old, "new": change.new});
    let running = comparison
        .by_actions()
        .into_iter()
        .map(|(takes, nodes)| json!({"nodes": named(&nodes), "pools": comparison.whole_pools(&nodes), "takes": actions(takes)}));
    let changes = comparison.changes.iter().map(|change| {
        json!({
            "path": change.path,
            "status": change.status.name(),
            "nodes": named(&change.nodes),
        "pools": comparison.whole_pools(&change.nodes),
            "takes": change.actions.as_ref().map(actions),
            "notes": change.notes,
            "diff": change.diff,
        })
    });
    let on_stack = comparison.stack.iter().map(|change| {
        json!({
            "name": change.name,
            "heat_parameter": change.heat_parameter,
            "verdict": verdict(change.verdict),
            "reason": change.reason,
        })
    });
    let existing_stack = comparison
        .stack
        .first()
        .map(|worst| json!({"verdict": verdict(worst.verdict), "changes": on_stack.collect::<Value>()}));
    let refused = comparison.running.refused.iter().map(|(refusal, nodes)| {
        let pools = comparison.whole_pools(nodes);
        json!({"kind": refusal.kind, "reason": refusal.reason, "nodes": named(nodes), "pools": pools})
    });
    let for_nodes = |texts: &IndexMap<String, Vec<String>>| -> Value {
        let entry = |(text, nodes): (&String, &Vec<String>)| json!({"text": text, "nodes": named(nodes), "pools": comparison.whole_pools(nodes)});
        texts.iter().map(entry).collect()
    };
    json!({
        "identical": comparison.is_empty(),
        "refused": refused.collect::<Value>(),
        "irreversible": for_nodes(&comparison.running.irreversible),
        "notes": for_nodes(&comparison.running.notes),
        "deleted_objects": comparison.objects.deleted,
        "left_objects": comparison.objects.left,
        "removed_masters": comparison.removed_masters,
        "starts_new_etcd": comparison.founders,
        "access": for_nodes(&comparison.access()),
        "parameters": comparison.parameters.iter().map(parameter).collect::<Value>(),
        "new_defaults": comparison.new_defaults.iter().map(parameter).collect::<Value>(),
        "not_compared": comparison.not_compared,
        "running_nodes": running.collect::<Value>(),
        "existing_stack": existing_stack,
        "added_nodes": comparison.added_nodes,
        "removed_nodes": comparison.removed_nodes,
        "orphans": comparison.orphans,
        "missing": comparison.missing,
        "stale": comparison.stale,
        "changes": changes.collect::<Value>(),
        "written_by": comparison.writers.as_ref().map(writers),
    })
}
