//! What a run would do, and the reasons against it that no single node can see.

use std::fmt::Write;

use indexmap::IndexMap;

use super::configs::Configs;
use super::fleet::{Finding, Fleet, Node};
use super::{Drain, Options};
use crate::kubernetes::Version;
use crate::text::{counted, joined};

/// The most nodes that one heading names.
const NAMED_NODES: usize = 8;

impl Node {
    pub fn reboots(&self, options: &Options) -> bool {
        options.reboots && self.says("needs-reboot") && !self.says("forgets-at-boot")
    }

    /// Kubernetes asks for a drain before a kubelet changes its minor release.
    pub fn drains(&self, options: &Options) -> bool {
        let calls_for_it = self.says("new-minor") || self.reboots(options);
        calls_for_it && options.drain != Drain::Never && !self.is_master && self.says("live")
    }

    pub fn awaits_uncordon(&self) -> bool {
        self.registered.as_ref().is_some_and(|registered| registered.awaits_uncordon())
    }

    pub fn has_work(&self, options: &Options) -> bool {
        self.says("work") || self.reboots(options) || (self.says("planned") && self.awaits_uncordon())
    }

    pub fn has_drifted(&self, options: &Options) -> bool {
        let is_off = self.says("drift") || self.says("needs-reboot") || !self.variant.held.is_empty();
        is_off || self.has_work(options) || matches!(self.finding, Finding::Refused(_) | Finding::Foreign(_))
    }

    fn steps(&self, options: &Options) -> Vec<String> {
        let answer = match &self.finding {
            Finding::NotAsked => return Vec::new(),
            Finding::Unreachable(reason) => return vec![format!("cannot be reached: {reason}")],
            Finding::Foreign(reason) => return vec![format!("is in the cluster, and is left alone: {reason}")],
            Finding::Refused(lines) => return lines.clone(),
            Finding::Planned(answer) => answer,
        };
        let held = self.variant.held.iter().map(|setting| format!("hold back: keep {setting}"));
        let drain = self.drains(options).then(|| "drain".to_owned());
        // The last line is the script's own conclusion.
        let own = answer.output.split_last().map_or(&[][..], |(_, steps)| steps).iter().cloned();
        let reboot =
            (self.reboots(options) && !answer.output.iter().any(|line| line == "reboot")).then(|| "reboot".to_owned());
        let uncordon = self.awaits_uncordon().then(|| "uncordon, which an earlier run did not get to".to_owned());
        held.chain(drain).chain(own).chain(reboot).chain(uncordon).collect()
    }

    fn title(&self) -> String {
        match self.config.as_ref().filter(|config| **config != self.name) {
            Some(config) => format!("{} ({}, config {config})", self.name, self.address),
            None => self.name.clone(),
        }
    }
}

/// Nodes with the same steps share a heading.
pub fn describe(fleet: &Fleet, options: &Options) -> String {
    let mut groups = IndexMap::<Vec<String>, Vec<&Node>>::new();
    fleet.chosen().for_each(|node| groups.entry(node.steps(options)).or_default().push(node));
    let unchanged = groups.shift_remove(&Vec::new()).unwrap_or_default();
    let mut text = String::new();
    for (steps, nodes) in &groups {
        let _ = writeln!(text, "{}:", names(nodes));
        steps.iter().for_each(|step| text.extend(["  ", step, "\n"]));
    }
    if !unchanged.is_empty() {
        let _ = writeln!(text, "{}: up to date", names(&unchanged));
    }
    let masters = fleet.nodes.iter().filter(|node| node.is_master).count();
    if masters < 3 && fleet.chosen().any(|node| node.is_master && (node.says("restarts") || node.reboots(options))) {
        let _ = writeln!(
            text,
            "with {}, the API is away while etcd or the API server restarts",
            counted(masters, "master")
        );
    }
    text
}

pub fn names(nodes: &[&Node]) -> String {
    let named = joined(nodes.iter().take(NAMED_NODES).map(|node| node.title()), ", ");
    match nodes.len().saturating_sub(NAMED_NODES) {
        0 => named,
        rest => format!("{named} and {rest} more"),
    }
}

