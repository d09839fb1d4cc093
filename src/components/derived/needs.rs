//! Collects the paths in the user's flags and settings, and in the files that those name.

use std::collections::HashSet;

use crate::components::model::{Access, CommandLine, Component, Facts, Need, settings_in};
use crate::kubernetes::paths;
use crate::layout::folder_of;
use crate::node::File;

/// Where a relative path in a settings file starts.
#[derive(Clone, Copy)]
enum From {
    ItsFolder,
    /// The program's working directory, which is the root.
    Root,
    /// The key also takes what is no path, so only an absolute one counts.
    Nowhere,
}

/// The keys that name a path in the settings files of Kubernetes, each with the key above it where that matters.
#[rustfmt::skip]
const KEYS: [(Option<&str>, &str, Access, From); 19] = [
    // Kubeconfigs.
    (Some("cluster"), "certificate-authority", Access::Reads, From::ItsFolder),
    (Some("user"), "client-certificate", Access::Reads, From::ItsFolder),
    (Some("user"), "client-key", Access::Reads, From::ItsFolder),
    (Some("user"), "tokenFile", Access::Reads, From::ItsFolder),
    // Admission and authorisation. A plugin that is off does not read its webhook's kubeconfig.
    (Some("plugins"), "path", Access::Reads, From::ItsFolder),
    (Some("connectionInfo"), "kubeConfigFile", Access::Reads, From::Root),
    (None, "kubeConfigFile", Access::MayRead, From::Root),
    // Egress selectors and encryption.
    (Some("tlsConfig"), "caBundle", Access::Reads, From::Nowhere),
    (Some("tlsConfig"), "clientCert", Access::Reads, From::Nowhere),
    (Some("tlsConfig"), "clientKey", Access::Reads, From::Nowhere),
    (Some("uds"), "udsName", Access::Connects, From::Nowhere),
    (Some("kms"), "endpoint", Access::Connects, From::Nowhere),
    // The scheduler, kube-proxy and the kubelet.
    (Some("clientConnection"), "kubeconfig", Access::Reads, From::Root),
    (Some("tlsConfig"), "caFile", Access::Reads, From::Root),
    (Some("tlsConfig"), "certFile", Access::Reads, From::Root),
    (Some("tlsConfig"), "keyFile", Access::Reads, From::Root),
    (Some("x509"), "clientCAFile", Access::Reads, From::ItsFolder),
    (None, "tlsCertFile", Access::Reads, From::ItsFolder),
    (None, "tlsPrivateKeyFile", Access::Reads, From::ItsFolder),
];

/// Flags whose file the program insists on only beside another flag.
const READ_WITH: [(&str, &str); 2] =
    [("audit-webhook-config-file", "audit-policy-file"), ("leader-migration-config", "enable-leader-migration")];

pub(super) fn of(facts: &Facts, component: &Component, line: &CommandLine) -> Vec<Need> {
    let mut needs = (component.needs)(facts, line);
    for (program, (flag, value)) in
        component.program.into_iter().flat_map(|it| line.users().map(move |flag| (it, flag)))
    {
        // A kubelet that bootstraps writes its kubeconfig itself.
        if flag == "kubeconfig" && line.get("bootstrap-kubeconfig").is_some() {
            continue;
        }
        let is_on =
            |other| line.text(other).is_some_and(|value| !value.is_empty()) && line.switch(other) != Some(false);
        let is_insisted_on = READ_WITH.iter().any(|(name, other)| *name == flag && is_on(other));
        for named in paths::named(program, flag, value) {
            let access = if is_insisted_on { Access::Reads } else { named.access };
            let need = Need::new(named.path, "", access, format!("`--{flag}`"), line.place(flag));
            // etcd makes this folder by renaming another, which fails on a mount point. So its parent is mounted.
            let is_folder = named.is_folder && flag != "wal-dir";
            needs.extend(need.map(|need| Need { is_folder, ..need }));
        }
    }
    let mut opened = HashSet::new();
    let mut next = 0;
    while let Some(need) = needs.get(next).cloned() {
        next += 1;
        if let Some(file) = facts.users_file(&need.path).filter(|file| opened.insert(&file.path)) {
            needs.extend(named_in(file, &need));
        }
    }
    needs
}

/// `outer` is what names `file`.
fn named_in(file: &File, outer: &Need) -> Vec<Need> {
    let mut found = Vec::new();
    let Some(root) = settings_in(file) else { return found };
    let mut pending = vec![("", &root)];
    while let Some((above, node)) = pending.pop() {
        pending.extend(node.items().iter().map(|item| (above, item)));
        for (key, entry) in node.entries() {
            pending.push((key, &entry.node));
            let row = KEYS.iter().find(|(parent, name, ..)| name == key && parent.is_none_or(|parent| parent == above));
            let (Some((_, _, access, from)), Some(path)) = (row, entry.node.text()) else { continue };
            // The API server prefers a plugin's inline configuration to its file.
            if key == "path" && node.get("configuration").is_some() {
                continue;
            }
            let folder = match from {
                From::ItsFolder => folder_of(&file.path),
                From::Nowhere if !path.trim_start_matches("unix://").starts_with('/') => continue,
                From::Root | From::Nowhere => "",
            };
            let line = entry.node.span().map_or(1, |span| span.line());
            let named_by = format!("`{key}` on line {line} of {}", file.path);
            let access =
                if outer.access == Access::MayRead && *access == Access::Reads { outer.access } else { *access };
            let need = Need::new(path, folder, access, named_by, file.provenance.place.as_ref());
            let is_from_secret = outer.is_from_secret || file.is_declared_secret();
            found.extend(need.map(|need| Need { is_from_secret, ..need }));
        }
    }
    found
}
