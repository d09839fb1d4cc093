//! Carries out one node's plan: the drain, the cluster's steps, and the node's own between them.

use std::fmt;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::cluster::Cluster;
use super::configs::Configs;
use super::node::Node;
use super::protocol::{Ending, Event};
use super::rotation::{Keys, Rotation};
use super::ssh::{Answer, Call};
use super::{Drain, Options};
use crate::change::ClusterStep;
use crate::format::script;

const PAUSE: Duration = Duration::from_secs(2);
/// A node waits a minute for the new login.
const LOGIN_LIMIT: Duration = Duration::from_secs(50);
/// What firmware may take of a reboot.
const SLOWEST_BOOT: Duration = Duration::from_secs(900);
/// A runner waits for downloads, for health, for the add-ons and perhaps for a rollback. Each has a limit of its own.
pub const LONGEST_SCRIPT: Duration = Duration::from_secs(2 * 3600);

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
    RolledBack(String),
    Failed(String),
}

impl Standing {
    pub fn cause(&self) -> Option<&str> {
        match self {
            Self::Blocked(cause) | Self::RolledBack(cause) | Self::Failed(cause) => Some(cause),
            Self::UpToDate
            | Self::Updated
            | Self::Rebooted
            | Self::NeedsReboot
            | Self::LeftAlone
            | Self::NotStarted => None,
        }
    }

    pub fn is_failure(&self) -> bool {
        self.cause().is_some()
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
            Self::Blocked(cause) => write!(f, "not started: {cause}"),
            Self::RolledBack(cause) => write!(f, "rolled back, and healthy with its old files: {cause}"),
            Self::Failed(cause) => write!(f, "failed: {cause}"),
        }
    }
}

#[derive(Clone)]
pub struct Outcome {
    pub standing: Standing,
    /// Where on the node etcd was saved.
    pub snapshot: Option<String>,
    /// What the node could not prove, or has left for later.
    pub notes: Vec<String>,
}

impl From<Standing> for Outcome {
    fn from(standing: Standing) -> Self {
        Self { standing, snapshot: None, notes: Vec::new() }
    }
}

/// All that one node's update needs, in a form that another thread can have.
pub struct Update<'a> {
    node: &'a Node,
    script: String,
    keys: Keys,
    cluster: &'a Cluster<'a>,
    options: &'a Options,
    tell: &'a (dyn Fn(&str, &str) + Sync),
}

