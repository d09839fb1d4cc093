//! The settings that fit only the real machines' cards, processors and memory.

use super::scope::Reason::Hardware;
use super::scope::{Editor, Scope};
use crate::document::{Node, Origin};
use crate::go::quantity;
use crate::rehearsal::HOST_ARCH;

/// The starts of kernel arguments that name a card, a console, a processor or an amount of memory.
const KERNEL_ARGUMENTS: [&str; 13] = [
    "ip=",
    "bond=",
    "vlan=",
    "bridge=",
    "ifname=",
    "nameserver=",
    "console=",
    "hugepages",
    "default_hugepagesz=",
    "isolcpus=",
    "nohz_full=",
    "rcu_nocbs=",
    "crashkernel=",
];

/// For each resource, the most that a small machine can keep from its pods, and what stands in for more.
const RESERVATIONS: [(&str, &str, &str); 4] = [
    ("cpu", "250m", "50m"),
    ("memory", "384Mi", "192Mi"),
    ("memory.available", "256Mi", "100Mi"),
    ("ephemeral-storage", "4Gi", "1Gi"),
];

pub fn replace(editor: &mut Editor) {
    if HOST_ARCH != "amd64" && editor.tree.get("arch").is_none() {
        editor.tree.insert("arch", Node::quoted("amd64", Origin::Default));
    }
    editor.each_scope(|scope| {
        for key in ["network", "networks", "node_subnet"] {
            scope.remove(Hardware, &[key]);
        }
        scope.replace(Hardware, &["arch"], |_| Some(HOST_ARCH.to_owned()));
        scope.remove_items(Hardware, &["kernel_arguments"], |item| {
            item.text().is_some_and(|text| KERNEL_ARGUMENTS.iter().any(|start| text.starts_with(start)))
        });
        scope.remove(Hardware, &["sysctls", "vm.nr_hugepages"]);
        for name in scope.keys(&["system_extensions"]).iter().filter(|name| name.starts_with("nvidia")) {
            scope.remove(Hardware, &["system_extensions", name]);
        }
        shrink_reservations(scope);
    });
}

/// The kubelet exits if it is to reserve more than the machine has.
fn shrink_reservations(scope: &mut Scope) {
    for field in ["systemReserved", "kubeReserved", "evictionHard", "evictionSoft"] {
        for (resource, ..) in RESERVATIONS {
            scope.replace(Hardware, &["kubelet_config", field, resource], |amount| smaller(resource, amount));
        }
    }
    for (flag, sign) in
        [("system-reserved", '='), ("kube-reserved", '='), ("eviction-hard", '<'), ("eviction-soft", '<')]
    {
        let fitted = |pair: &str| {
            let replaced = pair.split_once(sign).and_then(|(name, amount)| Some((name, smaller(name.trim(), amount)?)));
            replaced.map_or_else(|| pair.to_owned(), |(name, amount)| format!("{name}{sign}{amount}"))
        };
        let all_fitted = |pairs: &str| Some(crate::text::joined(pairs.split(',').map(fitted), ","));
        scope.replace(Hardware, &["extra_args", "kubelet", flag], all_fitted);
    }
    for path in [&["kubelet_config", "reservedSystemCPUs"][..], &["extra_args", "kubelet", "reserved-cpus"]] {
        scope.replace(Hardware, path, |_| Some("0".to_owned()));
    }
    for (field, flag) in [("reservedMemory", "reserved-memory"), ("memoryManagerPolicy", "memory-manager-policy")] {
        scope.remove(Hardware, &["kubelet_config", field]);
        scope.remove(Hardware, &["extra_args", "kubelet", flag]);
    }
}

fn smaller(resource: &str, amount: &str) -> Option<String> {
    let (_, most, replacement) = RESERVATIONS.iter().find(|(name, ..)| *name == resource)?;
    (quantity(amount.trim()).ok()? > quantity(most).ok()?).then(|| (*replacement).to_owned())
}
