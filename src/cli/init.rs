use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use strum::VariantNames;

use super::Verdict;
use super::console::Console;
use crate::output::{Existing, Transaction, put_file};
use crate::params::Os;
use crate::secrets::{Adopted, Bundle};
use crate::text::joined;

const STARTER: &str = include_str!("../../templates/init/cluster.yaml");
/// The starter's paragraphs that set one of these are left out on the classic stack.
const CURRENT_ONLY: [&str; 2] = ["pod_security:", "kubelet_config:"];
const IGNORED: &str = "# These hold the cluster's keys.\n/secrets.yaml\n/out/\n/scripts/\n/netboot/\n/kubeconfig\n";

/// Start a cluster's folder: parameters, a secrets bundle and a .gitignore
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubekiln init demo && kubekiln render demo/cluster.yaml --out demo/out")]
pub struct Args {
    /// The folder, which is made if need be
    dir: PathBuf,
    /// The nodes' operating system
    #[arg(long, default_value = "flatcar", value_parser = clap::builder::PossibleValuesParser::new(Os::VARIANTS))]
    os: String,
    /// Name the cluster, and tie its bundle to that name
    #[arg(long, value_name = "NAME", alias = "cluster-name", value_parser = super::secrets::cluster_name)]
    cluster: Option<String>,
}

pub fn run(args: &Args, console: &mut Console) -> Result<Verdict> {
    let [cluster, secrets, ignore] = ["cluster.yaml", "secrets.yaml", ".gitignore"].map(|name| args.dir.join(name));
    if let Some(existing) = [&cluster, &secrets].into_iter().find(|path| path.symlink_metadata().is_ok()) {
        bail!("{} exists already, so nothing was written; choose another folder", existing.display());
    }
    let bundle = Bundle::new(Adopted::default(), args.cluster.clone())?.to_yaml()?;
    let mut transaction =
        Transaction::begin_making(&args.dir).with_context(|| format!("cannot make {}", args.dir.display()))?;
    // The .gitignore comes first, so that git never sees the bundle.
    let outcome = extend_gitignore(&mut transaction, &ignore)
        .and_then(|()| put_file(&mut transaction, &secrets, bundle.as_bytes(), 0o600, Existing::Refuse))
        .and_then(|()| put_file(&mut transaction, &cluster, starter(args).as_bytes(), 0o644, Existing::Refuse));
    transaction.finish(outcome)?;
    console.say(format!(
        "wrote {0}, {1} and {2}\nPut your nodes and your SSH key in the first, then run: kubekiln render {0} --out {3}",
        cluster.display(),
        secrets.display(),
        ignore.display(),
        args.dir.join("out").display()
    ))?;
    if args.cluster.is_none() {
        let command = format!("kubekiln secrets update {} --cluster NAME", secrets.display());
        console.say(format!("Once you have set `cluster_name`, tie the bundle to it: {command}"))?;
    }
    Ok(Verdict::Fine)
}

fn starter(args: &Args) -> String {
    let is_classic = args.os == Os::ContainerLinux.to_string();
    let version = if is_classic { "v1.18.8" } else { "v1.34.3" };
    let is_current_only = |line: &str| CURRENT_ONLY.iter().any(|key| line.starts_with(key));
    let paragraphs = STARTER.split("\n\n").filter(|paragraph| !(is_classic && paragraph.lines().any(is_current_only)));
    let starter = joined(paragraphs, "\n\n");
    let starter = starter.replace("os: flatcar", &format!("os: {}", args.os)).replace("v1.34.3", version);
    match &args.cluster {
        Some(name) => starter.replace("cluster_name: demo", &format!("cluster_name: \"{name}\"")),
        None => starter,
    }
}

fn extend_gitignore(transaction: &mut Transaction, path: &Path) -> Result<()> {
    let Ok(existing) = path.metadata() else {
        return put_file(transaction, path, IGNORED.as_bytes(), 0o644, Existing::Replace);
    };
    let old = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let gap: &[u8] = if old.is_empty() { b"" } else { b"\n" };
    let mode = existing.permissions().mode() & 0o777;
    put_file(transaction, path, &[&old, gap, IGNORED.as_bytes()].concat(), mode, Existing::Replace)
}
