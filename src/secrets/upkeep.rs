//! Making what a bundle lacks, and reissuing what its owner asks for.

use anyhow::{Context, Result};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::random::random;
use super::{Adopted, Bundle, Pair, pki};
use crate::text::hex;

/// Nodes cannot renew the shared leaves themselves, so these last long.
const LEAF_DAYS: i64 = 1825;

#[derive(Clone, Copy, Default)]
pub struct Renewal {
    pub leaves: bool,
    pub token: bool,
}

impl Bundle {
    pub fn new(adopted: Adopted, cluster_name: Option<String>) -> Result<Self> {
        let Adopted { ca, etcd_ca, front_proxy_ca, service_account_key, encryption_key } = adopted;
        let mut bundle =
            Self { cluster_name, ca, etcd_ca, front_proxy_ca, service_account_key, encryption_key, ..Self::default() };
        bundle.update(Renewal::default())?;
        Ok(bundle)
    }

    /// Returns the names of the entries that it made. It replaces no CA and no key.
    pub fn update(&mut self, renewal: Renewal) -> Result<Vec<&'static str>> {
        let before = self.entries();
        for (authority, name) in
            [(&mut self.ca, "kubernetes"), (&mut self.etcd_ca, "etcd-ca"), (&mut self.front_proxy_ca, "front-proxy-ca")]
        {
            if authority.is_empty() {
                *authority = Pair::new_authority(name)?.into();
            }
        }
        if self.minion.is_empty() || renewal.leaves {
            self.minion = self.ca.issuing.issue("minion", &["system:nodes"], LEAF_DAYS).context("in `ca`")?;
        }
        if self.minion_etcd.is_empty() || renewal.leaves {
            self.minion_etcd = self.etcd_ca.issuing.issue("flannel", &[], LEAF_DAYS).context("in `etcd_ca`")?;
        }
        if self.bootstrap_token.is_empty() || renewal.token {
            // The cluster stores a token under its ID. Keeping the ID overwrites the old token there.
            let id = self.bootstrap_token.split_once('.').map_or(hex(&random::<3>()?), |(id, _)| id.to_owned());
            self.bootstrap_token = format!("{id}.{}", token_secret()?);
        }
        if self.service_account_key.is_empty() {
            self.service_account_key = pki::new_key()?;
        }
        for key in [&mut self.encryption_key, &mut self.netboot_secret].into_iter().filter(|key| key.is_empty()) {
            *key = STANDARD.encode(random::<32>()?);
        }
        let changed = self.entries().into_iter().zip(before).filter(|(now, before)| now != before);
        Ok(changed.map(|((name, _), _)| name).collect())
    }
}

/// The 16 characters after a token's dot. 32 divides 256, so every character is equally likely.
fn token_secret() -> Result<String> {
    const ALPHABET: &[u8; 32] = b"abcdefghijklmnopqrstuvwxyz234567";
    Ok(random::<16>()?.iter().map(|byte| char::from(ALPHABET[usize::from(byte % 32)])).collect())
}
