//! What updating an existing Heat stack from one golden tree to another would do.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::change::StackChange;
use super::is_alternative;
use crate::heat::update::{self, COMPARED_SETTINGS, GENERATION, UNKNOWN_TO_OLDER_STACKS, Verdict, is_in_use, refusal};
use crate::heat::{Declared, ENVIRONMENT_FILE, TOP_TEMPLATE};
use crate::node::NodeConfig;
use crate::params::ROOT;
use crate::params::shape::Update;
use crate::resolve::as_text;
use crate::review::mask::printable;
use crate::review::parameter_change::ParameterChange;
use crate::text::{counted, joined};

impl Declared {
    /// False for the templates of kubekiln 0.1.0.
    fn protects_servers(&self) -> bool {
        COMPARED_SETTINGS.iter().any(|name| self.declaration(name).is_object())
    }

    /// The settings in use that `other`'s templates are too old for.
    fn unknown_to(&self, other: &Self) -> Vec<&'static str> {
        let is_unknown = |name: &&str| is_in_use(&self.value(name)) && other.declaration(name).is_null();
        UNKNOWN_TO_OLDER_STACKS.into_iter().filter(is_unknown).collect()
    }

    fn security_rules(&self) -> Vec<Vec<Value>> {
        let resources = self.template["resources"].as_object().into_iter().flat_map(Map::values);
        let groups = resources.filter(|resource| resource["type"] == "OS::Neutron::SecurityGroup");
        groups.map(|group| rules(&group["properties"]["rules"])).collect()
    }

    /// How long a node waits before it gives up.
    fn patience(&self) -> Option<u64> {
        Some(self.value("wait_condition_timeout").as_u64()?.min(self.value("create_timeout").as_u64()? * 60).min(3600))
    }
}

fn declared(files: &NodeConfig) -> Option<Declared> {
    Declared::read(|path| crate::review::stored::parse(&files.file(path)?.content).ok())
}

/// A rule for each of a parameter's ranges is written as older templates wrote the rule for its only range.
fn rules(expression: &Value) -> Vec<Value> {
    let parts =
        [expression, &expression["if"], &expression["list_concat_unique"]].into_iter().find_map(Value::as_array);
    let repeat = &expression["repeat"];
    match (parts, repeat["for_each"].get("RANGE")) {
        (Some(parts), _) => parts.iter().flat_map(rules).collect(),
        (None, Some(ranges)) => {
            let mut rule = repeat["template"].as_object().cloned().unwrap_or_default();
            rule.insert("remote_ip_prefix".to_owned(), ranges["str_split"][1].clone());
            vec![rule.into()]
        }
        (None, None) => vec![expression.clone()],
    }
}

/// The most consequential change comes first.
pub fn changes(
    [old_files, new_files]: [&NodeConfig; 2],
    parameters: &[ParameterChange],
    changes_nodes: bool,
) -> Vec<StackChange> {
    let (Some(old), Some(new)) = (declared(old_files), declared(new_files)) else {
        let is_driver = |files: &NodeConfig| files.file("pyproject.toml").is_some();
        let differs =
            is_driver(old_files) && is_driver(new_files) && (changes_nodes || old_files.files != new_files.files);
        let outcome = (
            Verdict::Nothing,
            "a running cluster gets this at its next upgrade, which replaces the nodes whose files differ",
        );
        return differs.then(|| StackChange::new("(the driver)", outcome)).into_iter().collect();
    };

    let (old_pools, new_pools) = (old.pools(), new.pools());
    let added = || new_pools.iter().filter(|(pool, _)| !old_pools.contains_key(*pool));
    let removed = || old_pools.iter().filter(|(pool, _)| !new_pools.contains_key(*pool));
    let mut changes = of_stack_parameters(&old, &new, parameters);
    changes.extend(across_generations(&old, &new));
    changes.extend(super::resources::changes(old_files, new_files));
    changes.extend(added().map(|(pool, count)| StackChange::new(&format!("pools.{pool}"), resized(0, *count, ""))));
    changes.extend(
        removed().map(|(pool, count)| {
            StackChange::new(&format!("pools.{pool}"), resized(*count, 0, "all that the pool has"))
        }),
    );

    let passing: Vec<&String> = added().chain(removed()).map(|(pool, _)| pool).collect();
    let has_new_user_data = changes_nodes || of_servers(old_files, &passing) != of_servers(new_files, &passing);
    let of_others = if has_new_user_data {
        (Verdict::NewServersOnly, "running servers keep their user data")
    } else {
        (Verdict::Nothing, "the servers' user data stays the same")
    };
    let is_judged = |name: &str| {
        let name = if name == "anti_affinity" { "nodes_affinity_policy" } else { name };
        let is_below =
            |start: &str| name.strip_prefix(start).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        changes.iter().any(|change| is_below(&change.name))
    };
    let others: Vec<_> = parameters.iter().filter(|parameter| !is_judged(&parameter.name)).collect();
    changes.extend(others.iter().map(|parameter| StackChange::new(&parameter.name, of_others)));
    if has_new_user_data && changes.iter().all(|change| change.verdict != Verdict::NewServersOnly) {
        changes.push(StackChange::new("(user data)", of_others));
    }
    if old.security_rules() != new.security_rules() {
        changes.push(StackChange::new("(security groups)", (Verdict::InPlace, "their rules change")));
    }
    changes.sort_by_key(|change| std::cmp::Reverse(change.verdict));
    changes
}

