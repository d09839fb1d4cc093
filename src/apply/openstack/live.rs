//! A stack as Heat has it now.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::client::Openstack;
use crate::apply::api::{items, text};
use crate::apply::ssh::at_once;
use crate::resolve::as_text;

/// A ResourceGroup of servers, by its name in the top template.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Group(pub String);

impl Group {
    pub fn masters() -> Self {
        Self("kube_masters".to_owned())
    }

    /// The groups that a stack with these parameters has.
    pub fn all<'a>(parameters: impl Iterator<Item = &'a String>) -> Vec<Self> {
        let pools = parameters.filter_map(|name| name.strip_suffix("_count").filter(|it| it.starts_with("pool_")));
        ["kube_masters", "kube_minions"].into_iter().chain(pools).map(|name| Self(name.to_owned())).collect()
    }

    pub fn is_masters(&self) -> bool {
        *self == Self::masters()
    }

    pub fn pool(&self) -> Option<String> {
        Some(self.0.strip_prefix("pool_")?.replace('_', "-"))
    }

    pub fn count_parameter(&self) -> String {
        self.0.strip_prefix("kube_").map_or(format!("{}_count", self.0), |roles| format!("number_of_{roles}"))
    }

    pub fn removal_parameter(&self) -> String {
        self.pool().map_or("minions_to_remove".to_owned(), |_| format!("{}_minions_to_remove", self.0))
    }

    pub fn server_name(&self, prefix: &str, index: u32) -> String {
        let role = if self.is_masters() { "master" } else { "minion" };
        format!("{prefix}-{}-{index}", self.pool().as_deref().unwrap_or(role))
    }
}

pub struct Resource {
    /// From the top stack down, such as `kube_masters`, `0`, `kube-master`.
    pub path: Vec<String>,
    /// Empty if the cloud has made nothing for it.
    pub id: String,
    pub status: String,
}

/// A member of a group.
#[derive(Clone)]
pub struct Server {
    pub name: String,
    pub group: Group,
    pub index: u32,
    /// Nova's. It is empty if the member is vacant, or Heat has not got to it.
    pub id: String,
    /// A floating IP, if it has one.
    pub address: Option<IpAddr>,
    pub private_address: Option<IpAddr>,
    /// False if Nova has not brought it up.
    pub has_booted: bool,
    /// It signalled a failure, or nothing in time.
    pub lacks_signal: bool,
    pub remembers_flavor: bool,
    pub has_etcd_volume: bool,
}

#[derive(Default)]
pub struct Live {
    pub name: String,
    pub status: String,
    pub reason: String,
    pub tags: Vec<String>,
    /// As text. Heat hides the secrets.
    pub parameters: BTreeMap<String, String>,
    pub api_address: String,
    pub resources: Vec<Resource>,
    pub servers: Vec<Server>,
    /// The indexes that a group never uses again. Only [`Self::read_retired`] fills this.
    pub retired: BTreeMap<Group, BTreeSet<u32>>,
}

impl Live {
    /// `None` if there is no such stack.
    pub fn read(client: &Openstack) -> Result<Option<Self>> {
        let Some(stack) = client.show()? else { return Ok(None) };
        let resources = client.json(&["stack", "resource", "list", "--nested-depth", "2", &client.stack])?;
        let live = Self::new(&stack, &resources);
        ensure!(
            ["node_name_prefix", "number_of_masters", "kube_certs_path"]
                .iter()
                .all(|it| live.parameters.contains_key(*it)),
            "kubekiln did not render the stack {}; check the name",
            live.name
        );
        Ok(Some(live))
    }

