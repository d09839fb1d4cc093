//! A folder that kubekiln keeps true to its input. A record in it says which files are kubekiln's.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File, OpenOptions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

const FORMAT: u32 = 1;
const STAGING: &str = ".kubekiln-staging";

/// Each kind of folder has a record of its own, so that one command never prunes another's files.
#[derive(Clone, Copy)]
pub enum Kind {
    Output,
    Netboot,
    Golden,
}

impl Kind {
    pub fn record_name(self) -> &'static str {
        match self {
            Self::Output => ".kubekiln-output",
            Self::Netboot => ".kubekiln-netboot",
            Self::Golden => ".kubekiln-golden",
        }
    }

    /// A netboot tree is served and has tokens in its paths, so its record gets a name that nobody can guess.
    fn record_path(self, root: &Path) -> Result<PathBuf> {
        let name = self.record_name();
        if !matches!(self, Self::Netboot) {
            return Ok(root.join(name));
        }
        let mut entries = fs::read_dir(root).into_iter().flatten().flatten();
        if let Some(record) = entries.find(|entry| entry.file_name().to_string_lossy().starts_with(name)) {
            return Ok(record.path());
        }
        let suffix = getrandom::u64().ok().context("the system gives no random numbers")?;
        Ok(root.join(format!("{name}-{suffix:016x}")))
    }

    /// The paths that kubekiln wrote under `root`, or `None` if it has written none.
    pub fn recorded(self, root: &Path) -> Result<Option<BTreeSet<String>>> {
        let path = self.record_path(root)?;
        let text = match fs::read(&path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
            bytes => crate::source::decode_text(&bytes.with_context(|| format!("cannot read {}", path.display()))?)?,
        };
        let mut lines = text.lines().filter(|line| !line.starts_with("# ") && !line.is_empty());
        match lines.next().and_then(|line| line.strip_prefix("format: ")?.parse::<u32>().ok()) {
            Some(FORMAT) => {}
            Some(other) => {
                bail!("{} has format {other}, and this kubekiln reads format {FORMAT}; use a newer one", path.display())
            }
            None => bail!("{} is damaged: it does not begin with its format", path.display()),
        }
        let checked = |line: &str| {
            check_inside(line).map(|()| line.to_owned()).with_context(|| format!("{} is damaged", path.display()))
        };
        lines.map(checked).collect::<Result<_>>().map(Some)
    }
}

fn check_inside(path: &str) -> Result<()> {
    let is_plain = |part: &str| !matches!(part, "" | "." | "..") && !part.contains(char::is_control);
    ensure!(
        path.split('/').all(is_plain) && !path.starts_with(".kubekiln-"),
        "{path:?} is not a path inside the folder"
    );
    Ok(())
}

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

/// Files are staged first, and moved into place only when all are whole.
pub struct Directory {
    root: PathBuf,
    kind: Kind,
    recorded: BTreeSet<String>,
    wanted: BTreeSet<String>,
    staged: Vec<String>,
    /// Folders below the root that are known not to be links, and of those, the ones that do not exist.
    folders: HashSet<String>,
    absent: HashSet<String>,
    is_new: bool,
    /// Held until the end, so that two runs take turns.
    _lock: File,
}

