//! Checks that need more than one parameter.

mod cloud;
mod host;
mod inventory;
mod links;
mod passthrough;
mod platform;
mod ranges;
mod signer;
mod versions;

use std::collections::HashSet;

pub use platform::NOT_FOR_CERTIFICATES;

use super::Params;
use crate::diagnostic::{Diagnostic, Diagnostics};

type Check = fn(&Params, &mut Vec<Diagnostic>);

/// Each check, and the parameters that it needs. If one of those was refused, the check is skipped.
const CHECKS: &[(Check, &[&str])] = &[
    (platform::pairing, &["os", "format"]),
    (platform::applicability, &["os"]),
    (platform::paths, &["os"]),
    (platform::units, &[]),
    (passthrough::ignition, &[]),
    (versions::skew, &["os"]),
    (versions::features, &[]),
    (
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
    (ranges::ranges, &["service_cidr", "pod_cidr", "flannel_network_subnetlen", "allow_overlapping_ranges"]),
    (ranges::addresses, &["service_cidr", "pod_cidr", "allow_overlapping_ranges"]),
    (cloud::stack, &["format", "fixed_network", "fixed_network_cidr", "floating_ip_enabled"]),
    (ranges::pods_per_node, &["pod_cidr", "flannel_network_subnetlen", "network_driver"]),
    (inventory::duplicates, &[]),
    (inventory::masters, &["nodes", "ip", "role", "api_address"]),
    (links::links, &["network", "ip", "mac"]),
    (host::routes, &["network"]),
    (host::taints, &["nodes"]),
    (host::reboots, &[]),
];

pub fn run(params: &Params, broken: &HashSet<String>, diagnostics: &mut Diagnostics) {
    let mut found = Vec::new();
    for (check, _) in CHECKS.iter().filter(|(_, needs)| !needs.iter().any(|name| broken.contains(*name))) {
        check(params, &mut found);
    }
    diagnostics.extend(found);
}
