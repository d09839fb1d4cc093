//! Whether an API server with a given configuration can read a stored object.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use crypto_secretbox::XSalsa20Poly1305;
use crypto_secretbox::aead::{Aead, KeyInit};
use serde_json::Value;

const NONCE_BYTES: usize = 24;

pub enum Readable {
    Yes,
    No,
    /// It has a key of that name, of a kind that is not tried here.
    Perhaps,
}

struct Key {
    provider: String,
    name: String,
    cipher: Option<XSalsa20Poly1305>,
}

pub struct Keys(Vec<Key>);

impl Keys {
    /// From an EncryptionConfiguration, which may be empty.
    pub fn new(config: &str) -> Self {
        let config: Value = serde_yaml::from_str(config).unwrap_or_default();
        let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
        let mut keys = Vec::new();
        for entry in items(&config["resources"]).iter().flat_map(|resource| items(&resource["providers"])) {
            for (provider, settings) in entry.as_object().into_iter().flatten() {
                // A KMS provider has a name itself, and no keys.
                for key in items(&settings["keys"]).iter().chain([settings]) {
                    let secret = key["secret"]
                        .as_str()
                        .filter(|_| provider == "secretbox")
                        .and_then(|it| STANDARD.decode(it).ok());
                    let cipher = secret.and_then(|secret| XSalsa20Poly1305::new_from_slice(&secret).ok());
                    keys.extend(key["name"].as_str().map(|name| Key {
                        provider: provider.clone(),
                        name: name.to_owned(),
                        cipher,
                    }));
                }
            }
        }
        Self(keys)
    }

    /// `None` if the value is not encrypted. One that is begins with `k8s:enc:PROVIDER:VERSION:NAME:`.
    pub(super) fn try_on(&self, value: &[u8]) -> Option<Readable> {
        let mut parts = value.strip_prefix(b"k8s:enc:")?.splitn(3, |byte| *byte == b':');
        let (provider, rest) = (parts.next()?, parts.nth(1)?);
        let mut readable = Readable::No;
        for key in self.0.iter().filter(|key| key.provider.as_bytes() == provider) {
            let Some(sealed) = rest.strip_prefix(key.name.as_bytes()).and_then(|it| it.strip_prefix(b":")) else {
                continue;
            };
            match (&key.cipher, sealed.split_at_checked(NONCE_BYTES)) {
                (None, _) => readable = Readable::Perhaps,
                (Some(cipher), Some((nonce, text))) if cipher.decrypt(nonce.into(), text).is_ok() => {
                    return Some(Readable::Yes);
                }
                (Some(_), _) => {}
            }
        }
        Some(readable)
    }
}
