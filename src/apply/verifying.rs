//! An API server begins to verify kubelets only once all have their certificates, so that `kubectl logs` keeps working.
//!
//! A minion gets its certificate from masters that have been updated. So the masters go first without the flag, and again last.

use std::collections::BTreeSet;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Options;
use super::configs::Configs;
use super::fleet::Fleet;
use super::node::{Finding, Node};
use super::protocol::Event;
use super::ssh::QUERY_LIMIT;
use super::survey::VERIFYING_FLAG;
use crate::change::record::Record;
use crate::layout::{API_MANIFEST, PROVISIONED};
use crate::text::joined;

/// How long an updated kubelet may take to get its certificate.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const NAMED_NODES: usize = 4;

/// Plans the masters again without the flag, if they are to get it while a kubelet could not be verified.
pub fn defer(fleet: &mut Fleet, configs: &mut Configs, options: &Options) -> Result<()> {
    let mut begins = |master: &Node| {
        let Ok(wanted) = configs.wanted(master) else { return false };
        let record = Record(&wanted.config);
        let folder = record.setting(PROVISIONED, "kube_certs_path").unwrap_or_default();
        record.text(API_MANIFEST).contains(&format!("--{VERIFYING_FLAG}={folder}/ca.pem"))
    };
    let is_open = |node: &Node| node.is_master && node.is_chosen && node.is_live() && !node.condition.verifies_kubelets;
    if fleet.unlisted.is_some() || !fleet.nodes.iter().any(|node| is_open(node) && begins(node)) {
        return Ok(());
    }
    fleet.unverified = unverified(fleet)?;
    if fleet.unverified.is_empty() {
        return Ok(());
    }
    configs.defers_verifying = true;
    fleet.nodes.iter_mut().filter(|node| is_open(node)).for_each(|node| node.finding = Finding::NotAsked);
    fleet.examine(configs, options, &|node| node.is_master && node.is_chosen, &|_| {})
}

/// The nodes whose kubelet answers a master, and not with a certificate from the cluster's CA.
fn unverified(fleet: &Fleet) -> Result<BTreeSet<String>> {
    let registered = fleet.nodes.iter().chain(&fleet.skipped).filter_map(|node| node.registered.as_ref());
    let kubelets: Vec<_> = registered.filter_map(|it| Some((it.kubelet()?.to_string(), &it.name))).collect();
    let question: Vec<&str> = ["unverified"].into_iter().chain(kubelets.iter().map(|(at, _)| at.as_str())).collect();
    let events = fleet.cluster.ask(&question, QUERY_LIMIT, &|_| {})?.events.into_iter();
    let found: BTreeSet<String> =
        events.filter_map(|event| if let Event::Seen { text, .. } = event { Some(text) } else { None }).collect();
    Ok(kubelets.into_iter().filter(|(at, _)| found.contains(at)).map(|(_, name)| name.clone()).collect())
}

/// After the run. Returns the nodes that still cannot be verified.
pub fn await_certificates(fleet: &Fleet, options: &Options) -> Result<BTreeSet<String>> {
    let deadline = Instant::now() + LONGEST_WAIT.min(options.patience);
    loop {
        let left = unverified(fleet)?;
        let was_updated = |node: &Node| node.runs(options) && left.contains(&node.name);
        if !fleet.chosen().any(was_updated) || Instant::now() > deadline {
            return Ok(left);
        }
        sleep(Duration::from_secs(1));
    }
}

/// A plan's line.
pub fn step(unverified: &BTreeSet<String>) -> String {
    let more = if unverified.len() > NAMED_NODES { " and the others" } else { "" };
    let names = joined(unverified.iter().take(NAMED_NODES), ", ");
    format!("last, once the kubelets of {names}{more} have their certificates: restart the API server, to verify them")
}
