//! The nodes of a running cluster, as the parameters and the API name them.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Result, bail};

use super::cluster::Cluster;
use super::configs::Configs;
use super::examination::examine;
use super::node::{Finding, Node};
use super::protocol::Member;
use super::pruning::Pruning;
use super::records::Records;
use super::stack::Stack;
use super::{Options, rotation};
use crate::change::{ClusterStep, Workload};
use crate::diagnostic::suggest;
use crate::params::Role;
use crate::text::counted;

/// Below the ten connections that sshd lets log in at once by default, since all may pass one jump host.
pub const CONNECTIONS: usize = 8;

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

    pub fn check_names(&self, configs: &Configs, options: &Options) -> Result<()> {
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
