//! How the API server's flags and its neighbours follow the user's flags, and where they cannot.

use ipnet::IpNet;

use super::{BETA_POLICIES, needs_beta_policies, policies};
use crate::components::Name;
use crate::components::derived::{Setup, settings_in};
use crate::components::model::{CommandLine, Facts};
use crate::diagnostic::Diagnostic;
use crate::layout::LOOPBACK;
use crate::params::nth_address;
use crate::text::joined;

const ENABLE: &str = "enable-admission-plugins";
const DISABLE: &str = "disable-admission-plugins";

pub fn adapt(setup: &Setup, line: &mut CommandLine) {
    policies::adapt(&setup.facts, line);
    line.withdraw_for("authorization-config", &["authorization-mode"]);
    line.withdraw_for("admission-control", &[ENABLE, DISABLE]);
    line.withdraw_for(
        "service-account-signing-endpoint",
        &["service-account-key-file", "service-account-signing-key-file"],
    );
    if !line.is_users("authorization-policy-file") && !line.items("authorization-mode").contains(&"ABAC") {
        line.remove("authorization-policy-file");
    }
    if line.is_users(DISABLE) && !line.is_users(ENABLE) {
        // A plugin that `admission_control_list` asks for stays, and the contradiction is reported.
        let asked = &setup.facts.given.admission_control_list;
        let stays = |plugin: &&str| !line.items(DISABLE).contains(plugin) || asked.iter().any(|name| name == plugin);
        match joined(line.items(ENABLE).into_iter().filter(stays), ",") {
            plugins if plugins.is_empty() => line.remove(ENABLE),
            plugins => drop(line.set(ENABLE, plugins)),
        }
    }
    if needs_beta_policies(&setup.facts) && !line.items("runtime-config").contains(&BETA_POLICIES) {
        let versions = joined(line.items("runtime-config").into_iter().chain([BETA_POLICIES]), ",");
        line.replace("runtime-config", versions);
    }
    let etcd = setup.part(Name::Etcd).line.as_ref();
    if let Some(url) =
        etcd.and_then(crate::components::etcd::moved_local_url).filter(|_| !line.is_users("etcd-servers"))
    {
        line.set("etcd-servers", url);
    }
}

/// Whether a client with no credentials can ask for the API server's health.
pub fn answers_anyone(facts: &Facts, line: &CommandLine) -> bool {
    // The file may limit anonymous requests to some paths, and a review cannot tell if it is a secret.
    let may_limit = line.text("authentication-config").is_some_and(|path| {
        let file = facts.users_file(path).filter(|file| !file.is_declared_secret());
        file.and_then(settings_in).is_none_or(|settings| settings.get("anonymous").is_some())
    });
    // RBAC grants it. With AlwaysAllow, the API server turns anonymous requests off.
    let (_, modes) = authorizers_in_force(facts, line);
    let is_granted = modes.iter().any(|mode| mode == "RBAC") && !modes.iter().any(|mode| mode.starts_with("Always"));
    line.switch("anonymous-auth") != Some(false) && !may_limit && is_granted
}

/// The flag that chooses the authorisers, and their types as far as a review can see them.
fn authorizers_in_force(facts: &Facts, line: &CommandLine) -> (&'static str, Vec<String>) {
    let Some(path) = line.text("authorization-config") else {
        return ("authorization-mode", line.items("authorization-mode").into_iter().map(str::to_owned).collect());
    };
    let settings = facts.users_file(path).filter(|file| !file.is_declared_secret()).and_then(settings_in);
    let authorizers = settings.iter().flat_map(|settings| settings.items_of("authorizers"));
    ("authorization-config", authorizers.filter_map(|it| it.text_of("type")).map(str::to_owned).collect())
}

pub fn check(setup: &Setup, line: &CommandLine, found: &mut Vec<Diagnostic>) {
    policies::check(&setup.facts, line, found);
    found.extend(port(setup, line));
    found.extend(address(setup, line));
    found.extend(service_range(&setup.facts, line));
    found.extend(node_ports(setup, line));
    if setup.facts.cluster.tls {
        found.extend(authorizers(&setup.facts, line));
        found.extend(kubelet_certificates(&setup.facts, line));
    }
    if !setup.facts.cluster.classic {
        found.extend(node_restriction(line));
        found.extend(bootstrap_tokens(&setup.facts, line));
        found.extend(node_policy(&setup.facts, line));
    }
}

fn port(setup: &Setup, line: &CommandLine) -> Option<Diagnostic> {
    let expected = setup.facts.given.kubernetes_port;
    let flag = if setup.facts.cluster.tls { "secure-port" } else { "insecure-port" };
    // A value that is no number has a finding of its own.
    let actual = line.text(flag).map_or(Some(6443), |text| text.parse::<u16>().ok())?;
    let message =
        format!("the API server would listen on port {actual}, but kubeconfigs and load balancers use {expected}");
    let error = Diagnostic::error(message).rule("api-port").at(line.place(flag));
    (actual != expected).then(|| error.help(format!("remove the flag, and set `kubernetes_port: {actual}`")))
}

fn address(setup: &Setup, line: &CommandLine) -> Option<Diagnostic> {
    let facts = &setup.facts;
    let flag = if facts.cluster.tls { "bind-address" } else { "insecure-bind-address" };
    let address = setup.part(Name::ApiServer).ports.first()?.address?;
    let finding = if facts.given.api_vip {
        Diagnostic::error(format!("with `api_vip` the API server must listen on {LOOPBACK} and on the virtual address"))
    } else if address.is_loopback() {
        Diagnostic::warning(format!("no other node and no pod can reach an API server that listens on {address}"))
    } else {
        return None;
    };
    Some(finding.rule("listen-address").at(line.place(flag)).help("remove the flag"))
}

