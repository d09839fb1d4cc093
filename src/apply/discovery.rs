//! Finds a cluster's nodes, and has the chosen ones examined.

use anyhow::Result;

use super::configs::Configs;
use super::fleet::{CONNECTIONS, Fleet};
use super::node::{Finding, Node};
use super::ssh::at_once;
use super::status::diagnosis::problems;
use super::survey::Survey;
use super::{Options, Purpose};

impl<'a> Fleet<'a> {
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
}
