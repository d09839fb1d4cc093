//! What a machine is given, in no particular format.

use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::layout::{DISK_UNIT_START, disk_unit};
pub use crate::layout::{POD_DIRECTORY, UNIT_DIRECTORY};
use crate::source::Span;

/// The last line of a file that is closed to other users for hardening alone.
pub const NO_SECRET: &str = "# Root only; no secret\n";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeConfig {
    /// Sorted by path. Units and drop-ins are files under [`UNIT_DIRECTORY`]. Nodes share the files that they have in common.
    pub files: Vec<Rc<File>>,
    pub system: Rc<System>,
}

/// All that is not a file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct System {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub units: BTreeMap<String, UnitState>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub users: BTreeMap<String, User>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kernel_arguments: Vec<String>,
    /// What this model has no place for, in the terms of the format that it came from or is meant for.
    #[serde(skip_serializing_if = "serde_json::Map::is_empty")]
    pub other: serde_json::Map<String, serde_json::Value>,
}

impl System {
    /// Whether `unit` prepares or mounts a disk of `mounts`. Only a boot may start or stop such a unit: a running
    /// program would lose its files.
    pub fn is_disk_unit(&self, unit: &str) -> bool {
        unit.starts_with(DISK_UNIT_START) || (unit.ends_with(".mount") && self.units.contains_key(&disk_unit(unit)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum UnitState {
    Enabled,
    Disabled,
    Masked,
}

impl UnitState {
    pub fn from_switches(mask: Option<bool>, enabled: Option<bool>) -> Option<Self> {
        if mask == Some(true) {
            Some(Self::Masked)
        } else {
            enabled.map(|enabled| if enabled { Self::Enabled } else { Self::Disabled })
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::Enabled, Self::Disabled, Self::Masked].into_iter().find(|state| state.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Enabled => "enabled",
            Self::Disabled => "disabled",
            Self::Masked => "masked",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct User {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ssh_authorized_keys: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shell: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password_hash: Option<String>,
}

#[derive(Clone)]
pub struct File {
    pub path: String,
    pub content: Vec<u8>,
    pub mode: u32,
    /// `user:group`, or `None` for root.
    pub owner: Option<String>,
    pub provenance: Provenance,
}

/// Where a file came from. None of this reaches the machine.
#[derive(Clone, Default)]
pub struct Provenance {
    /// The parameter, override or entry of user data that gave the file.
    pub place: Option<Span>,
    pub template: Option<&'static str>,
    pub maker: Maker,
    /// Whether it is or holds a secret.
    pub secret: bool,
    pub claim: Claim,
    /// The API server reads tokens or passwords from it.
    pub has_api_logins: bool,
    /// A secret of the parameters is in it, so what was found there is no guess.
    pub has_secret_setting: bool,
}

/// What [`Provenance::secret`] rests on.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Claim {
    /// The parameters or the template say so. In a review, a secret's content is a placeholder from the start.
    #[default]
    Declared,
    /// kubekiln found it out. The content is real even in a review, which must ask `secrecy::for_review`.
    Inferred,
    /// The user said `secret: false`.
    Waived,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Maker {
    /// The file was read from user data or from a golden tree.
    #[default]
    Unknown,
    Component,
    /// The secrets bundle.
    Bundle,
    /// `files` or `units`.
    User,
    /// `addons.manifests`.
    UserAddon,
    /// The file lists the add-ons in their order.
    AddonPlan,
    /// The file lists what kubekiln owns on the node.
    Ledger,
}

impl File {
    pub fn new(path: impl Into<String>, content: impl Into<Vec<u8>>, mode: u32) -> Self {
        Self { path: path.into(), content: content.into(), mode, owner: None, provenance: Provenance::default() }
    }

    pub fn text(&self) -> Option<&str> {
        std::str::from_utf8(&self.content).ok()
    }

    /// Whether kubekiln rendered the file, as opposed to reading it from user data.
    pub fn is_rendered(&self) -> bool {
        self.provenance.maker != Maker::Unknown
    }

    /// Whether a review has a placeholder for all of its text.
    pub fn is_declared_secret(&self) -> bool {
        self.provenance.secret && self.provenance.claim != Claim::Inferred
    }

    pub fn is_world_readable(&self) -> bool {
        self.mode & 0o004 != 0
    }

    pub fn says_no_secret(&self) -> bool {
        self.content.ends_with(NO_SECRET.as_bytes())
    }

    /// For a file that may hold a secret after all.
    pub fn drop_no_secret(&mut self) {
        if self.says_no_secret() {
            self.content.truncate(self.content.len() - NO_SECRET.len());
        }
    }

    /// Its mode, as far as that tells whether it is a secret.
    pub fn telling_mode(&self) -> u32 {
        if self.says_no_secret() { self.mode | 0o044 } else { self.mode }
    }

    pub fn unit(&self) -> Option<(&str, Option<&str>)> {
        unit_at(&self.path)
    }
}

/// The unit that the file at `path` belongs to, and the name of the drop-in if it is one.
pub fn unit_at(path: &str) -> Option<(&str, Option<&str>)> {
    let name = path.strip_prefix(UNIT_DIRECTORY)?;
    let (unit, dropin) = match name.split_once(".d/") {
        Some((unit, dropin)) if dropin.ends_with(".conf") && !dropin.contains('/') => (unit, Some(dropin)),
        _ => (name, None),
    };
    is_unit_name(unit).then_some((unit, dropin))
}

pub fn is_unit_name(name: &str) -> bool {
    const TYPES: [&str; 11] =
        ["service", "socket", "timer", "target", "path", "mount", "automount", "swap", "slice", "scope", "device"];
    !name.contains('/') && name.rsplit_once('.').is_some_and(|(stem, kind)| !stem.is_empty() && TYPES.contains(&kind))
}

/// An owner in the form that [`File::owner`] keeps.
pub fn owner(user: &str, group: &str) -> Option<String> {
    let name = |name| if matches!(name, "" | "0") { "root" } else { name };
    Some(format!("{}:{}", name(user), name(group))).filter(|owner| owner != "root:root")
}

/// The same, from `user` or `user:group`.
pub fn parse_owner(text: &str) -> Option<String> {
    let (user, group) = text.split_once(':').unwrap_or((text, ""));
    owner(user, group)
}

impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
            || (&self.path, self.mode, &self.owner, &self.content)
                == (&other.path, other.mode, &other.owner, &other.content)
    }
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:04o} {:?} ({} bytes)", self.path, self.mode, self.owner, self.content.len())
    }
}

impl NodeConfig {
    pub fn new(mut files: Vec<Rc<File>>, system: Rc<System>) -> Self {
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Self { files, system }
    }

    pub fn file(&self, path: &str) -> Option<&Rc<File>> {
        self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok().map(|at| &self.files[at])
    }

    pub fn holds_secrets(&self) -> bool {
        self.files.iter().any(|file| file.provenance.secret)
            || self.system.users.values().any(|user| user.password_hash.is_some())
            || !self.system.other.is_empty()
    }
}

/// `number`, if it is one of the modes that files usually have.
pub fn usual_mode(number: u32) -> Option<u32> {
    [0o400, 0o440, 0o444, 0o500, 0o555, 0o600, 0o640, 0o644, 0o660, 0o664, 0o700, 0o750, 0o755]
        .contains(&number)
        .then_some(number)
}
