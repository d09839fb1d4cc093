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
mod platform;
mod proxy;
mod ranges;
mod routes;
mod servers;
mod shared_rules;
mod signer;
mod versions;

pub use downloads::unverified_downloads;
pub use login::missing_login;
pub use platform::NOT_FOR_CERTIFICATES;

use super::ignition;
use crate::diagnostic::common_rules::{CLOUD_PROVIDER, CLUSTER_DNS, KUBEADM, UNIT, VERSION};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused, Rule};
use crate::params::{FileCache, Layers, Params, Secrets};
use shared_rules::{LINK, PATH, PLATFORM, RANGES};

type Check = fn(&Params, &mut Vec<Diagnostic>);

/// Each check, after the rule of its findings that name none of their own. It is skipped if one of the parameters
/// after it was refused.
const CHECKS: &[(&Rule, Check, &[&str])] = &[
    (PLATFORM, platform::pairing, &["os", "format"]),
    (PLATFORM, platform::applicability, &["os"]),
    (PATH, platform::paths, &["os"]),
    (UNIT, platform::units, &[]),
    (ignition::IGNITION, ignition::check_parameter, &[]),
    (VERSION, versions::skew, &["os"]),
    (VERSION, versions::features, &[]),
    (
        downloads::UNVERIFIED_DOWNLOAD,
        downloads::mirror,
        &["os", "format", "checksums", "arch", "cni_plugins_version", "allow"],
    ),
    (
        signer::SIGNER,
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
    (RANGES, ranges::ranges, &["service_cidr", "pod_cidr", "flannel_network_subnetlen", "allow_overlapping_ranges"]),
    (RANGES, ranges::addresses, &["service_cidr", "pod_cidr", "allow_overlapping_ranges"]),
    (RANGES, ranges::node_subnets, &["service_cidr", "format"]),
    (later::RISKY_SETTING, later::settings, &[]),
    (names::NAME_SERVER, names::servers, &["service_cidr", "pod_cidr"]),
    (CLUSTER_DNS, names::cluster_dns, &["service_cidr", "pod_cidr"]),
    (KUBEADM, kubeadm::beside, &["os", "format", "kube_version", "network_driver", "nodes", "cluster_dns"]),
    (PLATFORM, cloud::stack, &["format", "fixed_network", "fixed_network_cidr", "floating_ip_enabled"]),
    (servers::STACK_SERVERS, servers::pool_names, &["format", "cluster_name"]),
    (servers::STACK_SERVERS, servers::etcd_volume, &["format", "etcd_volume_size"]),
    (
        servers::STACK_SERVERS,
        servers::unused_settings,
        &["format", "boot_volume_size", "etcd_volume_size", "number_of_masters"],
    ),
    (RANGES, ranges::pods_per_node, &["pod_cidr", "flannel_network_subnetlen", "network_driver"]),
    (inventory::INVENTORY, inventory::duplicates, &[]),
    (inventory::INVENTORY, inventory::masters, &["nodes", "ip", "role", "api_address"]),
    (LINK, links::links, &["network", "ip", "mac"]),
    (LINK, host::routes, &["network"]),
    (LINK, networks::links, &["network", "networks", "ip", "mac", "interface", "address", "bond", "vlan"]),
    (LINK, networks::duplicates, &[]),
    (LINK, links::bonds, &["bond"]),
    (routes::ROUTE, routes::ranges, &["network", "networks", "ip", "address", "subnet", "service_cidr", "pod_cidr"]),
    (disks::MOUNT, disks::mounts, &["os"]),
    (disks::MOUNT, disks::devices, &[]),
    (disks::SWAP, disks::swap, &["os", "device", "file", "zram", "size"]),
    (extensions::EXTENSION, extensions::extensions, &["os", "format", "url", "sha256"]),
    (host::KERNEL_ARGUMENT, host::kernel_arguments, &[]),
    (host::TAINT, host::taints, &["nodes"]),
    (host::ANNOTATION, host::annotations, &["nodes"]),
    (access::ACCESS, access::audit, &["audit"]),
    (access::ACCESS, access::oidc, &["oidc"]),
    (access::ACCESS, access::serving_certificates, &["os", "certificates"]),
    (
        CLOUD_PROVIDER,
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
    (backup::ETCD_BACKUP, backup::backup, &["os", "etcd_backup"]),
    (proxy::KUBE_PROXY, proxy::mode, &["os", "network_driver"]),
    (allowed::UNKNOWN_RULE, allowed::names, &[]),
];

/// The parameters, with all that is wrong with them in `diagnostics`.
pub fn load(
    layers: &Layers,
    secrets: Secrets,
    files: &mut FileCache,
    diagnostics: &mut Diagnostics,
) -> Result<Params, Refused> {
    let params = Params::unchecked(layers, secrets, files, diagnostics)?;
    check(&params, diagnostics);
    Ok(params)
}

/// The parameters with their secrets concealed, if they have no errors. Nothing is reported.
pub fn load_concealed(layers: &Layers, files: &mut FileCache) -> Option<Params> {
    let mut faults = Diagnostics::default();
    load(layers, Secrets::Concealed, files, &mut faults).ok().filter(|_| faults.errors() == 0)
}

fn check(params: &Params, diagnostics: &mut Diagnostics) {
    let broken = &params.broken;
    for (rule, check, _) in CHECKS.iter().filter(|(.., needs)| !needs.iter().any(|name| broken.contains(*name))) {
        let mut found = Vec::new();
        check(params, &mut found);
        diagnostics.extend(found.into_iter().map(|finding| finding.or_rule(rule)));
    }
}
