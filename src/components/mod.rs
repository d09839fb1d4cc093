//! What runs on a node, one module each. docs/develop/code.md has a worked example.
//!
//! A component declares its files, flags, images, ports and certificates with the types in [`model`]. The modules in
//! [`derived`] work out the rest: the catalogue, pod mounts, probes, the certificate plan, artifacts and firewall rules.
//! `checks::components` reports the user's settings that do not fit.

pub mod derived;
pub mod model;

pub mod addons;
mod annotations;
pub mod apiserver;
mod approver;
mod bootstrap;
mod certificates;
mod cinder;
mod cloud;
pub mod containerd;
mod controller_manager;
mod coredns;
mod disks;
mod download;
pub mod etcd;
mod etcd_backup;
mod etcd_join;
mod extensions;
mod first_pulls;
mod flannel;
mod hardening;
mod host;
mod http_proxy;
mod identity;
mod kube_vip;
mod kubeconfig;
pub mod kubelet;
mod leader;
mod metadata_guard;
mod node_join;
pub mod proxy;
pub mod reboots;
mod registry;
mod roster;
mod scheduler;
mod signal;
mod swap;
mod without_proxy;

use std::sync::LazyLock;

pub use kubelet::settings as kubelet_settings;
use model::Component;

/// Each row is `Name: module => "Heat fragment"`.
macro_rules! components {
    ($($name:ident: $module:ident => $fragment:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Name { $($name),* }

        impl Name {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// Its module's name, which is also its key in the template view.
            pub fn key(self) -> &'static str {
                match self { $(Self::$name => stringify!($module)),* }
            }

            /// The fragment of a Heat stack's user data that holds its files. Neighbours in the list may share one.
            pub fn fragment(self) -> &'static str {
                match self { $(Self::$name => $fragment),* }
            }
        }

        static DECLARED: LazyLock<Vec<Component>> = LazyLock::new(|| vec![$($module::component()),*]);
    };
}

// Nodes list their files in this order, so a change of order changes every node.
components! {
    Identity: identity => "node",
    Annotations: annotations => "node",
    Host: host => "system",
    Disks: disks => "system",
    Swap: swap => "system",
    Extensions: extensions => "system",
    HttpProxy: http_proxy => "proxy",
    Certificates: certificates => "certificates",
    Kubeconfig: kubeconfig => "kubeconfig",
    Etcd: etcd => "etcd",
    EtcdJoin: etcd_join => "etcd",
    EtcdBackup: etcd_backup => "etcd",
    Reboots: reboots => "reboots",
    Flannel: flannel => "network",
    Containerd: containerd => "runtime",
    Registry: registry => "registry",
    Download: download => "download",
    FirstPulls: first_pulls => "download",
    Kubelet: kubelet => "kubelet",
    NodeJoin: node_join => "kubelet",
    Hardening: hardening => "kubelet",
    Approver: approver => "kubelet",
    ApiServer: apiserver => "kube-apiserver",
    KubeVip: kube_vip => "kube-vip",
    ControllerManager: controller_manager => "kube-controller-manager",
    Scheduler: scheduler => "kube-scheduler",
    Proxy: proxy => "kube-proxy",
    WithoutProxy: without_proxy => "kube-proxy",
    Cloud: cloud => "cloud-provider",
    Cinder: cinder => "cloud-provider",
    Bootstrap: bootstrap => "addons",
    CoreDns: coredns => "addons",
    Addons: addons => "addons",
    Signal: signal => "signal",
    MetadataGuard: metadata_guard => "signal",
    Roster: roster => "signal",
}

impl Name {
    pub fn component(self) -> &'static Component {
        &DECLARED[self as usize]
    }
}
