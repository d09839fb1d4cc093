use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use strum::VariantNames;

use super::console::Console;
use super::{Verdict, ssh_key};
use crate::import::DEFAULT_VERSION;
use crate::output::{Existing, Transaction, put_file};
use crate::params::Os;
use crate::secrets::{Adopted, Bundle};
use crate::text::{escape, joined};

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
    /// The public key that may log in [default: one in ~/.ssh; at a terminal, asked for if there is none]
    #[arg(long, value_name = "FILE")]
    ssh_key: Option<PathBuf>,
}

pub fn run(args: &Args, console: &mut Console) -> Result<Verdict> {
    let [cluster, secrets, ignore] = ["cluster.yaml", "secrets.yaml", ".gitignore"].map(|name| args.dir.join(name));
    if let Some(existing) = [&cluster, &secrets].into_iter().find(|path| path.symlink_metadata().is_ok()) {
        bail!("{} exists already, so nothing was written; choose another folder", existing.display());
    }
    let key = ssh_key::choose(args.ssh_key.as_deref())?;
    let starter = starter(args, key.as_ref());
    let bundle = Bundle::new(Adopted::default(), args.cluster.clone())?.to_yaml()?;
    let mut transaction =
        Transaction::begin_making(&args.dir).with_context(|| format!("cannot make {}", args.dir.display()))?;
    // The .gitignore comes first, so that git never sees the bundle.
    let outcome = extend_gitignore(&mut transaction, &ignore, "")
        .and_then(|()| put_file(&mut transaction, &secrets, bundle.as_bytes(), 0o600, Existing::Refuse))
        .and_then(|()| put_file(&mut transaction, &cluster, starter.as_bytes(), 0o644, Existing::Refuse));
    transaction.finish(outcome)?;
    let login = key.map_or("Put your nodes and your SSH key in the first".to_owned(), |key| {
        format!("The key in {} may log in. Put your nodes in the first", key.file.display())
    });
    console.say(format!(
        "wrote {0}, {1} and {2}\n{login}, then run: kubekiln render {0} --out {3}",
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

fn starter(args: &Args, key: Option<&ssh_key::Key>) -> String {
    let is_classic = args.os == Os::ContainerLinux.to_string();
    let version = if is_classic { "v1.18.8" } else { DEFAULT_VERSION };
    let is_current_only = |line: &str| CURRENT_ONLY.iter().any(|key| line.starts_with(key));
    let paragraphs = STARTER.split("\n\n").filter(|paragraph| !(is_classic && paragraph.lines().any(is_current_only)));
    let starter = joined(paragraphs, "\n\n");
    let starter = starter.replace("os: flatcar", &format!("os: {}", args.os)).replace(DEFAULT_VERSION, version);
    let keys =
        key.map_or("[]".to_owned(), |key| format!("[{}]", joined(key.lines.iter().map(|it| escape::yaml(it)), ", ")));
    let starter = starter.replace("ssh_authorized_keys: []", &format!("ssh_authorized_keys: {keys}"));
    match &args.cluster {
        Some(name) => starter.replace("cluster_name: demo", &format!("cluster_name: \"{name}\"")),
        None => starter,
    }
}

/// `more` is lines besides those that every cluster's folder has.
pub(super) fn extend_gitignore(transaction: &mut Transaction, path: &Path, more: &str) -> Result<()> {
    let ignored = format!("{IGNORED}{more}");
    let Ok(existing) = path.metadata() else {
        return put_file(transaction, path, ignored.as_bytes(), 0o644, Existing::Replace);
    };
    let old = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let gap: &[u8] = if old.is_empty() { b"" } else { b"\n" };
    let mode = existing.permissions().mode() & 0o777;
    put_file(transaction, path, &[&old, gap, ignored.as_bytes()].concat(), mode, Existing::Replace)
}
