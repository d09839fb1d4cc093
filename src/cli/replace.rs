use anyhow::{Context, Result};
use serde_json::json;

use super::Verdict;
use super::console::{Console, now};
use super::running::{self, Consent, Reach};
use crate::apply::heat::{Change, Replacement};
use crate::apply::{Drain, Fleet, Options, Purpose};

/// Give a node of a Heat stack a new server, with today's image and flavor
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  kubekiln replace cluster.yaml --stack prod --node prod-master-1

Exit status: 0 done, 1 stopped or a dry run, 2 nothing was changed because of an error.")]
pub struct Args {
    #[command(flatten)]
    reach: Reach,
    /// The node. It can be repeated for nodes that do not work
    #[arg(long = "node", value_name = "NAME", required = true, requires = "stack")]
    nodes: Vec<String>,
    #[command(flatten)]
    consent: Consent,
    /// How to drain it
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    drain: Drain,
}

pub fn run(Args { reach, nodes, consent, drain }: &Args, console: &mut Console) -> Result<Verdict> {
    let options = Options { drain: *drain, ..reach.options(Purpose::Masters, Some(consent))? };
    let client =
        options.openstack.as_ref().context("only a Heat stack's servers can be replaced; name it with --stack")?;
    let loaded = reach.load_with_secrets(console)?;
    let mut configs = running::rendered_configs(&loaded, &options, console)?;
    let live = running::idle_stack(client)?.with_context(|| running::no_stack(client))?;
    let rendered = running::rendered_stack(&loaded, console)?;
    let change = Change::new(client, &rendered, &live);
    // The master that is to be replaced may be the only one, and dead.
    let fleet = match configs.find_stack(Some(&live), &options) {
        Ok(()) => Fleet::find(&mut configs, &options, &now)?,
        Err(error) if error.is::<crate::apply::NoMasterAnswers>() => Fleet::named(&configs, &options),
        Err(error) => return Err(error),
    };
    let replacement = Replacement::plan(nodes, change, &fleet, &configs, &options)?;
    let (steps, errors) = (replacement.steps(), &replacement.objections);
    let mut report = json!({"result": "refused", "errors": errors, "nodes": nodes, "steps": steps, "notes": replacement.notes, "cause": null});
    let notes = replacement.notes.iter().map(|note| format!("note: {note}"));
    reach.show(
        &running::section(&format!("the stack {}", live.name), steps.into_iter().chain(notes), &options),
        console,
    )?;
    let mut verdict = Verdict::Attention;
    if errors.is_empty() {
        let names = nodes.join(", ");
        let tell = |line: &str| now(&options.ssh.for_people(line));
        report["result"] = json!(if let Some((result, _)) = consent.withheld(&format!("Replace {names}?"), console)? {
            result
        } else if let Err(error) = replacement.carry_out(&fleet, &options, &tell) {
            report["cause"] = json!(format!("{error:#}"));
            tell(&format!("{error:#}"));
            console.say("stopped; fix the fault and run this again")?;
            "stopped"
        } else {
            reach.show(&format!("\n{names}: replaced\n"), console)?;
            verdict = Verdict::Fine;
            "replaced"
        });
    }
    reach.end(|| report, errors, &options, console)?;
    Ok(verdict)
}
