//! Updates the nodes: the masters one at a time, and then the minions in batches.

use std::collections::HashMap;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Options;
use super::configs::Configs;
use super::fleet::Fleet;
use super::members::why_needed;
use super::node::Node;
use super::ssh::at_once;
use super::turn::Turn;
use super::update::{Outcome, Standing, Update};
use crate::change::Plan;

const PAUSE: Duration = Duration::from_secs(3);
/// How long the masters may take to be healthy again, after one of them has restarted.
const LONGEST_RECOVERY: Duration = Duration::from_secs(60);

/// The objects that are still ending, or why one was not deleted. `None` if the run stopped before.
pub type Pruned = Option<Result<Vec<String>, String>>;

pub struct Rollout<'a> {
    pub fleet: &'a Fleet<'a>,
    pub options: &'a Options,
    /// Takes a node's name and a line of progress.
    pub tell: &'a (dyn Fn(&str, &str) + Sync),
}

impl<'a> Rollout<'a> {
    /// Stops at the first failure. Nothing is remembered here: the next run asks the nodes where they stand.
    pub fn run(&self, configs: &mut Configs) -> (Vec<(&'a Node, Outcome)>, Pruned) {
        let mut reached = HashMap::<&str, Outcome>::new();
        let mut has_failed = false;
        let mut waiting: Vec<&Node> = self.fleet.chosen().filter(|node| node.has_work(self.options)).collect();
        let total = waiting.len();
        let mut turn = Turn::new(self.fleet);
        let mut pruned = None;
        while !has_failed {
            // No master has the old add-ons any more.
            if pruned.is_none() && waiting.first().is_none_or(|node| !node.is_master) {
                let outcome = self.fleet.pruning.carry_out(&self.fleet.cluster, &|line| (self.tell)("cluster", line));
                has_failed = pruned.insert(outcome.map_err(|error| format!("{error:#}"))).is_err();
            }
            if waiting.is_empty() || has_failed {
                break;
            }
            let done = total - waiting.len();
            let (batch, outcomes) = match self.next_batch(&mut waiting, &mut turn) {
                Ok(batch) => {
                    for (index, node) in batch.iter().enumerate() {
                        (self.tell)(&node.name, &format!("starting, as {} of {total}", done + index + 1));
                    }
                    let outcomes = self.update_batch(&batch, configs);
                    let failed = |error| vec![Standing::Failed(format!("{error:#}")).into(); batch.len()];
                    (batch.clone(), outcomes.unwrap_or_else(failed))
                }
                Err(reason) => (vec![waiting[0]], vec![Standing::Blocked(reason).into()]),
            };
            for (node, outcome) in batch.into_iter().zip(outcomes) {
                has_failed |= outcome.standing.is_failure();
                reached.insert(&node.name, outcome);
            }
        }
        turn.release();
        let outcome = |node: &'a Node| reached.remove(node.name.as_str()).unwrap_or_else(|| self.at_first(node).into());
        (self.fleet.chosen().zip(self.fleet.chosen().map(outcome)).collect(), pruned)
    }

    fn at_first(&self, node: &Node) -> Standing {
        match node.planned() {
            Some(_) if node.has_work(self.options) => Standing::NotStarted,
            Some(_) if node.needs_reboot() => Standing::NeedsReboot,
            Some(_) => Standing::UpToDate,
            None => Standing::LeftAlone,
        }
    }

    fn next_batch<'n>(&self, waiting: &mut Vec<&'n Node>, turn: &mut Turn) -> Result<Vec<&'n Node>, String> {
        match waiting.iter().take_while(|node| node.is_master).count() {
            0 => {
                turn.release();
                Ok(waiting.drain(..self.options.batch.min(waiting.len())).collect())
            }
            masters => self.spare_master(&waiting[..masters], turn).map(|index| vec![waiting.remove(index)]),
        }
    }

    /// The first of these that the cluster can do without. So a master that is down goes before the healthy ones.
    fn spare_master(&self, masters: &[&Node], turn: &mut Turn) -> Result<usize, String> {
        let first = masters[0];
        let is_alone =
            self.fleet.nodes.iter().filter(|node| node.is_master).count() == 1 && self.options.skipped.is_empty();
        let take = |turn: &mut Turn| match is_alone {
            true => Ok(()),
            false => turn.take(self.options.patience, &|line| (self.tell)(&first.name, line)),
        };
        take(turn)?;
        let disturbs = first.plans(Plan::disturbs) || first.reboots(self.options) || turn.has_waited;
        let deadline = Instant::now() + LONGEST_RECOVERY.min(self.options.patience);
        if !disturbs {
            return Ok(0);
        }
        let mut has_told = false;
        loop {
            let members = self.fleet.cluster.members();
            let objection = |master: &Node| match &members {
                // A master that has never come up takes nothing away.
                Ok(members)
                    if !master.is_live() && !members.iter().any(|it| it.name == master.name && it.is_healthy) =>
                {
                    None
                }
                Ok(members) => why_needed(members, &master.name),
                Err(_) if is_alone || !master.is_live() => None,
                Err(error) => Some(format!("the health of etcd is unknown: {error:#}")),
            };
            if let Some(index) = masters.iter().position(|master| objection(master).is_none()) {
                return Ok(index);
            }
            let reason = objection(first).unwrap_or_default();
            if Instant::now() > deadline {
                return Err(reason);
            }
            if !std::mem::replace(&mut has_told, true) {
                (self.tell)(&first.name, &format!("waiting: {reason}"));
            }
            sleep(PAUSE);
            take(turn)?;
        }
    }

    fn update_batch(&self, batch: &[&Node], configs: &mut Configs) -> Result<Vec<Outcome>> {
        let update = |node| Update::new(node, configs, (&self.fleet.cluster, self.options), self.tell);
        at_once(&batch.iter().copied().map(update).collect::<Result<Vec<_>>>()?, Update::run)
    }
}
