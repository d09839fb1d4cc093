//! The proof that a minion may join as what its config says.
//!
//! Each proof is the SHA-384 digest of a key and a text. That digest cannot be extended, so it is a sound MAC, and unlike an
//! HMAC it can be computed in a Heat template.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha384};

use super::Bundle;
use crate::secret_scan::PLACEHOLDER;
use crate::text::hex;

/// The masters' file with the key.
pub const JOIN_KEY: &str = "join-key";
/// Stands for no pool, and for addresses that only the machine knows.
const NONE: &str = "-";

/// What a ticket allows, and what the masters keep on record for a node.
#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    pub owner: Owner,
    pub pool: Option<String>,
    /// With commas.
    pub addresses: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Owner {
    /// The one machine of this name.
    Node(String),
    /// Any machine of this address-free config.
    Config(String),
    /// It was in the cluster before the masters kept records, and has shown no ticket yet.
    Adopted,
    Removed,
}

impl Claim {
    pub const REMOVED: Self = Self { owner: Owner::Removed, pool: None, addresses: None };

    /// From the first line of a ticket's file, or from a record.
    pub fn parse(text: &str) -> Option<Self> {
        let [owner, pool, addresses] = text.lines().next()?.split(' ').collect::<Vec<_>>()[..] else { return None };
        let owner = match owner.split_once(':').unwrap_or((owner, "")) {
            ("node", name) => Owner::Node(name.to_owned()),
            ("config", name) => Owner::Config(name.to_owned()),
            ("adopted", _) => Owner::Adopted,
            ("removed", _) => Owner::Removed,
            _ => return None,
        };
        let given = |word: &str| (word != NONE).then(|| word.to_owned());
        Some(Self { owner, pool: given(pool), addresses: given(addresses) })
    }
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.owner {
            Owner::Node(name) => write!(f, "node:{name}"),
            Owner::Config(name) => write!(f, "config:{name}"),
            Owner::Adopted => f.write_str("adopted"),
            Owner::Removed => f.write_str("removed"),
        }?;
        write!(f, " {} {}", self.pool.as_deref().unwrap_or(NONE), self.addresses.as_deref().unwrap_or(NONE))
    }
}

impl Bundle {
    /// No minion has `netboot_secret`. With the token in it, a new token also replaces every ticket.
    pub fn join_key(&self) -> String {
        self.keyed(&format!("{} join {}", self.netboot_secret, self.bootstrap_token))
    }

    /// The key counts as Heat has it: its file, in base64.
    pub fn ticket(&self, claim: &Claim) -> String {
        self.keyed(&format!("{} {claim}", STANDARD.encode(self.join_key() + "\n")))
    }

    fn keyed(&self, text: &str) -> String {
        if self.is_concealed() { PLACEHOLDER.to_owned() } else { hex(&Sha384::digest(text)) }
    }
}
