//! A node as it is now.

use super::Subject;
use super::liveness::Liveness;
use super::marks::{Marks, NodeObject};
use crate::node::NodeConfig;

pub struct Observed {
    /// What it has of the files, units and users that kubekiln gave it or is going to.
    pub config: NodeConfig,
    pub host: Host,
}

/// What only the running node can tell.
#[derive(Clone, Default)]
pub struct Host {
    /// Whether its kubelet has ever started. A netbooted master's has not while it waits for its keys.
    pub is_live: bool,
    pub has_certificates: bool,
    /// Its cloud-config is applied at every boot, until the first update ends that.
    pub applies_cloud_config: bool,
    /// Its next boot undoes any change.
    pub runs_from_memory: bool,
    /// An earlier change is waiting for a reboot.
    pub needs_reboot: bool,
    /// What an earlier change has yet to restart with success.
    pub pending: Vec<Subject>,
    /// An update was killed, and the node has not undone it yet.
    pub is_interrupted: bool,
    /// Files that the kubelet runs, and that are not kubekiln's.
    pub strays: Vec<String>,
    /// The text of [`super::keys::RECORD`].
    pub key_steps: String,
    pub encryption_config: Option<String>,
    /// The units that should run, and do not.
    pub troubles: Vec<(String, Liveness)>,
    pub has_applied_addons: bool,
    pub node: NodeObject,
    /// What it registered with, if its files have changed since.
    pub first_marks: Marks,
}

impl Observed {
    /// A healthy node that has just this config, as a review assumes.
    pub fn running(config: &NodeConfig) -> Self {
        let host = Host { is_live: true, has_certificates: true, node: NodeObject::AsConfigured, ..Host::default() };
        Self { config: config.clone(), host }
    }
}
