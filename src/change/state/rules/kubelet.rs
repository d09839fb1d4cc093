//! The kubelet's identity, its checkpoints, and what it has set up for running pods.

use std::collections::BTreeSet;

use super::{CLOUD_PROVIDER, is_lowered, is_turned_off, trust};
use crate::change::state::Outcome;
use crate::change::state::read::{Side, files_at, programs};
use crate::change::state::rule::{Change, Form, StateRule, Subject};
use crate::change::state::watch::{Syntax, Watch};
use crate::go;
use crate::layout::{CNI_NETWORKS, CONTAINERD_SOCKET, KUBELET_DATA, KUBELET_PKI, resolved};

const CLIENT_CA: &[&str] = &["--client-ca-file", "authentication.x509.clientCAFile"];
const RESERVED_CPUS: &[&str] = &["--reserved-cpus", "reservedSystemCPUs"];
const KUBE_RESERVED: &[&str] = &["--kube-reserved", "kubeReserved"];
const SYSTEM_RESERVED: &[&str] = &["--system-reserved", "systemReserved"];

/// A resource manager, which exits on a checkpoint that its settings do not fit.
struct Manager {
    policy: &'static [&'static str],
    checkpoint: &'static str,
}

const CPU: Manager = Manager { policy: &["--cpu-manager-policy", "cpuManagerPolicy"], checkpoint: "cpu_manager_state" };
const MEMORY: Manager =
    Manager { policy: &["--memory-manager-policy", "memoryManagerPolicy"], checkpoint: "memory_manager_state" };

pub static KUBELET: Subject =
    Subject { name: "kubelet", read: programs::kubelet, syntax: Syntax::Kubernetes, rules: RULES };

