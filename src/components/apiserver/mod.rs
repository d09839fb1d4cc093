//! The API server.

pub mod adapting;
pub mod policies;

use indexmap::IndexSet;

use super::model::{Arg, Ca, CommandLine, Component, Facts, Health, Leaf, Names, Placement, Port, Runner, Usage};
use super::{etcd, hardening};
use crate::kubernetes::Program;
use crate::layout::{KUBECONFIG_DIRECTORY, LOOPBACK, port};
use crate::resolve::StackValue;
use crate::text::joined;

const POD: &str = "kube-apiserver";

const SERVING: Leaf =
    Leaf { name: "apiserver", ca: Ca::Cluster, subject: "/CN=kube-apiserver", usage: Usage::Server(Names::Api) };
const KUBELET_CLIENT: Leaf =
    Leaf::client("kubelet-client", Ca::Cluster, "/O=system:masters/CN=kube-apiserver-kubelet-client");
const FRONT_PROXY_CLIENT: Leaf = Leaf::client("front-proxy-client", Ca::FrontProxy, "/CN=front-proxy-client");

/// Restarting the API server does not bring etcd back.
const HEALTH_PATH: &str = "/livez?exclude=etcd";

const BETA_POLICIES: &str = "admissionregistration.k8s.io/v1beta1=true";

/// Without the second, open watches keep a stopping API server alive until the kubelet kills it, 30 seconds later.
const DEFAULT_FLAGS: [(&str, &str); 2] = [hardening::NO_PROFILING[0], ("shutdown-send-retry-after", "true")];

pub fn component() -> Component {
    Component {
        when: Facts::master,
        runs_as: Runner::StaticPod(POD),
        files: [
            Placement::static_pod("common/kube-apiserver.yaml", POD),
            Placement::file("classic/nodes-policy.jsonl", nodes_policy())
                .when(|facts| facts.cluster.classic && facts.cluster.tls && facts.machine.has.rbac),
        ]
        .into_iter()
        .chain(policies::files())
        .collect(),
        flags: Some(flags),
        default_flags: &DEFAULT_FLAGS,
        has_node_flags: true,
        program: Some(Program::ApiServer),
        adapt: adapting::adapt,
        images: |facts| vec![facts.kubernetes_image("apiserver", POD)],
        ports,
        ..Component::default()
    }
}

fn nodes_policy() -> String {
    format!("{KUBECONFIG_DIRECTORY}nodes-policy.jsonl")
}

fn flags(facts: &Facts, line: &mut CommandLine) {
    let resolver = facts.resolver;
    line.arg("advertise-address", Arg::OfNode(|_, node| node.ip.clone()));
    line.set("etcd-servers", resolver.url(LOOPBACK, port::ETCD_CLIENT));
    line.set("service-cluster-ip-range", joined(&facts.given.service_cidr, ","));
    line.set("allow-privileged", facts.given.kube_allow_priv);
    line.set("kubelet-preferred-address-types", "InternalIP,Hostname");
    if !facts.version().counts_api_servers() {
        line.set(
            "apiserver-count",
            resolver.of_stack_or(StackValue::MasterCount, || resolver.masters.len().max(1).to_string()),
        );
    }
    admission(facts, line);
    if facts.cluster.tls {
        certificates(facts, line);
        access(facts, line);
    } else {
        plain_http(facts, line);
    }
    policies::flags(facts, line);
    hardening::api_server_flags(facts, line);
}

fn admission(facts: &Facts, line: &mut CommandLine) {
    let mut plugins: IndexSet<&str> = facts.given.admission_control_list.iter().map(String::as_str).collect();
    let has_defaults = facts.version().has_default_admission_plugins();
    if !facts.cluster.classic {
        plugins.insert("NodeRestriction");
    } else if plugins.is_empty() && !has_defaults {
        plugins.extend(["NamespaceLifecycle", "LimitRanger", "ServiceAccount", "DefaultStorageClass", "ResourceQuota"]);
    }
    // With no key there are no tokens, and this plugin would hold back every pod until it got one.
    if !facts.cluster.tls {
        plugins.shift_remove("ServiceAccount");
        if has_defaults {
            line.set("disable-admission-plugins", "ServiceAccount");
        }
    }
    if !plugins.is_empty() {
        line.set(if has_defaults { "enable-admission-plugins" } else { "admission-control" }, joined(plugins, ","));
    }
}

