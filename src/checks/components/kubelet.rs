//! The kubelet's settings that kubekiln's other files cannot follow.

use std::net::IpAddr;

use super::shared_rules::{KUBELET_CERTIFICATES, OWN_FOLDER};
use crate::components::containerd;
use crate::components::kubelet::given::{self, CONFIG, reads_own_config};
use crate::components::kubelet::serving::asks_the_api;
use crate::components::model::{CommandLine, Facts, Setup};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::common_rules::{
    CLOUD_PROVIDER, CLOUD_SETTING, CLUSTER_DNS, IGNORED_SETTING, OWN_ACCESS, OWN_RUNTIME,
};
use crate::layout::{KUBELET_CONFIG, KUBELET_DATA, KUBELET_PKI, POD_DIRECTORY, folder_of, resolved};

pub fn check(setup: &Setup, line: &CommandLine, found: &mut Vec<Diagnostic>) {
    let facts = &setup.facts;
    found.extend(static_pods(facts, line));
    found.extend(dns(facts, line));
    found.extend(serving_certificate(facts, line));
    if !facts.cluster.classic {
        found.extend(replaced_config(facts, line));
        found.extend(runtime(facts, line));
        found.extend(name(facts, line));
        found.extend(folders(facts, line));
    }
    cloud_provider(setup, line, found);
}

fn static_pods(facts: &Facts, line: &CommandLine) -> Option<Diagnostic> {
    let (path, place) = given::setting(facts, line, "pod-manifest-path", "staticPodPath")?;
    let is_moved = resolved(folder_of(KUBELET_CONFIG), &path) != POD_DIRECTORY.trim_end_matches('/');
    let has_pods = facts.machine.master || facts.cluster.classic;
    let message = format!("kubekiln's static pods are in {POD_DIRECTORY}, and the kubelet would not start them");
    // A link or a unit could bring them to the other folder.
    let may_work = !path.is_empty() && facts.profile.has_own_means();
    let finding = if may_work { Diagnostic::warning(message) } else { Diagnostic::error(message) };
    (is_moved && has_pods)
        .then(|| finding.rule(OWN_FOLDER).at(place).help("remove this, and put your own pods there too"))
}

fn dns(facts: &Facts, line: &CommandLine) -> Vec<Diagnostic> {
    let given_here = |flag, field| given::setting(facts, line, flag, field).filter(|_| facts.given.addons.dns);
    let mut found = Vec::new();
    let domain = &facts.given.cluster_domain;
    if let Some((_, place)) =
        given_here("cluster-domain", "clusterDomain").filter(|(it, _)| it.trim_end_matches('.') != domain)
    {
        let warning = Diagnostic::warning(format!("cluster DNS serves {domain}, and pods would search another domain"));
        found.push(warning.rule(CLUSTER_DNS).at(place).help("remove this, and set `cluster_domain`"));
    }
    if let (Some((servers, place)), Some(ours)) = (given_here("cluster-dns", "clusterDNS"), facts.given.dns_service_ip)
    {
        let servers: Vec<IpAddr> = servers.split(',').filter_map(|server| server.parse().ok()).collect();
        // A link-local address is the usual one for a cache on each node.
        let is_cache = |server: &IpAddr| matches!(server, IpAddr::V4(address) if address.is_link_local());
        if !servers.is_empty() && !servers.iter().any(|server| *server == ours || is_cache(server)) {
            let warning = Diagnostic::warning(format!("cluster DNS is at {ours}, and pods would ask another server"));
            found.push(warning.rule(CLUSTER_DNS).at(place).help("remove this, and set `dns_service_ip`"));
        }
    }
    found
}

fn replaced_config(facts: &Facts, line: &CommandLine) -> Option<Diagnostic> {
    let warning = Diagnostic::warning(format!(
        "the kubelet would not read {KUBELET_CONFIG}, which has kubekiln's settings and `kubelet_config`"
    ));
    let warning =
        warning.rule(IGNORED_SETTING).at(line.place("config")).also(facts.profile.place(&[CONFIG]), "ignored");
    (!reads_own_config(line)).then(|| warning.help("remove the flag, and put your settings in `kubelet_config`"))
}

fn runtime(facts: &Facts, line: &CommandLine) -> Option<Diagnostic> {
    let runtime_keys = containerd::cri(&["containerd", "runtimes", "runc", "options", "SystemdCgroup"]);
    let runtime_has_systemd = facts.setting(&runtime_keys).as_bool().unwrap_or(true);
    let (driver, place) =
        given::setting(facts, line, "cgroup-driver", "cgroupDriver").unwrap_or(("systemd".to_owned(), None));
    let is_other = driver == if runtime_has_systemd { "cgroupfs" } else { "systemd" };
    let warning =
        Diagnostic::warning("the kubelet and containerd would use different cgroup drivers").rule(OWN_RUNTIME);
    let warning = warning.at(place).also(facts.profile.place(&runtime_keys), "containerd's");
    is_other.then(|| warning.help("set both `cgroupDriver` and runc's `SystemdCgroup`, or neither"))
}