const RULES: &[StateRule] = &[
    StateRule::refused(
        &["--root-dir"],
        "cannot change, because the pods' volumes and the storage drivers' sockets are in the old one: use `mounts` \
         for another disk there, or replace the node",
    )
    .unset_is(KUBELET_DATA)
    .form(Form::Path),
    StateRule::depends(&["--cert-dir"], |change| {
        change.refused_if(
            bootstraps(change.before),
            "cannot change, because the node's own key is in the old one: keep it, or replace the node",
        )
    })
    .unset_is(KUBELET_PKI)
    .form(Form::Path),
    StateRule::depends(&["--hostname-override"], |change| {
        change.refused_if(
            is_other_identity(change),
            "cannot change, because the Node, its pods and its certificate have the old name: keep it, or replace the \
             node",
        )
    }),
    StateRule::depends(&["--node-ip"], |change| {
        change.refused_if(
            is_other_identity(change),
            "cannot change, because the pod network and the node's certificates have the old address: keep it, or \
             replace the node",
        )
    }),
    StateRule::depends(&["--provider-id", "providerID"], |change| {
        change.refused_if(
            !change.old.is_empty(),
            "cannot change, because a Node keeps its first provider ID: keep it, or replace the node",
        )
    })
    .watched(|_| Watch::same().or_new()),
    CLOUD_PROVIDER,
    StateRule::depends(&["--pod-manifest-path", "staticPodPath"], static_pods).form(Form::Path),
    StateRule::compares(CLIENT_CA, trust::authorities)
        .form(Form::File)
        .watched(|side| trust::watch(side, CLIENT_CA.iter().find(|key| side.text(key).is_some()).unwrap_or(&""))),
    StateRule::depends(&["--rotate-certificates", "rotateCertificates"], |change| {
        change.note_if(
            bootstraps(change.after) && is_turned_off(change),
            "is off, so the node leaves the cluster when its certificate runs out",
        )
    })
    .unset_is("false")
    .form(Form::Switch)
    .unwatched(),
    StateRule::depends(&["--config"], |change| {
        change.note_if(
            [change.before, change.after]
                .iter()
                .any(|side| side.text("--config").is_some_and(|it| side.config.file(it).is_none())),
            "names a file that kubekiln does not write, so the stateful settings in it were not compared",
        )
    })
    .form(Form::Path),
    StateRule::reboot(&["--cgroup-driver", "cgroupDriver"]).unset_is("cgroupfs"),
    StateRule::reboot(&["--cgroup-root", "cgroupRoot"]).unset_is("/").form(Form::Path),
    StateRule::reboot(&["--cgroups-per-qos", "--experimental-cgroups-per-qos", "cgroupsPerQOS"])
        .unset_is("true")
        .form(Form::Switch),
    StateRule::reboot(&["--container-runtime-endpoint", "containerRuntimeEndpoint"])
        .unset_is(CONTAINERD_SOCKET)
        .form(Form::Socket),
    StateRule::reboot(&["--image-service-endpoint", "imageServiceEndpoint"])
        .unset_is(CONTAINERD_SOCKET)
        .form(Form::Socket),
    StateRule::reboot(&["--enable-controller-attach-detach", "enableControllerAttachDetach"])
        .unset_is("true")
        .form(Form::Switch),
    StateRule::reboot(&["podLogsDir"]).unset_is("/var/log/pods").form(Form::Path),
    StateRule::reboot(&["userNamespaces.idsPerPod"]).unset_is("65536"),
    classic_reboot(&["--container-runtime"]).unset_is("docker"),
    classic_reboot(&["--enable-cri", "--experimental-cri"]).form(Form::Switch),
    classic_reboot(&["--docker-endpoint"]).unset_is("/run/docker.sock").form(Form::Socket),
    classic_reboot(&["--experimental-dockershim-root-directory"]).unset_is("/var/lib/dockershim").form(Form::Path),
    classic_reboot(&["--network-plugin"]),
    classic_reboot(&["--cni-conf-dir", "--network-plugin-dir"]).unset_is(CNI_NETWORKS).form(Form::Path),
    classic_reboot(&["--cni-cache-dir"]).unset_is("/var/lib/cni/cache").form(Form::Path),
    StateRule::depends(CPU.policy, |change| reset(change, &[CPU])).unset_is("none"),
    StateRule::depends(&["--cpu-manager-policy-options", "cpuManagerPolicyOptions"], |change| {
        reset_static(change, &[CPU])
    })
    .form(Form::Set)
    .watched(|side| CPU.watch(side, "^ +[a-z]+(-[a-z]+)+:.*")),
    StateRule::depends(RESERVED_CPUS, |change| {
        let cpus = |list: &str| go::cpu_list(list).ok().map(merged);
        reset_static(change, &[CPU]).filter(|_| cpus(change.old_text()) != cpus(change.new_text()))
    })
    .watched(|side| Watch::same_if(CPU.is_static(side))),
    StateRule::depends(KUBE_RESERVED, reserved_cpu_count).form(Form::Set).watched(|side| CPU.watch(side, "^ +cpu:.*")),
    StateRule::depends(SYSTEM_RESERVED, reserved_cpu_count)
        .form(Form::Set)
        .watched(|side| CPU.watch(side, "^ +cpu:.*")),
    StateRule::depends(MEMORY.policy, |change| reset(change, &[MEMORY])).unset_is("None"),
    StateRule::depends(&["--reserved-memory", "reservedMemory"], |change| reset_static(change, &[MEMORY]))
        .form(Form::Set)
        .watched(|side| MEMORY.watch(side, r#"^[ -]+"?(numaNode|limits|memory|hugepages-[0-9A-Za-z]+)"?:.*"#)),
    topology(&["--topology-manager-policy", "topologyManagerPolicy"]).unset_is("none"),
    topology(&["--topology-manager-scope", "topologyManagerScope"]).unset_is("container"),
    StateRule::note(
        &["--cluster-domain", "clusterDomain"],
        "reaches only new pods: recreate every pod, or it searches the old domain",
    ),
    StateRule::note(
        &["--cluster-dns", "clusterDNS"],
        "reaches only new pods: recreate every pod, or it asks the old name server",
    )
    .form(Form::List),
    StateRule::depends(&["--max-pods", "maxPods"], |change| {
        change.note_if(is_lowered(change), "is lowered, so the kubelet ends the pods that are over it when it restarts")
    })
    .unset_is("110")
    .unwatched(),
    StateRule::depends(&["--pods-per-core", "podsPerCore"], |change| {
        let is_tighter = change.new_text() != "0" && (change.old_text() == "0" || is_lowered(change));
        change.note_if(is_tighter, "is lowered, so the kubelet ends the pods that are over it when it restarts")
    })
    .unset_is("0")
    .unwatched(),
    StateRule::depends(
        &["--allowed-unsafe-sysctls", "--experimental-allowed-unsafe-sysctls", "allowedUnsafeSysctls"],
        |change| {
            change.note_if(
                change.dropped().next().is_some(),
                "drops a sysctl, so the kubelet ends the pods that set it when it restarts",
            )
        },
    )
    .form(Form::Set)
    .unwatched(),
    StateRule::note(
        &["--volume-plugin-dir", "volumePluginDir"],
        "must have the drivers of mounted FlexVolumes, or they cannot be unmounted",
    )
    .form(Form::Path),
    StateRule::note(
        &["--dynamic-config-dir"],
        "lets a ConfigMap replace the kubelet's settings, and those are not compared",
    ),
];

const fn classic_reboot(keys: &'static [&'static str]) -> StateRule {
    StateRule::reboot(keys).watched(|side| Watch::same_if(side.is_classic()))
}

/// The kubelet admits its pods again when it starts, and rejects those whose CPUs or memory no longer fit the policy.
const fn topology(keys: &'static [&'static str]) -> StateRule {
    StateRule::depends(keys, |change| reset_static(change, &[CPU, MEMORY]))
        .watched(|side| Watch::same_if(CPU.is_static(side) || MEMORY.is_static(side)))
}

