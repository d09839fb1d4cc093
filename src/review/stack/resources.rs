//! What an update does where the user's own templates change a stack's resources.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::change::StackChange;
use crate::heat::update::Verdict;
use crate::node::NodeConfig;

/// Those that any release's own templates give a server. Their values follow from parameters, which are judged by themselves.
const BUILT_IN_PROPERTIES: &str = "name image image_update_policy block_device_mapping_v2 scheduler_hints config_drive \
    flavor key_name availability_zone networks user_data_update_policy user_data_format user_data";
/// Of the others, Heat changes only these on a running server.
const CHANGED_IN_PLACE: [&str; 3] = ["metadata", "tags", "admin_pass"];
/// How the names of any release's own resources begin.
const BUILT_IN_RESOURCES: &str = "network subnet router secgroup_ api_ service_account_key encryption_key master_ports \
    server_group_of_ kube_masters kube_minions pool_ removals request_of_ members_of_ port floating_ip made_from \
    boot_volume etcd_volume roster_ wait_ kube-";

/// The names whose values differ between two maps.
fn differing<'v>(old: &'v Value, new: &'v Value) -> BTreeSet<&'v str> {
    let names = [old, new].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
    names.filter(|name| old[*name] != new[*name]).map(String::as_str).collect()
}

pub fn changes(old_files: &NodeConfig, new_files: &NodeConfig) -> Vec<StackChange> {
    let mut found = BTreeSet::new();
    for file in new_files.files.iter().filter(|file| file.path.starts_with("kube")) {
        let Some(before) = old_files.file(&file.path).filter(|it| it.content != file.content) else { continue };
        let [old, new] = [&before.content, &file.content]
            .map(|text| crate::review::stored::parse::<Value>(text).unwrap_or_default());
        let (old, new) = (&old["resources"], &new["resources"]);
        for resource in differing(old, new) {
            if !BUILT_IN_RESOURCES.split_whitespace().any(|start| resource.starts_with(start)) {
                found.insert((
                    format!("(the resource {resource})"),
                    Verdict::Unknown,
                    "it is of your own templates; Heat may replace it",
                ));
            } else if resource.starts_with("kube-") {
                let properties = differing(&old[resource]["properties"], &new[resource]["properties"]).into_iter();
                for name in properties.filter(|name| !BUILT_IN_PROPERTIES.split_whitespace().any(|it| it == *name)) {
                    let (verdict, reason) = match CHANGED_IN_PLACE.contains(&name) {
                        true => (Verdict::InPlace, "running servers get it too"),
                        false => {
                            (Verdict::Refused, "Heat would replace each running server, which environment.yaml forbids")
                        }
                    };
                    found.insert((format!("(the servers' {name})"), verdict, reason));
                }
            }
        }
    }
    found.into_iter().map(|(name, verdict, reason)| StackChange::new(&name, (verdict, reason))).collect()
}