/// Heat compares only the parameters that both templates have.
fn of_stack_parameters(old: &Declared, new: &Declared, parameters: &[ParameterChange]) -> Vec<StackChange> {
    let declared = new.template["parameters"].as_object().into_iter().flatten();
    let compared = declared.filter(|(name, _)| old.declaration(name).is_object() && *name != GENERATION.0);
    let change = |(name, declaration): (&String, &Value)| {
        let own_name = own_name(name);
        let is_new_secret = declaration["hidden"] == true && parameters.iter().any(|change| change.name == own_name);
        (old.value(name) != new.value(name) || is_new_secret).then(|| StackChange {
            heat_parameter: Some(printable(name)),
            ..StackChange::new(&own_name, judge(name, old, new))
        })
    };
    compared.filter_map(change).collect()
}

fn across_generations(old: &Declared, new: &Declared) -> Vec<StackChange> {
    let too_new = new.unknown_to(old).into_iter().map(|name| StackChange {
        heat_parameter: Some(GENERATION.0.to_owned()),
        ..StackChange::new(name, (Verdict::Refused, refusal(name).unwrap_or_default()))
    });
    const ZONES: &str = "master_availability_zones";
    let moves_masters = old.declaration(ZONES).is_null()
        && is_in_use(&new.value(ZONES))
        && new.value(ZONES) != old.value("availability_zone");
    let too_new = too_new
        .chain(moves_masters.then(|| StackChange::new(ZONES, (Verdict::Refused, refusal(ZONES).unwrap_or_default()))));
    let dropped = (Verdict::Unsafe, "the older templates lack it, so Heat replaces the servers or the load balancer");
    too_new.chain(old.unknown_to(new).into_iter().map(|name| StackChange::new(name, dropped))).collect()
}

pub(super) fn own_name(heat_parameter: &str) -> String {
    if let Some((pool, setting)) = update::setting_of(heat_parameter) {
        return format!("pools.{pool}.{setting}");
    }
    match ROOT.fields().iter().find(|field| field.heat_name() == heat_parameter) {
        Some(field) => field.name,
        None if heat_parameter == "node_name_prefix" => "cluster_name",
        None => heat_parameter,
    }
    .to_owned()
}

/// The templates that make the servers' user data, without those of the `passing` pools, which only one side has.
fn of_servers<'f>(files: &'f NodeConfig, passing: &[&String]) -> Vec<(&'f str, &'f [u8])> {
    let is_of_pool = |path: &str, pool: &String| {
        let mut names = path.split('/').map(|name| name.trim_start_matches("kube").trim_end_matches(".yaml"));
        names.any(|name| name.strip_prefix("pool-") == Some(pool))
    };
    let counts = |path: &str| {
        ![TOP_TEMPLATE, ENVIRONMENT_FILE].contains(&path)
            && !is_alternative(path)
            && !passing.iter().any(|pool| is_of_pool(path, pool))
    };
    let of_nodes = files.files.iter().filter(|file| counts(&file.path));
    of_nodes.map(|file| (file.path.as_str(), file.content.as_slice())).collect()
}

/// `which` says which servers go, if any do.
fn resized(old: u64, new: u64, which: &str) -> (Verdict, String) {
    let servers = counted(old.abs_diff(new) as usize, "server");
    match new.cmp(&old) {
        Ordering::Greater => (Verdict::MinionsAdded, format!("Heat makes {servers}, and the running ones stay")),
        Ordering::Less => (Verdict::MinionsRemoved, format!("Heat DELETES {servers}, undrained: {which}")),
        Ordering::Equal => (Verdict::Nothing, "it has no servers".to_owned()),
    }
}

fn judge(name: &str, old: &Declared, new: &Declared) -> (Verdict, String) {
    let (was, is) = (old.value(name), new.value(name));
    let declaration = new.declaration(name);
    let (verdict, reason) = match update::of(name) {
        _ if declaration["immutable"] == true => {
            (Verdict::Refused, refusal(name).unwrap_or("new servers could not join the running cluster"))
        }
        Some(Update::Refused(reason) | Update::OnlyByApply(reason)) if new.protects_servers() => {
            (Verdict::Refused, reason)
        }
        Some(Update::Refused(_) | Update::OnlyByApply(_)) => {
            (Verdict::Unsafe, "the templates of kubekiln 0.1.0 let it disturb the running cluster")
        }
        Some(Update::CountsMinions) => {
            let [was, is] = [was, is].map(|count| count.as_u64().unwrap_or_default());
            return resized(was, is, "those in minions_to_remove, then the highest indexes");
        }
        Some(Update::RemovesMinions) if listed(&is).is_subset(&listed(&was)) => {
            (Verdict::Nothing, "a removed minion does not come back")
        }
        Some(Update::RemovesMinions) => {
            let named = printable(&joined(listed(&is).difference(&listed(&was)), ", "));
            let reason =
                format!("Heat DELETES the servers named ({named}), undrained, and makes any that the count then lacks");
            return (Verdict::MinionsRemoved, reason);
        }
        _ if name == "dns_nameserver" && new.value("fixed_network") != "" => {
            (Verdict::Nothing, "the stack does not own the subnet")
        }
        _ if name == "create_timeout" && old.patience() == new.patience() => {
            (Verdict::Nothing, "nodes wait as long as before")
        }
        Some(Update::InPlace(reason)) => (Verdict::InPlace, reason),
        Some(Update::NewServers(reason)) => (Verdict::NewServersOnly, reason),
        Some(Update::Nothing(reason)) => (Verdict::Nothing, reason),
        None => (Verdict::Unknown, "it is a parameter of your own templates"),
    };
    (verdict, reason.to_owned())
}

fn listed(list: &Value) -> BTreeSet<String> {
    list.as_array().into_iter().flatten().map(as_text).collect()
}
