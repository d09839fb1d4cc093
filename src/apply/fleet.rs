//! Finds the running nodes, probes each, and makes its plan.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::net::IpAddr;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::addons::Pruning;
use super::cluster::{Cluster, Registered};
use super::configs::{Configs, Variant, Wanted};
use super::planned::Planned;
use super::protocol::Member;
use super::records::{self, Records};
use super::rotation;
use super::ssh::at_once;
use super::stack::Stack;
use super::status::diagnosis::{Problem, problems};
use super::survey::{Condition, Survey};
use super::{Options, Purpose};
use crate::change::record::Record;
use crate::change::{ClusterStep, Refusal, Workload, demands};
use crate::diagnostic::suggest;
use crate::format::script::Probe;
use crate::layout::TICKET;
use crate::params::Role;
use crate::secrets::ticket::Claim;
use crate::text::counted;

/// Below the ten connections that sshd lets log in at once by default, since all may pass one jump host.
pub const CONNECTIONS: usize = 8;

pub struct Node {
    pub name: String,
    /// Empty if neither the parameters nor the API give one.
    pub address: String,
    pub is_master: bool,
    /// kubekiln does not log in to such a node, even if the parameters list its successor.
    pub is_of_kubeadm: bool,
    pub pool: Option<String>,
    /// The name of its config. For a machine that only the API names, the survey finds it.
    pub config: Option<String>,
    pub variant: Variant,
    pub registered: Option<Registered>,
    /// What the masters have on record for its name.
    pub record: Option<Claim>,
    pub is_chosen: bool,
    pub finding: Finding,
    pub condition: Condition,
    pub problems: Vec<Problem>,
}

pub enum Finding {
    NotAsked,
    Unreachable(String),
    /// It is in the cluster, and no config is for it.
    Foreign(String),
    Refused(Vec<Refusal>),
    Planned(Box<Planned>),
}

impl Node {
    pub(super) fn new(name: &str, address: Option<IpAddr>) -> Self {
        Self {
            name: name.to_owned(),
            address: address.map(|address| address.to_string()).unwrap_or_default(),
            is_master: false,
            is_of_kubeadm: false,
            pool: None,
            config: None,
            variant: Variant::default(),
            registered: None,
            record: None,
            is_chosen: false,
            finding: Finding::NotAsked,
            condition: Condition::default(),
            problems: Vec::new(),
        }
    }
}

pub struct Fleet<'a> {
    pub cluster: Cluster<'a>,
    /// The masters come first.
    pub nodes: Vec<Node>,
    /// Why the API gave no list of nodes.
    pub unlisted: Option<String>,
    pub skipped: Vec<Node>,
    /// Of etcd. `None` if no master is chosen, or none could say.
    pub members: Option<Vec<Member>>,
    pub pruning: Pruning,
    /// `None` if the masters keep none.
    pub records: Option<Records>,
    /// The nodes for whose kubelets the API servers wait, before they verify any.
    pub unverified: BTreeSet<String>,
    uses_tickets: bool,
    /// Empty without the parameter `kubeadm`.
    kubeadm_masters: Vec<String>,
}

impl<'a> Fleet<'a> {
    /// The nodes that the parameters or the stack name. No node has been asked anything.
    pub fn named(configs: &Configs, options: &'a Options) -> Self {
        let named = configs.machines().filter(|machine| machine.is_one()).map(|machine| Node {
            is_master: machine.role == Role::Master,
            pool: machine.pool().map(str::to_owned),
            config: Some(machine.name.clone()),
            ..Node::new(&machine.name, machine.ips.first().copied())
        });
        let named = named.chain(configs.stack.iter().flat_map(Stack::nodes));
        let cluster = Cluster::new(&options.ssh, options.master.iter().cloned().collect());
        let (unlisted, skipped, members, pruning, records, unverified) = Default::default();
        let (nodes, uses_tickets) = (named.collect(), configs.uses_tickets());
        let kubeadm_masters = configs.kubeadm_masters().map(ToString::to_string).collect();
        let mut fleet = Self {
            cluster,
            nodes,
            unlisted,
            skipped,
            members,
            pruning,
            records,
            unverified,
            uses_tickets,
            kubeadm_masters,
        };
        fleet.note_masters(options);
        fleet
    }

