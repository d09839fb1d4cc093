//! Turns the cluster's parameters into the rehearsal's.
//!
//! Every command that reaches the rehearsal does this again, so a setting that was added since `try up` is treated alike.

mod disks;
mod hardware;
mod network;
mod outside;
mod scope;

use serde_json::{Value, json};

use super::roster::Guest;
use crate::diagnostic::{Diagnostics, Refused};
use crate::document::{Entries, Node, Origin};
use crate::params::{FileCache, Layers, Params};
use crate::source::Source;
pub use disks::{SYSTEM_DISK, of_machine as disks_of};
pub use scope::Changes;
use scope::Editor;

/// What a rehearsal is made with.
pub struct Stage<'a> {
    pub guests: &'a [Guest],
    pub public_key: &'a str,
    /// The user wants the secrets of their own files, units and add-ons on the machines.
    pub with_secrets: bool,
}

/// `real` was made from `layers`, and needs no secret.
pub fn rehearse(
    layers: &Layers,
    real: &Params,
    stage: &Stage,
    reader: &mut FileCache,
    diagnostics: &mut Diagnostics,
) -> Result<(Layers, Changes), Refused> {
    let mut editor = Editor::new(layers.tree().clone());
    let guests = keep_nodes(&mut editor.tree, stage.guests);
    hardware::replace(&mut editor);
    disks::replace(&mut editor);
    outside::leave_out(&mut editor);
    if !stage.with_secrets {
        outside::withhold_secrets(&mut editor, real, reader);
    }
    editor.each_scope(|scope| {
        let (key, is_top) = (Node::quoted(stage.public_key, Origin::Default), scope.is_top());
        if is_top || scope.node.as_map().is_some_and(|entries| entries.contains_key("ssh_authorized_keys")) {
            let keys = scope.node.items_of("ssh_authorized_keys").iter().cloned().chain([key]).collect();
            scope.node.insert("ssh_authorized_keys", Node::list(keys, Origin::Default));
        }
    });
    let mut layer = network::layer(real, &guests, stage.guests, &mut editor);
    crate::text::overlay_json(&mut layer, &boot_settings());
    let source = Source::new("what `try` sets", serde_json::to_string_pretty(&layer).unwrap_or_default());
    let layers = layers.rewritten(editor.tree, &source, !stage.with_secrets, diagnostics)?;
    Ok((layers, editor.changes))
}

fn boot_settings() -> Value {
    json!({"format": "ignition", "certificates": "local", "max_user_data_bytes": 0})
}

/// Leaves each guest's entry in `nodes`, and no other. Returns the guests whose node or pool the parameters still have.
fn keep_nodes<'g>(tree: &mut Node, guests: &'g [Guest]) -> Vec<&'g Guest> {
    let empty = Node::map(Entries::default(), Origin::Default);
    let listed = tree.remove("nodes").unwrap_or_else(|| empty.clone());
    let mut nodes = empty.clone();
    let mut kept = Vec::new();
    for guest in guests {
        let has_pool = |pool: &String| tree.get("pools").and_then(|pools| pools.get(pool)).is_some();
        let entry = match &guest.entry {
            Some(name) => listed.get(name),
            None => guest.pool.as_ref().is_none_or(has_pool).then_some(&empty),
        };
        if let Some(entry) = entry {
            nodes.insert(&guest.name, entry.clone());
            kept.push(guest);
        }
    }
    tree.insert("nodes", nodes);
    tree.remove("number_of_masters");
    tree.remove("number_of_minions");
    kept
}
