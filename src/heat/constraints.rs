//! The patterns that make Heat refuse what kubekiln's own checks would. They are in Python's syntax.

use ipnet::{IpNet, Ipv4Net};
use regex_lite::escape;

use crate::checks::parameters::NOT_FOR_CERTIFICATES;
use crate::params::Params;
use crate::params::rules::{AUTHORITY_PATTERN, TextRule};
use crate::text::joined;

pub struct Pattern {
    pub regex: String,
    /// Heat shows this in place of the value, which keeps a hidden one out of the message.
    pub description: String,
}

pub struct Limits<'a> {
    pub params: &'a Params,
    pub registry_scheme: &'a str,
    /// The Kubernetes minors for which the same files are rendered.
    pub minors: &'a [u32],
}

impl Limits<'_> {
    pub fn pattern(&self, name: &str, rule: &TextRule, is_list: bool) -> Pattern {
        let cluster = &self.params.cluster;
        let general = rule.pattern.unwrap_or(".*");
        let (regex, description) = match name {
            "kube_version" => (
                format!(r"v1\.(?:{})\.[0-9]+(?:[-_][-A-Za-z0-9_.]+)?", joined(self.minors, "|")),
                format!(
                    "a release of v1.{}, which the rendered flags fit; for another, render the stack again",
                    joined(self.minors, " or v1.")
                ),
            ),
            "kube_certs_path" => (
                format!("{}|{}", escape(&cluster.kube_certs_path), certificate_folder(general)),
                "a folder of its own under /etc, /var, /opt or /srv".to_owned(),
            ),
            "host_certs_path" if !self.params.is_classic() => (
                format!(r"(?!/etc/ssl/certs\Z){general}"),
                "an absolute path, but not /etc/ssl/certs, which is mounted anyway".to_owned(),
            ),
            "insecure_registry_url" => {
                let taken: String =
                    cluster.registries.keys().map(|host| format!(r"(?!{}/?\Z)", escape(host))).collect();
                let scheme = self.registry_scheme;
                (format!("{scheme}{taken}{AUTHORITY_PATTERN}/?"), format!("like {scheme}registry.example:5000"))
            }
            "fixed_network_cidr" => {
                let ours =
                    cluster.pod_cidr.iter().chain(&cluster.service_cidr).filter(|_| !cluster.allow_overlapping_ranges);
                let apart: String = ours
                    .filter_map(|range| if let IpNet::V4(range) = range { Some(not_overlapping(*range)) } else { None })
                    .collect();
                (
                    format!(r"{apart}(?:[0-9]+\.){{3}}[0-9]+/[0-9]+"),
                    "an IPv4 range that overlaps neither the pod range nor the service range".to_owned(),
                )
            }
            "trust_id" => (
                general.to_owned(),
                "a trust's ID; Magnum sends one only with cluster_user_trust = true in its [trust] section".to_owned(),
            ),
            // ResourceGroup and coreos-cloudinit would replace these.
            "trustee_password" | "application_credential_secret" | "openstack_ca" => (
                format!(r"(?![\s\S]*(?:%index%|\$(?:private|public)_ipv[46])){general}"),
                format!("{}, with no %index% and no address token such as $private_ipv4", rule.what),
            ),
            "http_proxy" | "https_proxy" => (
                general.to_owned(),
                "a proxy's URL, with special characters in its password percent-encoded".to_owned(),
            ),
            _ if is_list => (
                format!("{general}(?:,{general})*"),
                format!("a list with commas and no blanks, each item {}", rule.what),
            ),
            _ => (general.to_owned(), format!("{}, like {}", rule.what, rule.example)),
        };
        Pattern { regex, description }
    }
}

fn certificate_folder(general: &str) -> String {
    let within = joined(NOT_FOR_CERTIFICATES.iter().map(|folder| escape(folder)), "|");
    let parents = NOT_FOR_CERTIFICATES
        .iter()
        .flat_map(|folder| folder.match_indices('/').skip(1).map(|(at, _)| escape(&folder[..at])));
    let parents: std::collections::BTreeSet<String> = parents.collect();
    format!(r"(?=/(?:etc|var|opt|srv)/)(?!(?:{within})(?:/|\Z))(?!(?:{})\Z){general}", joined(parents, "|"))
}

/// A look-ahead that fails on a range that begins inside `range`, or that contains it.
fn not_overlapping(range: Ipv4Net) -> String {
    let octets = range.network().octets().into_iter().zip(range.broadcast().octets());
    let fixed = octets.take_while(|(first, last)| last - first < 255);
    let inside: String = fixed.map(|(first, last)| format!("(?:{})[./]", joined(first..=last, "|"))).collect();
    let wider = std::iter::successors(range.supernet(), Ipv4Net::supernet).take_while(|wider| wider.prefix_len() >= 8);
    format!("(?!{inside}{})", wider.map(|wider| format!(r"|{}\Z", escape(&wider.to_string()))).collect::<String>())
}
