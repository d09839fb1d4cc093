use std::fmt;
use std::ops::RangeInclusive;

use serde::Deserialize;

const CLASSIC_MINORS: RangeInclusive<u32> = 5..=18;
pub const FIRST_CURRENT_MINOR: u32 = 29;
/// The last release in the flag and API tables.
pub const NEWEST_KNOWN_MINOR: u32 = 37;

/// What the docs call the classic and the current stack. In the code, "stack" means a Heat stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Generation {
    /// Container Linux, hyperkube, Docker.
    Classic,
    /// Flatcar or Fedora CoreOS, release binaries, containerd.
    Current,
}

impl Generation {
    pub fn name(self) -> &'static str {
        match self {
            Self::Classic => "classic",
            Self::Current => "current",
        }
    }
}

/// A release of Kubernetes 1, such as `v1.9.6_coreos.0`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Version {
    pub minor: u32,
    pub patch: u32,
    suffix: String,
}

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        let (minor, rest) = text.strip_prefix("v1.")?.split_once('.')?;
        let (patch, suffix) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
        Some(Self { minor: minor.parse().ok()?, patch: patch.parse().ok()?, suffix: suffix.to_owned() })
    }

    pub fn with_minor(&self, minor: u32) -> Self {
        Self { minor, ..self.clone() }
    }

    /// The version as an image tag, which cannot hold `+`.
    pub fn tag(&self) -> String {
        self.to_string().replace('+', "_")
    }

    pub fn generation(&self) -> Option<Generation> {
        match self.minor {
            minor if CLASSIC_MINORS.contains(&minor) => Some(Generation::Classic),
            FIRST_CURRENT_MINOR.. => Some(Generation::Current),
            _ => None,
        }
    }

    pub fn is_coreos_build(&self) -> bool {
        self.suffix.contains("coreos")
    }

    /// Whether Kubernetes itself would publish this version: it has no suffix, or that of a pre-release.
    pub fn is_upstream(&self) -> bool {
        self.suffix.is_empty() || ["-alpha.", "-beta.", "-rc."].iter().any(|stage| self.suffix.starts_with(stage))
    }

    pub fn has_taints(&self) -> bool {
        self.minor >= 6
    }

    pub fn has_aggregation(&self) -> bool {
        self.minor >= 7
    }

    /// Earlier kubelets ignore the server in their kubeconfig unless told otherwise.
    pub fn kubelet_trusts_kubeconfig(&self) -> bool {
        self.minor >= 8
    }

    pub fn has_stable_rbac(&self) -> bool {
        self.minor >= 8
    }

    pub fn has_stable_apps_api(&self) -> bool {
        self.minor >= 9
    }

    pub fn has_default_admission_plugins(&self) -> bool {
        self.minor >= 10
    }

    /// Later API servers always serve TLS on some port.
    pub fn can_close_secure_port(&self) -> bool {
        self.minor < 12
    }

    /// Earlier API servers must be told how many they are.
    pub fn counts_api_servers(&self) -> bool {
        self.minor >= 11
    }

    /// `hyperkube apiserver` became `hyperkube kube-apiserver`.
    pub fn has_long_hyperkube_names(&self) -> bool {
        self.minor >= 15
    }

    /// The kubelet exits if asked to give itself a label that belongs to Kubernetes.
    pub fn restricts_node_labels(&self) -> bool {
        self.minor >= 16
    }

    /// The hyperkube image holds separate binaries and no `/kubelet`.
    pub fn has_split_hyperkube(&self) -> bool {
        self.minor >= 17
    }

    /// Admission policies are on by default, and a pod's token names its node.
    pub fn has_admission_policies(&self) -> bool {
        self.minor >= 30
    }

    /// The feature gate `NodeSwap` is on by default.
    pub fn has_node_swap(&self) -> bool {
        self.minor >= 30
    }

    /// The newest `apiVersion` of an audit policy that the API server reads without a feature gate.
    pub fn audit_api(&self) -> Option<&'static str> {
        match self.minor {
            ..8 => None,
            8..12 => Some("audit.k8s.io/v1beta1"),
            12.. => Some("audit.k8s.io/v1"),
        }
    }

    /// How many minors a kubelet of this version may trail the API server.
    pub fn allowed_lag(&self) -> u32 {
        if self.minor >= 25 { 3 } else { 2 }
    }
}

impl TryFrom<String> for Version {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("not a Kubernetes version")
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v1.{}.{}{}", self.minor, self.patch, self.suffix)
    }
}