impl Directory {
    pub fn open(root: &Path, kind: Kind) -> Result<Self> {
        let cannot_write = || format!("cannot write to the folder {}", root.display());
        let is_new = !root.exists();
        fs::create_dir_all(root).with_context(cannot_write)?;
        let lock = File::open(root).and_then(|folder| folder.lock().map(|()| folder)).with_context(cannot_write)?;
        let recorded = kind.recorded(root)?.unwrap_or_default();
        // What a killed run left.
        match fs::remove_dir_all(root.join(STAGING)) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error).with_context(cannot_write),
            _ => fs::DirBuilder::new().mode(0o700).create(root.join(STAGING)).with_context(cannot_write)?,
        }
        let (wanted, staged, folders, absent) = Default::default();
        Ok(Self { root: root.to_owned(), kind, recorded, wanted, staged, folders, absent, is_new, _lock: lock })
    }

    pub fn add(&mut self, path: &str, content: &[u8], mode: u32) -> Result<()> {
        check_inside(path)?;
        ensure!(self.wanted.insert(path.to_owned()), "two outputs have the path {path}");
        let target = self.root.join(path);
        let existing = if self.check_folders(path)? { fs::symlink_metadata(&target).ok() } else { None };
        if let Some(existing) = existing {
            let is_same = existing.is_file()
                && existing.len() == content.len() as u64
                && fs::read(&target).is_ok_and(|old| old == content);
            if is_same && existing.permissions().mode() & 0o7777 == mode {
                return Ok(());
            }
            let is_ours = if existing.is_dir() { self.holds_only_ours(path) } else { self.recorded.contains(path) };
            ensure!(
                is_same || is_ours,
                "{} is in the way, and kubekiln did not write it; move it, or choose another folder",
                target.display()
            );
        }
        stage(&self.staging_path(self.staged.len()), content, mode)
            .with_context(|| format!("cannot write {}", target.display()))?;
        self.staged.push(path.to_owned());
        Ok(())
    }

    fn staging_path(&self, index: usize) -> PathBuf {
        self.root.join(format!("{STAGING}/{index}"))
    }

    /// Whether pruning takes the folder away. It leaves an empty one alone.
    fn holds_only_ours(&self, folder: &str) -> bool {
        let mut entries = fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten().peekable();
        entries.peek().is_some()
            && entries.all(|entry| {
                let path = format!("{folder}/{}", entry.file_name().to_string_lossy());
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    self.holds_only_ours(&path)
                } else {
                    self.recorded.contains(&path)
                }
            })
    }

    /// Refuses a path that leads through a link. Returns whether its folder exists.
    fn check_folders(&mut self, path: &str) -> Result<bool> {
        let mut exists = true;
        for folder in path.match_indices('/').map(|(at, _)| &path[..at]) {
            if !self.folders.contains(folder) {
                let full = self.root.join(folder);
                let is_ours = self.recorded.contains(folder);
                match exists.then(|| fs::symlink_metadata(&full).ok()).flatten() {
                    Some(found) if found.is_dir() => {}
                    Some(found) if found.is_symlink() => {
                        bail!("{} is a link, and kubekiln follows none; remove it", full.display())
                    }
                    Some(_) if !is_ours => {
                        bail!("{} is in the way, and kubekiln did not write it; move it", full.display())
                    }
                    _ => drop(self.absent.insert(folder.to_owned())),
                }
                self.folders.insert(folder.to_owned());
            }
            exists = !self.absent.contains(folder);
        }
        Ok(exists)
    }

    pub fn commit(mut self, prune: Prune) -> Result<Summary> {
        let is_pruned = |path: &&String| match prune {
            Prune::All => true,
            Prune::Under(node) => path.strip_prefix(node).is_some_and(|rest| rest.starts_with('/')),
        };
        let stale: BTreeSet<String> = self.recorded.difference(&self.wanted).filter(is_pruned).cloned().collect();
        for path in &stale {
            self.check_folders(path)?;
        }
        // Recorded before they exist, so that a run that is killed leaves no file that the next would not know.
        let all: BTreeSet<&String> = self.recorded.union(&self.wanted).collect();
        if all.len() > self.recorded.len() {
            self.record(all.iter().copied())?;
        }
        let mut summary =
            Summary { written: self.staged.len(), unchanged: self.wanted.len() - self.staged.len(), removed: 0 };
        for path in &stale {
            summary.removed += usize::from(self.remove(path)?);
        }
        let mut made = HashSet::new();
        for (index, path) in self.staged.iter().enumerate() {
            let target = self.root.join(path);
            let folder = path.rsplit_once('/').map(|(folder, _)| folder).filter(|folder| made.insert(*folder));
            let moved = folder
                .map_or(Ok(()), |folder| fs::create_dir_all(self.root.join(folder)))
                .and_then(|()| fs::rename(self.staging_path(index), &target));
            moved.with_context(|| format!("cannot write {}", target.display()))?;
        }
        if !stale.is_empty() {
            self.record(all.into_iter().filter(|path| !stale.contains(*path)))?;
        }
        Ok(summary)
    }

    /// Removes a file, and the folders that this leaves empty. Returns whether it was there.
    pub fn remove(&self, path: &str) -> Result<bool> {
        let target = self.root.join(path);
        match fs::remove_file(&target) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::IsADirectory) =>
            {
                return Ok(false);
            }
            removed => removed.with_context(|| format!("cannot remove {}", target.display()))?,
        }
        let _ = path.rmatch_indices('/').try_for_each(|(at, _)| fs::remove_dir(self.root.join(&path[..at])));
        Ok(true)
    }

    fn record<'p>(&self, paths: impl Iterator<Item = &'p String>) -> Result<()> {
        let mut text =
            format!("# The files that kubekiln wrote here. It replaces and removes no others.\nformat: {FORMAT}\n");
        text.extend(paths.flat_map(|path| [path, "\n"]));
        // A netboot tree is served, and its record would give away the tokens in its paths.
        let mode = if matches!(self.kind, Kind::Netboot) { 0o600 } else { 0o644 };
        let staged = self.root.join(STAGING).join("record");
        let target = self.kind.record_path(&self.root)?;
        stage(&staged, text.as_bytes(), mode)
            .and_then(|()| fs::rename(staged, target))
            .with_context(|| format!("cannot write to {}", self.root.display()))
    }
}

/// The file is 0600 until it is whole.
fn stage(path: &Path, content: &[u8], mode: u32) -> std::io::Result<()> {
    let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?;
    file.write_all(content)?;
    if mode == 0o600 { Ok(()) } else { file.set_permissions(fs::Permissions::from_mode(mode)) }
}

impl Drop for Directory {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.root.join(STAGING));
        if self.is_new {
            // Succeeds only if a failure left it empty.
            let _ = fs::remove_dir(&self.root);
        }
    }
}
