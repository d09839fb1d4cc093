//! Changes to a folder that happen all together or not at all.
//!
//! New files are first written to a staging folder. What they replace is kept there until the end, so that each step
//! can be undone by a rename, which needs no new inode or block.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::leftovers::{self, STAGING};

enum Undo {
    RemoveFile(PathBuf),
    RemoveFolder(PathBuf),
    Restore { kept: PathBuf, to: PathBuf },
}

/// Dropped before [`Transaction::finish`], it undoes what it did.
pub struct Transaction {
    folder: PathBuf,
    /// Made when the first file needs it.
    staging: Option<PathBuf>,
    staged_names: usize,
    undo: Vec<Undo>,
    /// The folder and those above it, if they had to be made, outermost first.
    made: Vec<PathBuf>,
    /// Held until the end, so that two runs take turns. Some network file systems cannot lock a folder.
    lock: Option<File>,
}

impl Transaction {
    /// Begins in a folder that exists, once no other run is at work there.
    pub fn begin(folder: &Path) -> Self {
        let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
        let lock = File::open(folder).and_then(|folder| folder.lock().map(|()| folder)).ok();
        Self { folder: folder.to_owned(), staging: None, staged_names: 0, undo: Vec::new(), made: Vec::new(), lock }
    }

    /// Makes the folder first, if need be.
    pub fn begin_making(folder: &Path) -> io::Result<Self> {
        let mut made = Vec::new();
        let outcome = make_folders(folder, &mut made);
        let mut transaction = Self::begin(folder);
        transaction.made = made;
        outcome.map(|()| transaction)
    }

    /// For callers that read before they write, and so cannot do without the lock.
    pub fn require_lock(&self) -> io::Result<()> {
        self.lock.as_ref().map(drop).ok_or_else(|| io::Error::other("the folder cannot be opened and locked"))
    }

    /// Removes what killed runs left. Without the lock, those files could belong to a live run.
    pub fn clear_leftovers(&self) {
        if self.lock.is_some() {
            leftovers::clear(&self.folder);
        }
    }

    /// Writes a file into the staging folder.
    pub fn stage(&mut self, content: &[u8], mode: u32) -> io::Result<PathBuf> {
        let path = self.next_name()?;
        write_new(&path, content, mode).map(|()| path)
    }

    /// A free path in the staging folder.
    pub(super) fn next_name(&mut self) -> io::Result<PathBuf> {
        let staging = match &self.staging {
            Some(staging) => staging,
            None => {
                self.clear_leftovers();
                self.staging.insert(make_staging(&self.folder)?)
            }
        };
        self.staged_names += 1;
        // ext4 searches a block of a folder name by name, and fewer long names fit in one.
        Ok(staging.join(format!("{:040}", self.staged_names)))
    }

    pub fn make_folders(&mut self, folder: &Path) -> io::Result<()> {
        let mut made = Vec::new();
        let outcome = make_folders(folder, &mut made);
        self.undo.extend(made.into_iter().map(Undo::RemoveFolder));
        outcome
    }

    /// Moves a staged file to a place that the caller has found empty.
    pub fn place(&mut self, staged: &Path, target: PathBuf) -> io::Result<()> {
        fs::rename(staged, &target)?;
        self.undo.push(Undo::RemoveFile(target));
        Ok(())
    }

    /// The same, but it fails if another program has put something there since.
    pub fn place_exclusively(&mut self, staged: &Path, target: PathBuf) -> io::Result<()> {
        tempfile::TempPath::try_from_path(staged)?.persist_noclobber(&target)?;
        self.undo.push(Undo::RemoveFile(target));
        Ok(())
    }

    /// Moves a staged file over `target`, if there is one. Readers find the old file or the new one at every moment.
    pub fn replace(&mut self, staged: &Path, target: PathBuf) -> io::Result<()> {
        let kept = self.next_name()?;
        // Some file systems have no hard links, and Linux allows none to another user's file.
        match fs::hard_link(&target, &kept).or_else(|_| copy(&target, &kept)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return self.place(staged, target),
            // An old file that cannot be read can still be moved.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                return self.remove(target.clone()).and_then(|()| self.place(staged, target));
            }
            outcome => outcome?,
        }
        fs::rename(staged, &target)?;
        self.undo.push(Undo::Restore { kept, to: target });
        Ok(())
    }

    /// Removes a file, a link, or a folder with all that is in it.
    pub fn remove(&mut self, target: PathBuf) -> io::Result<()> {
        let kept = self.next_name()?;
        fs::rename(&target, &kept)?;
        self.undo.push(Undo::Restore { kept, to: target });
        Ok(())
    }

    /// Keeps the changes if `outcome` is a success, and undoes them if not.
    pub fn finish<T>(&mut self, outcome: Result<T>) -> Result<T> {
        if outcome.is_ok() {
            self.undo.clear();
            self.made.clear();
        }
        match self.roll_back() {
            Ok(()) => outcome,
            Err(error) => outcome.map_err(|cause| {
                let folder = self.folder.display();
                cause.context(format!("{folder} is partly changed and cannot be put back ({error}); run this again"))
            }),
        }
    }

    /// Goes on after a step that fails, and returns the first failure.
    fn roll_back(&mut self) -> io::Result<()> {
        let mut outcome = Ok(());
        while let Some(step) = self.undo.pop() {
            outcome = outcome.and(match step {
                Undo::RemoveFile(path) => fs::remove_file(path),
                Undo::RemoveFolder(path) => fs::remove_dir(path),
                Undo::Restore { kept, to } => fs::rename(kept, to),
            });
        }
        outcome
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        let _ = self.roll_back();
        if let Some(staging) = &self.staging {
            let _ = leftovers::remove_staging(staging);
        }
        for folder in self.made.iter().rev() {
            let _ = fs::remove_dir(folder);
        }
    }
}

/// The file is 0600 until it is whole.
pub(super) fn write_new(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?;
    file.write_all(content)?;
    if mode != 0o600 {
        file.set_permissions(fs::Permissions::from_mode(mode))?;
    }
    Ok(())
}

/// Copies a file, or a symbolic link itself.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    match fs::read_link(from) {
        Ok(destination) => std::os::unix::fs::symlink(destination, to),
        Err(_) if from.symlink_metadata()?.is_file() => fs::copy(from, to).map(drop),
        Err(_) => Err(io::Error::other("it is not a regular file")),
    }
}

/// Like `create_dir_all`, but it lists the folders that it made, also when it fails.
fn make_folders(folder: &Path, made: &mut Vec<PathBuf>) -> io::Result<()> {
    let mut outcome = fs::create_dir(folder);
    let lacks_parent = outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound);
    if let Some(parent) = folder.parent().filter(|_| lacks_parent) {
        make_folders(parent, made)?;
        outcome = fs::create_dir(folder);
    }
    match outcome {
        Ok(()) => made.push(folder.to_owned()),
        Err(_) if folder.is_dir() => {}
        Err(error) => return Err(error),
    }
    Ok(())
}

/// The folder has a `.gitignore` of its own, so git ignores the secrets in it whatever the repository's rules are.
fn make_staging(folder: &Path) -> io::Result<PathBuf> {
    let make = |path: PathBuf| fs::DirBuilder::new().mode(0o700).create(&path).map(|()| path);
    let staging = match make(folder.join(STAGING)) {
        // In a shared folder such as /tmp, it can be another user's.
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            make(folder.join(format!("{STAGING}-{}", std::process::id())))?
        }
        made => made?,
    };
    fs::write(staging.join(".gitignore"), "*\n").inspect_err(|_| drop(fs::remove_dir_all(&staging)))?;
    Ok(staging)
}
