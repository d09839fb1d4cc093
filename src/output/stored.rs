//! Reading a golden tree back from disk.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::Kind;
use crate::migration::v0_1::stack_tree;
use crate::review::Build;
use crate::source::read_bytes;

pub struct Stored {
    /// The contents of the files that kubekiln recorded, by path.
    pub files: BTreeMap<String, Vec<u8>>,
    /// Whatever else is there, links included.
    pub orphans: Vec<String>,
    /// What kubekiln recorded and is not there.
    pub missing: Vec<String>,
    /// The kubekiln that last changed the tree.
    pub written_by: Build,
    /// It is a stack's tree of format 1, and `files` has it in today's layout.
    pub is_migrated: bool,
}

impl Stored {
    /// `None` if `root` is not a golden tree. `tick` is called for each file that is read.
    pub fn read(root: &Path, tick: &dyn Fn()) -> Result<Option<Self>> {
        let Some(record) = Kind::Golden.recorded(root)? else { return Ok(None) };
        let written_by = record.written_by.unwrap_or_else(Build::unrecorded);
        let mut stored =
            Self { files: BTreeMap::new(), orphans: Vec::new(), missing: Vec::new(), written_by, is_migrated: false };
        let mut folders = vec![String::new()];
        while let Some(folder) = folders.pop() {
            let cannot_list = || format!("cannot list {}", root.join(&folder).display());
            ensure!(folder.len() < 4000, "{}: it is too deep", cannot_list());
            for entry in std::fs::read_dir(root.join(&folder)).with_context(cannot_list)? {
                let entry = entry.with_context(cannot_list)?;
                let path = format!("{folder}{}", entry.file_name().to_string_lossy());
                let kind = entry.file_type().with_context(cannot_list)?;
                if kind.is_file() && record.paths.contains(&path) {
                    stored.files.insert(path, read_bytes(&entry.path())?);
                    tick();
                } else if path.starts_with('.') {
                    // Hidden files at the top are no orphans: they are the record, or belong to git or a desktop.
                } else if kind.is_dir() {
                    folders.push(path + "/");
                } else {
                    stored.orphans.push(path);
                }
            }
        }
        stored.orphans.sort();
        stored.missing = record.paths.into_iter().filter(|path| !stored.files.contains_key(path)).collect();
        if let Some(files) = stack_tree::migrated(&stored.files) {
            (stored.files, stored.is_migrated) = (files, true);
        }
        Ok(Some(stored))
    }
}
