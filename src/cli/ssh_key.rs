//! The public key with which a new cluster's owner logs in.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};

use super::console::now;
use crate::params::rules::SSH_KEY;
use crate::source::Source;

/// ssh tries each of these unasked. The first that is there counts.
const USUAL: [&str; 5] = ["id_ed25519.pub", "id_ed25519_sk.pub", "id_ecdsa.pub", "id_ecdsa_sk.pub", "id_rsa.pub"];

pub struct Key {
    pub file: PathBuf,
    pub lines: Vec<String>,
}

pub fn choose(given: Option<&Path>) -> Result<Option<Key>> {
    if let Some(file) = given {
        return read(file).map(Some);
    }
    let home = std::env::var_os("HOME").map(PathBuf::from);
    let found =
        home.iter().flat_map(|home| USUAL.map(|name| home.join(".ssh").join(name))).find_map(|file| read(&file).ok());
    if found.is_some() || !(std::io::stdin().is_terminal() && std::io::stderr().is_terminal()) {
        return Ok(found);
    }
    now("The file of your public SSH key, or nothing to add it later:");
    let answer = std::io::stdin().lines().next().transpose()?.unwrap_or_default();
    let file = match answer.trim().strip_prefix("~/").zip(home) {
        Some((below, home)) => home.join(below),
        None => PathBuf::from(answer.trim()),
    };
    (!answer.trim().is_empty()).then(|| read(&file)).transpose()
}

fn read(file: &Path) -> Result<Key> {
    let (source, name) = (Source::read(file)?, file.display());
    ensure!(!source.text.contains("PRIVATE KEY"), "{name} is a private key; name the file that ends in .pub");
    let keys =
        source.text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
    let checked = |(line, number): (&str, usize)| {
        SSH_KEY.apply(line).map_err(|help| anyhow!("{name}:{number} is no public SSH key: {help}"))
    };
    let lines = keys.map(checked).collect::<Result<Vec<_>>>()?;
    ensure!(!lines.is_empty(), "{name} has no key; make one with ssh-keygen");
    Ok(Key { file: file.to_owned(), lines })
}
