//! Checks that need more than one parameter.

mod access;
mod allowed;
mod backup;
mod cloud;
mod cloud_provider;
mod disks;
mod downloads;
mod extensions;
mod host;
mod inventory;
mod kubeadm;
mod later;
mod links;
mod login;
mod names;
mod networks;
pub mod passthrough;
mod platform;
mod proxy;
mod ranges;
mod routes;
mod servers;
mod signer;
mod versions;

use std::collections::HashSet;

pub use downloads::unverified_downloads;
pub use login::missing_login;
pub use platform::NOT_FOR_CERTIFICATES;

use super::Params;
use crate::diagnostic::{Diagnostic, Diagnostics};

type Check = fn(&Params, &mut Vec<Diagnostic>);

/// Each check, after the rule of its findings that name none of their own. It is skipped if one of the parameters
/// after it was refused.
const CHECKS: &[(&str, Check, &[&str])] = &[
    ("platform", platform::pairing, &["os", "format"]),
    ("platform", platform::applicability, &["os"]),
    ("path", platform::paths, &["os"]),
    ("unit", platform::units, &[]),
    ("ignition", passthrough::ignition, &[]),
    ("version", versions::skew, &["os"]),
    ("version", versions::features, &[]),
    ("unverified-download", downloads::mirror, &["os", "format", "checksums", "arch", "cni_plugins_version", "allow"]),
    (
        "signer",
        signer::credentials,
        &[
            "certificates",
            "magnum_url",
            "auth_url",
            "cluster_uuid",
            "trustee_user_id",
            "trustee_password",
            "trust_id",
            "service_account_key",
            "encryption_key",
            "registries",
        ],
    ),
    ("ranges", ranges::ranges, &["service_cidr", "pod_cidr", "flannel_network_subnetlen", "allow_overlapping_ranges"]),
    ("ranges", ranges::addresses, &["service_cidr", "pod_cidr", "allow_overlapping_ranges"]),
    ("ranges", ranges::node_subnets, &["service_cidr", "format"]),
    ("risky-setting", later::settings, &[]),
    ("name-server", names::servers, &["service_cidr", "pod_cidr"]),
    ("cluster-dns", names::cluster_dns, &["service_cidr", "pod_cidr"]),
    ("kubeadm", kubeadm::beside, &["os", "format", "kube_version", "network_driver", "nodes", "cluster_dns"]),
    ("platform", cloud::stack, &["format", "fixed_network", "fixed_network_cidr", "floating_ip_enabled"]),
    ("stack-servers", servers::pool_names, &["format", "cluster_name"]),
    ("stack-servers", servers::etcd_volume, &["format", "etcd_volume_size"]),
    (
        "stack-servers",
        servers::unused_settings,
        &["format", "boot_volume_size", "etcd_volume_size", "number_of_masters"],
    ),
    ("ranges", ranges::pods_per_node, &["pod_cidr", "flannel_network_subnetlen", "network_driver"]),
    ("inventory", inventory::duplicates, &[]),
    ("inventory", inventory::masters, &["nodes", "ip", "role", "api_address"]),
    ("link", links::links, &["network", "ip", "mac"]),
    ("link", host::routes, &["network"]),
    ("link", networks::links, &["network", "networks", "ip", "mac", "interface", "address", "bond", "vlan"]),
    ("link", networks::duplicates, &[]),
    ("link", links::bonds, &["bond"]),
    ("route", routes::ranges, &["network", "networks", "ip", "address", "subnet", "service_cidr", "pod_cidr"]),
    ("mount", disks::mounts, &["os"]),
    ("mount", disks::devices, &[]),
    ("swap", disks::swap, &["os", "device", "file", "zram", "size"]),
    ("extension", extensions::extensions, &["os", "format", "url", "sha256"]),
    ("kernel-argument", host::kernel_arguments, &[]),
    ("taint", host::taints, &["nodes"]),
    ("annotation", host::annotations, &["nodes"]),
    ("access", access::audit, &["audit"]),
    ("access", access::oidc, &["oidc"]),
    ("access", access::serving_certificates, &["os", "certificates"]),
    (
        "cloud-provider",
        cloud_provider::provider,
        &[
            "os",
            "cluster_name",
            "cloud_provider",
            "auth_url",
            "application_credential_id",
            "application_credential_secret",
        ],
    ),
    ("etcd-backup", backup::backup, &["os", "etcd_backup"]),
    ("kube-proxy", proxy::mode, &["os", "network_driver"]),
    ("unknown-rule", allowed::rules, &[]),
];

pub fn run(params: &Params, broken: &HashSet<String>, diagnostics: &mut Diagnostics) {
    for (rule, check, _) in CHECKS.iter().filter(|(.., needs)| !needs.iter().any(|name| broken.contains(*name))) {
        let mut found = Vec::new();
        check(params, &mut found);
        diagnostics
            .extend(found.into_iter().map(|finding| Diagnostic { rule: finding.rule.or(Some(rule)), ..finding }));
    }
}
