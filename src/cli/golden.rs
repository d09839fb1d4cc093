use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::console::{Console, Progress};
use super::inputs::Inputs;
use super::{Report, Verdict, stored};
use crate::output::{Directory, Kind, Prune, STAGING, Stored};
use crate::review::golden::{self, Tree};
use crate::review::{Build, Builds, Comparison, Masking, compare, compare_steps, hidden, report, stack};
use crate::text::counted;

/// Keep a decoded, secret-free copy of what the nodes get, for review
#[derive(clap::Subcommand)]
pub enum Command {
    /// Write the golden tree
    #[command(after_help = "Example:\n  kubekiln golden update cluster.yaml --dir golden")]
    Update {
        #[command(flatten)]
        inputs: Inputs,
        /// The golden tree, or a new or empty folder
        #[arg(long, value_name = "DIR")]
        dir: PathBuf,
        /// Delete the files there that kubekiln did not write
        #[arg(long)]
        remove_orphans: bool,
        /// Accept a step of Kubernetes or etcd that running nodes cannot take, because none runs the stored config
        #[arg(long)]
        new_cluster: bool,
    },
    /// Compare with the golden tree, and write nothing. The exit status is 1 if they differ
    #[command(after_help = "Example:\n  kubekiln golden check cluster.yaml --set kube_version=v1.35.8 --dir golden")]
    Check {
        #[command(flatten)]
        inputs: Inputs,
        /// The golden tree
        #[arg(long, value_name = "DIR")]
        dir: PathBuf,
        /// The form of the result
        #[arg(long, value_enum, default_value_t)]
        report: Report,
    },
}

pub fn run(command: &Command, console: &mut Console) -> Result<Verdict> {
    match command {
        Command::Update { inputs, dir, remove_orphans, new_cluster } => {
            let tree = rendered(inputs, console)?;
            update(&tree, dir, *remove_orphans, *new_cluster, console)
        }
        Command::Check { inputs, dir, report } => {
            let comparison = check(&rendered(inputs, console)?, dir)?;
            super::diff::print(&comparison, *report, console)
        }
    }
}

fn rendered(inputs: &Inputs, console: &mut Console) -> Result<Tree> {
    let loaded = inputs.load_concealed(console)?;
    let params = &loaded.params;
    Ok(if params.cluster.format.is_stack() {
        let outputs = loaded.stack(console)?;
        console.diagnostics.stop_on_denied()?;
        stack::of_stack(params, &loaded.templates, outputs)
    } else {
        golden::of_cluster(params, &loaded.render(console)?)
    })
}

fn update(tree: &Tree, dir: &Path, remove_orphans: bool, is_new: bool, console: &mut Console) -> Result<Verdict> {
    let is_golden = Kind::Golden.recorded(dir)?.is_some();
    // A first run that was killed may have left its staging folder.
    let is_empty = || std::fs::read_dir(dir).into_iter().flatten().flatten().all(|entry| entry.file_name() == STAGING);
    ensure!(
        is_golden || is_empty(),
        "{} is not empty, and is not a golden tree; choose a new or empty folder",
        dir.display()
    );
    let mut directory = Directory::open(dir, Kind::Golden)?;
    let mut old = is_golden.then(|| stored::read(dir, tree.len())).transpose()?;
    old.iter_mut().for_each(|old| drop(stored::fill_gaps(old, tree)));
    let steps = old.as_ref().filter(|_| !is_new).and_then(|old| steps(old, tree)).unwrap_or_default();
    ensure!(
        steps.running.refused.is_empty(),
        "a running cluster cannot take this step, so {} is left as it was\n  {}\n\
         if no cluster runs the stored config, add --new-cluster",
        dir.display(),
        report::refused_steps(&steps).join("\n  ")
    );
    let old_version = old.as_ref().map(|old| old.written_by.version.clone());
    let mut orphans = old.map(|old| old.orphans).unwrap_or_default();
    if remove_orphans {
        directory.discard(orphans.drain(..));
    }
    let progress = Progress::new("writing", tree.len());
    for (path, content) in tree {
        directory.add(path, content, 0o644)?;
        progress.tick();
    }
    console.say(format!("updated the golden tree {}", super::render::describe(&directory.commit(Prune::All)?, dir)))?;
    if let Some(version) = old_version.filter(|version| *version != Build::current().version) {
        console.say(format!("kubekiln {version} wrote it before, so some changes may come from kubekiln itself"))?;
    }
    if let Some(remark) = report::new_etcd(&steps) {
        console.say(remark)?;
    }
    orphans.retain(|path| !tree.contains_key(path));
    match orphans.first() {
        Some(first) => console.say(format!(
            "left {}, such as {first:?}; --remove-orphans deletes them",
            counted(orphans.len(), "orphaned file")
        )),
        None => Ok(Verdict::Fine),
    }
}

/// `None` for a stored tree that is damaged, which an update must be able to replace.
fn steps(old: &Stored, new: &Tree) -> Option<Comparison> {
    let snapshot = |tree| golden::snapshot(tree, "").ok();
    (old.files != *new).then(|| Some(compare_steps(&snapshot(&old.files)?, &snapshot(new)?)))?
}

fn check(tree: &Tree, dir: &Path) -> Result<Comparison> {
    let mut stored = stored::read(dir, tree.len())?;
    let missing = stored::fill_gaps(&mut stored, tree);
    let files = &stored.files;
    let writers = Some(Builds { old: stored.written_by.clone(), new: Build::current() });
    let mut comparison = Comparison { writers, ..Comparison::default() };
    if files != tree {
        let (old, new) = (stored::snapshot(&stored, dir)?, golden::snapshot(tree, "")?);
        comparison = compare(&old, &new, Masking::Off, comparison.writers);
        if comparison.is_empty() {
            let paths: std::collections::BTreeSet<_> = files.keys().chain(tree.keys()).collect();
            comparison.stale = paths.into_iter().filter(|path| files.get(*path) != tree.get(*path)).cloned().collect();
        }
    }
    Ok(Comparison {
        missing,
        not_compared: hidden::places(tree),
        orphans: stored.orphans.iter().map(|path| path.escape_debug().to_string()).collect(),
        ..comparison
    })
}
