//! The servers of a pool in a Heat stack, and the types that the stack's parameters need.

use ipnet::IpNet;
use serde::Deserialize;

use super::updates;
use crate::params::rules::*;
use crate::params::shape::*;

/// Nova's policies for a server group, after the value that asks for no group.
pub const AFFINITY_POLICIES: &[&str] = &["none", "soft-anti-affinity", "anti-affinity", "soft-affinity", "affinity"];

/// In GiB.
pub fn volume_size() -> Shape {
    integer(0..=65536)
}

/// What `or_list` gives.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub enum Several<T> {
    One(T),
    List(Vec<T>),
}

pub type Ranges = Several<IpNet>;

impl<T> Several<T> {
    pub fn all(&self) -> &[T] {
        match self {
            Self::One(item) => std::slice::from_ref(item),
            Self::List(items) => items,
        }
    }
}

parameters! {
    /// Like the cluster's own cloud parameters, these mean nothing outside a Heat stack.
    #[derive(serde::Serialize)]
    pub struct PoolServers {
        /// How many servers.
        count: Option<u32> = integer(0..=1000).derived("the pool's nodes in `nodes`, else 1").cloud(Update::CountsMinions),
        /// The servers to delete when their number shrinks, by index or server ID.
        minions_to_remove: Vec<String> = list(text(&ID)).cloud(Update::RemovesMinions),
        /// Their flavor.
        flavor: Option<String> = text(&LINE).derived("`minion_flavor`").cloud(updates::NEW_FLAVOR),
        /// Their Glance image.
        image: Option<String> = text(&LINE).derived("`server_image`").cloud(updates::NEW_IMAGE),
        /// Where they run.
        availability_zone: Option<String> = text(&ZONE).derived("the cluster's").cloud(updates::REPLACES_POOL),
        /// The GiB of the volume that each boots from, or 0 for the flavor's own disk.
        boot_volume_size: Option<u32> = volume_size().derived("the cluster's").cloud(updates::REPLACES_POOL),
        /// The Cinder type of those volumes.
        boot_volume_type: Option<String> = text(&LINE).derived("the cluster's").cloud(updates::REPLACES_POOL),
        /// The policy of the pool's own server group.
        nodes_affinity_policy: Option<String> = choice(AFFINITY_POLICIES).derived("the cluster's").cloud(updates::REPLACES_POOL),
    }
}
