//! Clearing away what a killed run left. It may be a copy of the cluster's keys.

use std::fs::{self, DirEntry, File};
use std::io::{self, Read};
use std::path::Path;

use super::STAGING;

/// How the secret files of 0.1.0 begin: a bundle, and a kubeconfig.
const OLD_SECRET_FILES: [&str; 2] = [
    "# A kubekiln secrets bundle. Whoever reads it controls the cluster. Back it up.\nformat: 1\n",
    "apiVersion: v1\nkind: Config\ncurrent-context: ",
];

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
        let name = entry.file_name().to_string_lossy().into_owned();
        if is_staging(&name) {
            let _ = remove_staging(&entry.path());
        } else if is_old_temporary_name(&name) && holds_old_secret(&entry) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

fn is_staging(name: &str) -> bool {
    let is_process_id = |rest: &str| rest.strip_prefix('-').is_some_and(|id| id.parse::<u32>().is_ok());
    name.strip_prefix(STAGING).is_some_and(|rest| rest.is_empty() || is_process_id(rest))
}

/// 0.1.0 wrote beside the target, to `.kubekiln-` and six random letters or digits. A word is a name that somebody chose.
fn is_old_temporary_name(name: &str) -> bool {
    const WORDS: [&str; 6] = ["backup", "bundle", "config", "golden", "output", "secret"];
    name.strip_prefix(".kubekiln-").is_some_and(|rest| {
        rest.len() == 6 && rest.bytes().all(|byte| byte.is_ascii_alphanumeric()) && !WORDS.contains(&rest)
    })
}

/// The kill may have come at any byte of it.
fn holds_old_secret(entry: &DirEntry) -> bool {
    let mut start = Vec::new();
    entry.file_type().is_ok_and(|kind| kind.is_file())
        && File::open(entry.path()).and_then(|file| file.take(128).read_to_end(&mut start)).is_ok()
        && OLD_SECRET_FILES.iter().any(|known| known.bytes().zip(&start).all(|(expected, found)| expected == *found))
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
