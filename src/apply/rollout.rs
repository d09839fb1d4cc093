//! Updates the nodes: the masters one at a time, and then the minions in batches.

use std::fmt;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::cluster::{Cluster, why_needed};
use super::configs::Configs;
use super::fleet::{Finding, Fleet, Node};
use super::ssh::{Answer, Call, at_once};
use super::turn::Turn;
use super::{Drain, Options};

const PAUSE: Duration = Duration::from_secs(3);
/// How long the masters may take to be healthy again, after one of them has restarted.
const LONGEST_RECOVERY: Duration = Duration::from_secs(60);
/// What firmware may take of a reboot.
const SLOWEST_BOOT: Duration = Duration::from_secs(900);
/// A script waits for downloads, for health, for the add-ons and perhaps for a rollback. Each has a limit of its own.
const LONGEST_SCRIPT: Duration = Duration::from_secs(2 * 3600);

/// Where a node stands after a run.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Standing {
    UpToDate,
    Updated,
    Rebooted,
    NeedsReboot,
    LeftAlone,
    NotStarted,
    /// It was not touched, for this reason.
    Blocked(String),
    RolledBack,
    Failed(String),
}

impl Standing {
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Blocked(_) | Self::RolledBack | Self::Failed(_))
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UpToDate => f.write_str("up to date"),
            Self::Updated => f.write_str("updated"),
            Self::Rebooted => f.write_str("updated and rebooted"),
            Self::NeedsReboot => f.write_str("has the new files, and needs a reboot"),
            Self::LeftAlone => f.write_str("left alone"),
            Self::NotStarted => f.write_str("not started"),
            Self::Blocked(reason) => write!(f, "not started: {reason}"),
            Self::RolledBack => f.write_str("rolled back, and healthy with its old files"),
            Self::Failed(reason) => write!(f, "failed: {reason}"),
        }
    }
}

pub struct Rollout<'a> {
    pub fleet: &'a Fleet<'a>,
    pub options: &'a Options,
    /// Takes a node's name and a line of progress.
    pub tell: &'a (dyn Fn(&str, &str) + Sync),
}

impl<'a> Rollout<'a> {
    /// Stops at the first failure. Nothing is remembered here: the next run asks the nodes where they stand.
    pub fn run(&self, configs: &mut Configs) -> Vec<(&'a Node, Standing)> {
        let mut standings: Vec<_> = self.fleet.chosen().map(|node| (node, self.at_first(node))).collect();
        let mut waiting: Vec<&Node> = self.fleet.chosen().filter(|node| node.has_work(self.options)).collect();
        let total = waiting.len();
        let mut turn = Turn::new(self.fleet);
        while !waiting.is_empty() && !standings.iter().any(|(_, standing)| standing.is_failure()) {
            let done = total - waiting.len();
            let (batch, outcomes) = match self.next_batch(&mut waiting, &mut turn) {
                Ok(batch) => {
                    for (index, node) in batch.iter().enumerate() {
                        (self.tell)(&node.name, &format!("starting, as {} of {total}", done + index + 1));
                    }
                    let outcomes = self.update_batch(&batch, configs);
                    let failed = |error| vec![Standing::Failed(format!("{error:#}")); batch.len()];
                    (batch.clone(), outcomes.unwrap_or_else(failed))
                }
                Err(reason) => (vec![waiting[0]], vec![Standing::Blocked(reason)]),
            };
            for (node, outcome) in batch.into_iter().zip(outcomes) {
                standings.iter_mut().filter(|(other, _)| other.name == node.name).for_each(|it| it.1 = outcome.clone());
            }
        }
        turn.release();
        standings
    }