/// Why the run must not begin. The nodes that were not chosen count only if they were examined for a change of keys.
pub fn objections(fleet: &Fleet, configs: &Configs, options: &Options) -> Vec<String> {
    let mut found = Vec::new();
    let changes_keys = fleet.chosen().any(|node| node.says("keys"));
    let with = |is_meant: fn(&Finding) -> bool, is_chosen: bool| -> Vec<&Node> {
        fleet.nodes.iter().filter(|node| node.is_chosen == is_chosen && is_meant(&node.finding)).collect()
    };
    let unreachable = with(|finding| matches!(finding, Finding::Unreachable(_)), true);
    if !unreachable.is_empty() {
        found.push(format!("cannot reach {}; mend that, or leave a node out with --skip NAME", names(&unreachable)));
    }
    let refusing = with(|finding| matches!(finding, Finding::Refused(_)), true);
    if !refusing.is_empty() {
        found.push(format!("the change is refused on {}, for the reason in the plan", names(&refusing)));
    }
    let behind = with(|finding| matches!(finding, Finding::Unreachable(_) | Finding::Refused(_)), false);
    for node in behind.iter().filter(|_| changes_keys) {
        let reason = node.steps(options).pop().unwrap_or_default();
        found.push(format!("a change of keys has to fit every node, and {} is not ready for it: {reason}", node.name));
    }
    let foreign: Vec<&Node> = fleet.nodes.iter().filter(|node| matches!(node.finding, Finding::Foreign(_))).collect();
    if changes_keys && !foreign.is_empty() {
        found.push(format!(
            "a change of keys would leave {} behind; bring them into the parameters, or accept that with --skip NAME",
            names(&foreign)
        ));
    }
    found.extend(missing_machines(fleet, configs, options));
    found.extend(skew(fleet, configs));
    found
}

/// Before any master has come up, no machine can have joined.
pub fn missing_machines(fleet: &Fleet, configs: &Configs, options: &Options) -> Option<String> {
    let reason = fleet.unlisted.as_ref()?;
    let is_meant = |name: &str, pool| options.chooses_name(name, pool) || fleet.chosen().any(|node| node.says("keys"));
    let shared = configs.machines().find(|machine| !machine.is_one() && is_meant(&machine.name, machine.pool()))?;
    let is_new = fleet.nodes.iter().any(|node| node.is_master)
        && fleet.nodes.iter().filter(|node| node.is_master).all(|node| node.says("planned") && !node.says("live"));
    (!is_new).then(|| {
        format!(
            "only the API knows the machines of the config `{}`, and {reason}; to mend the masters first, name them with --node",
            shared.name
        )
    })
}

/// The parameters were checked as a whole, but the nodes that are left out keep their release.
fn skew(fleet: &Fleet, configs: &Configs) -> Option<String> {
    let running = |node: &Node| node.registered.as_ref()?.version();
    let afterwards = |node: &Node| -> Option<Version> {
        let wanted = node.config.as_ref().and_then(|name| configs.machine(name)).filter(|_| node.is_chosen);
        wanted.map(|machine| machine.profile.settings.kube_version.clone()).or_else(|| running(node))
    };
    let moves = |node: &Node| node.is_chosen && node.says("new-minor");
    let masters = fleet.nodes.iter().filter(|node| node.is_master);
    for (master, node) in masters.flat_map(|master| fleet.nodes.iter().map(move |node| (master, node))) {
        let (Some(api), Some(kubelet)) = (afterwards(master), afterwards(node)) else { continue };
        // Minions follow the masters, so for a while they have their old release.
        let oldest = running(node).filter(|_| !node.is_master).unwrap_or_else(|| kubelet.clone());
        let lag = if node.is_master { 1 } else { oldest.allowed_lag() };
        if moves(master) && api.minor > oldest.minor + lag {
            return Some(format!(
                "{} runs {oldest}, which is too old for {api} on {}: upgrade it first",
                node.name, master.name
            ));
        }
        if moves(node) && !node.is_master && kubelet.minor > api.minor {
            return Some(format!(
                "{} would run {kubelet}, and {} still runs {api}: upgrade the masters first",
                node.name, master.name
            ));
        }
    }
    None
}