fn given<'s>(side: &'s Side, keys: &[&str]) -> Vec<&'s str> {
    keys.iter().find(|key| side.settings.values.contains_key(**key)).map(|key| side.items(key)).unwrap_or_default()
}

impl Manager {
    fn is_static(&self, side: &Side) -> bool {
        given(side, self.policy).last().is_some_and(|policy| !policy.eq_ignore_ascii_case("none"))
    }

    /// `nested` finds the lines below a field that is written as a block.
    fn watch(&self, side: &Side, nested: &str) -> Watch {
        if self.is_static(side) { Watch::same().and(nested) } else { Watch::default() }
    }
}

fn reset<'m>(change: &Change, managers: impl IntoIterator<Item = &'m Manager>) -> Option<Outcome> {
    let root = change.before.text("--root-dir").unwrap_or(KUBELET_DATA);
    let files: Vec<String> = managers.into_iter().map(|manager| resolved(root, manager.checkpoint)).collect();
    (!files.is_empty()).then_some(Outcome::ResetsKubelet(files))
}

/// A change of the policy itself has a finding of its own.
fn reset_static(change: &Change, managers: &[Manager]) -> Option<Outcome> {
    reset(change, managers.iter().filter(|manager| manager.is_static(change.before) && manager.is_static(change.after)))
}

/// Unless they are listed, the static policy reserves as many whole CPUs as the two reservations add up to.
fn reserved_cpu_count(change: &Change) -> Option<Outcome> {
    let count = |side: &Side| {
        let cpus = |keys| given(side, keys).iter().find_map(|it| go::quantity(it.strip_prefix("cpu=")?).ok());
        let sum: f64 = [KUBE_RESERVED, SYSTEM_RESERVED].into_iter().filter_map(cpus).sum();
        given(side, RESERVED_CPUS).is_empty().then_some(sum.ceil())
    };
    count(change.before).zip(count(change.after)).filter(|(old, new)| old != new)?;
    reset_static(change, &[CPU])
}

fn merged(ranges: Vec<std::ops::RangeInclusive<u32>>) -> BTreeSet<u32> {
    /// Linux supports no more, and a mistyped range must not fill the memory.
    const MOST_CPUS: usize = 8192;
    ranges.into_iter().flat_map(|range| range.take(MOST_CPUS)).collect()
}

fn bootstraps(side: &Side) -> bool {
    ["--bootstrap-kubeconfig", "--experimental-bootstrap-kubeconfig"].iter().any(|flag| side.text(flag).is_some())
}

/// Both are resolved on one side, because a change of the node's own name or address is refused elsewhere.
fn is_other_identity(change: &Change) -> bool {
    change.after.with_identity(change.old_text()) != change.after.with_identity(change.new_text())
}

fn static_pods(change: &Change) -> Option<Outcome> {
    let has_pods =
        !change.old.is_empty() && !files_at(change.after.config, &format!("{}/", change.old_text())).is_empty();
    change.refused_if(
        has_pods,
        "cannot change, because the kubelet would stop the static pods in the old folder: keep it, and put your own \
         pods there",
    )
}
