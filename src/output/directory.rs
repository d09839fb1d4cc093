//! A folder whose files kubekiln writes, replaces and prunes, leaving the user's own files alone.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::new_folder::NewFolder;
use super::record::{Record, check_inside};
use super::scribe::{NewFile, Scribe};
use super::transaction::write_new;
use super::{Kind, Transaction, leftovers};
use crate::review::Build;

/// Which of the recorded files that were not written again are removed.
pub enum Prune<'a> {
    All,
    Under(&'a str),
}

#[derive(Default)]
pub struct Summary {
    pub written: usize,
    pub unchanged: usize,
    pub removed: usize,
}

/// What is at a path before a new file goes there.
enum Occupant {
    Nothing,
    File,
    Folder,
}

struct Staged {
    path: String,
    file: PathBuf,
    occupant: Occupant,
}

/// Nothing changes before [`Directory::commit`], nor if that fails.
pub struct Directory {
    root: PathBuf,
    kind: Kind,
    record: Record,
    wanted: BTreeSet<String>,
    /// Files that kubekiln did not write, and was told to remove.
    discarded: BTreeSet<String>,
    staged: Vec<Staged>,
    /// Folders below the root that are known not to be links.
    checked_folders: HashSet<String>,
    /// Those of them that do not exist yet.
    absent_folders: HashSet<String>,
    /// Set if the root does not exist yet. It then takes the files, in place of `staged`.
    new_root: Option<NewFolder>,
    /// Before `transaction`, so that it has stopped when that is undone.
    scribe: Scribe,
    transaction: Transaction,
}

impl Directory {
    pub fn open(root: &Path, kind: Kind) -> Result<Self> {
        let cannot_write = || format!("cannot write to the folder {}", root.display());
        let (new_root, transaction) = match NewFolder::begin(root).with_context(cannot_write)? {
            Some((folder, transaction)) => (Some(folder), transaction),
            None => (None, Transaction::begin_making(root).with_context(cannot_write)?),
        };
        transaction.require_lock().with_context(cannot_write)?;
        let record = kind.recorded(root)?;
        if new_root.is_none() {
            transaction.clear_leftovers();
        }
        // A first run that was killed may have left the whole folder beside its place.
        if let Some(parent) = root.parent().filter(|_| record.is_none()) {
            leftovers::clear_unless_in_use(&Path::new(".").join(parent));
        }
        Ok(Self {
            root: root.to_owned(),
            kind,
            record: record.unwrap_or_default(),
            wanted: BTreeSet::new(),
            discarded: BTreeSet::new(),
            staged: Vec::new(),
            checked_folders: HashSet::new(),
            absent_folders: HashSet::new(),
            new_root,
            scribe: Scribe::default(),
            transaction,
        })
    }

    /// Lets the commit replace or remove files that kubekiln did not write. Call it before `add`.
    pub fn discard(&mut self, paths: impl IntoIterator<Item = String>) {
        self.discarded.extend(paths);
    }

    pub fn add(&mut self, path: &str, content: &[u8], mode: u32) -> Result<()> {
        check_inside(path)?;
        ensure!(self.wanted.insert(path.to_owned()), "two outputs have the path {path}");
        let target = self.root.join(path);
        let cannot_write = || format!("cannot write {}", target.display());
        if let Some(folder) = &mut self.new_root {
            let staged = folder.prepare(path).with_context(cannot_write)?;
            return self.scribe.write(NewFile { staged, target, content, mode });
        }
        let mut occupant = Occupant::Nothing;
        if let Some(existing) = self.existing(path)? {
            let is_same = existing.is_file()
                && existing.len() == content.len() as u64
                && fs::read(&target).is_ok_and(|old| old == content);
            if is_same && existing.permissions().mode() & 0o7777 == mode {
                return Ok(());
            }
            let is_ours =
                if existing.is_dir() { self.holds_only(path, &|file| self.is_ours(file)) } else { self.is_ours(path) };
            ensure!(
                is_same || is_ours,
                "{} is in the way, and kubekiln did not write it; move it, or choose another folder",
                target.display()
            );
            occupant = if existing.is_dir() { Occupant::Folder } else { Occupant::File };
        }
        let staged = self.transaction.next_name().with_context(cannot_write)?;
        self.staged.push(Staged { path: path.to_owned(), file: staged.clone(), occupant });
        self.scribe.write(NewFile { staged, target, content, mode })
    }

    fn is_ours(&self, path: &str) -> bool {
        self.record.paths.contains(path) || self.discarded.contains(path)
    }