fn plain_http(facts: &Facts, line: &mut CommandLine) {
    let api_port = facts.given.kubernetes_port;
    line.set("insecure-bind-address", "0.0.0.0").set("insecure-port", api_port);
    if facts.version().can_close_secure_port() {
        line.set("secure-port", 0);
    } else {
        line.set("bind-address", LOOPBACK).set("secure-port", if api_port == 6444 { 6445 } else { 6444 });
    }
}

fn certificates(facts: &Facts, line: &mut CommandLine) {
    line.set("secure-port", facts.given.kubernetes_port);
    line.presents("tls-cert-file", "tls-private-key-file", SERVING).trusts("client-ca-file", Ca::Cluster);
    line.trusts("etcd-cafile", Ca::Etcd).presents("etcd-certfile", "etcd-keyfile", etcd::CLIENT);
    line.presents("kubelet-client-certificate", "kubelet-client-key", KUBELET_CLIENT);
    line.reads_key("service-account-key-file", "service-account.pem");
    if facts.version().has_aggregation() {
        line.presents("proxy-client-cert-file", "proxy-client-key-file", FRONT_PROXY_CLIENT);
        line.trusts("requestheader-client-ca-file", Ca::FrontProxy);
        line.set("requestheader-allowed-names", FRONT_PROXY_CLIENT.name);
        line.set("requestheader-username-headers", "X-Remote-User");
        line.set("requestheader-group-headers", "X-Remote-Group");
        line.set("requestheader-extra-headers-prefix", "X-Remote-Extra-");
    }
}

/// For the policies that hold a node to its record.
fn needs_beta_policies(facts: &Facts) -> bool {
    facts.params.uses_tickets() && !facts.machine.has.admission_policies
}

fn access(facts: &Facts, line: &mut CommandLine) {
    if !facts.cluster.classic {
        line.set("authorization-mode", "Node,RBAC").set("enable-bootstrap-token-auth", !facts.cluster.magnum);
        line.set("service-account-issuer", format!("https://kubernetes.default.svc.{}", facts.given.cluster_domain));
        line.reads_key("service-account-signing-key-file", "service-account-key.pem");
        line.reads_key("encryption-provider-config", "encryption.yaml");
        // Without `kubeadm` the file changes, and losing this flag then restarts the API server.
        if facts.cluster.kubeadm {
            line.set("encryption-provider-config-automatic-reload", false);
        }
        if needs_beta_policies(facts) {
            line.set("feature-gates", "ValidatingAdmissionPolicy=true,ServiceAccountTokenPodNodeInfo=true");
            line.set("runtime-config", BETA_POLICIES);
        }
    } else if facts.version().has_stable_rbac() {
        // Minions share one certificate, so the Node authoriser cannot tell them apart. A policy file lets them in.
        line.set("anonymous-auth", false).set("insecure-port", 0).set("authorization-mode", "RBAC,ABAC");
        line.reads("authorization-policy-file", nodes_policy());
    } else {
        line.set("anonymous-auth", false).set("insecure-bind-address", LOOPBACK);
        line.set("insecure-port", if facts.given.kubernetes_port == 8080 { 8081 } else { 8080 });
    }
}

/// The port that clients use comes first. A Heat stack opens it to `api_allowed_cidr` and to the load balancer.
fn ports(facts: &Facts, line: &CommandLine) -> Vec<Port> {
    let secure = Port::of_flag(line, "secure-port", 6443).map(|port| port.on_flag(line, "bind-address"));
    let insecure = Port::of_flag(line, "insecure-port", 0).map(|port| port.on_flag(line, "insecure-bind-address"));
    let (for_clients, other) = if facts.cluster.tls { (secure, insecure) } else { (insecure, secure) };
    // On the classic stack /healthz takes credentials, and a probe has none.
    let health = if facts.cluster.classic || !adapting::answers_anyone(facts, line) {
        Health::Connect
    } else {
        Health::Https(HEALTH_PATH)
    };
    for_clients.map(|port| port.health(health)).into_iter().chain(other).collect()
}
