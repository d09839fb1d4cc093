//! The proxy through which a node reaches out.

use super::model::{Component, Items, Placement, Setup, named};
use crate::layout::PROXY_ENV;
use crate::params::Os;

pub fn component() -> Component {
    Component {
        when: |facts| facts.cluster.proxy,
        files: vec![
            Placement::file("common/proxy.env", PROXY_ENV).secret(),
            Placement::dropin("common/proxy.conf", "*.service", "20-kubekiln-proxy").for_each(proxied_services),
        ],
        ..Component::default()
    }
}

/// The system's services that reach out. kubekiln's own scripts read the proxy settings themselves.
fn proxied_services(Setup { facts, .. }: &Setup) -> Items {
    match facts.given.os {
        Os::ContainerLinux => {
            let etcd = facts.machine.master.then_some("etcd-member");
            let flannel = facts.cluster.flannel.then_some("flanneld");
            named(["docker", "kubelet", "update-engine"].into_iter().chain(etcd).chain(flannel))
        }
        Os::Flatcar => named(["containerd", "update-engine"]),
        Os::FedoraCoreos => named(["containerd", "rpm-ostreed", "zincati"]),
    }
}
