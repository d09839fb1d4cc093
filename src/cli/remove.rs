use anyhow::Result;
use serde_json::json;

use super::Verdict;
use super::console::{Console, now};
use super::running::{self, Consent, Reach};
use crate::apply::{Drain, Fleet, Options, Purpose, Removal};

/// Take a minion or a master out of the cluster, also a dead one
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kubekiln remove cluster.yaml --node minion-3
  kubekiln remove cluster.yaml --node master-2 --dry-run

With --skip and the same name, the machine itself is not touched.
Exit status: 0 done or nothing to do, 1 stopped or a dry run, 2 nothing was changed because of an error.")]
pub struct Args {
    #[command(flatten)]
    reach: Reach,
    /// The node. It need not be in the parameters any more
    #[arg(long, value_name = "NAME")]
    node: String,
    #[command(flatten)]
    consent: Consent,
    /// How to drain it
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    drain: Drain,
    /// Let a machine join under this name again, also after an earlier removal
    #[arg(long)]
    free_name: bool,
}

pub fn run(Args { reach, node, consent, drain, free_name }: &Args, console: &mut Console) -> Result<Verdict> {
    let options = Options { drain: *drain, ..reach.options(Purpose::Apply, Some(consent))? };
    let loaded = reach.load(console)?;
    let configs = running::configs(&loaded, &options, console)?;
    let without_it =
        Options { skipped: [&options.skipped[..], std::slice::from_ref(node)].concat(), ..options.clone() };
    let mut fleet = Fleet::named(&configs, &without_it);
    fleet.ask_api();
    let removal = Removal::plan(node, *free_name, &fleet, &configs, &options);
    let errors = removal.as_ref().map_or_else(|error| vec![format!("{error:#}")], |removal| removal.objections.clone());
    let mut report =
        json!({"result": "refused", "errors": errors, "node": node, "steps": [], "notes": [], "cause": null});
    let mut verdict = Verdict::Attention;
    if let Ok(removal) = &removal {
        let steps = removal.steps.iter().map(|step| json!({"step": step, "text": removal.describe(*step)}));
        (report["steps"], report["notes"]) = (steps.collect(), json!(removal.notes));
        let steps = removal.steps.iter().map(|step| removal.describe(*step).to_owned());
        let lines = steps.chain(removal.notes.iter().map(|note| format!("note: {note}")));
        reach.show(&running::section(node, lines, &options), console)?;
        if errors.is_empty() {
            let result;
            (result, verdict) = if removal.steps.is_empty() {
                ("nothing-to-do", console.say(format!("nothing to do: {node} is not in the cluster"))?)
            } else if let Some(end) = consent.withheld(&format!("Remove {node}?"), console)? {
                end
            } else if let Err(error) = removal.carry_out(&fleet, &options, &|line| now(&format!("{node}: {line}"))) {
                report["cause"] = json!(format!("{error:#}"));
                console.say(format!(
                    "{node}: {error:#}\nstopped; fix the fault and run this again, which goes on from here"
                ))?;
                ("stopped", Verdict::Attention)
            } else {
                reach.show(&format!("\n{node}: removed\n"), console)?;
                ("removed", Verdict::Fine)
            };
            report["result"] = json!(result);
        }
    }
    reach.end(|| report, &errors, &options, console)?;
    Ok(verdict)
}