    /// The nodes of the parameters and those that the API knows besides, with the chosen ones examined.
    pub fn find(configs: &mut Configs, options: &'a Options, tell: &dyn Fn(&str)) -> Result<Self> {
        let mut fleet = Self::named(configs, options);
        fleet.ask_api();
        if fleet.unlisted.is_some() && options.purpose != Purpose::Status {
            // The update of a killed run may still be restarting the API server. A master's probe waits for it.
            fleet.examine(configs, options, &|node| node.is_master, tell)?;
            if fleet.nodes.iter().any(Node::is_live) {
                fleet.ask_api();
            }
            // Their plans were made without their Nodes.
            let is_listed = fleet.unlisted.is_none();
            fleet.nodes.iter_mut().filter(|_| is_listed).for_each(|node| node.finding = Finding::NotAsked);
        }
        fleet.check_names(configs, options)?;
        fleet.skipped = fleet.nodes.extract_if(.., |node| options.skipped.contains(&node.name)).collect();

        // Only a survey tells which of the unnamed machines have a shared config.
        let names_shared_config = options.nodes.iter().any(|name| configs.machine(name).is_some_and(|it| !it.is_one()));
        let may_be_chosen = |node: &Node| options.chooses(node) || (names_shared_config && node.config.is_none());
        fleet.examine(configs, options, &may_be_chosen, tell)?;
        fleet.nodes.iter_mut().for_each(|node| node.is_chosen = options.chooses(node));
        if fleet.masters().any(|node| node.is_chosen && node.condition.is_live) || options.purpose == Purpose::Status {
            let members = fleet.cluster.members().ok();
            // Otherwise the API servers use an etcd that is not the masters'.
            fleet.members =
                members.filter(|members| members.iter().any(|it| fleet.masters().any(|node| it.is_on(node))));
        }
        fleet.diagnose(options)?;
        Ok(fleet)
    }

    /// A plain probe shows that something is wrong. The first few such nodes are then asked why.
    fn diagnose(&mut self, options: &Options) -> Result<()> {
        let all = |fleet: &Self| {
            Vec::from_iter(
                fleet.nodes.iter().map(|node| if node.is_chosen { problems(node, fleet) } else { Vec::new() }),
            )
        };
        let mut found = all(self);
        let is_unwell = |index: &usize| found[*index].iter().any(|problem| problem.is_drift);
        let unasked =
            (0..self.nodes.len()).filter(is_unwell).filter(|index| self.nodes[*index].condition.health.is_none());
        let jobs =
            unasked.filter_map(|index| Some((index, &self.nodes[index].address, &self.nodes[index].planned()?.probe)));
        let jobs: Vec<_> =
            jobs.filter(|_| matches!(options.purpose, Purpose::Apply | Purpose::Reboot)).take(CONNECTIONS).collect();
        let asking = Options { purpose: Purpose::Status, ..options.clone() };
        let healths = at_once(&jobs, |(index, address, probe)| Ok((*index, Survey::take(address, probe, &asking)?)))?;
        for (index, survey) in healths {
            self.nodes[index].condition.health = survey.ok().and_then(|survey| survey.condition.health);
            let explained = problems(&self.nodes[index], self);
            if explained.iter().any(|problem| problem.is_drift) {
                found[index] = explained;
            }
        }
        self.nodes.iter_mut().zip(found).for_each(|(node, problems)| node.problems = problems);
        Ok(())
    }

    pub fn masters(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().take_while(|node| node.is_master)
    }

    fn note_masters(&mut self, options: &Options) {
        // An address that was kubeadm's may still be, so it is asked last.
        self.nodes.sort_by_key(|node| (!node.is_master, self.kubeadm_masters.contains(&node.address)));
        for master in self.nodes.iter().filter(|node| node.is_master && !options.skipped.contains(&node.name)) {
            if !master.address.is_empty() && !self.cluster.masters.contains(&master.address) {
                self.cluster.masters.push(master.address.clone());
            }
        }
    }

