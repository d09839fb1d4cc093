//! Finds the running nodes, probes each, and makes its plan.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::net::IpAddr;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::Options;
use super::cluster::{Cluster, Registered};
use super::configs::{Configs, Variant};
use super::planned::Planned;
use super::rotation;
use super::ssh::at_once;
use super::stack::Stack;
use super::survey::Survey;
use crate::change::{ClusterStep, Refusal, Workload};
use crate::diagnostic::suggest;
use crate::format::script::Probe;
use crate::params::Role;
use crate::text::counted;

/// Below the ten connections that sshd lets log in at once by default, since all may pass one jump host.
pub const CONNECTIONS: usize = 8;

pub struct Node {
    pub name: String,
    /// Empty if neither the parameters nor the API give one.
    pub address: String,
    pub is_master: bool,
    pub pool: Option<String>,
    /// The name of its config. For a machine that only the API names, the survey finds it.
    pub config: Option<String>,
    pub variant: Variant,
    pub registered: Option<Registered>,
    pub is_chosen: bool,
    pub finding: Finding,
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
            pool: None,
            config: None,
            variant: Variant::default(),
            registered: None,
            is_chosen: false,
            finding: Finding::NotAsked,
        }
    }
}

pub struct Fleet<'a> {
    pub cluster: Cluster<'a>,
    /// The masters come first.
    pub nodes: Vec<Node>,
    /// Why the API gave no list of nodes.
    pub unlisted: Option<String>,
}

impl<'a> Fleet<'a> {
    /// The nodes of the parameters and those that the API knows besides, with the chosen ones examined.
    pub fn find(configs: &mut Configs, options: &'a Options, tell: &dyn Fn(&str)) -> Result<Self> {
        let named = configs.machines().filter(|machine| machine.is_one()).map(|machine| Node {
            is_master: machine.role == Role::Master,
            pool: machine.pool().map(str::to_owned),
            config: Some(machine.name.clone()),
            ..Node::new(&machine.name, machine.ips.first().copied())
        });
        let named = named.chain(configs.stack.iter().flat_map(Stack::masters));
        let cluster = Cluster { ssh: &options.ssh, masters: options.master.iter().cloned().collect() };
        let mut fleet = Self { cluster, nodes: named.collect(), unlisted: None };
        fleet.note_masters(options);
        fleet.ask_api();
        if fleet.unlisted.is_some() {
            // The update of a killed run may still be restarting the API server. A master's probe waits for it.
            fleet.examine(configs, options, &|node| node.is_master, tell)?;
            if fleet.nodes.iter().any(Node::is_live) {
                fleet.ask_api();
            }
        }
        fleet.check_names(configs, options)?;
        fleet.nodes.retain(|node| !options.skipped.contains(&node.name));

        // Only a survey tells which of the unnamed machines have a shared config.
        let names_shared_config = options.nodes.iter().any(|name| configs.machine(name).is_some_and(|it| !it.is_one()));
        let may_be_chosen = |node: &Node| options.chooses(node) || (names_shared_config && node.config.is_none());
        fleet.examine(configs, options, &may_be_chosen, tell)?;
        fleet.nodes.iter_mut().for_each(|node| node.is_chosen = options.chooses(node));
        Ok(fleet)
    }

    fn note_masters(&mut self, options: &Options) {
        self.nodes.sort_by_key(|node| !node.is_master);
        for master in self.nodes.iter().filter(|node| node.is_master && !options.skipped.contains(&node.name)) {
            if !master.address.is_empty() && !self.cluster.masters.contains(&master.address) {
                self.cluster.masters.push(master.address.clone());
            }
        }
    }

    fn ask_api(&mut self) {
        let listed = self.cluster.nodes();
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

    /// The add-ons that the chosen masters roll out.
    pub fn rollouts(&self) -> Vec<Workload> {
        let masters = self.nodes.iter().take_while(|node| node.is_master).filter(|node| node.is_chosen);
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
            Ok(survey) => find_config(node, &survey, configs, options)
                .unwrap_or_else(|| plan(node, survey, probe, configs, options)),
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
        None => match configs.shared_by(survey) {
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

fn plan(node: &Node, survey: Survey, probe: Arc<Probe>, configs: &mut Configs, options: &Options) -> Finding {
    match configs.plan(node, &survey.facts, options) {
        Ok((plan, host)) => Finding::Planned(Box::new(Planned {
            plan,
            host,
            probe,
            digest: survey.digest,
            last_update: survey.last_update,
        })),
        Err(reasons) => Finding::Refused(reasons),
    }
}
