//! Checks an OpenPGP signature with the user's gpg, in a keyring of its own.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::rehearsal::programs::{Program, output_of};

pub struct Keyring {
    home: PathBuf,
    /// The fingerprint of the only primary key that counts, whatever others the ring has.
    only: Option<&'static str>,
}

impl Keyring {
    /// `home` is a private folder.
    pub fn new(home: &Path, keys: &[u8], only: Option<&'static str>) -> Result<Self> {
        let ring = Self { home: home.to_owned(), only };
        std::fs::write(home.join("keys"), keys)?;
        output_of(ring.gpg().arg("--import").arg(home.join("keys"))).context("cannot read the signing key")?;
        Ok(ring)
    }

    fn gpg(&self) -> Command {
        let mut gpg = Program::Gpg.command();
        // No agent is left running, and no key server is asked.
        gpg.args(["--batch", "--quiet", "--no-options", "--no-autostart", "--homedir"]).arg(&self.home);
        gpg
    }

    /// Returns the signer's fingerprint.
    pub fn verify(&self, file: &Path, signature: &[u8]) -> Result<String> {
        let detached = self.home.join("signature");
        std::fs::write(&detached, signature)?;
        let output = self.gpg().args(["--status-fd", "1", "--verify"]).args([&detached, file]).output();
        signer(&String::from_utf8_lossy(&output.context("cannot run `gpg`")?.stdout), self.only)
    }
}

/// Reads gpg's status lines. A key that has expired since is accepted, as each older release has one.
fn signer(status: &str, only: Option<&str>) -> Result<String> {
    let said = |keyword: &str| status.lines().find_map(|line| line.strip_prefix("[GNUPG:] ")?.strip_prefix(keyword));
    let primary = said("VALIDSIG ").and_then(|fields| fields.split(' ').next_back());
    match (primary, only) {
        _ if said("BADSIG ").is_some() => bail!("it does not match its signature, so it was damaged or changed"),
        _ if said("REVKEYSIG ").is_some() => bail!("the key that signed it has been revoked"),
        (Some(found), Some(only)) if found != only => bail!("it is signed by the key {found}, and not by {only}"),
        (Some(found), _) => Ok(found.to_owned()),
        (None, _) => match said("NO_PUBKEY ") {
            Some(key) => bail!("it is signed by the unknown key {key}; for a build of your own, pass --signing-key"),
            None => bail!("its .sig file holds no signature that gpg accepts"),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VALID: &str = "[GNUPG:] VALIDSIG SUBKEY 2026-01-01 1767225600 0 4 0 1 10 00 PRIMARY\n";

    #[test]
    fn a_subkey_signs_for_its_primary_key_even_once_expired() {
        for first in ["GOODSIG", "EXPKEYSIG"] {
            let status = format!("[GNUPG:] {first} 1 Name\n{VALID}");
            assert_eq!(signer(&status, Some("PRIMARY")).unwrap(), "PRIMARY");
            assert!(signer(&status, Some("SUBKEY")).is_err());
        }
    }

    #[test]
    fn a_revoked_key_or_a_name_that_looks_like_a_status_is_refused() {
        assert!(signer(&format!("[GNUPG:] REVKEYSIG 1 Name\n{VALID}"), None).is_err());
        assert!(signer(&format!("[GNUPG:] GOODSIG 1 {VALID}"), None).is_err());
    }
}
