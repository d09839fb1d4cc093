//! A CA: the one certificate that signs, and all those that are trusted.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use time::OffsetDateTime;

use super::{Pair, pki};
use crate::source::Source;

/// A bundle stores it as a [`Pair`] whose `certificate` may hold several, in any order.
#[derive(Clone, Default, Deserialize)]
#[serde(from = "Pair")]
pub struct Authority {
    /// The key, and the one certificate that belongs to it.
    pub issuing: Pair,
    /// What trust stores get, in PEM. The issuing certificate comes first, because OpenSSL signs with the first.
    pub trusted: String,
    /// The trusted certificates that do not issue, such as the rest of a chain.
    pub others: Vec<String>,
}

impl From<Pair> for Authority {
    /// Damage is left for [`Authority::verify`] to name.
    fn from(stored: Pair) -> Self {
        let mut others = pki::pem_blocks(&stored.certificate, "CERTIFICATE");
        if others.len() < 2 {
            return Self { trusted: stored.certificate.clone(), issuing: stored, others: Vec::new() };
        }
        let is_whole = stored.certificate.matches("-----BEGIN").count() == others.len();
        let position = others.iter().position(|certificate| pki::belong_together(certificate, &stored.key));
        let certificate = others.remove(position.unwrap_or(0));
        let is_reordered = is_whole && position.is_some_and(|position| position > 0);
        let trusted = if is_reordered { certificate.clone() + &others.concat() } else { stored.certificate };
        Self { issuing: Pair { certificate, key: stored.key }, trusted, others }
    }
}

impl Authority {
    pub fn adopt(certificate: &Path, key: &Path) -> Result<Self> {
        // One file may hold both. They are taken apart, because minions get the certificate.
        let blocks = |path: &Path, tag: &str| -> Result<String> {
            let text = &Source::read(path)?.text;
            let blocks = pki::pem_blocks(text, tag);
            ensure!(!blocks.is_empty(), "{} holds no {} in PEM", path.display(), tag.to_lowercase());
            ensure!(
                text.matches("-----BEGIN").count() == text.matches("-----END").count(),
                "{} is cut short",
                path.display()
            );
            Ok(blocks.concat())
        };
        let adopted =
            Self::from(Pair { certificate: blocks(certificate, "CERTIFICATE")?, key: blocks(key, "PRIVATE KEY")? });
        adopted.verify().with_context(|| format!("cannot adopt {} with {}", certificate.display(), key.display()))?;
        let expiry = pki::expiry(&adopted.issuing.certificate)?;
        ensure!(expiry > OffsetDateTime::now_utc(), "{} has expired", certificate.display());
        Ok(adopted)
    }

    pub fn is_empty(&self) -> bool {
        self.issuing.is_empty()
    }

    pub fn trusts_others(&self) -> bool {
        !self.others.is_empty()
    }

    pub fn stored(&self) -> Pair {
        Pair { certificate: self.trusted.clone(), key: self.issuing.key.clone() }
    }

    pub fn verify(&self) -> Result<()> {
        self.issuing.verify_key()?;
        pki::verify_may_sign(&self.issuing.certificate)?;
        ensure!(
            self.trusted.matches("-----BEGIN").count() == 1 + self.others.len(),
            "`certificate` holds something that is not a whole certificate, and minions would get it"
        );
        for other in &self.others {
            pki::verify_may_sign(other).context("among the certificates that are only trusted")?;
        }
        Ok(())
    }

    pub fn verify_leaf(&self, leaf: &Pair) -> Result<()> {
        leaf.verify_key()?;
        let mut trusted = [&self.issuing.certificate].into_iter().chain(&self.others);
        ensure!(
            trusted.any(|issuer| pki::is_signed_by(&leaf.certificate, issuer)),
            "the certificate is from another CA; `kubekiln secrets update --leaves` reissues it"
        );
        Ok(())
    }
}
