//! Opening the golden tree that a command names.

use std::path::Path;

use anyhow::{Context, Result};

use super::console::Progress;
use crate::output::Stored;
use crate::review::{Build, Snapshot, golden, leaked};

/// `expected_files` only sizes the progress bar.
pub fn read(dir: &Path, expected_files: usize) -> Result<Stored> {
    let progress = Progress::new("reading", expected_files);
    Stored::read(dir, &|| progress.tick())?
        .with_context(|| format!("{} is not a golden tree; `kubekiln golden update` writes one", dir.display()))
}

pub fn snapshot(tree: &Stored, dir: &Path) -> Result<Snapshot> {
    let mut snapshot = golden::snapshot(&tree.files, &dir.display().to_string())?;
    if tree.written_by == Build::unrecorded() {
        leaked::conceal(&mut snapshot);
    }
    Ok(snapshot)
}
