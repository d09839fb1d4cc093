use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::impact::Effect;
use crate::review::{Comparison, Writers};

fn effects(effects: &BTreeSet<Effect>) -> Value {
    let effect = |effect: &Effect| match effect {
        Effect::Unit(name) => json!({"action": "restart-unit", "name": name}),
        Effect::Pod(name) => json!({"action": "restart-pod", "name": name}),
        Effect::Reboot => json!({"action": "reboot"}),
        Effect::Reprovision => json!({"action": "reprovision"}),
    };
    effects.iter().map(effect).collect()
}

/// Two files of user data name no node.
fn named(nodes: &[String]) -> Vec<&String> {
    nodes.iter().filter(|node| !node.is_empty()).collect()
}

fn writers(Writers { old, new }: &Writers) -> Value {
    json!({"old": old.to_string(), "new": new.to_string(), "differs": old != new})
}

pub fn json(comparison: &Comparison) -> Value {
    let parameters =
        comparison.parameters.iter().map(|change| json!({"name": change.name, "old": change.old, "new": change.new}));
    let running = comparison
        .by_effects()
        .into_iter()
        .map(|(takes, nodes)| json!({"nodes": named(&nodes), "takes": effects(&takes)}));
    let changes = comparison.changes.iter().map(|change| {
        json!({
            "path": change.path,
            "status": change.status.name(),
            "nodes": named(&change.nodes),
            "takes": change.effects.as_ref().map(effects),
            "notes": change.notes,
            "diff": change.diff,
        })
    });
    json!({
        "identical": comparison.is_empty(),
        "parameters": parameters.collect::<Value>(),
        "running_nodes": running.collect::<Value>(),
        "added_nodes": comparison.added_nodes,
        "removed_nodes": comparison.removed_nodes,
        "orphans": comparison.orphans,
        "stale": comparison.stale,
        "changes": changes.collect::<Value>(),
        "written_by": comparison.writers.as_ref().map(writers),
    })
}
