//! What a change to one of the bundle's files takes.
//!
//! Few programs read these. They read what the node makes from them in `kube_certs_path`, and most only when they start.

use std::collections::BTreeSet;

use super::dependent::Dependent;
use super::{Effect, Effects};
use crate::layout::{CERTIFICATE_PLAN, KUBELET_CONFIG, PKI_DIRECTORY, PROVISIONED, TOKEN_SIGNERS};
use crate::node::NodeConfig;
use crate::secrets::Key;

/// What `path` takes on account of the programs among `readers`, if it is one of the bundle's files.
pub fn effects<'a>(path: &str, config: &NodeConfig, readers: impl Iterator<Item = &'a Dependent>) -> Effects {
    let Some(name) = path.strip_prefix(PKI_DIRECTORY) else { return Effects::new() };
    // Only a bundle can hold the two keys that a rotation needs.
    if Key::of_file(name).is_some() && setting(config, "certificates=") != Some("local") {
        return Effects::from([Effect::Reprovision]);
    }
    let Some(folder) = setting(config, "kube_certs_path=") else { return Effects::new() };
    let made: BTreeSet<String> = made_from(name, config).iter().map(|name| format!("{folder}/{name}")).collect();
    let reads_one =
        |reader: &&Dependent| reader.names.iter().any(|it| it.literal().is_some_and(|it| made.contains(it)));
    // On the current stack, a kubelet that starts asks for new tokens for its pods.
    let signs_tokens =
        path == TOKEN_SIGNERS || (name == "service-account.key" && config.file(KUBELET_CONFIG).is_some());
    let kubelet = signs_tokens.then(|| Effect::unit("kubelet.service"));
    readers.filter(reads_one).flat_map(|reader| reader.effects.iter().cloned()).chain(kubelet).collect()
}

fn setting<'a>(config: &'a NodeConfig, start: &str) -> Option<&'a str> {
    config.file(PROVISIONED)?.text()?.lines().find_map(|line| line.strip_prefix(start))
}

/// The files in `kube_certs_path` that change with the bundle's file `name`.
fn made_from(name: &str, config: &NodeConfig) -> Vec<String> {
    match name {
        "service-account.key" => vec!["service-account.pem".to_owned(), "service-account-key.pem".to_owned()],
        "encryption.key" => vec!["encryption.yaml".to_owned()],
        _ => {
            let plan = config.file(CERTIFICATE_PLAN).and_then(|file| file.text()).unwrap_or_default();
            let leaf = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
                ["issue", leaf, ca, ..] if name.strip_suffix(".pem") == Some(ca) => Some(format!("{leaf}.pem")),
                _ => None,
            };
            plan.lines().filter_map(leaf).chain([name.to_owned()]).collect()
        }
    }
}
