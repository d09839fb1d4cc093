//! The values that Heat fills in after rendering.

use std::collections::BTreeMap;

/// Stand-ins for those values, by the name of a late parameter or of a [`StackValue`]. It is empty outside a stack.
/// Code that renders may print such a value, or ask whether it is empty, and nothing else.
pub type Late = BTreeMap<&'static str, String>;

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
}

impl StackValue {
    pub const ALL: [Self; 14] = [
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
    ];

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
        }
    }
}
