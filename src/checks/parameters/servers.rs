//! Whether a stack can make the servers and volumes that are asked for.

use super::shared_rules::NO_EFFECT;
use crate::diagnostic::{Diagnostic, rules};
use crate::layout::ETCD_VOLUME;
use crate::params::{Params, Role, Target};

rules! {
    /// A pool's name that cannot be used, a disk in `mounts` where etcd's volume goes, or `anti_affinity` with another
    /// policy.
    pub STACK_SERVERS = ("stack-servers", Heat, Error);
}

/// A node's name is also the value of its label `kubernetes.io/hostname`.
const LONGEST_NODE_NAME: usize = 63;
/// An index is never used again once its server has been removed by name, so indexes outgrow the count.
const INDEX_DIGITS: usize = 3;

pub fn pool_names(params: &Params, found: &mut Vec<Diagnostic>) {
    for pool in params.pool_models.iter().filter(|_| params.cluster.format.is_stack()) {
        let start = format!("{}-{}-", params.cluster.cluster_name, pool.name);
        let error = if pool.name == Role::Minion.to_string() {
            Diagnostic::error("the servers of a pool named `minion` would have the names of the default minions")
                .help("rename the pool, or move its settings to `roles.minion`")
        } else if start.len() + INDEX_DIGITS > LONGEST_NODE_NAME {
            Diagnostic::error(format!("names such as {start}100 are over a node's {LONGEST_NODE_NAME} characters"))
                .help("shorten the pool's name")
        } else {
            continue;
        };
        found.push(error.at(pool.place.as_ref()));
    }
}

pub fn etcd_volume(params: &Params, found: &mut Vec<Diagnostic>) {
    if params.cloud.etcd_volume_size == 0 {
        return;
    }
    let place = params.place("etcd_volume_size");
    if let Target::Files(_) = params.cluster.format {
        let warning = Diagnostic::warning("`etcd_volume_size` has no effect outside a Heat stack").rule(NO_EFFECT);
        return found.push(warning.at(place).help("name etcd's disk in `mounts`"));
    }
    let profile = &params.role_model(Role::Master).profile;
    let mounts = &profile.settings.mounts;
    let folder = profile.settings.etcd_folders().next().unwrap_or_default();
    if mounts.get(folder).is_some_and(|mount| mount.device != ETCD_VOLUME) {
        let error = Diagnostic::error(format!("both `mounts` and `etcd_volume_size` put a disk on {folder}"));
        let error = error.at(profile.place(&["mounts", folder, "device"])).also(place, "the volume");
        found.push(error.help("remove one; with no `device`, that mount sets the volume's format and options"));
    }
}

pub fn unused_settings(params: &Params, found: &mut Vec<Diagnostic>) {
    if let Some(place) = params.place("kube_minors").filter(|_| !params.is_driver()) {
        let warning = Diagnostic::warning("`kube_minors` has no effect outside a Magnum driver");
        found.push(warning.rule(NO_EFFECT).at(place).help("remove it"));
    }
    if !params.cluster.format.is_stack() {
        return;
    }
    let cloud = &params.cloud;
    if cloud.anti_affinity == Some(true) && !cloud.nodes_affinity_policy.ends_with("anti-affinity") {
        let error =
            Diagnostic::error(format!("`anti_affinity` is on, but the policy is `{}`", cloud.nodes_affinity_policy));
        let error =
            error.at(params.place("nodes_affinity_policy")).also(params.place("anti_affinity"), "turned on here");
        found.push(error.help("remove one of the two"));
    }
    // Magnum gives each cluster its own sizes and counts.
    if params.is_driver() {
        let of_pools = params.pool_servers.keys().flat_map(|pool| ["count", "minions_to_remove"].map(|it| (pool, it)));
        for (pool, setting) in of_pools {
            found.extend(params.tree.place(&["pools", pool, setting]).map(|place| {
                let warning = Diagnostic::warning(format!("a pool's `{setting}` has no effect in a Magnum driver"));
                warning.rule(NO_EFFECT).at(place).help("remove it: tenants make and resize node groups")
            }));
        }
        return;
    }
    let mut unless = |is_used: bool, path: &[&str], needed: &str| {
        if let Some(place) = params.place_at(path).filter(|_| !is_used) {
            let warning = Diagnostic::warning(format!("`{}` has no effect without {needed}", path.join(".")));
            found.push(warning.rule(NO_EFFECT).at(place).help("set that too, or remove this"));
        }
    };
    let pool_boots_from_volume = |size: Option<u32>| size.unwrap_or(cloud.boot_volume_size) > 0;
    let has_boot_volumes = cloud.boot_volume_size > 0
        || params.pool_servers.values().any(|pool| pool_boots_from_volume(pool.boot_volume_size));
    unless(has_boot_volumes, &["boot_volume_type"], "`boot_volume_size`");
    unless(cloud.etcd_volume_size > 0, &["etcd_volume_type"], "`etcd_volume_size`");
    for (name, pool) in &params.pool_servers {
        unless(
            pool_boots_from_volume(pool.boot_volume_size),
            &["pools", name, "boot_volume_type"],
            "`boot_volume_size`",
        );
    }
}
