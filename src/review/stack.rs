//! What updating an existing Heat stack from one golden tree to another would do.

use std::collections::BTreeSet;

use serde_json::Value;

use super::compare::ParameterChange;
use super::mask::printable;
use crate::heat::update::{COMPARED_SETTINGS, Verdict, effect, refusal};
use crate::node::NodeConfig;
use crate::params::ROOT;
use crate::resolve::as_text;

const TEMPLATE: &str = "kubecluster.yaml";
const ENVIRONMENT: &str = "environment.yaml";

pub struct StackChange {
    /// A parameter as kubekiln names it, or a part of the stack in parentheses.
    pub name: String,
    /// The name that Heat's own messages use.
    pub heat_parameter: Option<String>,
    pub verdict: Verdict,
    pub reason: &'static str,
}

impl StackChange {
    fn new(name: &str, (verdict, reason): (Verdict, &'static str)) -> Self {
        Self { name: printable(name), heat_parameter: None, verdict, reason }
    }
}

struct Stack {
    template: Value,
    environment: Value,
}

impl Stack {
    fn read(files: &NodeConfig) -> Option<Self> {
        let document = |path| super::golden::parse(&files.file(path)?.content).ok();
        Some(Self { template: document(TEMPLATE)?, environment: document(ENVIRONMENT)? })
    }

    fn declaration(&self, name: &str) -> &Value {
        &self.template["parameters"][name]
    }

    /// Null for a secret, which no golden tree holds.
    fn value(&self, name: &str) -> &Value {
        self.environment["parameters"].get(name).unwrap_or(&self.declaration(name)["default"])
    }

    /// False for the templates of kubekiln 0.1.0.
    fn protects_servers(&self) -> bool {
        COMPARED_SETTINGS.iter().any(|name| self.declaration(name).is_object())
    }

    fn security_groups(&self) -> Vec<&Value> {
        let resources = self.template["resources"].as_object().into_iter().flatten();
        resources.filter(|(_, resource)| resource["type"] == "OS::Neutron::SecurityGroup").map(|(_, it)| it).collect()
    }
}

/// The most consequential change comes first.
pub fn changes(old_files: &NodeConfig, new_files: &NodeConfig, parameters: &[ParameterChange]) -> Vec<StackChange> {
    let (Some(old), Some(new)) = (Stack::read(old_files), Stack::read(new_files)) else {
        let is_driver = |files: &NodeConfig| files.file("pyproject.toml").is_some();
        let differs = is_driver(old_files) && is_driver(new_files) && old_files.files != new_files.files;
        let outcome = (Verdict::Nothing, "a Magnum cluster keeps the templates that it was created with");
        return differs.then(|| StackChange::new("(the driver)", outcome)).into_iter().collect();
    };

    let mut changes = Vec::new();
    let declared = new.template["parameters"].as_object().into_iter().flatten();
    // Heat compares only the parameters that both templates have.
    for (name, declaration) in declared.filter(|(name, _)| old.declaration(name).is_object()) {
        let own_name = own_name(name);
        let is_new_secret = declaration["hidden"] == true && parameters.iter().any(|change| change.name == own_name);
        if old.value(name) != new.value(name) || is_new_secret {
            let change = StackChange::new(own_name, judge(name, &old, &new));
            changes.push(StackChange { heat_parameter: Some(printable(name)), ..change });
        }
    }

    let has_new_user_data = user_data(old_files) != user_data(new_files);
    let of_others = if has_new_user_data {
        (Verdict::NewServersOnly, "running servers keep their user data")
    } else {
        (Verdict::Nothing, "the servers' user data stays the same")
    };
    let judged: BTreeSet<String> = changes.iter().map(|change| change.name.clone()).collect();
    let others = parameters.iter().filter(|parameter| !judged.contains(&parameter.name));
    changes.extend(others.map(|parameter| StackChange::new(&parameter.name, of_others)));
    if has_new_user_data && changes.len() == judged.len() {
        changes.push(StackChange::new("(user data)", of_others));
    }
    if old.security_groups() != new.security_groups() {
        changes.push(StackChange::new("(security groups)", (Verdict::InPlace, "their rules change")));
    }
    changes.sort_by_key(|change| std::cmp::Reverse(change.verdict));
    changes
}

fn own_name(heat_parameter: &str) -> &str {
    match ROOT.fields().iter().find(|field| field.heat_name() == heat_parameter) {
        Some(field) => field.name,
        None if heat_parameter == "node_name_prefix" => "cluster_name",
        None => heat_parameter,
    }
}

fn user_data(files: &NodeConfig) -> Vec<(&str, &[u8])> {
    let of_nodes = files.files.iter().filter(|file| ![TEMPLATE, ENVIRONMENT].contains(&file.path.as_str()));
    of_nodes.map(|file| (file.path.as_str(), file.content.as_slice())).collect()
}

fn judge(name: &str, old: &Stack, new: &Stack) -> (Verdict, &'static str) {
    let declaration = new.declaration(name);
    let value = new.value(name);
    if declaration["immutable"] == true {
        return (Verdict::Refused, refusal(name).unwrap_or("new servers could not join the running cluster"));
    }
    match refusal(name) {
        Some(reason) if new.protects_servers() => return (Verdict::Refused, reason),
        Some(_) => return (Verdict::Unsafe, "the templates of kubekiln 0.1.0 let it disturb the running cluster"),
        None => {}
    }
    match name {
        "number_of_minions" if value.as_u64() > old.value(name).as_u64() => {
            (Verdict::MinionsAdded, "the running ones stay")
        }
        "number_of_minions" => (Verdict::MinionsRemoved, "those in minions_to_remove go, then the highest indexes"),
        "minions_to_remove" if listed(value).is_subset(&listed(old.value(name))) => {
            (Verdict::Nothing, "a removed minion does not come back")
        }
        "minions_to_remove" => {
            (Verdict::MinionsRemoved, "those named go, and new ones are made to keep number_of_minions")
        }
        "dns_nameserver" if new.value("fixed_network") != "" => (Verdict::Nothing, "the stack does not own the subnet"),
        _ => effect(name),
    }
}

fn listed(list: &Value) -> BTreeSet<String> {
    list.as_array().into_iter().flatten().map(as_text).collect()
}