fn name(facts: &Facts, line: &CommandLine) -> Option<Diagnostic> {
    let flag = "hostname-override";
    let name = line.text(flag).filter(|_| !facts.machine.bootstraps)?;
    let warning =
        Diagnostic::warning("this kubelet's certificate has the node's name, and the API refuses it any other");
    let is_a_nodes = facts.params.machines.iter().any(|machine| machine.name == name);
    (!is_a_nodes)
        .then(|| warning.rule(OWN_ACCESS).at(line.place(flag)).help("remove the flag, and rename the node in `nodes`"))
}

fn folders(facts: &Facts, line: &CommandLine) -> Vec<Diagnostic> {
    let moved = |flag, usual: &str| line.text(flag).filter(|path| resolved("", path) != usual).and(line.place(flag));
    let mut found = Vec::new();
    let has_logins = facts.machine.registries.iter().any(|registry| registry.has_login);
    if let Some(place) = moved("root-dir", KUBELET_DATA).filter(|_| has_logins) {
        let warning = Diagnostic::warning("the kubelet would not find the logins of `registries` in /var/lib/kubelet");
        found.push(warning.rule(OWN_FOLDER).at(place).help("remove the flag, and mount the disk at /var/lib/kubelet"));
    }
    if let Some(place) = moved("cert-dir", KUBELET_PKI).filter(|_| facts.cluster.in_stack && facts.machine.bootstraps) {
        let warning = Diagnostic::warning("a minion reports to Heat with the certificate in /var/lib/kubelet/pki");
        found.push(warning.rule(OWN_FOLDER).at(place).help("remove the flag, or the stack fails"));
    }
    found
}

const GATE: &str = "RotateKubeletServerCertificate";

fn serving_certificate(facts: &Facts, line: &CommandLine) -> Option<Diagnostic> {
    if !facts.given.kubelet_serving_certificates {
        return None;
    }
    let setting = given::setting(facts, line, "rotate-server-certificates", "serverTLSBootstrap");
    let is_on = |text: &str| crate::go::switch(text) == Ok(true);
    let (reason, place) = if asks_the_api(facts) {
        let by_flag = line.items("feature-gates").contains(&format!("{GATE}=false").as_str());
        let gate_in_file = ["kubelet_config", "featureGates", GATE];
        let place = match setting {
            Some((value, place)) if !is_on(&value) => place,
            _ if by_flag => line.place("feature-gates").or(facts.profile.place(&["feature_gates", GATE])),
            _ if facts.setting(&gate_in_file) == false => facts.profile.place(&gate_in_file),
            _ => return None,
        };
        ("this kubelet would not ask for a serving certificate", place)
    } else {
        let (_, place) = setting.filter(|(value, _)| is_on(value))?;
        ("this kubelet would ask the API for a serving certificate, and nobody approves that", place)
    };
    let warning = Diagnostic::warning(format!("{reason}, so `kubectl logs` and `exec` would fail"));
    Some(warning.rule(KUBELET_CERTIFICATES).at(place).help("remove this: `kubelet_serving_certificates` sets it"))
}

/// The findings for a kubelet whose flags the user has turned against the cloud provider.
fn cloud_provider(Setup { facts, .. }: &Setup, line: &CommandLine, found: &mut Vec<Diagnostic>) {
    if !facts.cluster.cloud_controller {
        return;
    }
    if line.text("cloud-provider") != Some("external") {
        let error =
            Diagnostic::error("the cloud controller gives this node no provider ID unless the flag is `external`");
        found.push(
            error.rule(CLOUD_PROVIDER).at(line.place("cloud-provider")).help("remove this: `cloud_provider` sets it"),
        );
    }
    let is_moved = line.text("root-dir").is_some_and(|folder| folder.trim_end_matches('/') != KUBELET_DATA);
    if is_moved && facts.cluster.openstack && facts.given.cinder_csi {
        let warning =
            Diagnostic::warning("the Cinder driver registers in /var/lib/kubelet, so this node gets no volumes");
        let help = "remove the flag, and put a disk at /var/lib/kubelet with `mounts`";
        found.push(warning.rule(CLOUD_SETTING).at(line.place("root-dir")).help(help));
    }
}