    pub fn ask_api(&mut self) {
        let listed = self.cluster.nodes().and_then(|nodes| {
            self.records = if self.uses_tickets { self.cluster.records()? } else { None };
            Ok(nodes)
        });
        self.unlisted = listed.as_ref().err().map(|error| format!("{error:#}"));
        let known: HashMap<String, usize> = self.nodes.iter().map(|node| node.name.clone()).zip(0..).collect();
        for registered in listed.unwrap_or_default() {
            let found = Node { pool: registered.pool.clone(), ..Node::new(&registered.name, registered.address()) };
            let Some(&index) = known.get(&found.name) else {
                self.nodes.push(Node { registered: Some(registered), ..found });
                continue;
            };
            let node = &mut self.nodes[index];
            node.registered = Some(registered);
            if node.address.is_empty() {
                node.address = found.address;
                node.finding = Finding::NotAsked;
            }
        }
        for node in self.nodes.iter_mut().filter(|_| !self.kubeadm_masters.is_empty()) {
            node.is_of_kubeadm = node.registered.as_ref().is_some_and(|it| it.role().is_none());
            node.is_master &= !node.is_of_kubeadm;
        }
        self.nodes.sort_by_key(|node| !node.is_master);
        for node in self.nodes.iter_mut().filter(|node| !node.is_master) {
            node.record = self.records.as_ref().and_then(|records| records.get(&node.name)).cloned();
        }
    }

    fn check_names(&self, configs: &Configs, options: &Options) -> Result<()> {
        let of_configs = configs.machines().map(|machine| machine.name.as_str());
        let names: Vec<&str> = self.nodes.iter().map(|node| node.name.as_str()).chain(of_configs).collect();
        if let Some(name) = options.nodes.iter().chain(&options.skipped).find(|name| !names.contains(&name.as_str())) {
            match &self.unlisted {
                Some(reason) => bail!("the parameters have no node `{name}`, and the API cannot be asked: {reason}"),
                None => bail!("there is no node `{name}`: {}", suggest(name, names)),
            }
        }
        let pools: HashSet<&str> = configs.machines().filter_map(|machine| machine.pool()).collect();
        match options.pools.iter().find(|name| !pools.contains(name.as_str())) {
            Some(name) if pools.is_empty() => bail!("there is no pool `{name}`: the parameters have no `pools`"),
            Some(name) => bail!("there is no pool `{name}`: {}", suggest(name, pools)),
            None => Ok(()),
        }
    }

    /// Changes nothing on any node.
    pub fn examine(
        &mut self,
        configs: &mut Configs,
        options: &Options,
        is_meant: &dyn Fn(&Node) -> bool,
        tell: &dyn Fn(&str),
    ) -> Result<()> {
        let is_open = |node: &&mut Node| {
            matches!(node.finding, Finding::NotAsked) && is_meant(node) && !options.skipped.contains(&node.name)
        };
        let mut open: Vec<&mut Node> = self.nodes.iter_mut().filter(is_open).collect();
        let total = open.len();
        for (index, group) in open.chunks_mut(CONNECTIONS).enumerate() {
            if index % 16 == 0 {
                tell(&format!("looking at {}", counted(total - index * CONNECTIONS, "node")));
            }
            examine(group, configs, options)?;
        }
        self.note_masters(options);
        Ok(())
    }

    pub fn chosen(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(|node| node.is_chosen)
    }

    pub fn has_work(&self, options: &Options) -> bool {
        self.chosen().any(|node| node.has_work(options)) || self.pruning.has_work()
    }

