//! Parameters with which every node boots, and the cluster suffers later.

use serde_json::Value;

use crate::diagnostic::common_rules::OWN_RUNTIME;
use crate::diagnostic::{Diagnostic, rules};
use crate::params::{NetworkDriver, Params, Profile, Role};

rules! {
    /// A pattern in `no_proxy`, a Service's name that a node must resolve, several masters with no election, or a CNI
    /// file before flannel's.
    pub RISKY_SETTING = ("risky-setting", LaterHarm, Warning);
}

const FLANNELS_FILE: &str = "/etc/cni/net.d/10-flannel.conflist";

pub fn settings(params: &Params, found: &mut Vec<Diagnostic>) {
    let cluster = &params.cluster;
    let is_pattern = |entry: &&String| entry.trim_start_matches("*.").contains('*') && *entry != "*";
    if let Some(entry) = cluster.no_proxy.iter().find(is_pattern) {
        let warning =
            Diagnostic::warning(format!("Go matches no host with `{entry}`, so that traffic goes to the proxy"));
        found.push(
            warning.at(params.place("no_proxy")).help("write a range such as 10.0.0.0/8, or a domain such as .example"),
        );
    }
    let mirrors = cluster
        .registries
        .iter()
        .flat_map(|(host, it)| it.mirrors.iter().map(move |url| (url, vec!["registries", host, "mirrors"])));
    let issuer = cluster.oidc.iter().map(|oidc| (&oidc.issuer_url, vec!["oidc", "issuer_url"]));
    for (url, path) in mirrors.chain(issuer) {
        let host = url.split('/').nth(2).and_then(|it| it.split(':').next()).unwrap_or_default();
        if host.ends_with(".svc") || host.ends_with(&format!(".svc.{}", cluster.cluster_domain)) {
            let warning =
                Diagnostic::warning(format!("only pods can resolve {host}, and a program of the node needs it"));
            found.push(
                warning.at(params.place_at(&path)).help("use an address, or a name that the nodes' name servers know"),
            );
        }
    }
    let masters = params.machines.iter().filter(|machine| machine.role == Role::Master);
    for master in masters.clone().filter(|_| masters.clone().count() > 1) {
        for key in ["controller_manager", "scheduler"] {
            let value =
                master.profile.settings.extra_args.of(key).get("leader-elect").and_then(|it| it.as_ref()?.all().last());
            if value.is_some_and(|value| crate::go::switch(value) == Ok(false)) {
                let warning =
                    Diagnostic::warning("with no election, each master does the same work, and they undo each other's");
                found.push(
                    warning.at(master.profile.place(&["extra_args", key, "leader-elect"])).help("remove the flag"),
                );
            }
        }
    }
    for profile in params.profiles().into_iter().filter(|_| !params.is_classic()) {
        found.extend(earlier_network(params, profile));
        found.extend(other_cgroups(profile));
    }
}

/// containerd uses only the first file by name. Multus is meant to come first.
fn earlier_network(params: &Params, profile: &Profile) -> Option<Diagnostic> {
    let is_earlier = |path: &&String| {
        let is_read = [".conf", ".conflist", ".json"].iter().any(|end| path.ends_with(end));
        path.starts_with("/etc/cni/net.d/") && is_read && path.as_str() < FLANNELS_FILE && !path.contains("multus")
    };
    let path = profile
        .files
        .iter()
        .map(|file| &file.path)
        .find(is_earlier)
        .filter(|_| params.cluster.network_driver == NetworkDriver::Flannel)?;
    let warning = Diagnostic::warning(format!("pods get their network from {path}, which comes before flannel's file"));
    Some(warning.at(profile.place(&["files", path])).help("remove it, or set `network_driver: none`"))
}

/// The rule `own-runtime` has the runtime `runc` itself.
fn other_cgroups(profile: &Profile) -> impl Iterator<Item = Diagnostic> {
    let path = ["containerd_config", "plugins", "io.containerd.grpc.v1.cri", "containerd", "runtimes"];
    let runtimes = path[1..].iter().fold(&*profile.settings.containerd_config, |value, key| &value[key]);
    let is_odd = |(name, runtime): &(&String, &Value)| {
        *name != "runc"
            && runtime["runtime_type"] == "io.containerd.runc.v2"
            && runtime["options"]["SystemdCgroup"] != true
    };
    let has_systemd = profile.settings.kubelet_config["cgroupDriver"] != "cgroupfs";
    runtimes.as_object().into_iter().flatten().filter(move |it| has_systemd && is_odd(it)).map(move |(name, _)| {
        let warning = Diagnostic::warning(
            "this runtime has another cgroup driver than the kubelet, so its pods are killed again and again",
        );
        warning
            .rule(OWN_RUNTIME)
            .at(profile.place(&[&path[..], &[name]].concat()))
            .help("add `options: {SystemdCgroup: true}`")
    })
}
