//! Whether each Kubernetes version fits the system, the other nodes and what is asked of it.

use crate::diagnostic::common_rules::RESERVED_LABEL;
use crate::diagnostic::{Diagnostic, rules};
use crate::kubernetes::{Generation, NEWEST_KNOWN_MINOR, Program, flags, gates, labels};
use crate::params::{Os, Params, Profile, Role};

rules! {
    /// A release is newer than kubekiln's tables.
    UNKNOWN_RELEASE = ("unknown-release", Cluster, Warning);
    /// No image or download is known for a release.
    UNKNOWN_IMAGE = ("unknown-image", Cluster, Warning);
    /// A release has a vendor's suffix, for which no download is known.
    VENDOR_VERSION = ("vendor-version", Cluster, Warning);
    /// `checksums` leaves out the kubelet.
    UNPINNED_DOWNLOAD = ("unpinned-download", Cluster, Warning);
    /// Flatcar's LTS has containerd 1.7, which supports Kubernetes only up to v1.35.
    OLD_CONTAINERD = ("old-containerd", Risks, Risk);
}

fn place(profile: &Profile) -> Option<&crate::source::Span> {
    profile.place(&["kube_version"])
}

pub fn skew(params: &Params, found: &mut Vec<Diagnostic>) {
    let profiles = params.profiles();
    let os = params.cluster.os;
    let before = found.len();
    for profile in &profiles {
        let version = &profile.settings.kube_version;
        let error = match version.generation() {
            None => Diagnostic::error(format!("kubekiln has no stack for {version}"))
                .help("use v1.5 to v1.18 on container-linux, or v1.29 and later on flatcar or fedora-coreos"),
            Some(generation) if generation == params.generation() => continue,
            Some(Generation::Classic) => Diagnostic::error(format!("{version} cannot run on {os}"))
                .help("use `os: container-linux`, or v1.29 and later"),
            Some(Generation::Current) => {
                Diagnostic::error(format!("{version} cannot run on {os}")).help("use `os: flatcar`, or v1.5 to v1.18")
            }
        };
        found.push(error.at(place(profile)).also(params.place("os"), "the system"));
    }
    let masters = || profiles.iter().filter(|profile| profile.role == Role::Master);
    let minor = |profile: &&&std::rc::Rc<Profile>| profile.settings.kube_version.minor;
    let (Some(oldest), Some(newest), true) =
        (masters().min_by_key(minor), masters().max_by_key(minor), found.len() == before)
    else {
        return;
    };
    let oldest_version = &oldest.settings.kube_version;
    let newest_version = &newest.settings.kube_version;
    if newest_version.minor > oldest_version.minor + 1 {
        let error = Diagnostic::error(format!(
            "masters at {oldest_version} and {newest_version} are more than one minor apart"
        ));
        found.push(
            error.at(place(newest)).also(place(oldest), "the oldest").help("upgrade every master one minor at a time"),
        );
    }
    for profile in profiles.iter().filter(|profile| profile.role == Role::Minion) {
        let version = &profile.settings.kube_version;
        if version.minor > oldest_version.minor {
            let error = Diagnostic::error(format!("a minion at {version} is newer than a master at {oldest_version}"));
            found.push(
                error.at(place(profile)).also(place(oldest), "the master's version").help("upgrade the masters first"),
            );
        } else if newest_version.minor - version.minor > version.allowed_lag() {
            let error = Diagnostic::error(format!(
                "a minion at {version} is more than {} minors behind a master at {newest_version}",
                version.allowed_lag()
            ));
            found.push(
                error
                    .at(place(profile))
                    .also(place(newest), "the master's version")
                    .help("upgrade the minions before the masters go further"),
            );
        }
    }
}

pub fn features(params: &Params, found: &mut Vec<Diagnostic>) {
    for profile in params.profiles() {
        release(params, profile, found);
        found.extend(old_containerd(params, profile));
        extra_args(params, profile, found);
        feature_gates(params, profile, found);
    }
    for machine in params.rendered() {
        let version = &machine.profile.settings.kube_version;
        for key in machine.host.labels.keys().filter(|key| version.restricts_node_labels() && labels::is_reserved(key))
        {
            let error =
                Diagnostic::error(format!("from v1.16 the kubelet exits if it is told to set the label `{key}`"));
            found.push(
                error
                    .at(machine.host_tree.key_place(&["labels", key]))
                    .rule(RESERVED_LABEL)
                    .help(labels::RESERVED_HELP),
            );
        }
        if !machine.host.taints.is_empty() && !version.has_taints() {
            let error = Diagnostic::error(format!("a kubelet at {version} cannot register with taints"));
            found.push(error.at(machine.host_tree.place(&["taints"])).help("use v1.6 or later, or remove them"));
        }
    }
    if !params.cluster.kube_allow_priv && params.cluster.kube_proxy != crate::params::KubeProxy::None {
        let error = Diagnostic::error(
            "kube-proxy is a privileged container, so Services cannot work without `kube_allow_priv`",
        );
        found.push(
            error.at(params.place("kube_allow_priv")).help("leave it on, and restrict pods with an admission plugin"),
        );
    }
}

