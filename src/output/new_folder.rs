//! A folder that does not exist yet. It is built in the staging folder beside its place, and appears with one rename.

use std::collections::HashSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::transaction::Transaction;

pub struct NewFolder {
    target: PathBuf,
    staged: PathBuf,
    /// The folders inside it that have been made.
    made: HashSet<String>,
}

impl NewFolder {
    /// With a transaction in the folder above. `None` if `root` exists, or if other runs cannot be kept from making it.
    pub fn begin(root: &Path) -> io::Result<Option<(Self, Transaction)>> {
        let (Some(parent), Some(name)) = (root.parent(), root.file_name()) else { return Ok(None) };
        let target = parent.join(name);
        let is_absent = || target.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound);
        if !is_absent() {
            return Ok(None);
        }
        let mut transaction = Transaction::begin_making(&Path::new(".").join(parent))?;
        // Another run may have made it while this one waited for the lock.
        if transaction.require_lock().is_err() || !is_absent() {
            return Ok(None);
        }
        let staged = transaction.next_name()?;
        fs::create_dir(&staged)?;
        Ok(Some((Self { target, staged, made: HashSet::new() }, transaction)))
    }

    /// Where to write the file that will be at `path`. Its folder is made.
    pub fn prepare(&mut self, path: &str) -> io::Result<PathBuf> {
        if let Some((folder, _)) = path.rsplit_once('/')
            && !self.made.contains(folder)
        {
            fs::create_dir_all(self.staged.join(folder))?;
            self.made.insert(folder.to_owned());
        }
        Ok(self.staged.join(path))
    }

    pub fn place(&self) -> io::Result<()> {
        fs::rename(&self.staged, &self.target)
    }
}
