//! Keeps a rehearsal from acting on anything real: it gets no hook, no key of the cluster's and no credential.

use std::collections::HashSet;

use super::scope::{Editor, Reason, Scope};
use crate::document::Node;
use crate::layout::{REGISTRY_LOGINS, UNIT_DIRECTORY, is_within};
use crate::params::{FileCache, Params, path_in};
use crate::secret_scan;

const CLOUD_AND_MAGNUM: [&str; 16] = [
    "application_credential_id",
    "application_credential_secret",
    "auth_url",
    "cloud_config",
    "cinder_csi",
    "openstack_ca",
    "openstack_region",
    "floating_network_id",
    "magnum_url",
    "cluster_uuid",
    "trustee_user_id",
    "trustee_password",
    "trust_id",
    "kube_minors",
    "user_data_url",
    // Its masters would join the real etcd.
    "kubeadm",
];

/// The starts of flags that have a component write to, or join, something outside the rehearsal.
const OUTSIDE_FLAGS: [&str; 16] = [
    "etcd-servers",
    "etcd-cafile",
    "etcd-certfile",
    "etcd-keyfile",
    "audit-webhook-",
    "tracing-config-file",
    "cloud-provider",
    "cloud-config",
    "provider-id",
    "kubeconfig",
    "bootstrap-kubeconfig",
    "authentication-kubeconfig",
    "authorization-kubeconfig",
    "master",
    "initial-cluster",
    "discovery",
];

/// The starts of flags that name a key of the real cluster, or a CA that goes with one.
const KEY_FLAGS: [&str; 14] = [
    "service-account-key-file",
    "service-account-signing-",
    "service-account-private-key-file",
    "cluster-signing-cert-file",
    "cluster-signing-key-file",
    "cluster-signing-kube",
    "cluster-signing-legacy",
    "client-ca-file",
    "root-ca-file",
    "tls-cert-file",
    "tls-private-key-file",
    "tls-sni-cert-key",
    "encryption-provider-config",
    "kubelet-certificate-authority",
];
const ETCD_KEY_FLAGS: [&str; 3] = ["cert-file", "key-file", "trusted-ca-file"];

pub fn leave_out(editor: &mut Editor) {
    let mut top = editor.top();
    for key in CLOUD_AND_MAGNUM {
        top.remove(Reason::Outside, &[key]);
    }
    top.replace(Reason::Outside, &["cloud_provider"], |_| Some("none".to_owned()));
    top.remove(Reason::Outside, &["etcd_backup", "hook"]);
    for key in ["secrets", "service_account_key", "encryption_key"] {
        top.remove(Reason::Keys, &[key]);
    }
    editor.each_scope(|scope| {
        scope.remove_flags(Reason::Outside, |_, flag| OUTSIDE_FLAGS.iter().any(|start| flag.starts_with(start)));
        scope.remove_flags(Reason::Keys, |component, flag| match component {
            "etcd" => ETCD_KEY_FLAGS.iter().any(|end| flag.ends_with(end)),
            _ => KEY_FLAGS.iter().any(|start| flag.starts_with(start)),
        });
        for field in ["tracing", "providerID"] {
            scope.remove(Reason::Outside, &["kubelet_config", field]);
        }
        for field in ["tlsCertFile", "tlsPrivateKeyFile"] {
            scope.remove(Reason::Keys, &["kubelet_config", field]);
        }
    });
}

/// Nobody can tell what a program does with a credential, so the user's own files, units and variables get none.
pub fn withhold_secrets(editor: &mut Editor, real: &Params, reader: &mut FileCache) {
    let profiles = real.groups().chain(&real.machines).map(|machine| &machine.profile);
    let secret: HashSet<&str> = profiles
        .flat_map(|it| &it.files)
        .filter(|file| file.provenance.secret)
        .map(|file| file.path.as_str())
        .collect();
    let mut needed = vec![REGISTRY_LOGINS.to_owned()];
    editor.each_scope(|scope| {
        let settings = ["extra_args", "extra_env", "kubelet_config", "containerd_config"];
        settings.into_iter().filter_map(|key| scope.node.get(key)).for_each(|node| paths_in(node, &mut needed));
        let volumes = scope.keys(&["extra_volumes"]).into_iter();
        needed.extend(volumes.flat_map(|component| scope.keys(&["extra_volumes", &component])));
    });
    editor.each_scope(|scope| {
        for path in scope.keys(&["files"]).iter().filter(|path| secret.contains(path.as_str())) {
            if scope.get(&["files", path]).is_some_and(|file| is_plain_script(file, reader)) {
                continue;
            }
            match needed.iter().any(|named| is_within(path, named)) {
                true => scope.note(Reason::NeededSecret, &["files", path]),
                false => scope.remove(Reason::Secret, &["files", path]),
            }
        }
        withhold_units(scope, &secret);
        scope.remove_items(Reason::Secret, &["ignition", "storage", "files"], holds_secret);
    });
    let mut top = editor.top();
    for name in top.keys(&["vars"]) {
        let is_secret = |value: &Node| holds_secret(value) || secret_scan::is_secret_name(&name);
        top.edit(Reason::Secret, &["vars", &name], |value| {
            is_secret(value).then(|| *value = Node::quoted(secret_scan::WITHHELD, value.origin.clone())).is_some()
        });
    }
    for file in real.manifests.iter().flat_map(|manifest| &manifest.files).filter(|file| file.provenance.secret) {
        editor.changes.note(Reason::Secret, format!("the add-on {}", file.path.rsplit('/').next().unwrap_or_default()));
    }
}

fn withhold_units(scope: &mut Scope, secret: &HashSet<&str>) {
    for unit in scope.keys(&["units"]) {
        if secret.contains(format!("{UNIT_DIRECTORY}{unit}").as_str()) {
            scope.remove(Reason::Secret, &["units", &unit]);
        }
        for dropin in scope.keys(&["units", &unit, "dropins"]) {
            if secret.contains(format!("{UNIT_DIRECTORY}{unit}.d/{dropin}").as_str()) {
                scope.remove(Reason::Secret, &["units", &unit, "dropins", &dropin]);
            }
        }
    }
}

/// Whether only its mode, such as 0700, makes the file a secret.
fn is_plain_script(file: &Node, reader: &mut FileCache) -> bool {
    let source = file.get("source").and_then(|source| reader.read(path_in(source)).ok());
    let text = source.as_ref().and_then(|bytes| std::str::from_utf8(bytes).ok()).or(file.text_of("content"));
    file.text_of("secret") != Some("true")
        && text.is_some_and(|text| text.starts_with("#!") && secret_scan::find(text).is_empty())
}

fn children(node: &Node) -> impl Iterator<Item = &Node> {
    node.items().iter().chain(node.entries().map(|(_, entry)| &entry.node))
}

fn holds_secret(node: &Node) -> bool {
    let is_closed =
        node.text_of("mode").and_then(|mode| mode.parse::<u32>().ok()).is_some_and(|mode| mode & 0o104 == 0);
    is_closed
        || node.is_reference()
        || node.text().is_some_and(|text| !secret_scan::find(text).is_empty())
        || children(node).any(holds_secret)
}

fn paths_in(node: &Node, paths: &mut Vec<String>) {
    let words = node.text().unwrap_or_default().split([',', ':', '=']);
    paths.extend(words.filter(|word| word.starts_with('/') && word.matches('/').count() > 1).map(str::to_owned));
    children(node).for_each(|child| paths_in(child, paths));
}