fn release(params: &Params, profile: &Profile, found: &mut Vec<Diagnostic>) {
    let version = &profile.settings.kube_version;
    let cluster = &params.cluster;
    if version.minor > NEWEST_KNOWN_MINOR {
        let warning = Diagnostic::warning(format!(
            "{version} is newer than v1.{NEWEST_KNOWN_MINOR}, the last release whose flags kubekiln knows"
        ));
        found.push(
            warning.rule(UNKNOWN_RELEASE).at(place(profile)).help("read its release notes for flags that were removed"),
        );
    }
    if !params.is_classic() {
        if !version.is_upstream() && cluster.download_mirror.is_none() {
            let warning =
                Diagnostic::warning(format!("{version} is a vendor's build, and Kubernetes has no such download"));
            let help = "remove the suffix, or serve that build through `download_mirror`";
            found.push(warning.rule(VENDOR_VERSION).at(place(profile)).help(help));
        }
        let is_pinned =
            |program| cluster.checksums.contains_key(&format!("{program}-{version}-{}", profile.settings.arch));
        if cluster.checksums.keys().any(|name| name.starts_with("kube")) && !is_pinned("kubelet") {
            let warning =
                Diagnostic::warning(format!("`checksums` has no kubelet-{version}-{}", profile.settings.arch));
            found.push(
                warning
                    .rule(UNPINNED_DOWNLOAD)
                    .at(params.place("checksums"))
                    .help("add it, or the node trusts the .sha256 beside the download"),
            );
        }
        return;
    }
    let tag = cluster.hyperkube_tag.clone().unwrap_or_else(|| version.tag());
    if cluster.hyperkube_image_repo.as_deref() == Some("quay.io/coreos/hyperkube")
        && (!tag.contains("_coreos.") || version.minor > 10)
    {
        let warning = Diagnostic::warning(format!("quay.io/coreos/hyperkube is not known to have the tag {tag}"));
        found.push(warning.rule(UNKNOWN_IMAGE).at(place(profile)).help(
            "its tags look like v1.9.6_coreos.0 and end with v1.10; registry.k8s.io/hyperkube has the plain ones",
        ));
    }
}

/// containerd lists 1.7 for Kubernetes up to v1.35, and the kubelet of v1.38 is to refuse it.
fn old_containerd(params: &Params, profile: &Profile) -> Option<Diagnostic> {
    let version = &profile.settings.kube_version;
    let has_own = profile.settings.system_extensions.keys().any(|name| name.contains("containerd"));
    if params.cluster.os != Os::Flatcar || !params.cluster.netboot.is_lts() || version.minor <= 35 || has_own {
        return None;
    }
    let error =
        Diagnostic::error(format!("this release of Flatcar has containerd 1.7, which does not support {version}"));
    let release = ["os_version", "channel"].into_iter().find_map(|key| params.place_at(&["netboot", key]));
    let help = "use the channel `stable`, or v1.35, or bring containerd 2 in `system_extensions`";
    params.unless_allowed(OLD_CONTAINERD, error.at(place(profile)).also(release, "the release").help(help))
}

fn extra_args(params: &Params, profile: &Profile, found: &mut Vec<Diagnostic>) {
    for program in Program::KUBERNETES {
        let component = program.key();
        let runs_here =
            profile.role == Role::Master || component == "kubelet" || (component == "proxy" && params.is_classic());
        let given = profile.settings.extra_args.of(component).iter().filter(|(_, value)| value.is_some() && runs_here);
        for (flag, _) in given {
            let fault = flags::check(program, flag, profile.settings.kube_version.minor);
            found.extend(fault.map(|fault| fault.at(profile.tree.key_place(&["extra_args", component, flag]))));
        }
    }
    let of_masters = &params.role_model(Role::Master).profile.settings.extra_args.proxy;
    if !params.is_classic()
        && profile.settings.extra_args.proxy != *of_masters
        && !profile.settings.extra_args.proxy.is_empty()
    {
        let error = Diagnostic::error("kube-proxy is one DaemonSet, so all nodes have the same flags for it");
        found.push(
            error.at(profile.tree.key_place(&["extra_args", "proxy"])).help("set `extra_args.proxy` at the top level"),
        );
    }
}

/// A gate is left out where a release lacks it, so that nodes can be upgraded in turn. Some node must have it.
fn feature_gates(params: &Params, profile: &Profile, found: &mut Vec<Diagnostic>) {
    for (name, is_on) in &profile.settings.feature_gates {
        let knowing = |profile: &Profile| {
            let release = profile.settings.kube_version.release();
            let has_it = |program: &Program| gates::may_have(*program, release, name);
            Program::KUBERNETES.into_iter().find(has_it).filter(|_| profile.settings.feature_gates.contains_key(name))
        };
        let program = match knowing(profile) {
            Some(program) => program,
            None if params.profiles().iter().any(|other| knowing(other).is_some()) => continue,
            None => Program::Kubelet,
        };
        let Some(mut fault) = gates::check(program, profile.settings.kube_version.release(), name, *is_on) else {
            continue;
        };
        fault.message = fault.message.replacen(program.name(), "Kubernetes", 1);
        found.push(fault.at(profile.tree.key_place(&["feature_gates", name])));
    }
}
