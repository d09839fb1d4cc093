//! Single files that cannot be rendered again, such as a bundle. They are synced to the disk.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::Transaction;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Existing {
    Refuse,
    /// The new file gets the old one's owner and group.
    Replace,
}

/// Writes one file by renaming, into a folder that exists.
pub fn write_file(path: &Path, content: &[u8], mode: u32, existing: Existing) -> Result<()> {
    let mut transaction = Transaction::begin(folder_of(path));
    let outcome = put_file(&mut transaction, path, content, mode, existing);
    transaction.finish(outcome)
}

/// The same, as one step of a transaction in the file's folder.
pub fn put_file(
    transaction: &mut Transaction,
    path: &Path,
    content: &[u8],
    mode: u32,
    existing: Existing,
) -> Result<()> {
    let cannot_write = || format!("cannot write {}", path.display());
    let old = fs::symlink_metadata(path).ok();
    if old.is_some() && existing == Existing::Refuse {
        bail!("{} exists already, and is left as it is", path.display());
    }
    let staged = transaction.stage(content, 0o600).with_context(cannot_write)?;
    let file = File::open(&staged).with_context(cannot_write)?;
    if let Some(old) = &old {
        keep_owner(&file, old).with_context(|| {
            format!("cannot keep the owner and group of {}; run this as its owner, or as root", path.display())
        })?;
    }
    file.set_permissions(fs::Permissions::from_mode(mode)).and_then(|()| file.sync_all()).with_context(cannot_write)?;
    let placed = match existing {
        Existing::Refuse => transaction.place_exclusively(&staged, path.to_owned()),
        Existing::Replace => transaction.replace(&staged, path.to_owned()),
    };
    match placed {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{} exists already, and is left as it is", path.display())
        }
        placed => placed.with_context(cannot_write)?,
    }
    // Not every file system can sync a folder.
    let _ = File::open(folder_of(path)).and_then(|folder| folder.sync_all());
    Ok(())
}

/// For a file that is too large to hold in memory. Only its owner can read it. Returns its length.
pub fn copy_to_new_file(from: &mut File, path: &Path, folder: &Path) -> Result<u64> {
    let mut transaction = Transaction::begin(folder);
    let mut copy = || {
        let staged = transaction.stage(&[], 0o600)?;
        let mut to = File::options().write(true).open(&staged)?;
        io::Seek::rewind(from)?;
        let length = io::copy(from, &mut to)?;
        to.sync_all()?;
        transaction.place_exclusively(&staged, path.to_owned())?;
        Ok(length)
    };
    let outcome = copy();
    transaction.finish(outcome)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn keep_owner(file: &File, old: &Metadata) -> io::Result<()> {
    let new = file.metadata()?;
    if (new.uid(), new.gid()) == (old.uid(), old.gid()) {
        return Ok(());
    }
    fchown(file, Some(old.uid()), Some(old.gid()))
}
