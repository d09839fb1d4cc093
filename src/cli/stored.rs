//! Opening the golden tree that a command names.

use std::path::Path;

use anyhow::{Context, Result};

use super::console::Progress;
use crate::migration::v0_1::{leaked, stack_tree};
use crate::output::Stored;
use crate::review::{Build, Snapshot, golden};

/// `expected_files` only sizes the progress bar.
pub fn read(dir: &Path, expected_files: usize) -> Result<Stored> {
    let progress = Progress::new("reading", expected_files);
    Stored::read(dir, &|| progress.tick())?
        .with_context(|| format!("{} is not a golden tree; `kubekiln golden update` writes one", dir.display()))
}

/// Takes from `other` what `stored` has lost or never had, so that it does not pass for a change to the nodes. Returns
/// the paths in the tree of the lost files.
pub fn fill_gaps(stored: &mut Stored, other: &golden::Tree) -> Vec<String> {
    if stored.is_migrated {
        stack_tree::fill_gaps(&mut stored.files, other);
    }
    let found = stored.missing.iter().filter_map(|path| other.get_key_value(path));
    stored.files.extend(found.map(|(path, content)| (path.clone(), content.clone())));
    stored.missing.iter().map(|path| path.escape_debug().to_string()).collect()
}

pub fn snapshot(tree: &Stored, dir: &Path) -> Result<Snapshot> {
    let mut snapshot = golden::snapshot(&tree.files, &dir.display().to_string())?;
    if tree.written_by == Build::unrecorded() {
        leaked::conceal(&mut snapshot);
    }
    Ok(snapshot)
}
