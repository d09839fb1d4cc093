//! A kubeconfig for each user that a component declares.

use super::model::{Ca, Component, Facts, Items, Leaf, Placement, Setup, named};
use crate::layout::KUBECONFIG_DIRECTORY;

pub const ADMIN: Leaf = Leaf::client("admin", Ca::Cluster, "/O=system:masters/CN=kubernetes-admin");

/// A kubelet that has no certificate yet.
pub const BOOTSTRAP: &str = "bootstrap";

/// The node itself.
pub fn worker(facts: &Facts) -> Leaf {
    // OpenSSL 1.0 takes 64 characters at most. On the classic stack only the group grants rights.
    let subject = if facts.cluster.classic {
        "/O=system:nodes/CN=system:node:${NODE_NAME:0:52}"
    } else {
        "/O=system:nodes/CN=system:node:${NODE_NAME}"
    };
    Leaf::client("worker", Ca::Cluster, subject)
}

pub fn component() -> Component {
    Component {
        files: vec![
            Placement::file("common/kubeconfig.yaml", format!("{KUBECONFIG_DIRECTORY}*-kubeconfig.yaml"))
                .for_each(users)
                .closed_if_hardened(),
        ],
        users: |facts| if facts.machine.master { vec![worker(facts), ADMIN] } else { Vec::new() },
        ..Component::default()
    }
}

fn users(setup: &Setup) -> Items {
    let bootstrap = setup.facts.machine.bootstraps.then_some(BOOTSTRAP);
    named(setup.users.iter().map(|user| user.name).chain(bootstrap))
}
