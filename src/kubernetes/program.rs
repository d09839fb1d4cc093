//! The programs whose command lines kubekiln knows, and their releases.

use std::fmt;

use super::table::Table;
use super::{NEWEST_KNOWN_MINOR, Version};

const SURVEYED: Table<3> = Table(include_str!("surveyed/releases.tsv"));
const NEWEST_KNOWN_ETCD: u32 = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    Kubelet,
    ApiServer,
    ControllerManager,
    Scheduler,
    Proxy,
    Etcd,
}

impl Program {
    pub const ALL: [Self; 6] =
        [Self::Kubelet, Self::ApiServer, Self::ControllerManager, Self::Scheduler, Self::Proxy, Self::Etcd];
    pub const KUBERNETES: [Self; 5] =
        [Self::Kubelet, Self::ApiServer, Self::ControllerManager, Self::Scheduler, Self::Proxy];

    /// Its name in `extra_args` and in the tables.
    pub fn key(self) -> &'static str {
        match self {
            Self::Kubelet => "kubelet",
            Self::ApiServer => "apiserver",
            Self::ControllerManager => "controller_manager",
            Self::Scheduler => "scheduler",
            Self::Proxy => "proxy",
            Self::Etcd => "etcd",
        }
    }

    /// The name of its binary.
    pub fn name(self) -> &'static str {
        match self {
            Self::ApiServer => "kube-apiserver",
            Self::ControllerManager => "kube-controller-manager",
            Self::Scheduler => "kube-scheduler",
            Self::Proxy => "kube-proxy",
            Self::Kubelet | Self::Etcd => self.key(),
        }
    }

    /// A minor of this program as messages name it: `v1.34`, or `v3.5` for etcd.
    pub fn minor_name(self, minor: u32) -> String {
        format!("v{}.{minor}", if self == Self::Etcd { 3 } else { 1 })
    }

    /// The last minor that the tables say anything about.
    pub fn newest_known(self) -> u32 {
        if self == Self::Etcd { NEWEST_KNOWN_ETCD } else { NEWEST_KNOWN_MINOR }
    }

    /// The last minor whose validation code and names were read. What they refuse gets only a warning after it.
    pub fn last_read(self) -> u32 {
        if self == Self::Etcd { 6 } else { 36 }
    }

    /// The releases of which a binary was asked, oldest first.
    pub fn surveyed(self) -> impl Iterator<Item = Release> {
        let rows = SURVEYED.find(&[if self == Self::Etcd { "etcd" } else { "kubernetes" }]);
        rows.filter_map(|[_, minor, patch]| Some(Release { minor: minor.parse().ok()?, patch: patch.parse().ok()? }))
    }

    pub fn is_surveyed(self, minor: u32) -> bool {
        self.surveyed().any(|release| release.minor == minor)
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A release of Kubernetes 1 or of etcd 3.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    pub minor: u32,
    pub patch: u32,
}

impl Release {
    /// For an etcd whose tag is no version. It counts as newer than any that is known.
    pub const UNKNOWN: Self = Self { minor: u32::MAX, patch: 0 };

    /// From an image's tag, such as `v1.34.3` for Kubernetes, and `v3.3.20` or `3.6.5-0` for etcd.
    pub fn parse(program: Program, tag: &str) -> Option<Self> {
        let version = match program {
            Program::Etcd => Version::parse(&format!("v1.{}", tag.trim_start_matches('v').strip_prefix("3.")?)),
            _ => Version::parse(tag),
        };
        version.map(|version| version.release())
    }
}

impl Version {
    pub fn release(&self) -> Release {
        Release { minor: self.minor, patch: self.patch }
    }
}
