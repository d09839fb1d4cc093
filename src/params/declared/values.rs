//! The Rust types behind choices and secrets.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{Display, VariantNames};

use crate::kubernetes::Generation;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize, Display, VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Os {
    ContainerLinux,
    Flatcar,
    FedoraCoreos,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize, Display, VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Signer {
    Local,
    Magnum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize, Display, VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Role {
    Master,
    Minion,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize, Display, VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum NetworkDriver {
    Flannel,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize, Display, VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum FlannelBackend {
    Vxlan,
    HostGw,
    Udp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Display, VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum KubeProxy {
    Iptables,
    Nftables,
    Ipvs,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum CloudProvider {
    None,
    Openstack,
    External,
}

/// The kind of user data that a machine reads when it boots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize, Display, VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Payload {
    CloudConfig,
    Ignition,
}

/// What `render` writes. The parameter `format` chooses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Target {
    /// Each node's files as they land.
    Tree,
    /// For each node, a script that updates it while it runs.
    Script,
    Heat,
    Magnum,
    /// For each node, a file of user data.
    #[serde(untagged)]
    #[strum(to_string = "{0}")]
    Files(Payload),
}

impl Role {
    pub const ALL: [Role; 2] = [Role::Master, Role::Minion];
}

impl Target {
    pub const VARIANTS: &[&str] = &["cloud-config", "ignition", "tree", "script", "heat", "magnum"];

    /// Whether OpenStack makes the machines, so that their names and addresses are not known yet.
    pub fn is_stack(self) -> bool {
        match self {
            Self::Heat | Self::Magnum => true,
            Self::Files(_) | Self::Tree | Self::Script => false,
        }
    }

    /// What the nodes boot from.
    pub fn payload(self, os: Os) -> Payload {
        match self {
            Self::Files(payload) => payload,
            Self::Tree | Self::Script | Self::Heat | Self::Magnum => os.payload(),
        }
    }
}

impl Os {
    pub fn generation(self) -> Generation {
        if self == Self::ContainerLinux { Generation::Classic } else { Generation::Current }
    }

    /// What the system reads at first boot, unless it is told otherwise.
    pub fn payload(self) -> Payload {
        match self {
            Self::ContainerLinux => Payload::CloudConfig,
            Self::Flatcar | Self::FedoraCoreos => Payload::Ignition,
        }
    }

    /// Why a file cannot be provisioned at `path`, and where it can.
    pub fn unwritable(self, path: &str) -> Option<String> {
        let is_under = |directory: &&str| {
            path.strip_prefix(*directory).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let is_fedora = self == Self::FedoraCoreos;
        if let Some(directory) = ["/proc", "/sys", "/dev"].into_iter().find(is_under) {
            return Some(format!("{directory} belongs to the kernel; `sysctls` sets its parameters"));
        }
        if is_fedora && is_under(&"/usr/local") {
            return None;
        }
        if let Some(directory) = ["/usr", "/bin", "/sbin", "/lib", "/lib64"].into_iter().find(is_under) {
            return Some(format!("{directory} is read-only on {self}; programs go in /opt/bin, and settings in /etc"));
        }
        let exists = ["/etc", "/var", "/opt", "/home", "/root", "/srv", "/mnt", "/run", "/tmp"].iter().any(is_under);
        (is_fedora && !exists).then(|| format!("the top level is read-only on {self}; use /etc, /opt or /var"))
    }
}

/// Text that has no `Display` and no `Serialize`, so it gets out only through [`Secret::expose`].
#[derive(Clone, Deserialize, PartialEq)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(crate::secret_scan::PLACEHOLDER)
    }
}
