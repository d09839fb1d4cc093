//! How the parts are that belong to no single node: etcd, the add-ons, backups and keys.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use crate::apply::addons::{self, lookup};
use crate::apply::api::{JSON, items, text};
use crate::apply::configs::Configs;
use crate::apply::fleet::Fleet;
use crate::apply::health::Health;
use crate::apply::members::{self, has_majority};
use crate::apply::node::Node;
use crate::apply::problem::Problem;
use crate::apply::ssh::QUERY_LIMIT;
use crate::text::joined;

const DEFAULT_QUOTA: u64 = 2 << 30;

#[derive(Default, Serialize)]
pub struct Etcd {
    pub members: Vec<EtcdMember>,
    /// Of the largest member.
    pub bytes: Option<u64>,
    pub quota: u64,
    pub alarms: BTreeSet<String>,
}

#[derive(Serialize)]
pub struct EtcdMember {
    pub name: String,
    pub healthy: bool,
    pub leader: bool,
    pub learner: bool,
}

#[derive(Serialize)]
pub struct Addon {
    pub name: String,
    pub kind: String,
    pub namespace: String,
    pub ready: u64,
    pub wanted: u64,
}

#[derive(Serialize)]
pub struct Backup {
    pub time: i64,
    pub node: String,
    /// `None` if `kubekiln backup` took it away.
    pub path: Option<String>,
}

fn healths<'a>(fleet: &'a Fleet) -> impl Iterator<Item = (&'a Node, &'a Health)> {
    fleet.nodes.iter().filter_map(|node| Some((node, node.condition.health.as_deref()?)))
}

pub fn etcd(fleet: &Fleet, found: &mut Vec<Problem>) -> Etcd {
    let members = fleet.members.as_deref().unwrap_or_default();
    let own = || healths(fleet).filter_map(|(node, health)| Some((node, health.etcd.as_ref()?)));
    let member = |it: &crate::apply::protocol::Member| EtcdMember {
        name: it.name.clone(),
        healthy: it.is_healthy,
        leader: own().any(|(node, etcd)| etcd.is_leader && it.is_on(node)),
        learner: it.is_learner,
    };
    let etcd = Etcd {
        members: members.iter().map(member).collect(),
        bytes: own().map(|(_, etcd)| etcd.bytes).max(),
        quota: healths(fleet).filter_map(|(_, health)| health.quota).min().unwrap_or(DEFAULT_QUOTA),
        alarms: healths(fleet).flat_map(|(_, health)| health.alarms.iter().cloned()).collect(),
    };
    let room = "raise `extra_args.etcd.quota-backend-bytes`, or delete objects and defragment";
    for alarm in &etcd.alarms {
        let fix = if alarm == "NOSPACE" {
            format!("{room}; then run `etcdctl alarm disarm`")
        } else {
            "replace the master whose log names it".to_owned()
        };
        found.push(Problem::new(format!("etcd has the alarm {alarm}, and refuses writes"), fix));
    }
    if etcd.alarms.is_empty() && !members.is_empty() && !has_majority(members) {
        found.push(Problem::new(
            "etcd has no majority",
            "bring the other masters back, or run `kubekiln backup` and then `kubekiln restore`",
        ));
    } else if etcd.alarms.is_empty() && etcd.bytes.is_some_and(|bytes| bytes > etcd.quota / 10 * 9) {
        found.push(Problem::new("etcd has used nine tenths of its quota", room));
    }
    if own().map(|(_, etcd)| &etcd.cluster).collect::<BTreeSet<_>>().len() > 1 {
        let ids = joined(own().map(|(node, etcd)| format!("{} in {}", node.name, etcd.cluster)), ", ");
        found.push(Problem::new(
            format!("the masters run separate etcd clusters: {ids}"),
            "install those without the cluster's data again",
        ));
    }
    for name in members::unlisted(fleet, &[]) {
        found.push(Problem::new(
            format!("etcd has the member {name}, and the parameters have no such master"),
            format!("list it, or run `kubekiln remove --node {name}`"),
        ));
    }
    etcd
}

