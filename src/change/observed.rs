//! A node as it is now.

use super::Subject;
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
    pub forgets: Option<Forgets>,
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
}

/// Why the next boot would undo a change.
#[derive(Clone, Copy)]
pub enum Forgets {
    AppliesCloudConfig,
    RunsFromMemory,
}

impl Observed {
    /// A healthy node that has just this config, as a review assumes.
    pub fn running(config: &NodeConfig) -> Self {
        Self { config: config.clone(), host: Host { is_live: true, has_certificates: true, ..Host::default() } }
    }
}

impl Forgets {
    pub fn advice(self) -> &'static str {
        match self {
            Self::AppliesCloudConfig => {
                "this node applies its cloud-config at every boot; replace that too, or the next boot undoes this change"
            }
            Self::RunsFromMemory => {
                "this node runs from memory; run 'kubekiln netboot' again too, or the next boot undoes this change"
            }
        }
    }
}
