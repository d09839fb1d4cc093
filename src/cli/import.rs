use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::Verdict;
use super::console::Console;
use super::init::extend_gitignore;
use crate::import::{Attachment, Input, import};
use crate::output::{Existing, Transaction, put_file};
use crate::source::read_bytes;
use crate::text::counted;

/// Make parameters of kubeadm's configuration, Ignition, cloud-config and a CSV of machines
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kubekiln import kubeadm.yaml machines.csv --out prod
  kubekiln import kubeadm.yaml audit-policy.yaml worker.ign --out prod

Exit status: 0 all was carried over, 1 something was left over, 2 nothing was written.")]
pub struct Args {
    /// The files, and any that their flags name
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The folder for cluster.yaml, which is made if need be
    #[arg(long, value_name = "FOLDER")]
    out: PathBuf,
}

pub fn run(Args { files, out }: &Args, console: &mut Console) -> Result<Verdict> {
    let cluster = out.join("cluster.yaml");
    if cluster.symlink_metadata().is_ok() {
        bail!("{} exists already, so nothing was written; choose another folder", cluster.display());
    }
    let read = |path: &PathBuf| Ok(Input { name: path.display().to_string(), bytes: read_bytes(path)? });
    let imported = import(&files.iter().map(read).collect::<Result<Vec<_>>>()?, &mut console.diagnostics)?;
    let mut transaction = Transaction::begin_making(out).with_context(|| format!("cannot make {}", out.display()))?;
    let mut write = || {
        // The .gitignore comes first, so that git never sees a secret.
        extend_gitignore(&mut transaction, &out.join(".gitignore"), "/secrets/\n")?;
        for Attachment { path, content, is_secret } in &imported.attachments {
            let path = out.join(path);
            transaction
                .make_folders(path.parent().unwrap_or(out))
                .with_context(|| format!("cannot write {}", path.display()))?;
            put_file(&mut transaction, &path, content, if *is_secret { 0o600 } else { 0o644 }, Existing::Refuse)?;
        }
        put_file(&mut transaction, &cluster, imported.parameters.as_bytes(), 0o644, Existing::Refuse)
    };
    let outcome = write();
    transaction.finish(outcome)?;
    let left_over = imported.left_over.len();
    console.diagnostics.extend(imported.left_over);
    let rest = if left_over == 0 {
        String::new()
    } else {
        format!(", which lists {} not imported", counted(left_over, "setting"))
    };
    let keys = if imported.joins_kubeadm { " --kubeadm-pki COPY-OF-PKI" } else { "" };
    console.say(format!(
        "wrote {0}{rest}\nNext: kubekiln check {0} && kubekiln secrets init {1}{keys}",
        cluster.display(),
        out.join("secrets.yaml").display()
    ))?;
    Ok(if left_over == 0 { Verdict::Fine } else { Verdict::Attention })
}