pub fn addons(fleet: &Fleet, configs: &mut Configs, found: &mut Vec<Problem>) -> Result<Vec<Addon>> {
    let wanted = addons::wanted(fleet, configs);
    // Until then, a missing object is one that waits for `apply` or for the masters' boot.
    let is_applied = fleet
        .masters()
        .filter_map(Node::planned)
        .any(|it| it.host.has_applied_addons && !addons::changes_addons(&it.plan));
    let missing = if is_applied { addons::missing(&fleet.cluster, &wanted, configs)? } else { Vec::new() };
    if !missing.is_empty() {
        found.push(Problem::new(
            format!("the cluster lacks {}", joined(missing, ", ")),
            "`kubekiln apply` creates them again",
        ));
    }
    let workloads =
        wanted.objects.iter().filter(|it| ["DaemonSet", "Deployment", "StatefulSet"].contains(&it.kind.as_str()));
    let workloads: Vec<_> = workloads.filter(|it| !it.api_version.is_empty()).collect();
    let mut states = Vec::new();
    for (object, looked_up) in workloads.iter().zip(lookup::all(&fleet.cluster, &workloads, JSON)?) {
        let lookup::Found::Object { body, .. } = looked_up else { continue };
        let number = |options: &[&Value]| options.iter().find_map(|value| value.as_u64()).unwrap_or_default();
        let status = &body["status"];
        let ready = number(&[&status["numberReady"], &status["readyReplicas"], &status["availableReplicas"]]);
        let wanted = number(&[&status["desiredNumberScheduled"], &body["spec"]["replicas"]]);
        if ready < wanted || number(&[&status["unavailableReplicas"]]) > 0 {
            let none =
                || Problem::new(format!("no pod of {object} is ready"), "see `kubectl describe` for it and its pods");
            found.extend(failing_pod(fleet, &body)?.or_else(|| (ready == 0).then(none)));
        }
        states.push(Addon {
            name: object.name.clone(),
            kind: object.kind.clone(),
            namespace: object.namespace.clone(),
            ready,
            wanted,
        });
    }
    Ok(states)
}

/// A pod that only waits for a node, or is on one that is down, has no fault of its own.
fn failing_pod(fleet: &Fleet, workload: &Value) -> Result<Option<Problem>> {
    let labels = workload["spec"]["selector"]["matchLabels"].as_object().into_iter().flatten();
    let selector = lookup::escaped(&joined(labels.map(|(key, value)| format!("{key}={}", text(value))), ","));
    let pods = format!("/api/v1/namespaces/{}/pods", lookup::escaped(text(&workload["metadata"]["namespace"])));
    let failure = |pod: &Value| {
        let status = &pod["status"];
        let containers = items(&status["initContainerStatuses"]).chain(items(&status["containerStatuses"]));
        let reason = containers.filter(|it| it["ready"] != true).find_map(|it| {
            let waits = it["state"]["waiting"]["reason"]
                .as_str()
                .filter(|reason| reason.contains("Err") || reason.ends_with("BackOff"));
            waits.or(it["state"]["terminated"]["reason"]
                .as_str()
                .filter(|_| pod["metadata"]["deletionTimestamp"].is_null()))
        })?;
        Some([text(&pod["metadata"]["name"]), text(&pod["spec"]["nodeName"]), reason].map(str::to_owned))
    };
    let failures = fleet.cluster.list(&format!("{pods}?labelSelector={selector}"), None, failure)?;
    let Some([pod, node, reason]) = failures.first() else { return Ok(None) };
    let log =
        fleet.cluster.ask(&["pod_log", &format!("{pods}/{}", lookup::escaped(pod))], QUERY_LIMIT, &|_| {})?.output;
    let cause =
        format!("the add-on {} fails in its pod {pod} on {node}: {reason}", text(&workload["metadata"]["name"]));
    let fix = if reason.contains("Image") { "check its image and the registry" } else { "fix what its log names" };
    Ok(Some(Problem::new(cause, fix).with_log(log)))
}

pub fn last_backup(fleet: &Fleet) -> Option<Backup> {
    let all = healths(fleet).filter_map(|(node, health)| Some((node, health.backup.as_ref()?)));
    let (node, (time, path)) = all.max_by_key(|(_, (time, _))| *time)?;
    Some(Backup { time: *time, node: node.name.clone(), path: Some(path.clone()).filter(|path| path.ends_with(".db")) })
}

/// For each key that is being rotated, how many nodes trust both the old and the new one.
pub fn rotation(fleet: &Fleet) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for file in healths(fleet).flat_map(|(_, health)| &health.rotating) {
        *counts.entry(file.replace(".pem", "").replace(".key", "-key")).or_default() += 1;
    }
    counts
}
