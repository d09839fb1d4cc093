//! Keeps pods from a cloud's metadata service, which serves the node's user data.
//!
//! Any config may be given to a cloud, and elsewhere the rule does nothing. So every node has it.

use super::model::{Component, Placement};

pub fn component() -> Component {
    Component {
        when: |facts| facts.given.metadata_guard,
        files: vec![
            Placement::unit("common/kubekiln-metadata-guard.service", "kubekiln-metadata-guard.service").enabled(),
        ],
        ..Component::default()
    }
}