fn service_range(facts: &Facts, line: &CommandLine) -> Option<Diagnostic> {
    let flag = "service-cluster-ip-range";
    let place = line.place(flag)?;
    // This is the API server's own default.
    let given = if line.get(flag).is_some() { line.items(flag) } else { vec!["10.0.0.0/24"] };
    let ranges: Vec<IpNet> = given.iter().map(|range| range.parse().ok()).collect::<Option<_>>()?;
    let own_address = nth_address(*ranges.first()?, 1)?;
    let is_certified = facts.cluster.api_names.split(',').any(|name| name == own_address.to_string())
        || ["tls-cert-file", "tls-sni-cert-key"].iter().any(|flag| line.is_users(flag))
        || !facts.cluster.tls;
    let dns = facts.given.dns_service_ip.filter(|_| facts.given.addons.dns);
    let message = match dns.filter(|dns| !ranges.iter().any(|range| range.contains(dns))) {
        Some(dns) => format!("cluster DNS is at {dns}, which is not in this range"),
        None if is_certified => return None,
        None => format!("pods would reach the API at {own_address}, which is not in its certificate"),
    };
    Some(Diagnostic::error(message).rule("cluster-range").at(place).help("remove the flag, and set `service_cidr`"))
}

fn node_ports(setup: &Setup, line: &CommandLine) -> Option<Diagnostic> {
    let flag = "service-node-port-range";
    let (first, last) = line.text(flag)?.split_once('-')?;
    let range = first.parse().ok()?..=last.parse().ok()?;
    let ports = setup.running().flat_map(|part| &part.ports).filter(|port| port.address.is_none());
    let taken = joined(
        ports.map(|port| port.number).filter(|it| range.contains(it)).collect::<std::collections::BTreeSet<u16>>(),
        ", ",
    );
    let warning =
        Diagnostic::warning(format!("a Service could be given a port that the nodes use themselves: {taken}"));
    (!taken.is_empty()).then(|| warning.rule("port-clash").at(line.place(flag)).help("choose a range above them"))
}

fn authorizers(facts: &Facts, line: &CommandLine) -> Option<Diagnostic> {
    let (flag, modes) = authorizers_in_force(facts, line);
    let needed: &[&str] = match (facts.cluster.classic, facts.machine.has.rbac) {
        (false, _) => &["Node", "RBAC"],
        (true, true) => &["RBAC", "ABAC"],
        (true, false) => &[],
    };
    let has = |name: &str| modes.iter().any(|mode| mode == name);
    let missing = joined(needed.iter().filter(|name| !has(name)), " and ");
    let warning = Diagnostic::warning(format!("kubekiln's kubelets and controllers get their rights from {missing}"));
    let warning =
        warning.rule("own-access").at(line.place(flag)?).help("add that, or grant the same rights another way");
    (!missing.is_empty() && !modes.is_empty() && !has("AlwaysAllow")).then_some(warning)
}

fn kubelet_certificates(facts: &Facts, line: &CommandLine) -> Option<Diagnostic> {
    let flag = "kubelet-certificate-authority";
    line.text(flag).filter(|path| !path.is_empty() && !facts.given.kubelet_serving_certificates)?;
    let is_signed = |profile: &&std::rc::Rc<crate::params::Profile>| {
        let settings = &profile.settings;
        let flags = ["tls-cert-file", "rotate-server-certificates", "config", "config-dir"];
        settings.kubelet_config["serverTLSBootstrap"] == true
            || settings.kubelet_config["tlsCertFile"].is_string()
            || settings.extra_args.kubelet.keys().any(|name| flags.contains(&name.replace('_', "-").as_str()))
    };
    let warning =
        Diagnostic::warning("kubelets sign their own serving certificates, so `kubectl logs` and `exec` would fail");
    let help = "remove the flag, and set `kubelet_serving_certificates: true`";
    (!facts.params.profiles().iter().all(is_signed))
        .then(|| warning.rule("kubelet-certificates").at(line.place(flag)).help(help))
}

fn node_restriction(line: &CommandLine) -> Option<Diagnostic> {
    let place = line.place(ENABLE).or(line.place("admission-control"))?;
    let is_named =
        [ENABLE, DISABLE, "admission-control"].iter().any(|flag| line.items(flag).contains(&"NodeRestriction"));
    let warning = Diagnostic::warning(
        "this replaces kubekiln's list, so NodeRestriction is off and a kubelet may change any node",
    );
    let help = "use `admission_control_list`, which adds to the list, or name NodeRestriction here too";
    (!is_named).then(|| warning.rule("own-access").at(place).help(help))
}

fn node_policy(facts: &Facts, line: &CommandLine) -> Option<Diagnostic> {
    const PLUGIN: &str = "ValidatingAdmissionPolicy";
    let only = "admission-control";
    let is_off =
        line.items(DISABLE).contains(&PLUGIN) || (line.get(only).is_some() && !line.items(only).contains(&PLUGIN));
    let warning = Diagnostic::warning(format!("without {PLUGIN}, a kubelet may give itself any pool or address"));
    let warning = warning.rule("own-access").at(line.place(DISABLE).or(line.place(only))).help("leave that plugin on");
    (is_off && facts.params.uses_tickets()).then_some(warning)
}

fn bootstrap_tokens(facts: &Facts, line: &CommandLine) -> Option<Diagnostic> {
    let flag = "enable-bootstrap-token-auth";
    let is_off = line.get(flag).is_none() || line.switch(flag) == Some(false);
    let warning = Diagnostic::warning("minions join with a bootstrap token, so no new one could").rule("own-access");
    (is_off && !facts.cluster.magnum).then(|| warning.at(line.place(flag)).help("remove the flag"))
}