    /// The add-ons that the chosen masters roll out.
    pub fn rollouts(&self) -> Vec<Workload> {
        let masters = self.masters().filter(|node| node.is_chosen);
        let rollouts = masters.filter_map(Node::planned).flat_map(|planned| planned.plan.rollouts());
        rollouts.cloned().collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Before the CA is switched, the plan names the pods that would lose the API.
    pub fn note_pods_with_old_trust(&mut self) {
        let mut plans = self.nodes.iter_mut().filter_map(|node| match &mut node.finding {
            Finding::Planned(planned) if planned.plan.before.contains(&ClusterStep::GivePodsBothCas) => {
                Some(&mut planned.plan)
            }
            _ => None,
        });
        if let Some(first) = plans.next() {
            let note = rotation::pods_with_old_trust(&self.cluster);
            [first].into_iter().chain(plans).for_each(|plan| plan.notes.extend(note.clone()));
        }
    }
}

/// Asks each node once, and gives it its finding.
fn examine(nodes: &mut [&mut Node], configs: &mut Configs, options: &Options) -> Result<()> {
    let mut open: Vec<(&mut Node, Arc<Probe>)> = Vec::new();
    for node in nodes {
        match configs.probe(node.config.as_deref()) {
            _ if node.is_of_kubeadm => node.finding = Finding::Foreign("it is kubeadm's".to_owned()),
            None => node.finding = Finding::Foreign("the parameters have no such node".to_owned()),
            Some(_) if node.address.is_empty() => {
                node.finding = Finding::Unreachable("it has no `ip`, and the API gives no address for it".to_owned());
            }
            Some(probe) => open.push((node, probe)),
        }
    }
    let surveys = at_once(&open, |(node, probe)| Survey::take(&node.address, probe, options))?;
    for ((node, probe), survey) in open.into_iter().zip(surveys) {
        node.finding = match survey {
            Ok(mut survey) => {
                let host = &survey.facts.host;
                let (is_provisioned, is_live, needs_reboot) =
                    (survey.is_provisioned(), host.is_live, host.needs_reboot);
                let verifies_kubelets = survey.verifies_kubelets();
                node.condition = Condition {
                    is_provisioned,
                    is_live,
                    needs_reboot,
                    verifies_kubelets,
                    ..std::mem::take(&mut survey.condition)
                };
                find_config(node, &survey, configs, options)
                    .unwrap_or_else(|| plan(node, survey, probe, configs, options))
            }
            Err(reason) => Finding::Unreachable(reason),
        };
    }
    Ok(())
}

/// Gives the node its config, or else returns its finding.
fn find_config(node: &mut Node, survey: &Survey, configs: &Configs, options: &Options) -> Option<Finding> {
    let config = match node.config.clone() {
        Some(config) if survey.is_provisioned() => config,
        Some(_) => {
            let reason = "this machine was not provisioned from a kubekiln config".to_owned();
            return Some(Finding::Refused(vec![Refusal::reprovision(reason)]));
        }
        None if !survey.is_provisioned() => return Some(Finding::Foreign("kubekiln did not provision it".to_owned())),
        None => match configs.shared_by(node, survey) {
            Ok(config) => config,
            Err(reason) => return Some(Finding::Foreign(reason)),
        },
    };
    node.variant = configs.variant(&config, survey, options.holds_back);
    if let Some(machine) = configs.machine(&config) {
        node.is_master = machine.role == Role::Master;
        node.pool = machine.pool().map(str::to_owned);
    }
    node.config = Some(config);
    configs.stack.as_ref()?.complete(node, survey)
}

fn plan(node: &mut Node, survey: Survey, probe: Arc<Probe>, configs: &mut Configs, options: &Options) -> Finding {
    let mut record = None;
    if let Ok(Wanted { config, .. }) = configs.wanted(node) {
        node.condition.troubles = survey.facts.troubles(config);
        node.condition.runs_pods = !demands::pod_runners(config).is_empty();
        match records::due(node, Record(config).text(TICKET)) {
            Ok(due) => record = due.filter(|_| options.purpose != Purpose::Reboot),
            Err(refusal) => return Finding::Refused(vec![refusal]),
        }
    }
    if survey.has_joining_flags() && options.purpose != Purpose::Masters {
        let reason = "it is in the middle of joining etcd; wait for that, or leave it out with --skip".to_owned();
        return Finding::Refused(vec![Refusal { kind: "not-ready", reason }]);
    }
    match configs.plan(node, &survey.facts, options) {
        Ok((plan, host)) => Finding::Planned(Box::new(Planned {
            plan,
            host,
            record,
            probe,
            digest: survey.digest,
            last_update: survey.last_update,
        })),
        Err(reasons) => Finding::Refused(reasons),
    }
}
