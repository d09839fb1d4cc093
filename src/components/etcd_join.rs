//! How a master with no data comes to its etcd. docs/operate/nodes.md has the rules.

use super::model::{Component, Facts, Placement};
use crate::layout::ETCD_JOIN;

/// The script reads etcd's flags from these, and edits them.
const READS: [&str; 2] = ["current/etcd.yaml", "classic/etcd-member.conf"];

pub fn component() -> Component {
    let before = |unit| Placement::dropin("common/etcd-join.conf", unit, "20-etcd-join").repeating(&READS);
    Component {
        // A stack's number of masters can still be set when it is created, and one needs a load balancer to get more.
        when: |facts| {
            facts.machine.master
                && (facts.cluster.in_stack || facts.cluster.kubeadm || facts.resolver.masters.len() > 1)
        },
        files: vec![
            Placement::file("common/etcd-join.sh", ETCD_JOIN).mode(0o755).repeating(&READS).for_starts(),
            before("kubelet.service").when(Facts::current),
            before("etcd-member.service").when(Facts::classic),
        ],
        ..Component::default()
    }
}
