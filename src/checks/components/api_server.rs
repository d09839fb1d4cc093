//! The API server's flags that kubekiln's other components cannot follow.

use ipnet::IpNet;

use super::shared_rules::{CLUSTER_RANGE, KUBELET_CERTIFICATES, LISTEN_ADDRESS, PORT_CLASH};
use crate::components::Name;
use crate::components::apiserver::adapting::{DISABLE, ENABLE, authorizers_in_force};
use crate::components::model::{CommandLine, Facts, Setup};
use crate::diagnostic::common_rules::OWN_ACCESS;
use crate::diagnostic::{Diagnostic, rules};
use crate::layout::LOOPBACK;
use crate::params::nth_address;
use crate::text::joined;

rules! {
    /// The API server listens on a port other than `kubernetes_port`.
    API_PORT = ("api-port", Components, Error);
}

pub fn check(setup: &Setup, line: &CommandLine, found: &mut Vec<Diagnostic>) {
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
    let error = Diagnostic::error(message).rule(API_PORT).at(line.place(flag));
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
    Some(finding.rule(LISTEN_ADDRESS).at(line.place(flag)).help("remove the flag"))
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
    Some(Diagnostic::error(message).rule(CLUSTER_RANGE).at(place).help("remove the flag, and set `service_cidr`"))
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
    (!taken.is_empty()).then(|| warning.rule(PORT_CLASH).at(line.place(flag)).help("choose a range above them"))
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
    let warning = warning.rule(OWN_ACCESS).at(line.place(flag)?).help("add that, or grant the same rights another way");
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
        .then(|| warning.rule(KUBELET_CERTIFICATES).at(line.place(flag)).help(help))
}

fn node_restriction(line: &CommandLine) -> Option<Diagnostic> {
    let place = line.place(ENABLE).or(line.place("admission-control"))?;
    let is_named =
        [ENABLE, DISABLE, "admission-control"].iter().any(|flag| line.items(flag).contains(&"NodeRestriction"));
    let warning = Diagnostic::warning(
        "this replaces kubekiln's list, so NodeRestriction is off and a kubelet may change any node",
    );
    let help = "use `admission_control_list`, which adds to the list, or name NodeRestriction here too";
    (!is_named).then(|| warning.rule(OWN_ACCESS).at(place).help(help))
}

fn node_policy(facts: &Facts, line: &CommandLine) -> Option<Diagnostic> {
    const PLUGIN: &str = "ValidatingAdmissionPolicy";
    let only = "admission-control";
    let is_off =
        line.items(DISABLE).contains(&PLUGIN) || (line.get(only).is_some() && !line.items(only).contains(&PLUGIN));
    let warning = Diagnostic::warning(format!("without {PLUGIN}, a kubelet may give itself any pool or address"));
    let warning = warning.rule(OWN_ACCESS).at(line.place(DISABLE).or(line.place(only))).help("leave that plugin on");
    (is_off && facts.params.uses_tickets()).then_some(warning)
}

fn bootstrap_tokens(facts: &Facts, line: &CommandLine) -> Option<Diagnostic> {
    let flag = "enable-bootstrap-token-auth";
    let is_off = line.get(flag).is_none() || line.switch(flag) == Some(false);
    let warning = Diagnostic::warning("minions join with a bootstrap token, so no new one could").rule(OWN_ACCESS);
    (is_off && !facts.cluster.magnum).then(|| warning.at(line.place(flag)).help("remove the flag"))
}
