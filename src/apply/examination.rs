//! Probes nodes, and makes the plan of each.

use std::sync::Arc;

use anyhow::Result;

use super::configs::Configs;
use super::node::{Finding, Node, Planned};
use super::ssh::at_once;
use super::survey::{Condition, Survey};
use super::variant::Wanted;
use super::{Options, Purpose, records};
use crate::change::record::Record;
use crate::change::{Refusal, demands};
use crate::format::script::Probe;
use crate::layout::TICKET;
use crate::params::Role;

/// Asks each node once, and gives it its finding.
pub fn examine(nodes: &mut [&mut Node], configs: &mut Configs, options: &Options) -> Result<()> {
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

pub fn plan(node: &mut Node, survey: Survey, probe: Arc<Probe>, configs: &mut Configs, options: &Options) -> Finding {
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
