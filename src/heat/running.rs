//! The config of a node that a stack has made already, with real values in place of the late ones.

use super::defaults::{self, UNDISCLOSED};
use super::group::Group;
use super::late::{CREDENTIALS, LateValues, Origin, token};
use super::renders;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::node::NodeConfig;
use crate::params::{Machine, Params, Secrets};
use crate::pipeline::Job;
use crate::resolve::{Late, StackValue};

/// What a node keeps of the values that Heat gave it. Some are secrets.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Kept {
    late: Late,
    /// If it is not the parameters' own. Much follows from it, so the parameters must be read again with it.
    pub kube_version: Option<String>,
}

fn group_of(model: &Machine) -> Group<'_> {
    Group { role: model.role, pool: model.pool() }
}

impl Kept {
    /// Realistic values, with which a role or pool can be checked before any node is asked.
    pub fn samples(params: &Params) -> Self {
        let late = LateValues::of(params);
        Self { late: late.samples(late.given), kube_version: None }
    }

    /// `record` is the node's [`defaults`], and `found` gives a late value as the node has it.
    ///
    /// The node keeps its value of a parameter unless that has changed since its record was made. A node of 0.1.0 has no
    /// record, and keeps those that the parameters do not set.
    pub fn of_node(params: &Params, model: &Machine, record: &str, found: impl Fn(&str) -> Option<String>) -> Self {
        let group = group_of(model);
        let today: Late = defaults::of(params, group).collect();
        let recorded = |name: &str| record.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        let is_unchanged = |name: &str| match today.get(name).map_or("", String::as_str) {
            _ if record.is_empty() => params.place(name).is_none() && name != "kube_version",
            UNDISCLOSED => false,
            value => recorded(name).unwrap_or_default() == value,
        };
        let late = LateValues::of(params);
        let mut kept = Self::default();
        for value in &late.all {
            let name = value.name();
            let is_unset = today.get(name).is_some_and(String::is_empty);
            let own = match value.origin {
                // The bundle gives it, so a node gets only the ticket for what it is known to be.
                Origin::Stack(StackValue::JoinTicket) => None,
                Origin::Stack(_) => Some(found(name).unwrap_or_else(|| value.sample.clone())),
                Origin::Parameter { .. } => found(name).filter(|_| is_unchanged(name)),
            };
            let own = match (name, own) {
                ("kube_version", own) => {
                    kept.kube_version = own.filter(|own| *own != value.sample && !group.has_own_version(params));
                    None
                }
                ("insecure_registry_url", Some(host)) if !host.is_empty() => {
                    Some(format!("{}{host}", late.registry_scheme))
                }
                ("fixed_network_cidr", None) => Some(value.sample.clone()),
                (_, None) if is_unset && CREDENTIALS.contains(&name) => Some(match params.secrets {
                    Secrets::Read => token(name),
                    // The files that hold it were not read, and are not compared either.
                    Secrets::Concealed => value.sample.clone(),
                }),
                (_, own) => own,
            };
            kept.late.extend(own.map(|own| (name, own)));
        }
        kept
    }

    pub fn has(&self, name: &str) -> bool {
        self.late.contains_key(name)
    }

    /// `job` has [`Self::kube_version`] set over `given`, the parameters as the user wrote them.
    pub fn config(&self, job: Job, given: &Params, model: &Machine, diagnostics: &mut Diagnostics) -> NodeConfig {
        let group = group_of(model);
        let config = renders::render(job, &[group], &self.late, diagnostics)[&group].clone();
        let is_needed = |name: &&str| {
            self.late.get(name) == Some(&token(name))
                && config.files.iter().any(|file| file.text().is_some_and(|text| text.contains(&token(name))))
        };
        for name in CREDENTIALS.into_iter().filter(is_needed) {
            diagnostics.push(Diagnostic::error(format!("the node has no `{name}` yet, so the parameters must set it")));
        }
        diagnostics.extend(job.linter().check_rendered(model, &config));
        if self.kube_version.is_some() { defaults::with_record(&config, given, group) } else { config }
    }
}
