//! Brings a running cluster to its parameters, over ssh. `status`, `reboot`, `remove`, `replace`, `backup` and `restore` are here too.
//!
//! It probes each node, has `change` make its plan, and sends that to the node's runner. What it adds is what only a view
//! of the whole cluster can decide: the order, and whether etcd can spare a master.

pub mod addons;
mod api;
mod backup;
mod cluster;
mod configs;
mod discovery;
mod examination;
mod fleet;
mod health;
pub mod heat;
mod kubeadm;
mod mask;
mod members;
mod node;
pub mod openstack;
mod overview;
mod planned;
pub mod preflight;
mod problem;
mod protocol;
mod pruning;
mod records;
pub mod recovery;
mod registered;
mod remove;
pub mod report;
pub mod restore;
mod rollout;
mod rotation;
mod ssh;
mod stack;
mod stack_values;
mod status;
mod survey;
mod turn;
mod update;
mod variant;
pub mod verifying;

use std::time::Duration;

pub use backup::Source;
pub use cluster::Cluster;
pub use configs::Configs;
pub use fleet::Fleet;
pub use mask::Mask;
pub use node::{Finding, Node};
pub use overview::{cluster_steps, describe, missing_machines, names, objections};
pub use remove::Removal;
pub use restore::Restore;
pub use rollout::Rollout;
pub use ssh::Ssh;
pub use stack::NoMasterAnswers;
pub use status::Status;
pub use update::Standing;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Drain {
    /// Before a new minor release, a reboot or another change that pods cannot stay through. A pod that no controller would start again stops the run
    Auto,
    /// The same, and such pods are deleted
    Force,
    /// Never
    Never,
}

/// What the nodes are examined for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Apply,
    /// Each plan is only a reboot.
    Reboot,
    /// Each node also says how it is, and none is waited for.
    Status,
    /// Only the masters count.
    Masters,
}

#[derive(Clone)]
pub struct Options {
    pub purpose: Purpose,
    pub ssh: Ssh,
    /// The address of a master to ask first.
    pub master: Option<String>,
    /// For the stack of `--stack`.
    pub openstack: Option<heat::Openstack>,
    /// With no node and no pool, all nodes are chosen.
    pub nodes: Vec<String>,
    pub pools: Vec<String>,
    pub skipped: Vec<String>,
    pub holds_back: bool,
    pub reboots: bool,
    pub drain: Drain,
    pub batch: usize,
    pub patience: Duration,
}

impl Options {
    /// For all nodes, with no stack.
    pub fn new(purpose: Purpose, ssh: Ssh) -> Self {
        Self {
            purpose,
            ssh,
            master: None,
            openstack: None,
            nodes: Vec::new(),
            pools: Vec::new(),
            skipped: Vec::new(),
            holds_back: false,
            reboots: false,
            drain: Drain::Auto,
            batch: 1,
            patience: Duration::ZERO,
        }
    }

    fn chooses_name(&self, name: &str, pool: Option<&str>) -> bool {
        (self.nodes.is_empty() && self.pools.is_empty())
            || self.nodes.iter().any(|chosen| chosen == name)
            || self.pools.iter().any(|chosen| Some(chosen.as_str()) == pool)
    }

    fn chooses(&self, node: &Node) -> bool {
        if self.purpose == Purpose::Masters {
            return node.is_master;
        }
        [&node.name].into_iter().chain(&node.config).any(|name| self.chooses_name(name, node.pool.as_deref()))
    }

    /// `task` is `prepare` or `update`.
    fn runner_arguments(&self, task: &str, may_reboot: bool) -> Vec<String> {
        let patience = self.patience.as_secs().to_string();
        [task, "--patience", &patience].into_iter().chain(may_reboot.then_some("--reboot")).map(str::to_owned).collect()
    }
}
