//! Holds the API's virtual address on one master at a time.

use super::model::{Component, Facts, Image, Items, Placement, Runner, named};
use crate::resolve::NodeView;

const POD: &str = "kube-vip";

pub fn component() -> Component {
    Component {
        when: |facts| facts.machine.master && facts.given.api_vip,
        runs_as: Runner::StaticPod(POD),
        files: vec![
            Placement::static_pod("current/kube-vip.yaml", POD),
            Placement::script("current/vip-interface.sh", "vip-interface*").for_each_of_node(if_link_has_no_name),
            Placement::dropin("current/vip-interface.conf", "kubekiln-identify.service", "vip-interface*")
                .for_each_of_node(if_link_has_no_name),
        ],
        images,
        ..Component::default()
    }
}

/// kube-vip knows a link only by its name. Left to itself, it takes that of the first default route.
fn if_link_has_no_name(node: &NodeView) -> Items {
    named(node.interface.is_empty().then_some(""))
}

fn images(facts: &Facts) -> Vec<Image> {
    vec![facts.image("kube_vip", "ghcr.io/kube-vip", POD, "v1.0.3").unless_replaced(&facts.given.images.kube_vip)]
}
