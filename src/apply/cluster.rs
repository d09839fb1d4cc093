//! What the masters are asked about the whole cluster, and asked to do.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::api::{items, text};
use super::protocol::{Event, Member};
use super::ssh::{Answer, QUERY_LIMIT, Ssh};
use crate::kubernetes::Version;
use crate::resolve::POOL_LABEL;
use crate::text::joined;

/// This annotation tells a later run that kubekiln, and not a person, took the node out of service.
const MARK: &str = "kubekiln.io/cordoned";
/// The exit status of a master that cannot answer, although another might.
const ASK_ANOTHER: i32 = 3;

/// A node as the API knows it.
#[derive(Clone)]
pub struct Registered {
    pub name: String,
    address: String,
    version: String,
    pub pool: Option<String>,
    pub is_cordoned: bool,
    is_marked: bool,
}

impl Registered {
    fn new(node: &Value) -> Option<Self> {
        let address = items(&node["status"]["addresses"]).find(|it| it["type"] == "InternalIP");
        Some(Self {
            name: node["metadata"]["name"].as_str()?.to_owned(),
            address: address.map_or("", |it| text(&it["address"])).to_owned(),
            version: text(&node["status"]["nodeInfo"]["kubeletVersion"]).to_owned(),
            pool: node["metadata"]["labels"][POOL_LABEL].as_str().map(str::to_owned),
            is_cordoned: node["spec"]["unschedulable"] == true,
            is_marked: !node["metadata"]["annotations"][MARK].is_null(),
        })
    }

    /// A kubelet reports this itself, so nothing but an address may reach ssh's command line.
    pub fn address(&self) -> Option<IpAddr> {
        self.address.parse().ok()
    }

    pub fn version(&self) -> Option<Version> {
        Version::parse(&self.version)
    }

    /// Whether an earlier run cordoned it and did not get to undo that.
    pub fn awaits_uncordon(&self) -> bool {
        self.is_marked
    }
}

pub struct Cluster<'a> {
    pub ssh: &'a Ssh,
    /// The masters' addresses, in the order in which they are asked.
    pub masters: Vec<String>,
}

impl Cluster<'_> {
    /// The answer of the first master that can give one.
    pub fn ask(&self, question: &[&str], limit: Duration, hear: &dyn Fn(&str)) -> Result<Answer> {
        let mut excuses = Vec::new();
        for address in &self.masters {
            let answer = self.ssh.query(address, question, limit, hear)?;
            if answer.succeeded() {
                return Ok(answer);
            }
            if !answer.lost_connection() && answer.status != Some(ASK_ANOTHER) {
                bail!("{}", answer.reason());
            }
            excuses.push(format!("{address}: {}", answer.reason()));
        }
        if excuses.is_empty() {
            bail!("no master has a known address; name one with --master");
        }
        bail!("no master answers ({})", joined(excuses, "; "))
    }

    pub fn nodes(&self) -> Result<Vec<Registered>> {
        self.list("/api/v1/nodes", None, Registered::new)
    }

    pub fn members(&self) -> Result<Vec<Member>> {
        let events = self.ask(&["members"], QUERY_LIMIT, &|_| {})?.events.into_iter();
        Ok(events.filter_map(|event| if let Event::Member(member) = event { Some(member) } else { None }).collect())
    }

    pub fn cordon(&self, node: &str, is_cordoned: bool) -> Result<()> {
        let (mark, unschedulable) = is_cordoned.then_some(("by apply", true)).unzip();
        let patch = json!({"metadata": {"annotations": {MARK: mark}}, "spec": {"unschedulable": unschedulable}});
        self.patch(&format!("/api/v1/nodes/{node}"), &patch)
    }

    pub fn drain(&self, node: &str, force: bool, limit: Duration, hear: &dyn Fn(&str)) -> Result<()> {
        let options = [format!("--timeout={}s", limit.as_secs()), format!("--force={force}")];
        self.ask(&["drain", node, &options[0], &options[1]], limit + QUERY_LIMIT, hear).map(drop)
    }
}

/// Why the cluster cannot do without this master now, if it cannot.
pub fn why_needed(members: &[Member], master: &str) -> Option<String> {
    let others: Vec<&Member> = members.iter().filter(|member| member.name != master).collect();
    // One or two members have no majority to spare at any time. Their update takes the API away for a moment.
    let needed = (members.len() / 2 + 1).min(members.len().saturating_sub(1));
    // Any member could be this master under another name.
    let unsure = usize::from(others.len() == members.len());
    let names =
        |is_meant: fn(&Member) -> bool| joined(others.iter().filter(|it| is_meant(it)).map(|it| &it.name), ", ");
    if members.is_empty() {
        Some("etcd lists no members".to_owned())
    } else if others.iter().filter(|member| member.is_healthy).count() < needed + unsure {
        Some(format!("etcd has no majority without {master}: it is not healthy on {}", names(|it| !it.is_healthy)))
    } else if members.len() > 1 && !others.iter().any(|member| member.serves_api) {
        Some(format!("no API server would be left without {master}: it is not ready on {}", names(|_| true)))
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A letter for each member: `h`ealthy, `d`own, or with only `e`tcd up.
    fn is_spare(states: &str, master: usize) -> bool {
        let member =
            |(index, state)| Member { name: format!("{index}"), is_healthy: state != 'd', serves_api: state == 'h' };
        why_needed(&states.chars().enumerate().map(member).collect::<Vec<_>>(), &master.to_string()).is_none()
    }

    #[test]
    fn a_master_is_spare_while_the_others_are_a_majority() {
        for (states, master, expected) in [
            ("hhh", 0, true),
            ("hhd", 0, false),
            ("hhd", 2, true),
            ("hdd", 1, false),
            ("hee", 0, false),
            ("hhhhd", 0, true),
            ("hhhdd", 0, false),
            ("hhhd", 0, false),
            ("hh", 0, true),
            ("hd", 0, false),
            ("d", 0, true),
            ("hhd", 9, false),
            ("", 0, false),
        ] {
            assert_eq!(is_spare(states, master), expected, "{states} without {master}");
        }
    }
}
