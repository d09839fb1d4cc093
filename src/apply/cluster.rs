//! What the masters are asked about the whole cluster, and asked to do.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Result, bail};
use serde::Deserialize;

use super::ssh::{Answer, Call, Ssh};
use crate::kubernetes::Version;
use crate::text::joined;

pub const QUERIES: &str =
    concat!(include_str!("../../templates/script/ask.sh"), "\n", include_str!("../../templates/script/queries.sh"));
/// Long enough to type a passphrase, or to check a host key.
pub const QUERY_LIMIT: Duration = Duration::from_secs(180);
/// The exit status of a master that cannot answer, although another might.
const ASK_ANOTHER: i32 = 3;

/// A node as the API knows it.
#[derive(Clone, Deserialize)]
pub struct Registered {
    pub name: String,
    address: String,
    version: String,
    pub pool: Option<String>,
    pub is_cordoned: bool,
    is_marked: bool,
}

impl Registered {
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

/// A voting member of etcd.
pub struct Member {
    pub name: String,
    pub is_healthy: bool,
    /// Whether the API server on the same master is ready.
    pub serves_api: bool,
}

pub struct Cluster<'a> {
    pub ssh: &'a Ssh,
    /// The masters' addresses, in the order in which they are asked.
    pub masters: Vec<String>,
}

impl Cluster<'_> {
    /// The answer of the first master that can give one.
    fn ask(&self, question: &[&str], limit: Duration, hear: &dyn Fn(&str)) -> Result<Answer> {
        let arguments: Vec<String> = question.iter().map(ToString::to_string).collect();
        let mut excuses = Vec::new();
        for address in &self.masters {
            let answer = self.ssh.run(&Call { address, script: QUERIES, arguments: &arguments, limit }, hear)?;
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
        let answer = self.ask(&["nodes"], QUERY_LIMIT, &|_| {})?;
        Ok(answer.facts("node").map(serde_json::from_str).collect::<Result<_, _>>()?)
    }

    pub fn members(&self) -> Result<Vec<Member>> {
        let member = |fact: &str| match fact.split(' ').collect::<Vec<_>>()[..] {
            [name, etcd, api] => {
                Some(Member { name: name.to_owned(), is_healthy: etcd == "up", serves_api: api == "up" })
            }
            _ => None,
        };
        Ok(self.ask(&["members"], QUERY_LIMIT, &|_| {})?.facts("member").filter_map(member).collect())
    }

    pub fn cordon(&self, node: &str) -> Result<()> {
        self.ask(&["cordon", node], QUERY_LIMIT, &|_| {}).map(drop)
    }

    pub fn uncordon(&self, node: &str) -> Result<()> {
        self.ask(&["uncordon", node], QUERY_LIMIT, &|_| {}).map(drop)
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