    pub fn new(stack: &Value, resources: &Value) -> Self {
        let name = text(&stack["stack_name"]).to_owned();
        let resource = |it: &Value| {
            // A nested stack is named after its parent, its resource and a random word.
            let nested = text(&it["stack_name"]).strip_prefix(&name).unwrap_or_default();
            let path = nested.split('-').skip(1).step_by(2).chain([text(&it["resource_name"])]);
            let [id, status] = ["physical_resource_id", "resource_status"].map(|key| text(&it[key]).to_owned());
            Resource { path: path.map(str::to_owned).collect(), id, status }
        };
        let output = |key: &str| {
            items(&stack["outputs"]).find(|it| it["output_key"] == key).map_or(&Value::Null, |it| &it["output_value"])
        };
        let parameters = stack["parameters"].as_object().into_iter().flatten();
        let mut live = Self {
            resources: items(resources).map(resource).collect(),
            status: text(&stack["stack_status"]).to_owned(),
            reason: text(&stack["stack_status_reason"]).to_owned(),
            tags: items(&stack["tags"]).map(|it| text(it).to_owned()).collect(),
            parameters: parameters.map(|(name, value)| (name.clone(), as_text(value))).collect(),
            api_address: text(output("api_address")).to_owned(),
            name: name.clone(),
            ..Self::default()
        };
        let indexes = live.resources.iter().filter_map(|it| match &it.path[..] {
            [group, index] => Some((Group(group.clone()), index.parse().ok()?)),
            _ => None,
        });
        let members: BTreeSet<(Group, u32)> = indexes.collect();
        // After an update that failed, a group may outlive its parameters.
        for (group, index) in
            members.iter().filter(|(it, _)| ["kube_m", "pool_"].iter().any(|start| it.0.starts_with(start)))
        {
            let position = members.range((group.clone(), 0)..(group.clone(), *index)).count();
            let address = |list: String, key: &str| match group.pool() {
                Some(pool) => text(&output("pools")[pool][index.to_string()][key]).parse().ok(),
                None => text(&output(&list)[position]).parse().ok(),
            };
            let addresses = (address(group.0.clone(), "public_ip"), address(format!("{}_private", group.0), "ip"));
            live.servers.push(live.server_at(group, *index, addresses));
        }
        live
    }

    fn server_at(
        &self,
        group: &Group,
        index: u32,
        (address, private_address): (Option<IpAddr>, Option<IpAddr>),
    ) -> Server {
        let part = |name: &str| self.resource(&[&group.0, &index.to_string(), name]);
        let server = part("kube-master").or(part("kube-minion"));
        let id = server.map(|it| it.id.clone()).unwrap_or_default();
        Server {
            name: group.server_name(self.parameter("node_name_prefix"), index),
            group: group.clone(),
            index,
            has_booted: !id.is_empty() && server.is_some_and(|it| it.status != "CREATE_FAILED"),
            id,
            address,
            private_address,
            lacks_signal: part("wait_condition")
                .is_some_and(|it| ["CREATE_FAILED", "UPDATE_FAILED"].contains(&it.status.as_str())),
            remembers_flavor: part("made_from").is_some_and(|it| !it.id.is_empty()),
            has_etcd_volume: part("etcd_volume").is_some_and(|it| !it.id.is_empty()),
        }
    }

    pub fn read_retired(&mut self, client: &Openstack) -> Result<()> {
        let groups = Group::all(self.parameters.keys());
        let exists =
            |group: &&Group| !group.is_masters() && self.resource(&[&group.0]).is_some_and(|it| !it.id.is_empty());
        let retired = at_once(&Vec::from_iter(groups.iter().filter(exists)), |group| {
            let shown = client.json(&["stack", "resource", "show", &client.stack, &group.0])?;
            let indexes = items(&shown["attributes"]["removed_rsrc_list"]).filter_map(|it| text(it).parse().ok());
            Ok(((*group).clone(), indexes.collect()))
        })?;
        self.retired = retired.into_iter().collect();
        Ok(())
    }

    pub fn parameter(&self, name: &str) -> &str {
        self.parameters.get(name).map_or("", String::as_str)
    }

    /// The entries of a list parameter.
    pub fn list(&self, name: &str) -> impl Iterator<Item = &str> {
        self.parameter(name).split(',').filter(|entry| !entry.is_empty())
    }

    pub fn resource(&self, path: &[&str]) -> Option<&Resource> {
        self.resources.iter().find(|it| it.path == path)
    }

    /// The ID or the name of the stack that a resource is in.
    pub fn stack_of(&self, path: &[String]) -> &str {
        let parent = self.resources.iter().find(|it| it.path == path[..path.len() - 1]);
        parent.map_or(&self.name, |it| &it.id)
    }

    pub fn members<'a>(&'a self, group: &Group) -> impl Iterator<Item = &'a Server> {
        self.servers.iter().filter(move |server| server.group == *group)
    }

    pub fn server(&self, name: &str) -> Option<&Server> {
        self.servers.iter().find(|server| server.name == name)
    }

    pub fn has_running_master(&self) -> bool {
        self.servers.iter().any(|server| server.group.is_masters() && server.has_booted)
    }

    /// Heat would let an update cancel the one that is under way.
    pub fn require_idle(&self) -> Result<()> {
        let Self { name, status, .. } = self;
        if status.ends_with("IN_PROGRESS") {
            bail!(
                "the stack {name} is busy: it is {status}. Run this again once `openstack stack show {name}` says that it has ended"
            );
        }
        ensure!(
            !status.starts_with("SUSPEND"),
            "the stack {name} is suspended; run `openstack stack resume {name}` first"
        );
        ensure!(
            !status.starts_with("DELETE"),
            "the stack {name} is half deleted; finish that with `openstack stack delete {name}`"
        );
        Ok(())
    }
}
