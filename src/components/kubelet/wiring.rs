//! The user's settings of the kubelet that kubekiln's other files depend on.

use std::net::IpAddr;

use crate::components::containerd;
use crate::components::derived::{Setup, settings_in};
use crate::components::model::{Access, CommandLine, Facts, Need};
use crate::diagnostic::Diagnostic;
use crate::layout::{KUBELET_CONFIG, POD_DIRECTORY, folder_of, resolved};
use crate::source::Span;

const CONFIG: &str = "kubelet_config";

/// The fields that name a path, each with the flag that goes over it.
const PATHS: [(&[&str], &str, Access); 6] = [
    (&[CONFIG, "authentication", "x509", "clientCAFile"], "client-ca-file", Access::Reads),
    (&[CONFIG, "tlsCertFile"], "tls-cert-file", Access::Reads),
    (&[CONFIG, "tlsPrivateKeyFile"], "tls-private-key-file", Access::Reads),
    (&[CONFIG, "resolvConf"], "resolv-conf", Access::MayRead),
    (&[CONFIG, "containerRuntimeEndpoint"], "container-runtime-endpoint", Access::Connects),
    (&[CONFIG, "imageServiceEndpoint"], "image-service-endpoint", Access::Connects),
];

pub fn reads_own_config(line: &CommandLine) -> bool {
    !line.is_users("config") || line.text("config") == Some(KUBELET_CONFIG)
}

pub fn needs(facts: &Facts, line: &CommandLine) -> Vec<Need> {
    let in_force = PATHS.iter().filter(|(_, flag, _)| line.get(flag).is_none() && reads_own_config(line));
    let fields = in_force.filter_map(|(keys, _, access)| facts.need(keys, folder_of(KUBELET_CONFIG), *access));
    fields.chain(credential_providers(facts, line).into_iter().flatten()).collect()
}

/// The kubelet exits unless each provider's program is there.
fn credential_providers(facts: &Facts, line: &CommandLine) -> Option<Vec<Need>> {
    let folder = line.text("image-credential-provider-bin-dir")?;
    let file = facts.users_file(line.text("image-credential-provider-config")?)?;
    let need = |name| {
        let named_by = format!("a provider in {}", file.path);
        let need = Need::new(name, folder, Access::Reads, named_by, file.provenance.place.as_ref())?;
        Some(Need { is_from_secret: file.is_declared_secret(), ..need })
    };
    Some(
        settings_in(file)?
            .items_of("providers")
            .iter()
            .filter_map(|provider| need(provider.text_of("name")?))
            .collect(),
    )
}

/// What the user has set with a flag, or else with the field of the same meaning, and where.
pub fn given<'a>(
    facts: &'a Facts,
    line: &'a CommandLine,
    flag: &str,
    field: &str,
) -> Option<(String, Option<&'a Span>)> {
    if line.is_users(flag) && (facts.cluster.classic || line.get(flag).is_some()) {
        return Some((line.items(flag).join(","), line.place(flag)));
    }
    let value = facts.profile.settings.kubelet_config.get(field).filter(|_| reads_own_config(line))?;
    let place = facts.profile.place(&[CONFIG, field]).or(facts.profile.place(&[CONFIG]));
    Some((crate::resolve::as_text(value), place))
}

pub fn check(setup: &Setup, line: &CommandLine, found: &mut Vec<Diagnostic>) {
    let facts = &setup.facts;
    found.extend(static_pods(facts, line));
    found.extend(dns(facts, line));
    found.extend(super::serving::check(facts, line));
    if !facts.cluster.classic {
        found.extend(replaced_config(facts, line));
        found.extend(runtime(facts, line));
        found.extend(name(facts, line));
        found.extend(folders(facts, line));
    }
}

fn static_pods(facts: &Facts, line: &CommandLine) -> Option<Diagnostic> {
    let (path, place) = given(facts, line, "pod-manifest-path", "staticPodPath")?;
    let is_moved = resolved(folder_of(KUBELET_CONFIG), &path) != POD_DIRECTORY.trim_end_matches('/');
    let has_pods = facts.machine.master || facts.cluster.classic;
    let message = format!("kubekiln's static pods are in {POD_DIRECTORY}, and the kubelet would not start them");
    // A link or a unit could bring them to the other folder.
    let may_work = !path.is_empty() && facts.profile.settings.has_own_means();
    let finding = if may_work { Diagnostic::warning(message) } else { Diagnostic::error(message) };
    (is_moved && has_pods)
        .then(|| finding.rule("own-folder").at(place).help("remove this, and put your own pods there too"))
}

