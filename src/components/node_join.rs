//! Gets a minion's kubelet its first certificate, with the node's ticket.

use serde_json::json;

use super::Name;
use super::approver::kubelet_port;
use super::model::{Component, Items, Placement, Setup, only};
use crate::layout::KUBELET_PKI;

pub fn component() -> Component {
    Component {
        when: |facts| facts.machine.bootstraps,
        files: vec![
            Placement::script("current/node-join.sh", "node-join").for_each(settings).for_starts(),
            // A drop-in, so that it also holds for an override of the kubelet's unit.
            Placement::dropin("current/node-join.conf", "kubelet.service", "10-kubekiln-join").closed_if_hardened(),
        ],
        ..Component::default()
    }
}

fn settings(setup: &Setup) -> Items {
    let folder = setup.part(Name::Kubelet).line.as_ref().and_then(|line| line.text("cert-dir"));
    only(&json!({"folder": folder.unwrap_or(KUBELET_PKI), "port": kubelet_port(&setup.facts.profile)}))
}
