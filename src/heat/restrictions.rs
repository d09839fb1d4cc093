//! The resources that no update may replace. Heat would do that to any that has failed a `stack check`, is marked
//! unhealthy, or has another value for most properties. Only an environment file can forbid it.

use serde_json::{Value, json};

use crate::text::{overlay_json, yaml};

const RESTRICTED: &str = "restricted_actions";

/// Each has an address, a key, or an ID that servers were made with.
const OF_THE_CLUSTER: [&str; 8] = [
    "network",
    "subnet",
    "router*",
    "api_lb",
    "api_floating_ip",
    "service_account_key",
    "encryption_key",
    "server_group_of_*",
];
const OF_A_SERVER: [&str; 8] =
    ["kube-master", "kube-minion", "boot_volume", "etcd_volume", "port", "floating_ip", "made_from", "wait_handle"];
const GROUPS: [&str; 4] = ["master_ports", "kube_masters", "kube_minions", "pool_*"];

/// A resource that is kept, with these entries for its nested stack.
fn kept<'a>(nested: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    [(RESTRICTED, json!("replace"))].into_iter().chain(nested).collect()
}

/// An environment's `resource_registry`, without the restrictions on the resources at the paths `except`.
pub fn registry(except: &[Vec<String>]) -> Value {
    let plain = |name| (name, kept([]));
    let group = |name| (name, kept([("*", kept(OF_A_SERVER.map(plain)))]));
    let mut resources: Value = OF_THE_CLUSTER.map(plain).into_iter().chain(GROUPS.map(group)).collect();
    for path in except {
        match &path[..] {
            // In a nested stack, an entry under the exact name wins over one under `*`.
            [group, index, name] => overlay_json(&mut resources, &json!({group: {index: {name: {RESTRICTED: []}}}})),
            _ => lift(&mut resources, path),
        }
    }
    json!({"resources": resources})
}

/// Heat adds up the restrictions of all patterns that match a resource.
fn lift(entries: &mut Value, path: &[String]) {
    let Some(entries) = entries.as_object_mut() else { return };
    let Some((name, rest)) = path.split_first() else { return drop(entries.shift_remove(RESTRICTED)) };
    let matches = |pattern: &str| pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start));
    entries.iter_mut().filter(|(pattern, _)| matches(pattern)).for_each(|(_, nested)| lift(nested, rest));
}

/// For the end of environment.yaml.
pub fn section() -> String {
    format!(
        "\n# This makes an update fail where Heat would replace a server, a volume or an address.\n\
         # A later environment file with `resources` of its own takes its place, so copy it there.\n{}",
        yaml::document(&json!({"resource_registry": registry(&[])}))
    )
}