fn dns(facts: &Facts, line: &CommandLine) -> Vec<Diagnostic> {
    let given_here = |flag, field| given(facts, line, flag, field).filter(|_| facts.given.addons.dns);
    let mut found = Vec::new();
    let domain = &facts.given.cluster_domain;
    if let Some((_, place)) =
        given_here("cluster-domain", "clusterDomain").filter(|(it, _)| it.trim_end_matches('.') != domain)
    {
        let warning = Diagnostic::warning(format!("cluster DNS serves {domain}, and pods would search another domain"));
        found.push(warning.rule("cluster-dns").at(place).help("remove this, and set `cluster_domain`"));
    }
    if let (Some((servers, place)), Some(ours)) = (given_here("cluster-dns", "clusterDNS"), facts.given.dns_service_ip)
    {
        let servers: Vec<IpAddr> = servers.split(',').filter_map(|server| server.parse().ok()).collect();
        // A link-local address is the usual one for a cache on each node.
        let is_cache = |server: &IpAddr| matches!(server, IpAddr::V4(address) if address.is_link_local());
        if !servers.is_empty() && !servers.iter().any(|server| *server == ours || is_cache(server)) {
            let warning = Diagnostic::warning(format!("cluster DNS is at {ours}, and pods would ask another server"));
            found.push(warning.rule("cluster-dns").at(place).help("remove this, and set `dns_service_ip`"));
        }
    }
    found
}

fn replaced_config(facts: &Facts, line: &CommandLine) -> Option<Diagnostic> {
    let warning = Diagnostic::warning(format!(
        "the kubelet would not read {KUBELET_CONFIG}, which has kubekiln's settings and `kubelet_config`"
    ));
    let warning =
        warning.rule("ignored-setting").at(line.place("config")).also(facts.profile.place(&[CONFIG]), "ignored");
    (!reads_own_config(line)).then(|| warning.help("remove the flag, and put your settings in `kubelet_config`"))
}

fn runtime(facts: &Facts, line: &CommandLine) -> Option<Diagnostic> {
    let runtime_keys = containerd::cri(&["containerd", "runtimes", "runc", "options", "SystemdCgroup"]);
    let runtime_has_systemd = facts.setting(&runtime_keys).as_bool().unwrap_or(true);
    let (driver, place) = given(facts, line, "cgroup-driver", "cgroupDriver").unwrap_or(("systemd".to_owned(), None));
    let is_other = driver == if runtime_has_systemd { "cgroupfs" } else { "systemd" };
    let warning =
        Diagnostic::warning("the kubelet and containerd would use different cgroup drivers").rule("own-runtime");
    let warning = warning.at(place).also(facts.profile.place(&runtime_keys), "containerd's");
    is_other.then(|| warning.help("set both `cgroupDriver` and runc's `SystemdCgroup`, or neither"))
}

fn name(facts: &Facts, line: &CommandLine) -> Option<Diagnostic> {
    let flag = "hostname-override";
    let name = line.text(flag).filter(|_| !facts.machine.bootstraps)?;
    let warning =
        Diagnostic::warning("this kubelet's certificate has the node's name, and the API refuses it any other");
    let is_a_nodes = facts.params.machines.iter().any(|machine| machine.name == name);
    (!is_a_nodes).then(|| {
        warning.rule("own-access").at(line.place(flag)).help("remove the flag, and rename the node in `nodes`")
    })
}

fn folders(facts: &Facts, line: &CommandLine) -> Vec<Diagnostic> {
    let moved = |flag, usual: &str| line.text(flag).filter(|path| resolved("", path) != usual).and(line.place(flag));
    let mut found = Vec::new();
    let has_logins = facts.machine.registries.iter().any(|registry| registry.has_login);
    if let Some(place) = moved("root-dir", "/var/lib/kubelet").filter(|_| has_logins) {
        let warning = Diagnostic::warning("the kubelet would not find the logins of `registries` in /var/lib/kubelet");
        found
            .push(warning.rule("own-folder").at(place).help("remove the flag, and mount the disk at /var/lib/kubelet"));
    }
    if let Some(place) =
        moved("cert-dir", "/var/lib/kubelet/pki").filter(|_| facts.cluster.in_stack && facts.machine.bootstraps)
    {
        let warning = Diagnostic::warning("a minion reports to Heat with the certificate in /var/lib/kubelet/pki");
        found.push(warning.rule("own-folder").at(place).help("remove the flag, or the stack fails"));
    }
    found
}
