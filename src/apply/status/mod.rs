//! How a running cluster is. docs/operate/troubleshooting.md has the report's keys.

mod cluster;
pub mod diagnosis;
mod refusals;
mod table;

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::Serialize;

use super::configs::Configs;
use super::fleet::Fleet;
use super::health;
use super::node::{Finding, Node};
use super::problem::Problem;
use crate::change::NodeStep;
use crate::text::counted;

#[derive(Serialize)]
pub struct Status {
    pub healthy: bool,
    problems: Vec<Found>,
    nodes: Vec<NodeStatus>,
    etcd: cluster::Etcd,
    /// `None` if the API does not answer.
    addons: Option<Vec<cluster::Addon>>,
    last_backup: Option<cluster::Backup>,
    rotation: BTreeMap<String, usize>,
}

/// One problem, with the log of the first of its nodes. The cluster's own have none.
#[derive(Serialize)]
struct Found {
    nodes: Vec<String>,
    #[serde(flatten)]
    problem: Problem,
}

/// Each `None` is something that could not be asked.
#[derive(Serialize)]
struct NodeStatus {
    name: String,
    address: String,
    role: &'static str,
    pool: Option<String>,
    reachable: bool,
    registered: Option<bool>,
    ready: Option<bool>,
    cordoned: bool,
    kubernetes: Option<String>,
    system: Option<String>,
    failed_units: Vec<String>,
    pending: Vec<&'static str>,
    certificate: Option<NextCertificate>,
}

#[derive(Serialize)]
struct NextCertificate {
    path: String,
    ends: i64,
}

impl Status {
    pub fn new(fleet: &Fleet, configs: &mut Configs) -> Self {
        let mut of_cluster = Vec::new();
        let etcd = cluster::etcd(fleet, &mut of_cluster);
        let addons = match &fleet.unlisted {
            Some(reason) => Err(format!("the API does not answer: {reason}")),
            None => cluster::addons(fleet, configs, &mut of_cluster)
                .map_err(|error| format!("the add-ons cannot be read: {error:#}")),
        };
        of_cluster.extend(addons.as_ref().err().map(|cause| Problem::new(cause, "start with the masters' problems")));
        if fleet.records.is_some() {
            let unread =
                |error| vec![Problem::new(format!("the requests to join cannot be read: {error:#}"), "run this again")];
            of_cluster.extend(refusals::problems(fleet).unwrap_or_else(unread));
        }
        let failure = configs.stack.as_ref().and_then(|stack| stack.failure.as_ref());
        of_cluster.extend(failure.map(|cause| Problem::new(cause, "fix the cause, and run `kubekiln apply --stack`")));
        let mut grouped = IndexMap::<&str, Found>::new();
        for (node, problem) in fleet.chosen().flat_map(|node| node.problems.iter().map(move |problem| (node, problem)))
        {
            let found =
                grouped.entry(&problem.cause).or_insert_with(|| Found { nodes: Vec::new(), problem: problem.clone() });
            found.nodes.push(node.name.clone());
        }
        let of_cluster = of_cluster.into_iter().map(|problem| Found { nodes: Vec::new(), problem });
        let mut problems: Vec<Found> = of_cluster.chain(grouped.into_values()).collect();
        for Problem { cause, log, .. } in problems.iter_mut().map(|found| &mut found.problem) {
            log.iter_mut().chain([cause]).for_each(|line| *line = fleet.cluster.ssh.for_people(line));
        }
        Self {
            healthy: problems.is_empty(),
            problems,
            nodes: fleet.chosen().map(|node| NodeStatus::new(node, fleet)).collect(),
            etcd,
            addons: addons.ok(),
            last_backup: cluster::last_backup(fleet),
            rotation: cluster::rotation(fleet),
        }
    }
}

impl NodeStatus {
    fn new(node: &Node, fleet: &Fleet) -> Self {
        let (health, registered) = (node.condition.health.as_deref(), node.registered.as_ref());
        let clean = |text: &str| fleet.cluster.ssh.for_people(text);
        let is_outdated = node.planned().is_some_and(|planned| {
            let plan = &planned.plan;
            planned.record.is_some()
                || !plan.marks.changes.is_empty()
                || plan.steps.iter().any(|step| !matches!(step, NodeStep::Start(_)))
        });
        let pending = [
            (health.is_some_and(|it| it.is_updating), "updating"),
            (node.plans(|plan| plan.changes_keys || !plan.before.is_empty() || !plan.after.is_empty()), "keys"),
            (is_outdated, "apply"),
            (matches!(node.finding, Finding::Refused(_)), "refused-change"),
            (matches!(node.finding, Finding::Foreign(_)), "not-in-parameters"),
            (node.condition.needs_reboot, "reboot"),
            (health.is_some_and(|it| it.has_system_update), "system-update"),
        ];
        let certificate = health.and_then(|it| it.certificate.as_ref());
        Self {
            name: clean(&node.name),
            address: node.address.clone(),
            role: if node.is_master { "master" } else { "minion" },
            pool: node.pool.as_deref().map(clean),
            reachable: !matches!(node.finding, Finding::Unreachable(_)),
            registered: fleet.unlisted.is_none().then_some(registered.is_some()),
            ready: fleet.unlisted.is_none().then(|| registered.is_some_and(|it| it.unready.is_none())),
            cordoned: registered.is_some_and(|it| it.is_cordoned),
            kubernetes: registered.map(|it| clean(&it.version)),
            system: health.map(|it| it.system.clone()).filter(|system| !system.is_empty()),
            failed_units: health.map(|it| it.failed_units.clone()).unwrap_or_default(),
            pending: pending.into_iter().filter(|(is_so, _)| *is_so).map(|(_, word)| word).collect(),
            certificate: certificate.map(|it| NextCertificate { path: it.path.clone(), ends: it.ends }),
        }
    }
}

/// Such as `3 hours`.
fn span(seconds: i64) -> String {
    let units = [(health::DAY, "day"), (3600, "hour"), (60, "minute")];
    let (length, unit) = units.into_iter().find(|(length, _)| seconds >= 2 * length).unwrap_or((1, "second"));
    counted((seconds.max(0) / length) as usize, unit)
}
