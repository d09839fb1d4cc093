//! The record in a folder, which says which files there are kubekiln's.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::review::Build;

const FORMAT: u32 = 1;
/// A stack's golden tree has its nodes' files by role and pool. Earlier releases would take them for no nodes at all.
const FORMAT_OF_STACK_TREE: u32 = 2;
/// To 0.1.0, this line is a comment.
const WRITTEN_BY: &str = "# Written by kubekiln ";

#[derive(Default)]
pub struct Record {
    pub paths: BTreeSet<String>,
    /// Only a golden tree has it, and none that 0.1.0 wrote.
    pub written_by: Option<Build>,
}

/// Each kind of folder has a record of its own, so that one command never prunes another's files.
#[derive(Clone, Copy, PartialEq, Eq)]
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

    /// A netboot tree is served, and its record lists paths with tokens in them. So only its owner may read it.
    pub(super) fn record_mode(self) -> u32 {
        if self == Self::Netboot { 0o600 } else { 0o644 }
    }

    /// The web server may run as that owner, so a netboot record also gets a name that nobody can guess.
    pub(super) fn new_record_name(self) -> Result<String> {
        if self != Self::Netboot {
            return Ok(self.record_name().to_owned());
        }
        let suffix = getrandom::u64().ok().context("the system gives no random numbers")?;
        Ok(format!("{}-{suffix:016x}", self.record_name()))
    }

    pub(super) fn record_path(self, root: &Path) -> Result<PathBuf> {
        let name = self.record_name();
        if self != Self::Netboot {
            return Ok(root.join(name));
        }
        let mut entries = fs::read_dir(root).into_iter().flatten().flatten();
        if let Some(record) = entries.find(|entry| entry.file_name().to_string_lossy().starts_with(name)) {
            return Ok(record.path());
        }
        Ok(root.join(self.new_record_name()?))
    }

    /// What kubekiln wrote under `root`, or `None` if it has written nothing.
    pub fn recorded(self, root: &Path) -> Result<Option<Record>> {
        let path = self.record_path(root)?;
        let text = match fs::read(&path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
            bytes => crate::source::decode_text(&bytes.with_context(|| format!("cannot read {}", path.display()))?)?,
        };
        let mut lines = text.lines().filter(|line| !line.starts_with("# ") && !line.is_empty());
        let newest = if self == Self::Golden { FORMAT_OF_STACK_TREE } else { FORMAT };
        match lines.next().and_then(|line| line.strip_prefix("format: ")?.parse::<u32>().ok()) {
            Some(format) if (FORMAT..=newest).contains(&format) => {}
            Some(other) => {
                bail!("{} has format {other}, and this kubekiln reads format {newest}; use a newer one", path.display())
            }
            None => bail!("{} is damaged: it does not begin with its format", path.display()),
        }
        let checked = |line: &str| {
            check_inside(line).map(|()| line.to_owned()).with_context(|| format!("{} is damaged", path.display()))
        };
        Ok(Some(Record {
            paths: lines.map(checked).collect::<Result<_>>()?,
            written_by: text.lines().find_map(|line| Build::parse(line.strip_prefix(WRITTEN_BY)?)),
        }))
    }

    pub(super) fn record_text<'p>(self, paths: impl Iterator<Item = &'p String>) -> String {
        let mut text = "# The files that kubekiln wrote here. It replaces and removes no others.\n".to_owned();
        if self == Self::Golden {
            text += &format!("{WRITTEN_BY}{}\n", Build::current());
        }
        let paths = Vec::from_iter(paths);
        let is_of_stack =
            self == Self::Golden && paths.iter().any(|path| path.starts_with(crate::review::golden::STACK_FOLDER));
        text += &format!("format: {}\n", if is_of_stack { FORMAT_OF_STACK_TREE } else { FORMAT });
        text.extend(paths.into_iter().flat_map(|path| [path, "\n"]));
        text
    }
}

pub(super) fn check_inside(path: &str) -> Result<()> {
    let is_plain = |part: &str| !matches!(part, "" | "." | "..") && !part.contains(char::is_control);
    ensure!(
        path.split('/').all(is_plain) && !path.starts_with(".kubekiln-"),
        "{path:?} is not a path inside the folder"
    );
    Ok(())
}