    /// Whether every file below `folder` passes `test`. An empty folder passes only if a killed run emptied it.
    fn holds_only(&self, folder: &str, test: &dyn Fn(&str) -> bool) -> bool {
        let prefix = format!("{folder}/");
        let mut entries = fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten().peekable();
        if entries.peek().is_none() {
            return self.record.paths.iter().any(|path| path.starts_with(&prefix) && test(path));
        }
        entries.all(|entry| {
            let path = format!("{prefix}{}", entry.file_name().to_string_lossy());
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) { self.holds_only(&path, test) } else { test(&path) }
        })
    }

    /// What is at `path` now. A path that leads through a link is refused.
    fn existing(&mut self, path: &str) -> Result<Option<fs::Metadata>> {
        let mut exists = true;
        for folder in path.match_indices('/').map(|(at, _)| &path[..at]) {
            if !self.checked_folders.contains(folder) {
                let full = self.root.join(folder);
                match exists.then(|| fs::symlink_metadata(&full).ok()).flatten() {
                    Some(found) if found.is_dir() => {}
                    Some(found) if found.is_symlink() && !self.discarded.contains(folder) => {
                        bail!("{} is a link, and kubekiln follows none; remove it", full.display())
                    }
                    Some(_) if !self.is_ours(folder) => {
                        bail!("{} is in the way, and kubekiln did not write it; move it", full.display())
                    }
                    _ => drop(self.absent_folders.insert(folder.to_owned())),
                }
                self.checked_folders.insert(folder.to_owned());
            }
            exists = !self.absent_folders.contains(folder);
        }
        if !exists {
            return Ok(None);
        }
        let target = self.root.join(path);
        match fs::symlink_metadata(&target) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            found => found.map(Some).with_context(|| format!("cannot write {}", target.display())),
        }
    }

    pub fn commit(mut self, prune: Prune) -> Result<Summary> {
        self.scribe.finish()?;
        if let Some(folder) = self.new_root.take() {
            return self.commit_new(folder);
        }
        let is_pruned = |path: &&String| match prune {
            Prune::All => true,
            Prune::Under(node) => path.strip_prefix(node).is_some_and(|rest| rest.starts_with('/')),
        };
        let pruned = self.record.paths.difference(&self.wanted).filter(is_pruned);
        let stale: BTreeSet<String> = pruned.chain(self.discarded.difference(&self.wanted)).cloned().collect();
        let mut to_remove = Vec::new();
        for path in &stale {
            if self.existing(path)?.is_some_and(|found| !found.is_dir()) {
                to_remove.push(path.as_str());
            }
        }
        for staged in self.staged.iter().filter(|staged| matches!(staged.occupant, Occupant::Folder)) {
            ensure!(
                self.holds_only(&staged.path, &|file| stale.contains(file)),
                "{} is in the way, and holds another node's files; render without --node",
                self.root.join(&staged.path).display()
            );
        }
        let outcome = self.apply(&stale, &to_remove);
        self.transaction.finish(outcome)?;
        self.remove_emptied_folders(&stale);
        let written = self.staged.len();
        Ok(Summary { written, unchanged: self.wanted.len() - written, removed: to_remove.len() })
    }

    fn commit_new(mut self, mut folder: NewFolder) -> Result<Summary> {
        let record = self.kind.record_text(self.wanted.iter());
        let outcome = folder.prepare(&self.kind.new_record_name()?);
        let outcome = outcome.and_then(|staged| write_new(&staged, record.as_bytes(), self.kind.record_mode()));
        let outcome = outcome.and_then(|()| folder.place());
        self.transaction.finish(outcome.with_context(|| format!("cannot write to {}", self.root.display())))?;
        Ok(Summary { written: self.wanted.len(), ..Summary::default() })
    }

    fn apply(&mut self, stale: &BTreeSet<String>, to_remove: &[&str]) -> Result<()> {
        let old_and_new: Vec<&String> = self.record.paths.union(&self.wanted).collect();
        let has_new_paths = old_and_new.len() > self.record.paths.len();
        let interim_record = has_new_paths.then(|| self.kind.record_text(old_and_new.iter().copied()));
        let needs_final_record = !stale.is_empty() || (!has_new_paths && self.names_another_writer());
        let remaining = old_and_new.into_iter().filter(|path| !stale.contains(*path));
        let final_record = needs_final_record.then(|| self.kind.record_text(remaining));

        // New files are recorded before they exist, so that the next run knows them if this one is killed.
        self.write_record(interim_record)?;
        for path in to_remove {
            let target = self.root.join(path);
            self.transaction.remove(target.clone()).with_context(|| format!("cannot remove {}", target.display()))?;
        }
        for staged in std::mem::take(&mut self.staged) {
            self.move_in(&staged)
                .with_context(|| format!("cannot write {}", self.root.join(&staged.path).display()))?;
            self.staged.push(staged);
        }
        self.write_record(final_record)
    }

    fn move_in(&mut self, staged: &Staged) -> std::io::Result<()> {
        let target = self.root.join(&staged.path);
        match staged.occupant {
            Occupant::File => return self.transaction.replace(&staged.file, target),
            Occupant::Folder => self.transaction.remove(target.clone())?,
            Occupant::Nothing => {
                if let Some((folder, _)) = staged.path.rsplit_once('/')
                    && self.absent_folders.remove(folder)
                {
                    self.transaction.make_folders(&self.root.join(folder))?;
                }
            }
        }
        self.transaction.place(&staged.file, target)
    }

    /// Another build of the same version counts only if it changes a file, so that rebuilding leaves a tree as it is.
    fn names_another_writer(&self) -> bool {
        let current = Build::current();
        let is_current = |writer: &Build| {
            if self.staged.is_empty() { writer.version == current.version } else { *writer == current }
        };
        self.kind == Kind::Golden && !self.record.written_by.as_ref().is_some_and(is_current)
    }

    fn write_record(&mut self, text: Option<String>) -> Result<()> {
        let Some(text) = text else { return Ok(()) };
        let target = self.kind.record_path(&self.root)?;
        let staged = self.transaction.stage(text.as_bytes(), self.kind.record_mode());
        staged
            .and_then(|staged| self.transaction.replace(&staged, target))
            .with_context(|| format!("cannot write to {}", self.root.display()))
    }

    /// `remove_dir` fails on a folder that still holds something, which is then left.
    fn remove_emptied_folders(&self, removed: &BTreeSet<String>) {
        let folders: BTreeSet<&str> =
            removed.iter().flat_map(|path| path.match_indices('/').map(|(at, _)| &path[..at])).collect();
        for folder in folders.into_iter().rev() {
            let _ = fs::remove_dir(self.root.join(folder));
        }
    }
}
