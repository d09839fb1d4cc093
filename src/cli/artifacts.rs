use anyhow::Result;

use super::console::Console;
use super::inputs::Inputs;
use super::{Report, Verdict};
use crate::components::derived::{artifacts, ignition_artifacts};
use crate::resolve::{Late, Resolver};

/// List every image and download that the nodes will fetch, each with its upstream
#[derive(clap::Args)]
#[command(after_help = "\
The columns are the kind, what nodes ask for, its upstream, and a download's key in `checksums`.

Example:
  kubekiln artifacts cluster.yaml | awk '$1 == \"image\" {print $3, $2}' | xargs -L1 crane copy")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// The form of the result
    #[arg(long, value_enum, default_value_t)]
    report: Report,
}

pub fn run(args: &Args, console: &mut Console) -> Result<Verdict> {
    let loaded = args.inputs.load_concealed(console)?;
    let mut all = artifacts(&Resolver::new(&loaded.params, &loaded.bundle, &Late::new()));
    all.extend(crate::netboot::artifacts(&loaded.params));
    all.extend(ignition_artifacts(&loaded.layers));
    if args.report == Report::Json {
        return console.json(&serde_json::json!({"artifacts": all}));
    }
    let rows: Vec<_> = all
        .into_iter()
        .map(|artifact| {
            [artifact.kind.to_owned(), artifact.source, artifact.upstream, artifact.name.unwrap_or_default()]
        })
        .collect();
    console.table(args.report, ["Kind", "Fetched as", "Upstream", "Key in checksums"], &rows)
}
