//! The five keys that can be rotated, and what nodes get of each.

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::random::random;
use super::{Authority, Bundle, Pair, pki};
use crate::params::rules;
use crate::text::{hex, joined};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Key {
    /// The cluster's CA, for the API, kubelets and kubeconfigs
    Ca,
    /// The CA of etcd and its clients
    #[value(alias = "etcd_ca")]
    EtcdCa,
    /// The CA by which aggregated APIs know the API server
    #[value(alias = "front_proxy_ca")]
    FrontProxyCa,
    /// The key that signs service account tokens
    #[value(name = "service-account-key", alias = "service_account_key")]
    ServiceAccount,
    /// The key that encrypts Secrets in etcd
    #[value(name = "encryption-key", alias = "encryption_key")]
    Encryption,
}

impl Key {
    pub const ALL: [Self; 5] = [Self::Ca, Self::EtcdCa, Self::FrontProxyCa, Self::ServiceAccount, Self::Encryption];

    /// As the command line spells it.
    pub fn name(self) -> String {
        self.entry().replace('_', "-")
    }

    /// Its entry in a bundle.
    pub fn entry(self) -> &'static str {
        match self {
            Self::Ca => "ca",
            Self::EtcdCa => "etcd_ca",
            Self::FrontProxyCa => "front_proxy_ca",
            Self::ServiceAccount => "service_account_key",
            Self::Encryption => "encryption_key",
        }
    }

    /// The key that a file in a node's folder of bundle files belongs to.
    pub fn of_file(name: &str) -> Option<Self> {
        match name {
            "ca.pem" | "ca-key.pem" => Some(Self::Ca),
            "etcd-ca.pem" | "etcd-ca-key.pem" => Some(Self::EtcdCa),
            "front-proxy-ca.pem" | "front-proxy-ca-key.pem" => Some(Self::FrontProxyCa),
            "service-account.key" => Some(Self::ServiceAccount),
            "encryption.key" => Some(Self::Encryption),
            _ => None,
        }
    }

    pub fn is_ca(self) -> bool {
        !matches!(self, Self::ServiceAccount | Self::Encryption)
    }

    /// A successor to the present one. For a key that is no CA's, `certificate` is empty here and below.
    pub(super) fn generate(self) -> Result<Pair> {
        let alone = |key| Pair { key, ..Pair::default() };
        // OpenSSL 1.0 tries only the first trusted certificate of a name, so two CAs must not share one.
        let authority = |name: &str| Pair::new_authority(&format!("{name}-{}", hex(&random::<4>()?)));
        match self {
            Self::Ca => authority("kubernetes"),
            Self::EtcdCa | Self::FrontProxyCa => authority(&self.name()),
            Self::ServiceAccount => pki::new_key().map(alone),
            Self::Encryption => Ok(alone(STANDARD.encode(random::<32>()?))),
        }
    }

    /// Whether nodes could work with `pair` as one of two.
    pub(super) fn verify(self, pair: &Pair) -> Result<()> {
        match self {
            Self::ServiceAccount => pki::public_key(&pair.key).map(drop),
            Self::Encryption => {
                ensure!(rules::ENCRYPTION_KEY.apply(&pair.key).is_ok(), "it is not {}", rules::ENCRYPTION_KEY.what);
                Ok(())
            }
            _ => Authority::from(pair.clone()).verify(),
        }
    }

    pub(super) fn stored(self, pair: &Pair) -> Value {
        if self.is_ca() { json!(pair) } else { json!(pair.key) }
    }

    pub(super) fn read(self, stored: Value) -> Result<Pair> {
        let pair = match stored {
            Value::String(key) if !self.is_ca() => Some(Pair { key, ..Pair::default() }),
            stored => serde_json::from_value(stored).ok().filter(|_| self.is_ca()),
        };
        let pair = pair.context("it has the wrong form")?;
        self.verify(&pair)?;
        Ok(pair)
    }
}

/// Tells two keys apart, whatever form each is written in, and gives neither away. For a service account key it is the
/// `kid` in the tokens that the key signs.
pub fn identity(key: &str) -> String {
    let public = pki::public_key(key).ok().and_then(|public| pem::parse(public).ok());
    URL_SAFE_NO_PAD.encode(Sha256::digest(public.as_ref().map_or(key.trim().as_bytes(), pem::Pem::contents)))
}

impl Bundle {
    /// The one that signs or encrypts.
    pub(super) fn in_use(&self, key: Key) -> Pair {
        let alone = |key: &String| Pair { key: key.clone(), ..Pair::default() };
        match key {
            Key::Ca => self.ca.stored(),
            Key::EtcdCa => self.etcd_ca.stored(),
            Key::FrontProxyCa => self.front_proxy_ca.stored(),
            Key::ServiceAccount => alone(&self.service_account_key),
            Key::Encryption => alone(&self.encryption_key),
        }
    }

    /// Returns the one that was in use.
    pub(super) fn put_in_use(&mut self, key: Key, pair: Pair) -> Pair {
        let before = self.in_use(key);
        match key {
            Key::Ca => self.ca = pair.into(),
            Key::EtcdCa => self.etcd_ca = pair.into(),
            Key::FrontProxyCa => self.front_proxy_ca = pair.into(),
            Key::ServiceAccount => self.service_account_key = pair.key,
            Key::Encryption => self.encryption_key = pair.key,
        }
        before
    }

    /// A node's file for `key`: the one in use first, and during a rotation what it takes to accept the other.
    pub fn for_nodes(&self, key: Key) -> String {
        let in_use = self.in_use(key);
        let first = if key.is_ca() { in_use.certificate } else { in_use.key };
        let Some(other) = self.rotation(key).other() else { return first };
        let rest = match key {
            Key::ServiceAccount => pki::public_key(&other.key).unwrap_or_default(),
            Key::Encryption => other.key.clone(),
            _ => {
                let known = pki::pem_blocks(&first, "CERTIFICATE");
                let blocks = pki::pem_blocks(&other.certificate, "CERTIFICATE");
                blocks.into_iter().filter(|block| !known.contains(block)).collect()
            }
        };
        format!("{}\n{rest}", first.trim_end())
    }

    /// A line for each service account key that the masters accept, with the one that signs first.
    pub fn token_signers(&self) -> String {
        if self.is_concealed() {
            return self.service_account_key.clone();
        }
        let other = self.rotation(Key::ServiceAccount).other().map(|pair| &pair.key);
        joined([&self.service_account_key].into_iter().chain(other).map(|key| identity(key)), "\n")
    }
}

/// For each key in a text of [`Bundle::for_nodes`], in order, something that is the same in whatever form it is written.
pub fn listed_keys(text: &str) -> Vec<String> {
    match pki::public_keys(text) {
        keys if keys.is_empty() && !text.contains("-----") => text.split_whitespace().map(str::to_owned).collect(),
        keys => keys,
    }
}
