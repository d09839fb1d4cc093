//! What the plans of all running nodes come to.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::mask::printable;
use super::{Snapshot, stack_nodes};
use crate::change::impact::Impacts;
use crate::change::record::Record;
use crate::change::state::{self, Outcome};
use crate::change::{self, Action, Choices, Observed, Plan, Refusal, Workload, demands, versions};
use crate::kubernetes::Version;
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

    /// A stack's nodes are not in the tree, so its parameters and fragments stand for them. A Magnum driver only makes
    /// new clusters.
    pub fn add_stack(&mut self, name: &str, [old, new]: [&Snapshot; 2], files: [&NodeConfig; 2]) {
        let minor = |side: &Snapshot| Some(Version::parse(side.parameters.get("kube_version")?)?.minor);
        let is_classic = |side: &Snapshot| side.parameters.get("os").is_some_and(|os| os == "container-linux");
        let is_same_cluster = old.parameters.get("cluster_name") == new.parameters.get("cluster_name")
            && is_classic(old) == is_classic(new);
        if !is_same_cluster || files[1].file("pyproject.toml").is_some() {
            return;
        }
        if let Some((from, to)) = minor(old).zip(minor(new)).filter(|(from, to)| from != to) {
            match versions::kubernetes_step(from, to) {
                Some(refusal) => self.refuse(refusal, name),
                None => note(&mut self.irreversible, &versions::upgrade(from, to), name),
            }
        }
        let [before, after] = files.map(stack_nodes::groups);
        let pairs = before.iter().filter_map(|(group, config)| Some((config, after.get(group)?)));
        for finding in pairs.flat_map(|(before, after)| state::judge(before, after)) {
            match finding.outcome {
                Outcome::Refused(reason) => self.refuse(Refusal::of_state(reason), name),
                Outcome::Irreversible(step) => note(&mut self.irreversible, &step, name),
                Outcome::Note(text) => note(&mut self.notes, &text, name),
                Outcome::ResetsKubelet(_) | Outcome::NeedsReboot => {
                    note(&mut self.notes, &format!("for {}, `apply` drains each node", finding.setting), name);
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
