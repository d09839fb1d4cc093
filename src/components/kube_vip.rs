//! Holds the API's virtual address on one master at a time.

use super::model::{Component, Facts, Image, Placement, Runner};

const POD: &str = "kube-vip";

pub fn component() -> Component {
    Component {
        when: |facts| facts.machine.master && facts.given.api_vip,
        runs_as: Runner::StaticPod(POD),
        files: vec![Placement::static_pod("current/kube-vip.yaml", POD)],
        images,
        ..Component::default()
    }
}

fn images(facts: &Facts) -> Vec<Image> {
    vec![facts.image("kube_vip", "ghcr.io/kube-vip", POD, "v1.0.3").unless_replaced(&facts.given.images.kube_vip)]
}
