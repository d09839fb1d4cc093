//! Clearing away what a killed run left. It may be a copy of the cluster's keys.

use std::fs::{self, File};
use std::io;
use std::path::Path;

pub const STAGING: &str = ".kubekiln-staging";

/// Clears the folder that `file` is in, unless another run is at work there.
pub fn clear_beside(file: &Path) {
    let Some(file) = file.canonicalize().ok().filter(|file| file.is_file()) else { return };
    let Some(folder) = file.parent() else { return };
    // The user may be reading the keys from a leftover, to recover them.
    let is_hidden = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".kubekiln-"));
    if !is_hidden {
        clear_unless_in_use(folder);
    }
}

pub(super) fn clear_unless_in_use(folder: &Path) {
    if let Ok(lock) = File::open(folder)
        && lock.try_lock().is_ok()
    {
        clear(folder);
    }
}

/// The caller holds the folder's lock. What cannot be removed is another user's, and stays.
pub(super) fn clear(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if is_staging(&entry.file_name().to_string_lossy()) {
            let _ = remove_staging(&entry.path());
        }
    }
}

fn is_staging(name: &str) -> bool {
    let is_process_id = |rest: &str| rest.strip_prefix('-').is_some_and(|id| id.parse::<u32>().is_ok());
    name.strip_prefix(STAGING).is_some_and(|rest| rest.is_empty() || is_process_id(rest))
}

/// Removes the `.gitignore` last, so that git sees no secret if this is killed too.
pub(super) fn remove_staging(staging: &Path) -> io::Result<()> {
    if !staging.symlink_metadata()?.is_dir() {
        return fs::remove_file(staging);
    }
    for entry in fs::read_dir(staging)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            fs::remove_dir_all(entry.path())?;
        } else if entry.file_name() != ".gitignore" {
            fs::remove_file(entry.path())?;
        }
    }
    fs::remove_dir_all(staging)
}
