//! Finds the running nodes, and asks each what its config would change.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;

use anyhow::{Result, bail};

use super::Options;
use super::cluster::{Cluster, QUERIES, QUERY_LIMIT, Registered};
use super::configs::{Configs, Variant};
use super::ssh::{Answer, Call, at_once};
use super::stack::Stack;
use super::survey::Survey;
use crate::diagnostic::suggest;
use crate::params::Role;
use crate::text::counted;

/// Below the ten connections that sshd lets log in at once by default, since all may pass one jump host.
const CONNECTIONS: usize = 8;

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
    Refused(Vec<String>),
    /// What the dry run of its script said.
    Planned(Answer),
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

    pub fn says(&self, fact: &str) -> bool {
        matches!(&self.finding, Finding::Planned(answer) if answer.says(fact))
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
            // The script of a killed run may still be restarting the API server. A master's dry run waits for it.
            fleet.examine(configs, options, &|node| node.is_master, tell)?;
            if fleet.nodes.iter().any(|node| node.says("live")) {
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
            survey(group, configs, options)?;
            plan(group, configs, options)?;
        }
        self.note_masters(options);
        Ok(())
    }

    pub fn chosen(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().filter(|node| node.is_chosen)
    }
}

/// Finds each node's config, or else gives the node its finding.
fn survey(nodes: &mut [&mut Node], configs: &Configs, options: &Options) -> Result<()> {
    let has_shared_config = configs.machines().any(|machine| !machine.is_one());
    for node in nodes.iter_mut() {
        if node.config.is_none() && !has_shared_config {
            node.finding = Finding::Foreign("the parameters have no such node".to_owned());
        } else if node.address.is_empty() {
            node.finding = Finding::Unreachable("it has no `ip`, and the API gives no address for it".to_owned());
        }
    }
    let mut open: Vec<_> = nodes.iter_mut().filter(|node| matches!(node.finding, Finding::NotAsked)).collect();
    let arguments = &configs.stack.as_ref().map_or_else(Survey::question, Stack::question);
    let ask = |node: &&mut &mut Node| {
        options.ssh.run(&Call { address: &node.address, script: QUERIES, arguments, limit: QUERY_LIMIT }, &|_| {})
    };
    let answers = at_once(&open, ask)?;
    for (node, answer) in open.iter_mut().zip(answers) {
        let survey = Survey::new(&answer);
        let config = match node.config.clone() {
            _ if !answer.succeeded() => Err(Finding::Unreachable(answer.reason())),
            Some(config) => Ok(config),
            None if !survey.is_provisioned() => Err(Finding::Foreign("kubekiln did not provision it".to_owned())),
            None => configs.shared_by(&survey).map_err(Finding::Foreign),
        };
        match config {
            Ok(config) => {
                node.variant = configs.variant(&config, &survey, options.holds_back);
                if let Some(machine) = configs.machine(&config) {
                    node.is_master = machine.role == Role::Master;
                    node.pool = machine.pool().map(str::to_owned);
                }
                node.config = Some(config);
                configs.stack.iter().for_each(|stack| stack.complete(node, &survey));
            }
            Err(finding) => node.finding = finding,
        }
    }
    Ok(())
}

fn plan(nodes: &mut [&mut Node], configs: &mut Configs, options: &Options) -> Result<()> {
    let mut open = Vec::new();
    for node in nodes.iter_mut().filter(|node| matches!(node.finding, Finding::NotAsked)) {
        match configs.script(node.config.as_deref().unwrap_or_default(), &node.variant) {
            Ok(script) => open.push((node, script)),
            Err(error) => node.finding = Finding::Refused(vec![format!("refused: {error:#}")]),
        }
    }
    let arguments = &[options.script_options(options.reboots), vec!["--dry-run".to_owned()]].concat();
    // The script first waits for an earlier run that is still going on.
    let limit = QUERY_LIMIT + 3 * options.patience;
    let ask = |(node, script): &(&mut &mut Node, String)| {
        options.ssh.run(&Call { address: &node.address, script, arguments, limit }, &|_| {})
    };
    let answers = at_once(&open, ask)?;
    for ((node, _), answer) in open.into_iter().zip(answers) {
        node.finding = match answer.status {
            Some(0) if answer.says("planned") => Finding::Planned(answer),
            Some(0) => {
                Finding::Unreachable("the command of --ssh did not run the script on its standard input".to_owned())
            }
            Some(2) => Finding::Refused(answer.errors),
            _ => Finding::Unreachable(answer.reason()),
        };
    }
    Ok(())
}
