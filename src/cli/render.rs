use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::Verdict;
use super::bundle::BundlePath;
use super::console::{Console, Progress};
use super::inputs::Inputs;
use crate::diagnostic::{Diagnostic, suggest};
use crate::format::Writer;
use crate::heat;
use crate::output::{Directory, Kind, Prune, Summary};
use crate::params::Format;
use crate::pipeline::{Rendered, RenderedCluster};
use crate::text::counted;

/// Write each node's config, a Heat stack or a Magnum driver
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kubekiln render cluster.yaml --out out
  kubekiln render base.yaml prod.yaml --set kube_version=v1.34.3 --secrets <(sops -d secrets.yaml) --out out
  kubekiln render cluster.yaml --format script --node minion-0 | ssh core@minion-0 sudo bash -s")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// The folder to write to. What an earlier run wrote there and is no longer rendered is removed
    #[arg(long, value_name = "DIR", required_unless_present = "node")]
    out: Option<PathBuf>,
    /// Only this node. Without --out, it goes to standard output
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    #[command(flatten)]
    bundle: BundlePath,
}

pub fn run(args: &Args, console: &mut Console) -> Result<Verdict> {
    let loaded = args.inputs.load_with_secrets(&args.bundle, console)?;
    let format = loaded.params.cluster.format;
    if format.is_stack() {
        let (Some(out), None) = (&args.out, &args.node) else {
            bail!("a stack is a folder and has no named nodes; give --out DIR, and no --node")
        };
        let outputs = loaded.stack(console)?;
        let mut directory = Directory::open(out, Kind::Output)?;
        for output in outputs {
            directory.add(
                &output.path,
                output.text.as_bytes(),
                if output.path == heat::SECRETS_FILE { 0o600 } else { 0o644 },
            )?;
        }
        return console.say(format!("rendered a stack as {format} {}", describe(&directory.commit(Prune::All)?, out)));
    }
    let RenderedCluster { mut nodes, writers, .. } = loaded.render(console)?;
    if let Some(name) = &args.node {
        let help = suggest(name, nodes.iter().map(|node| node.machine.name.as_str()));
        nodes.retain(|node| node.machine.name == *name);
        if nodes.is_empty() {
            bail!(console.diagnostics.refuse(Diagnostic::error(format!("there is no node `{name}`")).help(help)));
        }
    }
    match (&args.out, nodes.first()) {
        (Some(out), _) => {
            let summary =
                write_nodes(&nodes, format, writers, out, args.node.as_deref().map_or(Prune::All, Prune::Under))?;
            console.say(format!("rendered {} as {format} {}", counted(nodes.len(), "node"), describe(&summary, out)))
        }
        (None, Some(node)) if format != Format::Tree => {
            console.data(Writer::new(format, node.compress).document(&node.machine.name, &node.config).as_bytes())
        }
        (None, _) => bail!("a tree cannot go to standard output; add --out DIR"),
    }
}

fn write_nodes(
    nodes: &[Rendered],
    format: Format,
    mut writers: [Writer; 2],
    out: &Path,
    prune: Prune,
) -> Result<Summary> {
    let mut directory = Directory::open(out, Kind::Output)?;
    let progress = Progress::new("writing", nodes.len());
    for Rendered { machine, config, compress } in nodes {
        if format == Format::Tree {
            config.files.iter().try_for_each(|file| {
                directory.add(&format!("{}{}", machine.name, file.path), &file.content, file.mode)
            })?;
        } else {
            let writer = &mut writers[usize::from(*compress)];
            let mode = if config.holds_secrets() { 0o600 } else { 0o644 };
            directory.add(
                &format!("{}.{}", machine.name, writer.extension()),
                writer.document(&machine.name, config).as_bytes(),
                mode,
            )?;
        }
        progress.tick();
    }
    directory.commit(prune)
}

pub fn describe(summary: &Summary, out: &Path) -> String {
    format!(
        "in {}: {} written, {} unchanged, {} removed",
        out.display(),
        counted(summary.written, "file"),
        summary.unchanged,
        summary.removed
    )
}
