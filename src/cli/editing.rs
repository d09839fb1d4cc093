//! Changes a bundle in place, under a lock.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::console::Console;
use crate::diagnostic::Diagnostic;
use crate::output::{Existing, Transaction, put_file};
use crate::secrets::{Authority, BundleFile, Updated};
use crate::text::counted;

/// The warning for a CA that comes with other certificates.
pub fn wide_trust(name: &str, authority: &Authority) -> Option<Diagnostic> {
    let others = counted(authority.others.len(), "more certificate");
    let warning =
        format!("`{name}` has {others} than the one that signs, and the cluster will trust all that they issue");
    let help =
        "whoever gets a certificate from one of them may pass for an administrator; a chain works without its root";
    authority.trusts_others().then(|| Diagnostic::warning(warning).help(help))
}

/// A bundle that has been read in order to be replaced.
pub struct Editing<'a> {
    name: &'a Path,
    /// `None` for standard input and output.
    pub target: Option<(PathBuf, Transaction)>,
    pub file: BundleFile,
}

impl<'a> Editing<'a> {
    /// The lock is taken before the bundle is read, so that two commands cannot lose each other's changes.
    pub fn begin(name: &'a Path) -> Result<Self> {
        let target = (name != Path::new("-")).then(|| lock(name)).transpose()?;
        Ok(Self { name, target, file: BundleFile::read(name)? })
    }

    pub fn save(self, updated: &Updated, console: &mut Console) -> Result<()> {
        let text = updated.text.as_bytes();
        match self.target {
            None => drop(console.data(text)?),
            Some((path, mut transaction)) => {
                let outcome = put_file(&mut transaction, &path, text, kept_mode(&path)?, Existing::Replace);
                transaction.finish(outcome)?;
            }
        }
        if !updated.kept_comments {
            let warning = format!("{} had to be laid out anew, without its comments", self.name.display());
            console.diagnostics.push(Diagnostic::warning(warning));
        }
        Ok(())
    }
}

/// Returns the file to replace, which for a link is the file behind it, and a transaction in its folder.
fn lock(file: &Path) -> Result<(PathBuf, Transaction)> {
    let path = file.canonicalize().with_context(|| format!("cannot update {}; for a pipe, use -", file.display()))?;
    let transaction = Transaction::begin(path.parent().unwrap_or(&path));
    transaction.require_lock().with_context(|| format!("cannot update {}", file.display()))?;
    Ok((path, transaction))
}

/// A bundle that is shared with a group stays so. One that is open to everybody becomes private.
fn kept_mode(path: &Path) -> Result<u32> {
    let mode = path.metadata().with_context(|| format!("cannot read {}", path.display()))?.permissions().mode();
    Ok(if mode & 0o007 == 0 { mode & 0o660 } else { 0o600 })
}
