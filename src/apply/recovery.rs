//! Waits for nodes that are on their way to being well: a master that joins, or a unit that was just started.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Options;
use super::configs::Configs;
use super::fleet::Fleet;
use super::node::{Finding, Node};
use crate::change::liveness::Liveness;

const PAUSE: Duration = Duration::from_secs(3);
/// How long a node may take that is not in the middle of its boot.
const SHORT_WAIT: Duration = Duration::from_secs(120);

/// What is still wrong, by the node's name.
pub type Unwell = Vec<(String, String)>;

/// The chosen masters that will join the running etcd without any help.
pub fn joiners(fleet: &Fleet) -> Vec<String> {
    let joins = |node: &&Node| node.is_chosen && node.condition.is_joining && !node.plans(|plan| plan.changes_keys);
    fleet.masters().filter(|_| fleet.unlisted.is_none()).filter(joins).map(|node| node.name.clone()).collect()
}

pub fn unwell(fleet: &Fleet) -> Unwell {
    let of_node = |node: &Node| {
        let is_lost = matches!(node.finding, Finding::Unreachable(_));
        let problems = node.problems.iter().filter(|problem| problem.is_drift || is_lost);
        Vec::from_iter(problems.map(|problem| (node.name.clone(), problem.cause.clone())))
    };
    fleet.chosen().flat_map(of_node).collect()
}

/// Looks at these nodes until they are well, or are not going to be.
pub fn await_health(
    names: Vec<String>,
    configs: &mut Configs,
    options: &Options,
    tell: &dyn Fn(&str),
) -> Result<Unwell> {
    let began = Instant::now();
    let mut options = Options { nodes: names, pools: Vec::new(), ..options.clone() };
    let (mut told, mut given_up) = (Unwell::new(), Unwell::new());
    while !options.nodes.is_empty() {
        let fleet = Fleet::find(configs, &options, &|_| {})?;
        let is_hopeless = |name: &str| {
            let Some(condition) = fleet.chosen().find(|node| node.name == name).map(|node| &node.condition) else {
                return true;
            };
            let limit = if condition.is_joining || !condition.is_live {
                options.patience
            } else {
                options.patience.min(SHORT_WAIT)
            };
            began.elapsed() > limit || condition.troubles.iter().any(|(_, liveness)| *liveness != Liveness::Crashing)
        };
        let (lost, awaited): (Unwell, Unwell) = unwell(&fleet).into_iter().partition(|(name, _)| is_hopeless(name));
        drop(fleet);
        given_up.extend(lost);
        awaited
            .iter()
            .filter(|it| !told.contains(it))
            .for_each(|(name, cause)| tell(&format!("{name}: waiting: {cause}")));
        options.nodes = awaited.iter().map(|(name, _)| name.clone()).collect();
        told = awaited;
        if !told.is_empty() {
            sleep(PAUSE);
        }
    }
    Ok(given_up)
}
