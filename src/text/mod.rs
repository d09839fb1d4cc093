//! Text as other programs write and read it.

pub mod escape;
#[cfg(test)]
mod properties;
pub mod secret_names;
pub mod unit_file;
pub mod yaml;

use sha2::{Digest, Sha256};

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The first `digits` hexadecimal digits of the SHA-256 digest.
pub fn digest(bytes: &[u8], digits: usize) -> String {
    hex(&Sha256::digest(bytes)).chars().take(digits).collect()
}

/// `1 file`, `2 files`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn joined<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// Lays `later` over `base`: maps merge by key, null removes, anything else replaces.
pub fn overlay_json(base: &mut serde_json::Value, later: &serde_json::Value) {
    let Some(later_entries) = later.as_object() else {
        return base.clone_from(later);
    };
    if !base.is_object() {
        *base = serde_json::json!({});
    }
    for (key, value) in later_entries {
        match (value.is_null(), base.as_object_mut()) {
            (true, Some(entries)) => drop(entries.shift_remove(key)),
            _ => overlay_json(&mut base[key], value),
        }
    }
}

/// Removes nulls, and the maps and lists that are then empty.
pub fn prune_json(value: &mut serde_json::Value) {
    let keep = |value: &mut serde_json::Value| {
        prune_json(value);
        !(value.is_null()
            || value.as_array().is_some_and(Vec::is_empty)
            || value.as_object().is_some_and(serde_json::Map::is_empty))
    };
    match value {
        serde_json::Value::Array(items) => items.retain_mut(keep),
        serde_json::Value::Object(entries) => entries.retain(|_, value| keep(value)),
        _ => {}
    }
}
