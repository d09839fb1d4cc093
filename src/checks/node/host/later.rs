//! Files of the user's with which a node boots, and its pods suffer later.

use std::collections::HashMap;

use super::Survey;
use crate::checks::node::shared_rules::STATIC_POD;
use crate::diagnostic::{Diagnostic, rules};
use crate::document::{Node, parse_yaml};
use crate::node::{File, POD_DIRECTORY};
use crate::source::Source;

rules! {
    /// A sandboxed kubelet, no limit on containerd's open files, networkd files that take over pods' links or routes,
    /// or `flush ruleset`.
    RISKY_FILE = ("risky-file", LaterHarm, Warning);
}

/// Each gives a unit mounts of its own.
const SANDBOXING: [&str; 7] = [
    "PrivateTmp",
    "PrivateMounts",
    "PrivateDevices",
    "ProtectSystem",
    "ProtectHome",
    "ReadWritePaths",
    "ReadOnlyPaths",
];
/// Under /etc/kubernetes. Manifests that were written for kubeadm mount them.
const OF_KUBEADM: [&str; 6] =
    ["admin.conf", "super-admin.conf", "kubelet.conf", "scheduler.conf", "controller-manager.conf", "pki"];

pub fn check(host: &Survey) {
    let mut pods = HashMap::new();
    for file in host.config.files.iter().filter(|file| file.provenance.template.is_none()) {
        let Some(text) = file.text() else { continue };
        if file.path.strip_prefix(POD_DIRECTORY).is_some_and(|name| !name.starts_with('.')) {
            static_pod(host, file, text, &mut pods);
        } else if let Some((line, harm, help)) = risky_line(file, text) {
            host.report(RISKY_FILE, file, Some(line), Diagnostic::warning(harm).help(help));
        }
    }
}

fn risky_line(file: &File, text: &str) -> Option<(usize, &'static str, &'static str)> {
    let unit = file.unit().map_or("", |(unit, _)| unit);
    let is_of_networkd = file.path.starts_with("/etc/systemd/network");
    if !(["kubelet.service", "containerd.service"].contains(&unit) || is_of_networkd || file.path.contains("nftables"))
    {
        return None;
    }
    let is_narrowed = ["Kind=", "Driver=", "MACAddress=", "Path=", "Unmanaged="].iter().any(|key| text.contains(key));
    text.lines().zip(1..).find_map(|(line, number)| {
        let (harm, help) =
            match (unit, line.split_once('=').map_or((line.trim(), ""), |(key, value)| (key.trim(), value.trim()))) {
                ("kubelet.service", (key, value))
                    if SANDBOXING.contains(&key) && !["", "no", "false", "off", "0"].contains(&value) =>
                {
                    ("with mounts of its own, the kubelet gives pods empty volumes and no tokens", "remove this line")
                }
                ("containerd.service", ("LimitNOFILE", "infinity")) => (
                    "containers inherit this limit, and some programs take memory or time for each possible file",
                    "use 1048576",
                ),
                (_, ("Name", "*")) if file.path.ends_with(".network") && !is_narrowed && !text.contains("Type=") => (
                    "this also matches the links of pods, which networkd then takes over",
                    "match the links by their names or MACs",
                ),
                (_, ("ManageForeignRoutes" | "ManageForeignRoutingPolicyRules", "yes" | "true")) => {
                    ("networkd then deletes the network plugin's routes whenever a link changes", "set it to `no`")
                }
                (_, ("flush ruleset" | "flush ruleset;", "")) => (
                    "each reload of this file also deletes the rules of Services and host ports",
                    "flush only your own table",
                ),
                _ => return None,
            };
        Some((number, harm, help))
    })
}

/// `seen` has the file of each pod so far, by its namespace and name.
fn static_pod<'a>(host: &Survey, file: &'a File, text: &str, seen: &mut HashMap<[String; 2], &'a str>) {
    let Some((pod, _)) = parse_yaml(&Source::new("", text)).ok().and_then(|mut parsed| parsed.documents.pop()) else {
        return;
    };
    let Some((metadata, spec)) = pod.get("metadata").zip(pod.get("spec")) else { return };
    let warn = |node: &Node, message: String, help: &str| {
        host.report(STATIC_POD, file, node.span().map(|span| span.line()), Diagnostic::warning(message).help(help));
    };
    let name = ["namespace", "name"].map(|key| metadata.text_of(key).unwrap_or("default").to_owned());
    if let Some(other) = seen.insert(name, &file.path) {
        warn(
            metadata,
            format!("{other} has a pod of the same name, and the kubelet runs only one"),
            "keep one of the files",
        );
    }
    for key in ["serviceAccountName", "imagePullSecrets"] {
        spec.get(key).inspect(|node| {
            warn(
                node,
                format!("the API does not list a static pod that has `{key}`"),
                "remove it, and use a file of the host",
            )
        });
    }
    let paths = spec.items_of("volumes").iter().filter_map(|volume| volume.get("hostPath")?.get("path"));
    for node in paths.filter(|_| host.parameters.is_some()) {
        let path = node.text().unwrap_or_default().trim_end_matches('/');
        let name = path.strip_prefix("/etc/kubernetes/").and_then(|rest| rest.split('/').next());
        if name.is_some_and(|name| OF_KUBEADM.contains(&name))
            && !host.config.files.iter().any(|it| it.path.starts_with(path))
        {
            let help = "kubeconfigs are in /etc/kubernetes/config, and certificates in `kube_certs_path`";
            warn(node, format!("{path} is kubeadm's, and nothing puts it on this node"), help);
        }
    }
}
