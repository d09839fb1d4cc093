//! From the live stack and the rendered values to the servers that come and go, and the updates that bring that about.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::files::Update;
use crate::apply::openstack::live::{Group, Live, Server};
use crate::heat::update::{APPLIED, VACANT, is_only_by_apply};
use crate::resolve::as_text;
use crate::text::joined;

type Values = BTreeMap<String, Value>;

#[derive(Default)]
pub struct Plan {
    /// The names of the servers that are made.
    pub comers: Vec<String>,
    /// Those of them that get an index which their group does not have yet.
    pub newcomers: Vec<String>,
    pub goers: Vec<Server>,
    pub adds_masters: bool,
    /// The name, the stack's value and the rendered one. The counts are not among them.
    pub changed: Vec<[String; 3]>,
    /// The updates before the goers are drained.
    pub first: Vec<Update>,
    /// `None` if the stack is up to date.
    pub last: Option<Update>,
    pub objections: Vec<String>,
}

/// What becomes of one group.
struct Resize {
    group: Group,
    had: usize,
    added: usize,
    /// The entries of its list of removals that name no present member.
    spent: Vec<String>,
}

impl Plan {
    /// `live` is empty for a stack that does not exist. `digest` is that of the rendered files.
    pub fn new(live: &Live, values: &Values, digest: &str) -> Self {
        let mut plan = Self::default();
        let (theirs, ours) = (live.parameter("node_name_prefix"), as_text(&values["node_name_prefix"]));
        if !theirs.is_empty() && theirs != ours {
            plan.objections.push(format!(
                "the stack {} is of the cluster `{theirs}`, and these are the parameters of `{ours}`",
                live.name
            ));
            return plan;
        }
        let groups = Group::all(values.keys());
        let resizes: Vec<Resize> = groups.iter().map(|group| plan.resize(group, live, values)).collect();
        let of_removed_pools: Vec<&Server> = live.servers.iter().filter(|it| !groups.contains(&it.group)).collect();
        plan.goers.extend(of_removed_pools.iter().copied().cloned());
        let stays = |server: &&Server| !plan.goers.iter().any(|it| it.name == server.name);
        let unmade: Vec<String> =
            live.servers.iter().filter(stays).filter(|it| !it.has_booted).map(|it| it.name.clone()).collect();
        plan.comers = [&unmade[..], &plan.newcomers].concat();

        let is_count =
            |name: &str| groups.iter().any(|it| it.count_parameter() == name || it.removal_parameter() == name);
        let compared = values.iter().filter(|(name, _)| ![APPLIED, VACANT].contains(&name.as_str()) && !is_count(name));
        let differing = compared.filter_map(|(name, value)| {
            let (had, wanted) = (live.parameters.get(name)?, as_text(value));
            let is_same = *had == wanted || (value.is_boolean() && had.eq_ignore_ascii_case(&wanted));
            (!is_same).then(|| [name.clone(), had.clone(), wanted])
        });
        plan.changed = differing.collect();
        let is_open = plan.adds_masters || plan.changed.iter().any(|[name, ..]| is_only_by_apply(name));

        plan.first.extend(plan.preparation(live, &resizes, is_open));
        if !plan.goers.is_empty() && !plan.comers.is_empty() {
            let purpose = "make the new servers, so that pods have somewhere to go".to_owned();
            plan.first.push(Update {
                purpose,
                is_open,
                parameters: keeping(&resizes, |it| it.added),
                retried: Vec::new(),
            });
        }
        if let Some(pool) = of_removed_pools.first().and_then(|it| it.group.pool()).filter(|_| !plan.first.is_empty()) {
            plan.objections.push(format!(
                "Heat would delete the pool `{pool}` before the rest is done; keep the pool with `count: 0`, and take it out in the next change"
            ));
        }
        let is_settled = live.status.ends_with("COMPLETE")
            && live.parameter(APPLIED).starts_with(digest)
            && groups.iter().all(|it| it.is_masters() || live.parameter(&it.count_parameter()).starts_with('+'));
        if !is_settled
            || !plan.first.is_empty()
            || !plan.comers.is_empty()
            || !plan.goers.is_empty()
            || !plan.changed.is_empty()
        {
            plan.last = Some(Update::last(digest, is_open));
        }
        plan
    }

