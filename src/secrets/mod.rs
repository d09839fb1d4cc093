//! The secrets bundle: one YAML file with a cluster's CAs, keys and tokens.

pub mod adoption;
mod authority;
mod edit;
mod file;
mod key;
pub mod kubeconfig;
mod pki;
mod random;
mod rotation;
pub mod ticket;
mod upkeep;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

pub use adoption::Adopted;
pub use authority::Authority;
pub use file::{BundleFile, Updated, loss_warning};
pub use key::{Key, identity, listed_keys};
pub use pki::{Pair, expiry, has_signed_token, is_signed_by, pem_blocks};
pub use rotation::{Move, Rotation, Step};
pub use upkeep::Renewal;

use crate::params::rules;
use crate::secret_scan::PLACEHOLDER;
use crate::text::digest;

/// An entry that is absent is empty. There is no `Debug`, so a bundle cannot be printed by accident.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Bundle {
    /// The only cluster that may use this bundle. Read apart, since YAML takes a name such as `123` for a number.
    #[serde(skip)]
    pub cluster_name: Option<String>,
    pub ca: Authority,
    pub etcd_ca: Authority,
    pub front_proxy_ca: Authority,
    pub service_account_key: String,
    pub encryption_key: String,
    pub bootstrap_token: String,
    pub netboot_secret: String,
    /// The client certificate that all classic minions share for the API.
    pub minion: Pair,
    /// The one that their flannel shares for etcd.
    pub minion_etcd: Pair,
    /// In the order of [`Key::ALL`].
    #[serde(skip)]
    rotations: [Rotation; 5],
}

impl Bundle {
    /// Stands in for a bundle that is not to be opened.
    pub fn concealed() -> Self {
        let text = || PLACEHOLDER.to_owned();
        let pair = || Pair { certificate: text(), key: text() };
        Self {
            cluster_name: None,
            ca: pair().into(),
            etcd_ca: pair().into(),
            front_proxy_ca: pair().into(),
            service_account_key: text(),
            encryption_key: text(),
            bootstrap_token: format!("<secret-id>.{PLACEHOLDER}"),
            netboot_secret: text(),
            minion: pair(),
            minion_etcd: pair(),
            rotations: Default::default(),
        }
    }

    fn is_concealed(&self) -> bool {
        self.service_account_key == PLACEHOLDER
    }

    /// A stand-in that agrees with this bundle in what decides a flag or a file: whether nodes trust several CAs, and
    /// which keys have ever been rotated.
    pub fn concealed_alike(&self) -> Self {
        let mut concealed = Self::concealed();
        concealed.ca.others = Vec::from_iter(self.trusts_several_cas().then(|| PLACEHOLDER.to_owned()));
        concealed.rotations = self.rotations.each_ref().map(|rotation| rotation.concealed(&concealed.minion));
        concealed
    }

    /// Whether the nodes' `ca.pem` holds more than one certificate.
    pub fn trusts_several_cas(&self) -> bool {
        self.ca.trusts_others() || self.rotation(Key::Ca).is_under_way()
    }

    pub fn authorities(&self) -> [(&'static str, &Authority); 3] {
        [("ca", &self.ca), ("etcd_ca", &self.etcd_ca), ("front_proxy_ca", &self.front_proxy_ca)]
    }

    /// Each client certificate, with its CA.
    pub fn leaves(&self) -> [(&'static str, &Pair, &Authority); 2] {
        [("minion", &self.minion, &self.ca), ("minion_etcd", &self.minion_etcd, &self.etcd_ca)]
    }

    /// Every key and token, whether in use or kept by a rotation.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        let in_use =
            [&self.ca.issuing, &self.etcd_ca.issuing, &self.front_proxy_ca.issuing, &self.minion, &self.minion_etcd];
        let pairs = in_use.into_iter().chain(self.rotations.iter().flat_map(Rotation::pairs));
        let alone = [&self.service_account_key, &self.encryption_key, &self.bootstrap_token, &self.netboot_secret];
        pairs.map(|pair| &pair.key).chain(alone).map(String::as_str).filter(|secret| !secret.contains(PLACEHOLDER))
    }

    /// The keys and tokens as a file stores them, in the order of a new file. `None` is an entry that is missing.
    fn entries(&self) -> [(&'static str, Option<Value>); 9] {
        let pair = |pair: &Pair| (!pair.is_empty()).then(|| json!(pair));
        let text = |text: &str| (!text.is_empty()).then(|| json!(text));
        [
            ("ca", pair(&self.ca.stored())),
            ("etcd_ca", pair(&self.etcd_ca.stored())),
            ("front_proxy_ca", pair(&self.front_proxy_ca.stored())),
            ("service_account_key", text(&self.service_account_key)),
            ("encryption_key", text(&self.encryption_key)),
            ("bootstrap_token", text(&self.bootstrap_token)),
            ("netboot_secret", text(&self.netboot_secret)),
            ("minion", pair(&self.minion)),
            ("minion_etcd", pair(&self.minion_etcd)),
        ]
    }

    pub fn missing(&self) -> Vec<&'static str> {
        self.entries().into_iter().filter(|(_, value)| value.is_none()).map(|(name, _)| name).collect()
    }

    /// Checks the entries that nothing can make again. Missing ones pass.
    fn verify_keys(&self) -> Result<()> {
        for (name, authority) in self.authorities().into_iter().filter(|(_, authority)| !authority.is_empty()) {
            authority.verify().with_context(|| format!("in `{name}`"))?;
        }
        for (name, leaf, authority) in self.leaves() {
            ensure!(leaf.is_empty() || !authority.is_empty(), "the CA that signed `{name}` is missing");
        }
        for (name, rule, text) in [
            ("service_account_key", &rules::PRIVATE_KEY, &self.service_account_key),
            ("encryption_key", &rules::ENCRYPTION_KEY, &self.encryption_key),
        ] {
            ensure!(text.is_empty() || rule.apply(text).is_ok(), "`{name}` is not {}", rule.what);
        }
        Ok(())
    }

    /// Checks the entries that `secrets update` can reissue. Missing ones pass.
    fn verify_renewable(&self) -> Result<()> {
        for (name, leaf, authority) in self.leaves().into_iter().filter(|(_, leaf, _)| !leaf.is_empty()) {
            authority.verify_leaf(leaf).with_context(|| format!("in `{name}`"))?;
        }
        let is_token_part = |part: &str, length| {
            part.len() == length && part.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
        };
        let token = &self.bootstrap_token;
        ensure!(
            token.is_empty()
                || token.split_once('.').is_some_and(|(id, secret)| is_token_part(id, 6) && is_token_part(secret, 16)),
            "`bootstrap_token` is not 6 and 16 lower-case letters or digits with a dot between"
        );
        Ok(())
    }

    /// A part of a URL that only holders of the bundle can work out.
    pub fn netboot_token(&self, node: &str) -> String {
        // Half of a SHA-256 digest is safe from length extension, so it can serve as a MAC.
        digest(format!("{}\n{node}", self.netboot_secret).as_bytes(), 32)
    }
}
