//! Before any node changes, every node that the run reaches shows that it can make its change.

use std::collections::BTreeSet;

use anyhow::Result;
use indexmap::IndexMap;

use super::Options;
use super::configs::Configs;
use super::fleet::{CONNECTIONS, Fleet};
use super::node::{Finding, Node};
use super::protocol::Event;
use super::ssh::{Call, at_once};
use super::update::LONGEST_SCRIPT;
use crate::change::Refusal;
use crate::format::script;

/// Returns why any cannot, which also becomes its finding. It pulls images and fetches downloads, and changes nothing else.
pub fn check(fleet: &mut Fleet, configs: &mut Configs, options: &Options, tell: &dyn Fn(&str)) -> Result<Vec<String>> {
    let everywhere = fleet.rollouts().into_iter().filter(|it| it.is_daemon_set && !it.is_only_on_masters);
    let images = Vec::from_iter(everywhere.flat_map(|it| it.images).collect::<BTreeSet<_>>());
    let is_reached =
        |node: &&mut Node| node.is_chosen && (node.runs(options) || (node.is_live() && !images.is_empty()));
    let mut reached: Vec<&mut Node> = fleet.nodes.iter_mut().filter(is_reached).collect();
    if reached.is_empty() {
        return Ok(Vec::new());
    }
    tell(&format!("checking that {} can make the change", crate::text::counted(reached.len(), "node")));
    let arguments = &options.runner_arguments("prepare", false);
    let mut failures = IndexMap::<String, Vec<String>>::new();
    for group in reached.chunks_mut(CONNECTIONS) {
        let jobs = group.iter().map(|node| Ok((node.address.as_str(), script_for(node, &images, configs)?)));
        let answers = at_once(&jobs.collect::<Result<Vec<_>>>()?, |(address, script)| {
            options.ssh.run(&Call::new(address, script, arguments, LONGEST_SCRIPT), &|_| {})
        })?;
        for (node, answer) in group.iter_mut().zip(answers) {
            if !answer.has(|event| matches!(event, Event::Prepared)) {
                let reason = answer.reason().trim_start_matches("refused: ").to_owned();
                failures.entry(reason.clone()).or_default().push(node.name.clone());
                node.finding = match answer.status {
                    Some(2) => Finding::Refused(vec![Refusal { kind: "not-ready", reason }]),
                    _ => Finding::Unreachable(reason),
                };
            }
        }
        // The next nodes would most likely fail alike, and each failure may have waited for a timeout.
        if !failures.is_empty() {
            break;
        }
    }
    Ok(failures.into_iter().map(|(reason, nodes)| format!("{}: {reason}", nodes.join(", "))).collect())
}

fn script_for(node: &Node, images: &[String], configs: &mut Configs) -> Result<String> {
    let wanted = configs.wanted(node)?;
    let Some(planned) = node.planned() else { return Ok(String::new()) };
    let mut plan = planned.plan.clone();
    plan.needs.extend(crate::change::demands::pulls(images.to_vec(), &wanted.config));
    Ok(script::exact(&node.name, &plan, &wanted.config, (&planned.probe, &planned.digest)))
}
