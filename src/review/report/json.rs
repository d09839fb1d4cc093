use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::heat::update::Verdict;
use crate::impact::Effect;
use crate::review::{Builds, Comparison};

fn effects(effects: &BTreeSet<Effect>) -> Value {
    let effect = |effect: &Effect| match effect {
        Effect::Unit(name) => json!({"action": "restart-unit", "name": name}),
        Effect::Pod(name) => json!({"action": "restart-pod", "name": name}),
        Effect::Reboot => json!({"action": "reboot"}),
        Effect::Reprovision => json!({"action": "reprovision"}),
    };
    effects.iter().map(effect).collect()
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
    let parameters =
        comparison.parameters.iter().map(|change| json!({"name": change.name, "old": change.old, "new": change.new}));
    let running = comparison
        .by_effects()
        .into_iter()
        .map(|(takes, nodes)| json!({"nodes": named(&nodes), "pools": comparison.whole_pools(&nodes), "takes": effects(&takes)}));
    let changes = comparison.changes.iter().map(|change| {
        json!({
            "path": change.path,
            "status": change.status.name(),
            "nodes": named(&change.nodes),
        "pools": comparison.whole_pools(&change.nodes),
            "takes": change.effects.as_ref().map(effects),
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
    let refused = comparison.refused.iter().map(|(refusal, nodes)| {
        let pools = comparison.whole_pools(nodes);
        json!({"kind": refusal.kind, "reason": refusal.reason, "nodes": named(nodes), "pools": pools})
    });
    json!({
        "identical": comparison.is_empty(),
        "refused": refused.collect::<Value>(),
        "starts_new_etcd": comparison.founders,
        "parameters": parameters.collect::<Value>(),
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
