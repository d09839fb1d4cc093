//! The nodes of a Heat stack. The parameters name none of them, so Heat or a master says which there are.

use anyhow::{Context, Result, ensure};

use super::Options;
use super::heat::{Live, Server};
use super::node::{Finding, Node};
use super::stack_values::{self, Master, Values};
use super::survey::Survey;
use super::variant::{ByName, OfNode, Wanted};
use crate::change::Refusal;
use crate::change::record::setting;
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::script::Probe;
use crate::heat::Kept;
use crate::layout::{LATE_DEFAULTS, PROVISIONED};
use crate::params::{Machine, Params, Role};
use crate::pipeline::Job;
use crate::resolve::pool_label;

/// The config of each role and pool, with sample values. No node gets one of these.
pub fn render_groups(job: Job, diagnostics: &mut Diagnostics) -> Result<ByName, Refused> {
    let samples = Kept::samples(job.params);
    let wanted = |model: &Machine| {
        let config = samples.config(job, job.params, model, diagnostics);
        (model.name.clone(), Wanted { machine: model.clone(), config })
    };
    let configs = job.params.groups().map(wanted).collect();
    diagnostics.stop_on_error().map(|()| configs)
}

/// Why each master that was tried could not be asked.
#[derive(Debug)]
pub struct NoMasterAnswers(Vec<String>);

impl std::fmt::Display for NoMasterAnswers {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "cannot reach the master {}", self.0.join("; nor "))
    }
}

impl std::error::Error for NoMasterAnswers {}

pub struct Stack<'a> {
    params: &'a Params,
    /// The address of the master that was asked first, and what was found there.
    first_address: String,
    first_master: Survey,
    /// Only these get a master's config, whatever another node says of itself.
    masters: Vec<Master>,
    /// As Heat lists them. Without `--stack` there are none.
    pub servers: Vec<Server>,
    /// Heat's status and reason, if its last action has failed.
    pub failure: Option<String>,
}

/// The first master that answers.
fn first_master(probe: &Probe, servers: &[Server], options: &Options) -> Result<(String, Survey)> {
    let mut of_heat: Vec<&Server> = servers.iter().filter(|it| it.group.is_masters() && it.has_booted).collect();
    of_heat.sort_by_key(|it| options.skipped.contains(&it.name));
    let addresses = options.master.iter().cloned().chain(of_heat.iter().filter_map(|it| Some(it.address?.to_string())));
    let mut excuses = Vec::new();
    for address in addresses {
        match Survey::take(&address, probe, options)? {
            Ok(survey) => return Ok((address, survey)),
            Err(reason) => excuses.push(format!("{address}: {reason}")),
        }
    }
    ensure!(
        !excuses.is_empty() || options.openstack.is_some(),
        "the parameters of a stack hold no addresses, so name the stack with --stack NAME, or a master with --master ADDRESS"
    );
    excuses.extend(
        excuses.is_empty().then(|| "of this stack: Heat gives no address of one that runs; see --master".to_owned()),
    );
    Err(NoMasterAnswers(excuses).into())
}

impl<'a> Stack<'a> {
    pub fn find(params: &'a Params, probe: &Probe, live: Option<&Live>, options: &Options) -> Result<Self> {
        let servers = live.map(|live| live.servers.clone()).unwrap_or_default();
        let (address, survey) = first_master(probe, &servers, options)?;
        ensure!(survey.is_provisioned(), "kubekiln did not provision {address}");
        let (theirs, ours) = (setting(survey.file(PROVISIONED), "cluster_name"), &params.cluster.cluster_name);
        ensure!(
            theirs == Some(ours),
            "{address} is in the cluster `{}`, and these are the parameters of `{ours}`",
            theirs.unwrap_or_default().escape_debug()
        );
        ensure!(survey.is_master(), "{address} is a minion; name a master with --master");
        ensure!(
            stack_values::is_of_stack(&survey),
            "no Heat stack made {address}; give the parameters and the format that it was rendered with"
        );
        let mut masters = stack_values::masters(&survey)
            .with_context(|| format!("the etcd of {address} has no `--initial-cluster` that names the masters"))?;
        // Heat may have added masters that this one has not been told of.
        for server in servers.iter().filter(|it| it.group.is_masters()).skip(masters.len()) {
            let added = masters.first().zip(server.private_address).map(|(first, it)| first.sibling(&server.name, it));
            masters.extend(added);
        }
        let failure = live
            .filter(|it| it.status.ends_with("FAILED"))
            .map(|it| format!("the stack is {}: {}", it.status, it.reason));
        Ok(Self { params, first_address: address, first_master: survey, masters, servers, failure })
    }

