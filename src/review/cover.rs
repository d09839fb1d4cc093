//! What is shown in place of a secret. It lets a reader see that the secret changed, and confirms no guess at it.

use std::cell::RefCell;

use indexmap::IndexSet;
use sha2::{Digest, Sha256};

use crate::layout::PKI_DIRECTORY;
use crate::node::NodeConfig;
use crate::secret_scan::{self, Kind, PLACEHOLDER};
use crate::text::hex;

/// The token that a minion joins with. It is as hard to guess as a key.
const BOOTSTRAP_TOKEN: &str = "bootstrap-token";

pub enum Cover {
    /// The same for every secret.
    Blank,
    /// Counts the different secrets of one run, which is enough when both sides of a comparison are at hand.
    Numbered(RefCell<IndexSet<Vec<u8>>>),
    /// A digest that takes this key to compute, so that two runs can be compared.
    Keyed(Vec<u8>),
}

impl Cover {
    pub fn numbered() -> Self {
        Self::Numbered(RefCell::default())
    }

    /// Keyed with a secret of the config's own that nobody can guess, if it has one.
    pub fn for_config(config: &NodeConfig) -> Self {
        let key = config.files.iter().find_map(|file| {
            let text = file.text()?;
            let private_key = || secret_scan::find(text).into_iter().find(|found| found.kind == Kind::PrivateKey);
            let key = if file.path.strip_prefix(PKI_DIRECTORY) == Some(BOOTSTRAP_TOKEN) {
                text
            } else {
                &text[private_key()?.range]
            };
            Some(key.into())
        });
        key.map_or(Self::Blank, Self::Keyed)
    }

    pub fn of(&self, secret: &[u8]) -> String {
        match self {
            Self::Blank => PLACEHOLDER.to_owned(),
            Self::Numbered(seen) => format!("<secret {}>", 1 + seen.borrow_mut().insert_full(secret.to_vec()).0),
            Self::Keyed(key) => {
                let digest = Sha256::new().chain_update(Sha256::digest(key)).chain_update(secret).finalize();
                format!("<secret {}>", hex(&digest[..3]))
            }
        }
    }
}
