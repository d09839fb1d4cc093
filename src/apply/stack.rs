//! The nodes of a Heat stack. The parameters name none of them, so a master says which there are.

use anyhow::{Context, Result, anyhow, ensure};

use super::Options;
use super::configs::{ByName, Wanted};
use super::fleet::{Finding, Node};
use super::stack_values::{self, Master, Values};
use super::survey::Survey;
use crate::change::Refusal;
use crate::change::record::setting;
use crate::diagnostic::{Diagnostics, Refused};
use crate::format::script::Probe;
use crate::heat::Kept;
use crate::layout::{LATE_DEFAULTS, PROVISIONED};
use crate::params::{Machine, Params, Role};
use crate::pipeline::Job;

/// What makes one node's config its own.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct OfNode {
    name: String,
    /// Its role or pool.
    config: String,
    kept: Kept,
}

impl OfNode {
    /// What goes over the parameters, as `--set` takes it.
    pub fn assignment(&self) -> Option<String> {
        self.kept.kube_version.as_ref().map(|version| format!("kube_version={version}"))
    }

    /// `job` has the assignment, and `given` has not.
    pub fn render(&self, job: Job, given: &Params, diagnostics: &mut Diagnostics) -> Result<ByName, Refused> {
        let wanted = |model: &Machine| {
            let mut machine = model.clone();
            machine.name.clone_from(&self.name);
            (self.config.clone(), Wanted { machine, config: self.kept.config(job, given, model, diagnostics) })
        };
        let configs = job.params.groups().filter(|model| model.name == self.config).map(wanted).collect();
        diagnostics.stop_on_error().map(|()| configs)
    }
}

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

pub struct Stack<'a> {
    params: &'a Params,
    /// The address of `--master`, and what was found there.
    first_address: String,
    first_master: Survey,
    /// Only these get a master's config, whatever another node says of itself.
    masters: Vec<Master>,
}

impl<'a> Stack<'a> {
    pub fn find(params: &'a Params, probe: &Probe, options: &Options) -> Result<Self> {
        let address = options.master.clone().context(
            "the parameters of a stack hold no addresses, so name a master with --master ADDRESS; \
             `openstack stack output show STACK kube_masters` lists them",
        )?;
        let survey = Survey::take(&address, probe, options)?
            .map_err(|reason| anyhow!("cannot reach the master {address}: {reason}"))?;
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
        let masters = stack_values::masters(&survey)
            .ok_or_else(|| anyhow!("the etcd of {address} has no `--initial-cluster` that names the masters"))?;
        Ok(Self { params, first_address: address, first_master: survey, masters })
    }

    pub fn masters(&self) -> impl Iterator<Item = Node> {
        self.masters.iter().map(|master| Node {
            // It may be a floating IP, and the only way in.
            address: match self.first_master.given_name() {
                Some(name) if name == master.name => self.first_address.clone(),
                _ => master.address.to_string(),
            },
            is_master: true,
            config: Some(self.params.role_model(Role::Master).name.clone()),
            ..Node::new(&master.name, None)
        })
    }

    /// The name of the config for a node that is not among the masters, or else why there is none.
    pub fn config_of(&self, survey: &Survey) -> Result<String, String> {
        if survey.is_master() {
            return Err("it calls itself a master, and is none of the stack's".to_owned());
        }
        let fits = |model: &&Machine| model.role == Role::Minion && model.pool() == survey.pool();
        let model = self.params.groups().find(fits).map(|model| model.name.clone());
        model.ok_or_else(|| format!("the parameters have no pool `{}`", survey.pool().unwrap_or_default()))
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
        let model = self.params.groups().find(|model| Some(&model.name) == node.config.as_ref())?;
        let kept = Kept::of_node(self.params, model, survey.file(LATE_DEFAULTS), |name| values.get(name));
        node.variant.held.retain(|held| !held.split_once('=').is_some_and(|(name, _)| kept.has(name)));
        node.variant.stack = Some(OfNode { name: node.name.clone(), config: model.name.clone(), kept });
        None
    }
}
