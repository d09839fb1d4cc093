//! The container runtime of the current stack.

use super::model::{Access, CommandLine, Component, Facts, Need, Placement, Runner};
use crate::layout::{CONTAINERD_CONFIG, CONTAINERD_SOCKET, folder_of};
use crate::params::Os;

const UNIT: &str = "containerd.service";
const CONFIG: &str = "containerd_config";

pub fn component() -> Component {
    Component {
        when: Facts::current,
        runs_as: Runner::Unit(UNIT),
        files: vec![
            Placement::file("current/containerd.toml", CONTAINERD_CONFIG),
            Placement::dropin("current/containerd.conf", UNIT, "10-kubekiln")
                .when(|facts| facts.given.os == Os::Flatcar),
        ],
        needs,
        ..Component::default()
    }
}

/// The path of a setting of the CRI plugin.
pub fn cri<'k>(keys: &[&'k str]) -> Vec<&'k str> {
    [&[CONFIG, "plugins", "io.containerd.grpc.v1.cri"], keys].concat()
}

pub fn moved_socket<'f>(facts: &'f Facts) -> Option<&'f str> {
    facts
        .setting(&[CONFIG, "grpc", "address"])
        .as_str()
        .filter(|path| path.starts_with('/') && *path != CONTAINERD_SOCKET)
}

/// `ctr` reads none of containerd's settings, so with these it might ask another registry, or unpack in vain.
pub fn pulls_like_ctr(facts: &Facts) -> bool {
    let settings = [cri(&["registry"]), cri(&["containerd", "snapshotter"]), vec![CONFIG, "imports"]];
    moved_socket(facts).is_none() && settings.iter().all(|keys| facts.setting(keys).is_null())
}

fn needs(facts: &Facts, _: &CommandLine) -> Vec<Need> {
    if facts.setting(&[CONFIG]).is_null() {
        return Vec::new();
    }
    let mut settings = vec![(cri(&["cni", "conf_template"]), Access::MayRead)];
    // These are read only if their server is on.
    for key in ["tcp_tls_ca", "tcp_tls_cert", "tcp_tls_key"] {
        settings.push((vec![CONFIG, "grpc", key], Access::MayRead));
    }
    for key in ["tls_cert_file", "tls_key_file"] {
        settings.push((cri(&["x509_key_pair_streaming", key]), Access::MayRead));
    }
    for (name, _) in facts.setting(&cri(&["containerd", "runtimes"])).as_object().into_iter().flatten() {
        settings.push((cri(&["containerd", "runtimes", name, "base_runtime_spec"]), Access::Reads));
        // A program's bare name is looked for in PATH.
        let programs = [
            cri(&["containerd", "runtimes", name, "runtime_path"]),
            cri(&["containerd", "runtimes", name, "options", "BinaryName"]),
        ];
        let is_path = |keys: &Vec<&str>| facts.setting(keys).as_str().is_some_and(|path| path.starts_with('/'));
        settings.extend(programs.into_iter().filter(is_path).map(|keys| (keys, Access::MayRead)));
    }
    let imports = [CONFIG, "imports"];
    let imported = facts.setting(&imports).as_array().into_iter().flatten().filter_map(|path| path.as_str());
    let imported = imported.filter(|path| !path.contains('*')).filter_map(|path| {
        Need::new(
            path,
            folder_of(CONTAINERD_CONFIG),
            Access::Reads,
            "`imports`".to_owned(),
            facts.profile.place(&imports),
        )
    });
    settings.iter().filter_map(|(keys, access)| facts.need(keys, "", *access)).chain(imported).collect()
}
