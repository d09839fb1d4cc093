//! Cluster DNS.

use super::model::{Component, Facts, Image, KUBERNETES_REGISTRY, Placement, Runner, companions};

pub fn component() -> Component {
    Component {
        when: |facts| facts.given.addons.dns,
        runs_as: Runner::Addon,
        files: vec![
            Placement::addon("common/coredns.yaml", "coredns")
                .when(|facts| facts.machine.master && !facts.cluster.kubeadm),
        ],
        images,
        ..Component::default()
    }
}

fn images(facts: &Facts) -> Vec<Image> {
    let home = if facts.cluster.classic { KUBERNETES_REGISTRY } else { "registry.k8s.io/coredns" };
    // Every master applies the add-ons, so all must name the same image, also in the middle of an upgrade.
    let tag = companions(facts.resolver.oldest_master_version().minor).coredns;
    vec![facts.image("coredns", home, "coredns", tag).unless_replaced(&facts.given.images.coredns)]
}
