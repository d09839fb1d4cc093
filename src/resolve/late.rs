//! The values that Heat fills in after rendering.

use std::collections::BTreeMap;

/// Stand-ins for those values, by the name of a late parameter or of a [`StackValue`]. It is empty outside a stack.
/// Code that renders may print such a value, or ask whether it is empty, and nothing else.
pub type Late = BTreeMap<&'static str, String>;

pub const OCTAVIA_PROVIDER: &str = "octavia_provider";
pub const HAS_OCTAVIA: &str = "has_octavia";
pub const MINION_LABELS: &str = "minion_labels";
pub const TAINTS_FLAG: &str = "taints_flag";
/// Each home of images, and the late value that stands for it in a Magnum driver.
pub const IMAGE_SOURCES: [(&str, &str); 6] = [
    ("registry.k8s.io", "kubernetes_images"),
    ("registry.k8s.io/coredns", "coredns_images"),
    ("registry.k8s.io/provider-os", "openstack_images"),
    ("registry.k8s.io/sig-storage", "csi_images"),
    ("ghcr.io/flannel-io", "flannel_images"),
    ("quay.io/coreos", "coreos_images"),
];

/// A value that only the stack's resources can give.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StackValue {
    NodeName,
    NodeNamePrefix,
    NodeIp,
    ApiAddress,
    ApiPublicAddress,
    MasterCount,
    MasterAddresses,
    EtcdMembers,
    EtcdEndpoints,
    WaitUrl,
    WaitToken,
    WaitConditionTimeout,
    ServiceAccountKey,
    EncryptionKey,
    /// The login with which a master lists the stack's servers, as `NAME=VALUE` with commas between.
    RosterLogin,
    JoinTicket,
    /// The stack's parameter of this name, which is no late parameter of kubekiln's.
    Parameter(&'static str),
}

impl StackValue {
    const OF_RESOURCES: [Self; 16] = [
        Self::NodeName,
        Self::NodeNamePrefix,
        Self::NodeIp,
        Self::ApiAddress,
        Self::ApiPublicAddress,
        Self::MasterCount,
        Self::MasterAddresses,
        Self::EtcdMembers,
        Self::EtcdEndpoints,
        Self::WaitUrl,
        Self::WaitToken,
        Self::WaitConditionTimeout,
        Self::ServiceAccountKey,
        Self::EncryptionKey,
        Self::RosterLogin,
        Self::JoinTicket,
    ];

    pub fn all() -> impl Iterator<Item = Self> {
        let parameters = [OCTAVIA_PROVIDER, HAS_OCTAVIA, MINION_LABELS, TAINTS_FLAG]
            .into_iter()
            .chain(IMAGE_SOURCES.map(|(_, name)| name));
        Self::OF_RESOURCES.into_iter().chain(parameters.map(Self::Parameter))
    }

    /// Where a parameter has the same name, this value takes its place in a stack.
    pub fn name(self) -> &'static str {
        match self {
            Self::NodeName => "node_name",
            Self::NodeNamePrefix => "node_name_prefix",
            Self::NodeIp => "node_ip",
            Self::ApiAddress => "api_address",
            Self::ApiPublicAddress => "api_public_address",
            Self::MasterCount => "master_count",
            Self::MasterAddresses => "master_addresses",
            Self::EtcdMembers => "etcd_members",
            Self::EtcdEndpoints => "etcd_endpoints",
            Self::WaitUrl => "wait_url",
            Self::WaitToken => "wait_token",
            Self::WaitConditionTimeout => "wait_condition_timeout",
            Self::ServiceAccountKey => "service_account_key",
            Self::EncryptionKey => "encryption_key",
            Self::RosterLogin => "roster_login",
            Self::JoinTicket => "join_ticket",
            Self::Parameter(name) => name,
        }
    }
}
