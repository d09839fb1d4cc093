//! The Rust types behind choices and secrets.

use std::fmt;

use serde::Deserialize;

use crate::kubernetes::Generation;

macro_rules! choices {
    ($(pub enum $name:ident { $($variant:ident = $text:literal),* $(,)? })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, serde::Serialize)]
        pub enum $name { $(#[serde(rename = $text)] $variant),* }

        impl $name {
            pub const NAMES: &[&str] = &[$($text),*];
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(Self::NAMES[*self as usize])
            }
        }
    )*};
}

choices! {
    pub enum Os { ContainerLinux = "container-linux", Flatcar = "flatcar", FedoraCoreos = "fedora-coreos" }
    pub enum Format { CloudConfig = "cloud-config", Ignition = "ignition", Tree = "tree", Script = "script", Heat = "heat", Magnum = "magnum" }
    pub enum Signer { Local = "local", Magnum = "magnum" }
    pub enum Role { Master = "master", Minion = "minion" }
    pub enum NetworkDriver { Flannel = "flannel", None = "none" }
    pub enum FlannelBackend { Vxlan = "vxlan", HostGw = "host-gw", Udp = "udp" }
}

impl Role {
    pub const ALL: [Role; 2] = [Role::Master, Role::Minion];
}

impl Format {
    pub fn is_stack(self) -> bool {
        matches!(self, Self::Heat | Self::Magnum)
    }
}

impl Os {
    pub fn generation(self) -> Generation {
        if self == Self::ContainerLinux { Generation::Classic } else { Generation::Current }
    }

    /// The format that the system reads at first boot.
    pub fn payload(self) -> Format {
        if self == Self::ContainerLinux { Format::CloudConfig } else { Format::Ignition }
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
        f.write_str(crate::text::secrets::PLACEHOLDER)
    }
}
