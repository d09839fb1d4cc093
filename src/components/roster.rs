//! Takes a minion that Heat has deleted off the cluster's list of nodes. With a cloud provider, its controller does that.

use super::model::{Component, Placement};

pub fn component() -> Component {
    Component {
        when: |facts| facts.cluster.in_stack && facts.machine.master && !facts.cluster.openstack,
        files: vec![
            // The timer starts it afresh.
            Placement::script("common/roster.sh", "roster"),
            Placement::unit("common/kubekiln-roster.service", "kubekiln-roster.service"),
            Placement::unit("common/kubekiln-roster.timer", "kubekiln-roster.timer").enabled(),
        ],
        ..Component::default()
    }
}
