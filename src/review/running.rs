//! What the plans of all running nodes come to.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::Snapshot;
use super::mask::printable;
use crate::change::impact::Impacts;
use crate::change::record::Record;
use crate::change::{self, Action, Choices, Observed, Plan, Refusal, Workload, demands};
use crate::node::NodeConfig;

/// Each map has the nodes for which its key holds.
#[derive(Default)]
pub struct Running {
    pub refused: IndexMap<Refusal, Vec<String>>,
    pub irreversible: IndexMap<String, Vec<String>>,
    pub notes: IndexMap<String, Vec<String>>,
    /// All that happens on each node that changes.
    pub actions: BTreeMap<String, BTreeSet<Action>>,
    impacts: Impacts,
}

impl Running {
    /// The plan that `apply` makes for a node that has `old`.
    pub fn add_node(&mut self, name: &str, old: &NodeConfig, new: &NodeConfig) -> Plan {
        let (plan, reasons) = match change::plan(&Observed::running(old), new, Choices::default(), &self.impacts) {
            Ok(plan) => (plan, Vec::new()),
            Err(refused) => (refused.would_be, refused.reasons),
        };
        // Installing a node again is a step that a cluster can take.
        let (reprovisions, refusals): (Vec<_>, Vec<_>) =
            reasons.into_iter().partition(|it| it.kind == Refusal::REPROVISION);
        let is_reprovisioned =
            !reprovisions.is_empty() && plan.causes.values().any(|it| it.actions.contains(&Action::Reprovision));
        if refusals.is_empty() && !is_reprovisioned {
            plan.irreversible.iter().for_each(|step| note(&mut self.irreversible, step, name));
            plan.notes.iter().for_each(|text| note(&mut self.notes, text, name));
        }
        refusals.into_iter().for_each(|refusal| self.refuse(refusal, name));
        if !plan.causes.is_empty() {
            let actions = if is_reprovisioned { BTreeSet::from([Action::Reprovision]) } else { plan.actions() };
            self.actions.insert(name.to_owned(), actions);
        }
        plan
    }

    fn refuse(&mut self, refusal: Refusal, name: &str) {
        let nodes = self.refused.entry(Refusal { reason: printable(&refusal.reason), ..refusal }).or_default();
        if nodes.last().is_none_or(|last| last != name) {
            nodes.push(name.to_owned());
        }
    }

    /// An add-on's file is on the masters, and its pods are on the other nodes too.
    pub fn spread_rollouts(&mut self, old: &Snapshot, new: &Snapshot) {
        let rollout = |action: &Action| if let Action::RollOut(it) = action { Some(it.clone()) } else { None };
        let rollouts: BTreeSet<Workload> =
            self.actions.values().flatten().filter_map(rollout).filter(|it| !it.is_only_on_masters).collect();
        let running = new.machines.iter().filter(|(name, _)| !rollouts.is_empty() && old.machines.contains_key(*name));
        for (name, subject) in running.filter(|(_, subject)| !Record(&subject.config).is_master()) {
            if !demands::pod_runners(&subject.config).is_empty() {
                let actions = self.actions.entry(name.clone()).or_default();
                if !actions.contains(&Action::Reprovision) {
                    actions.extend(rollouts.iter().cloned().map(Action::RollOut));
                }
            }
        }
    }
}

fn note(list: &mut IndexMap<String, Vec<String>>, text: &str, name: &str) {
    let nodes = list.entry(printable(text)).or_default();
    if nodes.last().is_none_or(|last| last != name) {
        nodes.push(name.to_owned());
    }
}