impl<'a> Update<'a> {
    pub fn new(
        node: &'a Node,
        configs: &mut Configs,
        (cluster, options): (&'a Cluster<'a>, &'a Options),
        tell: &'a (dyn Fn(&str, &str) + Sync),
    ) -> Result<Self> {
        let config = &configs.wanted(node)?.config;
        let script = node.planned().map(|it| script::exact(&node.name, &it.plan, config, (&it.probe, &it.digest)));
        Ok(Self { node, script: script.unwrap_or_default(), keys: Keys::of(config), cluster, options, tell })
    }

    fn hear(&self, line: &str) {
        (self.tell)(&self.node.name, line);
    }

    pub fn run(&self) -> Result<Outcome> {
        let node = self.node;
        // A node that a person has cordoned stays so.
        let cordons = node.drains(self.options) && !node.registered.as_ref().is_some_and(|it| it.is_cordoned);
        let mut outcome = match self.drain(cordons) {
            Ok(()) => self.change()?,
            Err(error) => Standing::Blocked(format!("it cannot be drained: {error:#}; see --drain")).into(),
        };
        if cordons || node.awaits_uncordon() {
            outcome.standing = match outcome.standing {
                Standing::Failed(cause) => Standing::Failed(format!("{cause}; it stays cordoned")),
                standing => match self.cluster.cordon(&node.name, false) {
                    Ok(()) => standing,
                    Err(_) if standing.is_failure() => standing,
                    Err(error) => Standing::Failed(format!("it is updated, but still cordoned: {error:#}")),
                },
            };
        }
        Ok(outcome)
    }

    fn drain(&self, cordons: bool) -> Result<()> {
        if !self.node.drains(self.options) {
            return Ok(());
        }
        self.hear("draining");
        if cordons {
            self.cluster.cordon(&self.node.name, true)?;
        }
        let is_forced = self.options.drain == Drain::Force;
        self.cluster.drain(&self.node.name, is_forced, self.options.patience, &|line| self.hear(line))
    }

    fn change(&self) -> Result<Outcome> {
        let Some(planned) = self.node.planned() else { return Ok(Standing::LeftAlone.into()) };
        let recorded = planned.record.iter().try_for_each(|claim| self.cluster.record(&self.node.name, Some(claim)));
        if let Err(error) = recorded.and_then(|()| self.rotate(&planned.plan.before)) {
            return Ok(Standing::Blocked(format!("{error:#}")).into());
        }
        let mut outcome = if self.node.runs(self.options) { self.run_steps()? } else { Standing::Updated.into() };
        if !outcome.standing.is_failure() {
            if let Err(error) = self.rotate(&planned.plan.after) {
                outcome.standing = Standing::Failed(format!("it has its new keys, but {error:#}"));
            } else if let Err(error) = self.cluster.edit_node(&self.node.name, &planned.plan.marks) {
                outcome.standing =
                    Standing::Failed(format!("it has its new files, but its Node is not updated: {error:#}"));
            } else if outcome.standing == Standing::Updated && self.node.needs_reboot() {
                outcome.standing = Standing::NeedsReboot;
            }
        }
        Ok(outcome)
    }

    fn rotate(&self, steps: &[ClusterStep]) -> Result<()> {
        let hear = |line: &str| self.hear(line);
        let rotation = Rotation::new(self.node, &self.keys, &self.options.ssh, &hear);
        steps.iter().try_for_each(|step| rotation.take(*step))
    }

    fn run_steps(&self) -> Result<Outcome> {
        let Self { node, options, script, .. } = self;
        let arguments = &options.runner_arguments("update", node.reboots(options));
        let call = Call::new(&node.address, script, arguments, LONGEST_SCRIPT + 3 * options.patience);
        let watch = |event: &Event| {
            if matches!(event, Event::AwaitsLogin) {
                self.log_in_again();
            }
        };
        let answer = options.ssh.watch(&call, &|line| self.hear(line), &watch)?;
        let standing = match answer.ending() {
            Some(Ending::Updated) if node.reboots(options) && (answer.succeeded() || answer.lost_connection()) => {
                self.await_ending(2 * (SLOWEST_BOOT + options.patience), "it has not come back from its reboot")?
            }
            Some(ending) => ending.into(),
            None if answer.status == Some(2) => Standing::Blocked(answer.reason()),
            None if answer.lost_connection() && answer.has(|event| matches!(event, Event::Began)) => {
                self.hear(&format!("the connection was lost ({}); asking how the update ends", answer.reason()));
                self.await_ending(3 * options.patience + LOGIN_LIMIT, "the connection was lost, and it goes on alone")?
            }
            None if answer.lost_connection() => {
                Standing::Failed(format!("the connection was lost ({})", answer.reason()))
            }
            // Something killed the runner, so the node's watch undoes the change.
            None if answer.has(|event| matches!(event, Event::Began)) => {
                self.await_ending(3 * options.patience, &answer.reason())?
            }
            None => Standing::Failed(answer.reason()),
        };
        let saved = |event: &Event| if let Event::Snapshot(path) = event { Some(path.clone()) } else { None };
        let notes = answer.output.iter().filter_map(|line| line.strip_prefix("note: ")).map(str::to_owned).collect();
        Ok(Outcome { standing, snapshot: answer.events.iter().find_map(saved), notes })
    }

    /// This is what the node waits for, before it keeps a change that could lock its operator out.
    fn check_in(&self) -> Result<Answer> {
        self.options.ssh.afresh().query(&self.node.address, &["check_in"], LOGIN_LIMIT, &|_| {})
    }

    /// A restarted sshd may need a moment. More tries could get the operator's address banned.
    fn log_in_again(&self) {
        for _ in 0..3 {
            match self.check_in() {
                Ok(answer) if !answer.succeeded() => self.hear(&format!("cannot log in again: {}", answer.reason())),
                _ => return,
            }
            sleep(PAUSE);
        }
    }

    /// `otherwise` is the cause if the node gives none in time.
    fn await_ending(&self, limit: Duration, otherwise: &str) -> Result<Standing> {
        let deadline = Instant::now() + limit;
        while Instant::now() < deadline {
            sleep(PAUSE);
            if let Some(ending) = self.check_in()?.ending() {
                return Ok(ending.into());
            }
        }
        Ok(Standing::Failed(otherwise.to_owned()))
    }
}

impl From<&Ending> for Standing {
    fn from(ending: &Ending) -> Self {
        match ending {
            Ending::Updated => Self::Updated,
            Ending::Rebooted => Self::Rebooted,
            Ending::RolledBack(cause) => Self::RolledBack(cause.clone()),
            Ending::Failed(cause) => Self::Failed(cause.clone()),
        }
    }
}
