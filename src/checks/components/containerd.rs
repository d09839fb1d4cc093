//! containerd's settings that move a folder which kubekiln fills.

use super::shared_rules::OWN_FOLDER;
use crate::components::containerd::cri;
use crate::components::model::{CommandLine, Setup};
use crate::diagnostic::Diagnostic;
use crate::layout::{CNI_NETWORKS, CNI_PLUGINS, resolved};

pub fn check(Setup { facts, .. }: &Setup, _: &CommandLine, found: &mut Vec<Diagnostic>) {
    let folders = [
        (
            ["registry", "config_path"],
            "/etc/containerd/certs.d",
            "the settings of `registries`",
            !facts.machine.registries.is_empty(),
        ),
        (["cni", "bin_dir"], CNI_PLUGINS, "the CNI plugins", true),
        (["cni", "conf_dir"], CNI_NETWORKS, "flannel's network", facts.cluster.flannel),
    ];
    for (keys, folder, content, is_used) in folders {
        let keys = cri(&keys);
        let is_moved = |given: &str| !given.split(':').any(|path| resolved("", path) == folder);
        if is_used && facts.setting(&keys).as_str().is_some_and(is_moved) {
            let warning =
                Diagnostic::warning(format!("kubekiln puts {content} in {folder}, where containerd would not look"));
            found.push(warning.rule(OWN_FOLDER).at(facts.profile.place(&keys)).help("remove this setting"));
        }
    }
}
