use anyhow::Result;

use super::Verdict;
use super::console::Console;
use super::findings::{self, Finding, Form};
use super::inputs::Inputs;
use crate::checks::parameters::missing_login;
use crate::text::counted;

/// Run every check, with no secrets and no output files
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kubekiln check cluster.yaml --set kube_version=v1.35.8
  kubekiln check cluster.yaml --deny-warnings --report json
  kubekiln check cluster.yaml --report sarif > kubekiln.sarif")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// The form of the findings. Text goes to standard error, and the others to standard output
    #[arg(long, value_enum, default_value_t)]
    report: Form,
}

pub fn run(args: &Args, console: &mut Console) -> Result<Verdict> {
    let outcome = checked(&args.inputs, console);
    let outcome = console.settle(outcome);
    if args.report != Form::Text {
        let all = console.diagnostics.iter().map(|diagnostic| Finding {
            file: diagnostic.place.as_ref().map(|place| place.source.name.as_str()),
            diagnostic,
        });
        findings::print(&all.collect::<Vec<_>>(), args.inputs.files(), args.report, console)?;
        console.has_reported = true;
    }
    console.say(format!("checked {}: no errors", outcome?))
}

/// Says what was checked.
fn checked(inputs: &Inputs, console: &mut Console) -> Result<String> {
    let loaded = inputs.load_concealed(console)?;
    let cluster = &loaded.params.cluster;
    let what = if cluster.format.is_stack() {
        loaded.stack(console).map(|_| "a stack".to_owned())
    } else {
        loaded.render(console).map(|rendered| counted(rendered.nodes.len(), "node"))
    };
    // A denied warning must not hide this one.
    if console.diagnostics.errors() == 0 {
        let overrides = loaded.templates.overrides().values().map(|source| source.text.as_str());
        console.diagnostics.extend(missing_login(&loaded.params, overrides));
    }
    let what = what?;
    console.diagnostics.stop_on_denied()?;
    Ok(format!("{what} for {} as {}", cluster.os, cluster.format))
}
