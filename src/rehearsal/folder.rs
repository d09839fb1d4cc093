//! The folder that holds all of a rehearsal but the system's image.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::qemu::Size;
use super::roster::Guest;
use crate::output::{Existing, clear_beside, write_file};
use crate::params::Os;
use crate::secrets::Bundle;

/// It shows that the folder is a rehearsal's, is locked while `try` works, and says how many folders were made for it.
const MARKER: &str = ".kubekiln-try";
const RECORD: &str = "rehearsal.json";
const BUNDLE: &str = "secrets.yaml";
pub const KUBECONFIG: &str = "kubeconfig";
pub const SSH_CONFIG: &str = "ssh_config";
pub const SSH_KEY: &str = "id_ed25519";
pub const SSH_PUBLIC_KEY: &str = "id_ed25519.pub";
pub const KNOWN_HOSTS: &str = "known_hosts";
const GITIGNORE: &str = ".gitignore";
pub const MACHINES: &str = "machines";
pub const SWITCH: &str = "switch";
pub const DOWNLOAD: &str = "download";

/// The record goes first, since what has one is taken for whole.
const FILES: [&str; 9] =
    [RECORD, BUNDLE, KUBECONFIG, SSH_CONFIG, SSH_KEY, SSH_PUBLIC_KEY, KNOWN_HOSTS, "known_hosts.old", GITIGNORE];
const FOLDERS: [&str; 3] = [MACHINES, SWITCH, DOWNLOAD];

/// What `try up` decided. It is written once the machines' disks exist.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub cluster_name: String,
    pub os: Os,
    pub image: PathBuf,
    pub size: Size,
    pub with_secrets: bool,
    /// On this computer's loopback. 0 until the first master starts.
    pub api_port: u16,
    pub guests: Vec<Guest>,
}

pub struct Folder {
    pub path: PathBuf,
    /// Held for its lock.
    _marker: Option<File>,
}

/// `$VARIABLE/kubekiln/NAME`, by the rules of XDG.
pub fn users_folder(variable: &str, in_home: &str, name: &str) -> Result<PathBuf> {
    let named = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let base = named.or_else(|| Some(std::env::home_dir()?.join(in_home)));
    Ok(base.with_context(|| format!("there is no home folder; set {variable}"))?.join("kubekiln").join(name))
}

impl Folder {
    pub fn locate(given: Option<&Path>) -> Result<PathBuf> {
        let path = given.map_or_else(|| users_folder("XDG_STATE_HOME", ".local/state", "try"), |it| Ok(it.into()))?;
        let path = std::path::absolute(&path).with_context(|| format!("cannot find {}", path.display()))?;
        let is_plain = |text: &str| !text.contains(|c: char| c.is_control() || "\"\\$".contains(c));
        ensure!(
            path.to_str().is_some_and(is_plain),
            "ssh cannot be given the folder {path:?}; choose one with no quote, backslash or dollar sign, with --dir"
        );
        Ok(path)
    }

    /// The rehearsal that an ssh config belongs to. It is not locked.
    pub fn of_ssh_config(config: &Path) -> Option<Self> {
        let config = config.canonicalize().ok().filter(|config| config.ends_with(SSH_CONFIG))?;
        let path = config.parent().filter(|folder| folder.join(MARKER).exists())?;
        Some(Self { path: path.to_owned(), _marker: None })
    }

    /// `None` if `path` holds no rehearsal.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let marker = match File::open(path.join(MARKER)) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
            marker => marker.with_context(|| format!("cannot open {}", path.display()))?,
        };
        match marker.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!("another `kubekiln try` is at work in {}; wait for it, or interrupt it", path.display())
            }
            locked => locked.with_context(|| format!("cannot lock {}", path.display()))?,
        }
        Ok(Some(Self { path: path.to_owned(), _marker: Some(marker) }))
    }

    pub fn open_or_make(path: &Path) -> Result<Self> {
        let cannot_make = || format!("cannot make {}", path.display());
        if !path.join(MARKER).exists() {
            let made = path.ancestors().take_while(|folder| !folder.exists()).count();
            DirBuilder::new().recursive(true).mode(0o700).create(path).with_context(cannot_make)?;
            let is_empty = path.read_dir().with_context(cannot_make)?.next().is_none();
            ensure!(is_empty, "{} has other files; give --dir a new or empty folder", path.display());
            let marker = File::create_new(path.join(MARKER));
            marker.and_then(|mut marker| writeln!(marker, "{made}")).with_context(cannot_make)?;
        }
        Self::open(path)?.with_context(cannot_make)
    }

    pub fn record(&self) -> Result<Option<Record>> {
        let path = self.path.join(RECORD);
        let unreadable = || format!("cannot read {}; `kubekiln try down` removes the rehearsal", path.display());
        match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            bytes => serde_json::from_slice(&bytes.with_context(unreadable)?).with_context(unreadable),
        }
    }

    pub fn save(&self, record: &Record) -> Result<()> {
        self.write(RECORD, &serde_json::to_string_pretty(record)?)
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        write_file(&self.path.join(name), text.as_bytes(), 0o600, Existing::Replace)
    }

    pub fn save_bundle(&self, bundle: &Bundle) -> Result<()> {
        self.write(BUNDLE, &bundle.to_yaml()?)
    }

    pub fn bundle(&self) -> PathBuf {
        self.path.join(BUNDLE)
    }

    /// Makes a folder inside, for its owner alone.
    pub fn make(&self, inside: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.path.join(inside);
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&path);
        made.with_context(|| format!("cannot make {}", path.display())).map(|()| path)
    }

    /// Clears what a killed `try up` has left, for a new start. No machine may be running.
    pub fn reset(&self) -> Result<()> {
        self.clear()?;
        self.write(GITIGNORE, "*\n")
    }

    fn clear(&self) -> Result<()> {
        clear_beside(&self.path.join(RECORD));
        let files = FILES.into_iter().map(|name| (name, fs::remove_file(self.path.join(name))));
        let folders = FOLDERS.into_iter().map(|name| (name, fs::remove_dir_all(self.path.join(name))));
        for (name, removed) in
            files.chain(folders).filter(|(_, it)| !it.as_ref().is_err_and(|it| it.kind() == ErrorKind::NotFound))
        {
            removed.with_context(|| format!("cannot remove {}", self.path.join(name).display()))?;
        }
        Ok(())
    }

    /// Removes what `try` made, and nothing else. No machine may be running.
    pub fn remove(self) -> Result<()> {
        self.clear()?;
        let marker = self.path.join(MARKER);
        let made = fs::read_to_string(&marker).ok().and_then(|text| text.trim().parse().ok()).unwrap_or(0);
        fs::remove_file(&marker).with_context(|| format!("cannot remove {}", marker.display()))?;
        // One that has got other files since stays.
        let _ = self.path.ancestors().take(made).try_for_each(fs::remove_dir);
        Ok(())
    }
}
