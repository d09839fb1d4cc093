//! A running node, and what has been found out about it.

use std::net::IpAddr;
use std::sync::Arc;

use super::problem::Problem;
use super::protocol::Ending;
use super::registered::Registered;
use super::survey::Condition;
use super::variant::Variant;
use crate::change::{Host, Plan, Refusal};
use crate::format::script::Probe;
use crate::secrets::ticket::Claim;

pub struct Node {
    pub name: String,
    /// Empty if neither the parameters nor the API give one.
    pub address: String,
    pub is_master: bool,
    /// kubekiln does not log in to such a node, even if the parameters list its successor.
    pub is_of_kubeadm: bool,
    pub pool: Option<String>,
    /// The name of its config. For a machine that only the API names, the survey finds it.
    pub config: Option<String>,
    pub variant: Variant,
    pub registered: Option<Registered>,
    /// What the masters have on record for its name.
    pub record: Option<Claim>,
    pub is_chosen: bool,
    pub finding: Finding,
    pub condition: Condition,
    pub problems: Vec<Problem>,
}

pub enum Finding {
    NotAsked,
    Unreachable(String),
    /// It is in the cluster, and no config is for it.
    Foreign(String),
    Refused(Vec<Refusal>),
    Planned(Box<Planned>),
}

impl Node {
    pub(super) fn new(name: &str, address: Option<IpAddr>) -> Self {
        Self {
            name: name.to_owned(),
            address: address.map(|address| address.to_string()).unwrap_or_default(),
            is_master: false,
            is_of_kubeadm: false,
            pool: None,
            config: None,
            variant: Variant::default(),
            registered: None,
            record: None,
            is_chosen: false,
            finding: Finding::NotAsked,
            condition: Condition::default(),
            problems: Vec::new(),
        }
    }
}

pub struct Planned {
    pub plan: Plan,
    pub host: Host,
    /// What goes on the masters' record first.
    pub record: Option<Claim>,
    /// The plan runs only while the node still gives this probe an answer with this digest.
    pub probe: Arc<Probe>,
    pub digest: String,
    pub last_update: Option<Ending>,
}
