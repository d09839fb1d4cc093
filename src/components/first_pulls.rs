//! A new master pulls its images while it downloads the kubelet, which would pull them later and one at a time.

use super::model::{Component, Facts, Items, Placement, Setup, only};
use super::{Name, containerd};

/// What must run before the node is Ready, the most urgent first. The kubelet's image is that of the sandboxes.
const AWAITED: [Name; 8] = [
    Name::Kubelet,
    Name::Etcd,
    Name::ApiServer,
    Name::KubeVip,
    Name::ControllerManager,
    Name::Scheduler,
    Name::Proxy,
    Name::Flannel,
];

/// An override of one of these may name other images, or give containerd other registries.
const REPEATED: [&str; 8] = [
    "current/containerd.toml",
    "current/etcd.yaml",
    "common/kube-apiserver.yaml",
    "current/kube-vip.yaml",
    "common/kube-controller-manager.yaml",
    "common/kube-scheduler.yaml",
    "current/kube-proxy.yaml",
    "current/flannel.yaml",
];

pub fn component() -> Component {
    Component {
        when: |facts| Facts::current_master(facts) && containerd::pulls_like_ctr(facts),
        files: vec![
            Placement::file("current/first-pulls", "/etc/kubekiln/first-pulls")
                .for_each(images)
                .repeating(&REPEATED)
                .for_starts()
                .takes([]),
            Placement::unit("current/kubekiln-pull.service", "kubekiln-pull.service").repeating(&REPEATED).for_starts(),
        ],
        ..Component::default()
    }
}

fn images(setup: &Setup) -> Items {
    let awaited = AWAITED.iter().filter(|name| setup.part(**name).runs);
    let images = awaited.flat_map(|name| (name.component().images)(&setup.facts));
    only(&images.filter(|image| image.is_fetched).map(|image| image.name).collect::<Vec<_>>())
}
