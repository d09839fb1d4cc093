use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::Verdict;
use super::bundle::BundlePath;
use super::console::{Console, Progress};
use super::inputs::{Inputs, Loaded};
use crate::diagnostic::{Diagnostic, suggest};
use crate::format::script::GuardedWriter;
use crate::heat;
use crate::output::{Directory, Kind, Prune, Summary};
use crate::params::{Payload, Target};
use crate::pipeline::{Rendered, RenderedCluster};
use crate::text::counted;

/// Write each node's config, a Heat stack or a Magnum driver
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kubekiln render cluster.yaml --out out
  kubekiln render base.yaml prod.yaml --set kube_version=v1.36.5 --secrets <(sops -d secrets.yaml) --out out
  kubekiln render cluster.yaml --format script --node minion-0 | ssh core@minion-0 sudo bash -s")]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// The folder to write to. What an earlier run wrote there and is no longer rendered is removed
    #[arg(long, value_name = "DIR", required_unless_present = "node")]
    out: Option<PathBuf>,
    /// Only this node, or this pool if it has no nodes. Without --out, it goes to standard output
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    #[command(flatten)]
    bundle: BundlePath,
}

pub fn run(args: &Args, console: &mut Console) -> Result<Verdict> {
    let loaded = args.inputs.load_with_secrets(&args.bundle, console)?;
    match loaded.params.cluster.format {
        Target::Files(payload) => write_user_data(args, &loaded, payload, console),
        Target::Script => {
            let mut writer = GuardedWriter::default();
            let nodes = chosen(args, &loaded, console)?.nodes;
            write_documents(args, &nodes, Target::Script, "sh", console, |node| {
                writer.document(node.machine, &node.config)
            })
        }
        Target::Tree => write_trees(args, &loaded, console),
        Target::Heat | Target::Magnum => write_stack(args, &loaded, console),
    }
}

/// The cluster with only the nodes that the arguments ask for.
fn chosen<'a>(args: &Args, loaded: &'a Loaded, console: &mut Console) -> Result<RenderedCluster<'a>> {
    let mut cluster = loaded.render(console)?;
    if let Some(name) = &args.node {
        let help = suggest(name, cluster.nodes.iter().map(|node| node.machine.name.as_str()));
        cluster.nodes.retain(|node| node.machine.name == *name);
        if cluster.nodes.is_empty() {
            bail!(console.diagnostics.refuse(Diagnostic::error(format!("there is no node `{name}`")).help(help)));
        }
    }
    Ok(cluster)
}

fn write_user_data(args: &Args, loaded: &Loaded, payload: Payload, console: &mut Console) -> Result<Verdict> {
    let RenderedCluster { nodes, mut writers, .. } = chosen(args, loaded, console)?;
    write_documents(args, &nodes, Target::Files(payload), payload.extension(), console, |node| {
        writers.document(&node.config, node.compression)
    })
}

/// One file for each node, or without --out the one node's on standard output.
fn write_documents(
    args: &Args,
    nodes: &[Rendered],
    target: Target,
    extension: &str,
    console: &mut Console,
    mut document: impl FnMut(&Rendered) -> String,
) -> Result<Verdict> {
    let Some(out) = &args.out else {
        return console.data(nodes.iter().map(document).collect::<String>().as_bytes());
    };
    write_nodes(args, out, nodes, target, console, |directory, node| {
        let mode = if node.config.holds_secrets() { 0o600 } else { 0o644 };
        directory.add(&format!("{}.{extension}", node.machine.name), document(node).as_bytes(), mode)
    })
}

fn write_trees(args: &Args, loaded: &Loaded, console: &mut Console) -> Result<Verdict> {
    let nodes = chosen(args, loaded, console)?.nodes;
    let Some(out) = &args.out else { bail!("a tree cannot go to standard output; add --out DIR") };
    write_nodes(args, out, &nodes, Target::Tree, console, |directory, node| {
        let mut files = node.config.files.iter();
        files.try_for_each(|file| {
            directory.add(&format!("{}{}", node.machine.name, file.path), &file.content, file.mode)
        })
    })
}

fn write_nodes(
    args: &Args,
    out: &Path,
    nodes: &[Rendered],
    target: Target,
    console: &mut Console,
    mut add: impl FnMut(&mut Directory, &Rendered) -> Result<()>,
) -> Result<Verdict> {
    let mut directory = Directory::open(out, Kind::Output)?;
    let progress = Progress::new("writing", nodes.len());
    for node in nodes {
        add(&mut directory, node)?;
        progress.tick();
    }
    let summary = directory.commit(args.node.as_deref().map_or(Prune::All, Prune::Under))?;
    drop(progress);
    console.say(format!("rendered {} as {target} {}", counted(nodes.len(), "node"), describe(&summary, out)))
}

fn write_stack(args: &Args, loaded: &Loaded, console: &mut Console) -> Result<Verdict> {
    let (Some(out), None) = (&args.out, &args.node) else {
        bail!("a stack is a folder and has no named nodes; give --out DIR, and no --node")
    };
    let outputs = loaded.stack(console)?;
    console.diagnostics.stop_on_denied()?;
    let mut directory = Directory::open(out, Kind::Output)?;
    for output in outputs {
        let mode = if output.path == heat::SECRETS_FILE { 0o600 } else { 0o644 };
        directory.add(&output.path, output.text.as_bytes(), mode)?;
    }
    let summary = describe(&directory.commit(Prune::All)?, out);
    console.say(format!("rendered a stack as {} {summary}", loaded.params.cluster.format))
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