    fn at_first(&self, node: &Node) -> Standing {
        match node.finding {
            Finding::Planned(_) if node.has_work(self.options) => Standing::NotStarted,
            Finding::Planned(_) if node.says("needs-reboot") => Standing::NeedsReboot,
            Finding::Planned(_) => Standing::UpToDate,
            _ => Standing::LeftAlone,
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
        let disturbs = first.says("restarts") || first.reboots(self.options) || turn.has_waited;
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
                    if !master.says("live") && !members.iter().any(|it| it.name == master.name && it.is_healthy) =>
                {
                    None
                }
                Ok(members) => why_needed(members, &master.name),
                Err(_) if is_alone || !master.says("live") => None,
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

    fn update_batch(&self, batch: &[&Node], configs: &mut Configs) -> Result<Vec<Standing>> {
        let script = |node: &Node| configs.script(node.config.as_deref().unwrap_or_default(), &node.variant);
        let scripts = batch.iter().copied().map(script).collect::<Result<Vec<_>>>()?;
        let jobs: Vec<_> = batch.iter().zip(&scripts).collect();
        at_once(&jobs, |(node, script)| self.update(node, script))
    }

    fn update(&self, node: &Node, script: &str) -> Result<Standing> {
        let cluster: &Cluster = &self.fleet.cluster;
        let hear = |line: &str| (self.tell)(&node.name, line);
        // A node that a person has cordoned stays so.
        let cordons = node.drains(self.options) && !node.registered.as_ref().is_some_and(|it| it.is_cordoned);
        let standing = match self.drain(node, cordons, &hear) {
            Ok(()) => self.run_script(node, script, &hear)?,
            Err(error) => Standing::Blocked(format!("it cannot be drained: {error:#}; see --drain")),
        };
        if !cordons && !node.awaits_uncordon() {
            return Ok(standing);
        }
        Ok(match standing {
            Standing::Failed(reason) => Standing::Failed(format!("{reason}; it stays cordoned")),
            _ => match cluster.uncordon(&node.name) {
                Ok(()) => standing,
                Err(_) if standing.is_failure() => standing,
                Err(error) => Standing::Failed(format!("it is updated, but still cordoned: {error:#}")),
            },
        })
    }

    fn drain(&self, node: &Node, cordons: bool, hear: &dyn Fn(&str)) -> Result<()> {
        if !node.drains(self.options) {
            return Ok(());
        }
        hear("draining");
        if cordons {
            self.fleet.cluster.cordon(&node.name)?;
        }
        self.fleet.cluster.drain(&node.name, self.options.drain == Drain::Force, self.options.patience, hear)
    }

    fn call(&self, node: &Node, script: &str, may_reboot: bool, hear: &dyn Fn(&str)) -> Result<Answer> {
        let arguments = &self.options.script_options(may_reboot);
        let limit = LONGEST_SCRIPT + 3 * self.options.patience;
        self.options.ssh.run(&Call { address: &node.address, script, arguments, limit }, hear)
    }

    fn run_script(&self, node: &Node, script: &str, hear: &dyn Fn(&str)) -> Result<Standing> {
        let answer = self.call(node, script, node.reboots(self.options), hear)?;
        Ok(match answer.status {
            _ if answer.says("rebooting") => self.await_return(node, script, hear)?,
            Some(0) if answer.says("needs-reboot") => Standing::NeedsReboot,
            Some(0) => Standing::Updated,
            Some(2) => Standing::Blocked(answer.reason()),
            _ if answer.says("rolled-back") => Standing::RolledBack,
            _ if answer.lost_connection() => {
                Standing::Failed(format!("the connection was lost, and its script goes on alone ({})", answer.reason()))
            }
            _ => Standing::Failed(answer.reason()),
        })
    }

    /// After the reboot, the script itself waits for all that was healthy before.
    fn await_return(&self, node: &Node, script: &str, hear: &dyn Fn(&str)) -> Result<Standing> {
        let limit = SLOWEST_BOOT + self.options.patience;
        let deadline = Instant::now() + limit;
        while Instant::now() < deadline {
            sleep(PAUSE);
            let answer = self.call(node, script, false, &|_| {})?;
            let has_settled = answer.succeeded() && !answer.says("needs-reboot");
            if has_settled || (answer.says("back") && !answer.lost_connection()) {
                answer.output.iter().chain(&answer.errors).for_each(|line| hear(line));
                return Ok(if answer.succeeded() { Standing::Rebooted } else { Standing::Failed(answer.reason()) });
            }
        }
        Ok(Standing::Failed(format!("it is not back {} minutes after its reboot began", limit.as_secs() / 60)))
    }
}
