//! Where the container runtime keeps images and running containers, and how it has started them.

use std::collections::BTreeSet;

use crate::change::state::Outcome;
use crate::change::state::read::{Side, programs};
use crate::change::state::rule::{Change, Form, StateRule, Subject};
use crate::change::state::watch::{Syntax, Watch};
use crate::layout::{CNI_NETWORKS, CONTAINERD_SOCKET};

const RUNTIMES: &str = "cri.containerd.runtimes.";
const SYSTEMD_CGROUP: &[&str] = &["cri.containerd.runtimes.*.options.SystemdCgroup"];

/// What a runtime's running pods and their new containers must agree on.
const OF_RUNTIMES: &[&str] = &[
    "cri.containerd.runtimes.*.runtime_type",
    "cri.containerd.runtimes.*.runtime_path",
    "cri.containerd.runtimes.*.runtime_engine",
    "cri.containerd.runtimes.*.runtime_root",
    "cri.containerd.runtimes.*.sandboxer",
    "cri.containerd.runtimes.*.sandbox_mode",
    "cri.containerd.runtimes.*.snapshotter",
    "cri.containerd.runtimes.*.cni_conf_dir",
    "cri.containerd.runtimes.*.options.BinaryName",
    "cri.containerd.runtimes.*.options.Root",
];

const ROOT: &str = "/var/lib/containerd";
const LEFT_BEHIND: &str = "leaves the node's images in the old place: they are pulled again, and the old ones stay \
    until you delete them";

pub static CONTAINERD: Subject =
    Subject { name: "containerd", read: programs::containerd, syntax: Syntax::Toml, rules: CONTAINERD_RULES };

const CONTAINERD_RULES: &[StateRule] = &[
    StateRule::reboot(&["root"]).unset_is(ROOT).form(Form::Path),
    StateRule::note(&["root"], LEFT_BEHIND).unset_is(ROOT).form(Form::Path),
    StateRule::reboot(&["state"]).unset_is("/run/containerd").form(Form::Path),
    // Running shims report to the socket that they were started with.
    StateRule::reboot(&["grpc.address"]).unset_is(CONTAINERD_SOCKET).form(Form::Socket).watched(sockets),
    StateRule::reboot(&["ttrpc.address"])
        .unset_is("/run/containerd/containerd.sock.ttrpc")
        .form(Form::Socket)
        .watched(sockets),
    StateRule::reboot(&["cri.snapshotter", "cri.containerd.snapshotter"]).unset_is("overlayfs"),
    StateRule::reboot(&["cri.netns_mounts_under_state_dir"]).unset_is("false"),
    StateRule::reboot(&["cri.enable_selinux"]).unset_is("false"),
    StateRule::reboot(&["cri.systemd_cgroup"]).unset_is("false"),
    StateRule::reboot(&["cri.disable_cgroup"]).unset_is("false"),
    StateRule::reboot(&["cri.cni.conf_dir"]).unset_is(CNI_NETWORKS).form(Form::Path),
    StateRule::reboot(&["runtime.v1.linux.runtime_root"]),
    StateRule::compares(SYSTEMD_CGROUP, |change| reboot_if_changed(change, SYSTEMD_CGROUP)),
    StateRule::compares(OF_RUNTIMES, |change| reboot_if_changed(change, OF_RUNTIMES))
        .watched(|side| Watch::same().or_new_if(runtimes(side).len() > 1)),
    StateRule::compares(&["cri.containerd.runtimes"], |change| {
        is_runtime_removed(change).then_some(Outcome::NeedsReboot)
    })
    .watched(|_| Watch::pattern(r#"\.runtimes\."?[-A-Za-z0-9_]+"#).or_new()),
    StateRule::compares(&["cri.containerd.runtimes"], |change| {
        change.note_if(
            is_runtime_removed(change),
            "drops a runtime, so pods of its RuntimeClass can no longer start on the node",
        )
    })
    .unwatched(),
    StateRule::note(&["cri.containerd.default_runtime_name"], "is for new pods: recreate those that run")
        .unset_is("runc"),
    snapshots(&["snapshotter.v1.overlayfs.root_path"]),
    snapshots(&["snapshotter.v1.native.root_path"]),
    snapshots(&["snapshotter.v1.aufs.root_path"]),
    snapshots(&["snapshotter.v1.btrfs.root_path"]),
    snapshots(&["snapshotter.v1.zfs.root_path"]),
    snapshots(&["snapshotter.v1.erofs.root_path"]),
    snapshots(&["snapshotter.v1.blockfile.root_path"]),
    snapshots(&["snapshotter.v1.blockfile.fs_type"]),
    snapshots(&["snapshotter.v1.devmapper.root_path"]),
    snapshots(&["snapshotter.v1.devmapper.pool_name"]),
    snapshots(&["snapshotter.v1.devmapper.fs_type"]),
];

pub static DOCKER: Subject =
    Subject { name: "Docker", read: programs::docker, syntax: Syntax::Kubernetes, rules: DOCKER_RULES };

const DOCKER_RULES: &[StateRule] = &[
    StateRule::reboot(&["data-root", "graph"]).unset_is("/var/lib/docker").form(Form::Path),
    StateRule::reboot(&["exec-root"]).unset_is("/var/run/docker").form(Form::Socket),
    StateRule::reboot(&["storage-driver"]),
    StateRule::reboot(&["exec-opts"]).form(Form::Set),
    StateRule::reboot(&["userns-remap"]),
];

fn sockets(_: &Side) -> Watch {
    Watch::pattern(r#"^ *address *= *["'](/|unix:).*"#)
}

/// containerd's database goes on listing the snapshots that the snapshotter has lost, and a reboot does not clear it.
const fn snapshots(keys: &'static [&'static str]) -> StateRule {
    StateRule::depends(keys, |change| {
        let snapshotter = change.setting.split('.').nth(2)?;
        let is_used = |side: &Side| {
            let mut keys =
                side.settings.values.keys().filter(|key| key.starts_with("cri.") && key.ends_with(".snapshotter"));
            let default =
                side.text("cri.snapshotter").or(side.text("cri.containerd.snapshotter")).unwrap_or("overlayfs");
            default == snapshotter || keys.any(|key| side.text(key) == Some(snapshotter))
        };
        let keeps_database = change.before.text("root").unwrap_or(ROOT) == change.after.text("root").unwrap_or(ROOT);
        change.refused_if(
            is_used(change.before) && is_used(change.after) && keeps_database,
            "cannot change, because containerd would go on listing the snapshots that it has lost: change `root` with \
             it, or replace the node",
        )
    })
}

fn runtimes<'s>(side: &'s Side) -> BTreeSet<&'s str> {
    let names = side.settings.values.keys().filter_map(|key| key.strip_prefix(RUNTIMES)?.split('.').next());
    names.collect()
}

fn is_runtime_removed(change: &Change) -> bool {
    !runtimes(change.before).is_subset(&runtimes(change.after))
}

/// `keys` have `*` for the name of each runtime that stays.
fn reboot_if_changed(change: &Change, keys: &[&str]) -> Option<Outcome> {
    let is_unset = |value: &&str| ["false", "podsandbox", "runc"].contains(value);
    let differs = |key: String| {
        let [old, new] = [change.before, change.after].map(|side| side.text(&key).filter(|value| !is_unset(value)));
        old != new
    };
    let (old, new) = (runtimes(change.before), runtimes(change.after));
    old.intersection(&new)
        .any(|name| keys.iter().any(|key| differs(key.replace('*', name))))
        .then_some(Outcome::NeedsReboot)
}
