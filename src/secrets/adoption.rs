//! Taking over keys that exist already, one by one or from kubeadm's folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_yaml::Value;

use super::{Authority, Key, Pair, pki};
use crate::params::rules;
use crate::source::Source;

/// Keys that exist already. What is empty is made anew.
#[derive(Default)]
pub struct Adopted {
    pub ca: Authority,
    pub etcd_ca: Authority,
    pub front_proxy_ca: Authority,
    pub service_account_key: String,
    pub encryption_key: String,
}

impl Adopted {
    /// Takes from a folder such as /etc/kubernetes/pki what has not been given. Returns warnings.
    pub fn complete_from_kubeadm(&mut self, folder: &Path) -> Result<Vec<String>> {
        let shown = folder.display();
        ensure!(folder.is_dir(), "{shown} is not a folder; give a copy of a master's /etc/kubernetes/pki");
        let mut warnings = Vec::new();
        for (key, authority, stem) in [
            (Key::Ca, &mut self.ca, "ca"),
            (Key::EtcdCa, &mut self.etcd_ca, "etcd/ca"),
            (Key::FrontProxyCa, &mut self.front_proxy_ca, "front-proxy-ca"),
        ] {
            let [certificate, private] = ["crt", "key"].map(|end| folder.join(format!("{stem}.{end}")));
            let name = key.name();
            match (is_there(&certificate), is_there(&private)) {
                _ if !authority.is_empty() => {}
                (true, false) => bail!(
                    "{shown} has {stem}.crt and no {stem}.key, as on a worker or with an external CA; masters sign \
                     their own certificates, so fetch the key, or give a CA with --{name}-cert and --{name}-key"
                ),
                (false, false) if key == Key::Ca => {
                    bail!("{shown} has no ca.crt; give a copy of a master's /etc/kubernetes/pki")
                }
                (false, false) => {
                    warnings.push(format!("{shown} has no {stem}.crt, so `{}` is a new CA", key.entry()));
                }
                _ => *authority = Authority::adopt(&certificate, &private)?,
            }
        }
        if self.service_account_key.is_empty() {
            let private = folder.join("sa.key");
            ensure!(
                is_there(&private),
                "{shown} has no sa.key, and a new key would end every service account token; \
                 fetch it from a master, or give it with --service-account-key"
            );
            self.service_account_key = service_account_key(&private)?;
            warnings.extend(compare_public_keys(&folder.join("sa.pub"), &self.service_account_key)?);
        }
        if let Some(config) = encryption_config_in(folder).filter(|_| self.encryption_key.is_empty()) {
            warnings.push(format!(
                "{} is not adopted, and Secrets that it encrypted cannot be read without it; see --encryption-config",
                config.display()
            ));
        }
        Ok(warnings)
    }
}

/// A file that cannot be reached counts, so that reading it gives the reason.
fn is_there(path: &Path) -> bool {
    !path.symlink_metadata().is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound)
}

/// A key of the user's own for a rotation to go to.
pub fn own_key(key: Key, certificate: Option<&Path>, private: &Path) -> Result<Pair> {
    let alone = |key| Pair { key, ..Pair::default() };
    match (key, certificate) {
        (Key::ServiceAccount, None) => service_account_key(private).map(alone),
        (Key::Encryption, None) => {
            let text = rules::ENCRYPTION_KEY.apply(Source::read(private)?.text.trim()).ok();
            text.map(alone).with_context(|| format!("{} is not {}", private.display(), rules::ENCRYPTION_KEY.what))
        }
        (_, Some(certificate)) if key.is_ca() => Ok(Authority::adopt(certificate, private)?.stored()),
        (_, Some(_)) => bail!("{} has no certificate; give only --key", key.name()),
        (_, None) => bail!("a CA needs its certificate too; give it with --cert"),
    }
}

pub fn service_account_key(path: &Path) -> Result<String> {
    let blocks = pki::pem_blocks(&Source::read(path)?.text, "PRIVATE KEY");
    let key = blocks.into_iter().next().with_context(|| format!("{} holds no private key in PEM", path.display()))?;
    pki::public_key(&key).with_context(|| format!("cannot adopt {}", path.display()))?;
    Ok(key)
}

/// kubeadm's API server verifies tokens with `sa.pub`, which may hold more keys than the one that signs.
fn compare_public_keys(path: &Path, private: &str) -> Result<Option<String>> {
    if !is_there(path) {
        return Ok(None);
    }
    let accepted = pki::pem_blocks(&Source::read(path)?.text, "PUBLIC KEY");
    let ours = pki::public_key(private)?;
    let has_others = accepted.iter().any(|key| *key != ours);
    Ok(has_others.then(|| format!("{} has a key that is not sa.key's, whose tokens will be refused", path.display())))
}

/// kubeadm makes none, and gives it no place. These are the usual ones.
fn encryption_config_in(folder: &Path) -> Option<PathBuf> {
    let files = [folder.to_owned(), folder.join("../enc")].into_iter().filter_map(|folder| folder.read_dir().ok());
    let mut files: Vec<PathBuf> = files.flatten().flatten().map(|entry| entry.path()).collect();
    files.sort();
    let is_config = |path: &PathBuf| Source::read(path).is_ok_and(|source| source.text.contains("EncryptionConfig"));
    files.into_iter().filter(|path| path.is_file()).find(is_config)
}

/// The key of an API server's `EncryptionConfiguration`, if that writes Secrets as kubekiln's does, and any warning.
pub fn encryption_key(path: &Path) -> Result<(String, Option<String>)> {
    let shown = path.display();
    // The parser's own error could quote a key.
    let config: Value = serde_yaml::from_str(&Source::read(path)?.text).map_err(|error| {
        let line = error.location().map_or(String::new(), |place| format!(", at line {}", place.line()));
        anyhow!("{shown} is not an EncryptionConfiguration: it is not one valid YAML document{line}")
    })?;
    let Some([entry, other_entries @ ..]) = config["resources"].as_sequence().map(Vec::as_slice) else {
        bail!("{shown} is not an EncryptionConfiguration");
    };
    ensure!(
        other_entries.is_empty() && entry["resources"].as_sequence().is_some_and(|names| names == &["secrets"]),
        "{shown} is not for `secrets` alone, as kubekiln's is; to keep it, put it in `files` and name it in \
         `extra_args.apiserver.encryption-provider-config`"
    );
    let keys = &entry["providers"][0]["secretbox"]["keys"];
    let secret = keys[0]["secret"].as_str().and_then(|secret| rules::ENCRYPTION_KEY.apply(secret).ok());
    let secret = secret.filter(|_| keys[0]["name"] == "key1").with_context(|| {
        format!(
            "{shown} does not encrypt with a `secretbox` key named key1, the only kind that kubekiln's masters read; \
             put such a key first in the running cluster, rewrite its Secrets, and try again"
        )
    })?;
    let mut later = entry["providers"].as_sequence().into_iter().flatten().skip(1);
    let has_more = !keys[1].is_null() || later.any(|provider| provider.get("identity").is_none());
    let warning = format!("only the first key of {shown} is adopted; rewrite the Secrets that the others encrypted");
    Ok((secret, has_more.then_some(warning)))
}