    /// As Heat does it: a group has the lowest indexes that were never named for removal.
    fn resize(&mut self, group: &Group, live: &Live, values: &Values) -> Resize {
        let members: Vec<&Server> = live.members(group).collect();
        let (counter, remover) = (group.count_parameter(), group.removal_parameter());
        let count = values[&counter].as_u64().unwrap_or_default() as usize;
        let listed = if group.is_masters() { String::new() } else { as_text(&values[&remover]) };
        let mut retired: BTreeSet<u32> = live.retired.get(group).cloned().unwrap_or_default();
        let mut spent = Vec::new();
        for entry in listed.split(',').filter(|entry| !entry.is_empty()) {
            let index = entry.parse::<u32>().ok();
            match members.iter().find(|it| index == Some(it.index) || it.id == entry) {
                Some(member) => retired.extend([member.index]),
                None => {
                    spent.push(entry.to_owned());
                    if live.resource(&[&group.0]).is_none() {
                        retired.extend(index);
                    } else if !index.is_some_and(|it| retired.contains(&it))
                        && !live.list(&remover).any(|it| it == entry)
                    {
                        let present = joined(members.iter().map(|it| it.index), ", ");
                        self.objections.push(format!(
                            "`{remover}` has {entry}, which is no minion of that group; its indexes are: {present}"
                        ));
                    }
                }
            }
        }
        let indexes: Vec<u32> = (0..).filter(|index| !retired.contains(index)).take(count).collect();
        let prefix = as_text(&values["node_name_prefix"]);
        let added: Vec<String> = indexes
            .iter()
            .filter(|index| members.iter().all(|it| it.index != **index))
            .map(|index| group.server_name(&prefix, *index))
            .collect();
        let goers: Vec<&Server> = members.iter().filter(|it| !indexes.contains(&it.index)).copied().collect();
        let had = members.len();
        if group.is_masters() {
            self.adds_masters = had > 0 && count > had;
            if count < had {
                self.objections
                    .push(format!("the stack has {had} masters, and cannot lose one; set `number_of_masters: {had}`"));
            } else if self.adds_masters && live.resource(&["api_lb"]).is_none() {
                self.objections.push("the stack has no load balancer, so its nodes know the API by its only master's address, and it can get no more masters".to_owned());
            }
        } else if goers.iter().any(|it| !retired.contains(&it.index)) && live.parameter(&counter) != format!("+{had}") {
            self.objections.push(format!(
                "`{counter}` is {count} in the parameters, but the stack was scaled to {had}; apply {had} first, or take minions out with `kubekiln remove`"
            ));
        }
        let resize = Resize { group: group.clone(), had, added: added.len(), spent };
        self.newcomers.extend(added);
        self.goers.extend(goers.into_iter().cloned());
        resize
    }

    /// An update that changes no running server, after which the real one is safe and can succeed.
    fn preparation(&self, live: &Live, resizes: &[Resize], is_open: bool) -> Option<Update> {
        let has_failed =
            |path: &[String]| live.resources.iter().any(|it| it.path.starts_with(path) && it.status == "CREATE_FAILED");
        let failed =
            live.servers.iter().filter(|it| !it.has_booted && has_failed(&[it.group.0.clone(), it.index.to_string()]));
        let is_innermost =
            |path: &[String]| !live.resources.iter().any(|it| it.path.len() > path.len() && it.path.starts_with(path));
        let is_retried = |path: &[String]| {
            is_innermost(path) && path.last().is_some_and(|name| !name.starts_with("kube-") && name != "wait_condition")
        };
        let retried: Vec<Vec<String>> = live
            .resources
            .iter()
            .filter(|it| it.status == "CREATE_FAILED" && is_retried(&it.path))
            .map(|it| it.path.clone())
            .collect();
        let purpose = if failed.count() + retried.len() > 0 {
            "clear away what Heat failed to make"
        } else if is_open && live.servers.iter().any(|it| it.has_booted && !it.remembers_flavor) {
            "have each server remember its flavor and its image"
        } else {
            return None;
        };
        let mut parameters = keeping(resizes, |_| 0);
        parameters.extend(
            self.changed
                .iter()
                .filter(|[name, ..]| is_only_by_apply(name))
                .map(|[name, had, _]| (name.clone(), json!(had))),
        );
        let unmade = live.servers.iter().filter(|it| !it.has_booted).map(|it| it.name.as_str());
        parameters.insert(VACANT.to_owned(), unmade.collect());
        Some(Update { purpose: purpose.to_owned(), is_open: false, parameters, retried })
    }
}

/// The counts and removals with which no server goes.
fn keeping(resizes: &[Resize], more: fn(&Resize) -> usize) -> Map<String, Value> {
    let mut parameters = Map::new();
    for resize @ Resize { group, had, spent, .. } in resizes {
        if !group.is_masters() {
            parameters.insert(group.removal_parameter(), json!(spent));
        }
        if !group.is_masters() || *had > 0 {
            parameters.insert(group.count_parameter(), json!(had + more(resize)));
        }
    }
    parameters
}

#[cfg(test)]
mod tests;