    /// The masters, and the minions that Heat has booted.
    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        let masters = self.masters.iter().map(|master| Node {
            // It may be a floating IP, and the only way in.
            address: match self.first_master.given_name() {
                Some(name) if name == master.name => self.first_address.clone(),
                _ => self.server(&master.name).and_then(|it| it.address).unwrap_or(master.address).to_string(),
            },
            is_master: true,
            config: Some(self.params.role_model(Role::Master).name.clone()),
            ..Node::new(&master.name, None)
        });
        let minions = self.servers.iter().filter(|it| !it.group.is_masters() && it.has_booted);
        masters.chain(minions.map(|it| Node { pool: it.group.pool(), ..Node::new(&it.name, it.address) }))
    }

    pub fn server(&self, name: &str) -> Option<&Server> {
        self.servers.iter().find(|server| server.name == name)
    }

    /// The name of the config for a node that is not among the masters, or else why there is none.
    pub fn config_of(&self, survey: &Survey, pool: Option<&str>) -> Result<String, String> {
        if survey.is_master() {
            return Err("it calls itself a master, and is none of the stack's".to_owned());
        }
        let fits = |model: &&Machine| model.role == Role::Minion && (model.pool() == pool || pool_label(model) == pool);
        let model = self.params.groups().find(fits).map(|model| model.name.clone());
        model.ok_or_else(|| format!("the parameters have no pool `{}`", pool.unwrap_or_default()))
    }

    /// Gives `node` the late values that it has, or else returns its finding.
    pub fn complete(&self, node: &mut Node, survey: &Survey) -> Option<Finding> {
        let values = Values {
            node: survey,
            first_master: &self.first_master,
            masters: &self.masters,
            secrets: self.params.secrets,
        };
        if let Some(other) = survey.given_name().filter(|name| *name != node.name) {
            let reason = format!("its address is now that of `{}`", other.escape_debug());
            return Some(Finding::Unreachable(reason));
        }
        if let Some(name) = values.missing() {
            return Some(Finding::Refused(vec![Refusal::reprovision(format!("its files no longer say its `{name}`"))]));
        }
        // Its ticket is made for this address.
        let of_heat = self.server(&node.name).and_then(|server| server.private_address).map(|it| it.to_string());
        let known = of_heat.or_else(|| node.record.as_ref()?.addresses.clone());
        let has = |list: &String| list.split(',').any(|it| values.get("node_ip").as_deref() == Some(it));
        if let Some(known) = known.filter(|known| !node.is_master && !has(known)) {
            return Some(Finding::Refused(vec![Refusal::reprovision(format!(
                "its files no longer say its address, {known}"
            ))]));
        }
        let model = self.params.groups().find(|model| Some(&model.name) == node.config.as_ref())?;
        let kept = Kept::of_node(self.params, model, survey.file(LATE_DEFAULTS), |name| values.get(name));
        node.variant.held.retain(|held| !held.split_once('=').is_some_and(|(name, _)| kept.has(name)));
        node.variant.stack = Some(OfNode { name: node.name.clone(), config: model.name.clone(), kept });
        None
    }
}
