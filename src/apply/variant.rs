//! The config that a node should have, and how it departs from the parameters.

use anyhow::Result;
use indexmap::IndexMap;

use crate::diagnostic::{Diagnostics, Refused};
use crate::heat::Kept;
use crate::node::NodeConfig;
use crate::params::{Machine, Params};
use crate::pipeline::Job;

pub struct Wanted {
    pub machine: Machine,
    pub config: NodeConfig,
}

pub type ByName = IndexMap<String, Wanted>;

/// How a node's config departs from the parameters.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Variant {
    /// The node's own values of the parameters that are held back, as `--set` takes them.
    pub held: Vec<String>,
    /// Without the bundle, how many CAs the node trusts besides the one that issues. A flag depends on that.
    pub other_cas: usize,
    /// Its API server is not to verify kubelets yet.
    pub defers_verifying: bool,
    pub stack: Option<OfNode>,
}

/// What makes one node's config its own.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct OfNode {
    pub name: String,
    /// Its role or pool.
    pub config: String,
    pub kept: Kept,
}

impl OfNode {
    /// What goes over the parameters, as `--set` takes it.
    pub fn assignment(&self) -> Option<String> {
        self.kept.kube_version.as_ref().map(|version| format!("kube_version={version}"))
    }

    pub fn kept_version(&self) -> Option<&str> {
        self.kept.kube_version.as_deref()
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
