//! Brings running nodes to their config, by running their update scripts over ssh.
//!
//! A script decides what its node has to do, waits for health and rolls back. This decides the order, and what only a
//! view of the whole cluster can: whether etcd can spare a master, and whether a minion must be drained.

mod cluster;
mod configs;
mod fleet;
mod mask;
mod plan;
mod rollout;
mod ssh;
mod stack;
mod stack_values;
mod survey;
mod turn;

use std::time::Duration;

pub use configs::Configs;
pub use fleet::{Finding, Fleet, Node};
pub use plan::{describe, missing_machines, names, objections};
pub use rollout::{Rollout, Standing};
pub use ssh::Ssh;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Drain {
    /// Before a new minor release or a reboot. A pod that no controller would start again stops the run
    Auto,
    /// The same, and such pods are deleted
    Force,
    /// Never
    Never,
}

pub struct Options {
    pub ssh: Ssh,
    /// The address of a master to ask first.
    pub master: Option<String>,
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
    fn chooses_name(&self, name: &str, pool: Option<&str>) -> bool {
        (self.nodes.is_empty() && self.pools.is_empty())
            || self.nodes.iter().any(|chosen| chosen == name)
            || self.pools.iter().any(|chosen| Some(chosen.as_str()) == pool)
    }

    fn chooses(&self, node: &Node) -> bool {
        [&node.name].into_iter().chain(&node.config).any(|name| self.chooses_name(name, node.pool.as_deref()))
    }

    fn script_options(&self, may_reboot: bool) -> Vec<String> {
        let patience = self.patience.as_secs().to_string();
        let always = ["--facts", "--patience", &patience].into_iter();
        let chosen = [(self.holds_back, "--hold-back"), (may_reboot, "--reboot")].into_iter();
        always.chain(chosen.filter_map(|(is_on, option)| is_on.then_some(option))).map(str::to_owned).collect()
    }
}
