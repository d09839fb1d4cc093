//! What a stack update does when a parameter changes. The templates, the review and `apply` all follow this.

use serde_json::Value;

use crate::layout::PKI_DIRECTORY;
use crate::params::shape::{Field, Update};
use crate::params::{PoolServers, ROOT, updates};
use crate::resolve::as_text;
use crate::secrets::{Bundle, Key};

/// Heat finds an immutable number that `--parameter` once gave as text different from itself, and refuses every later
/// update. A nested template gets its values parsed, so this one is immutable there instead. That is not safe for a
/// parameter that a condition reads: after the failed update, Heat's legacy engine forgets the conditional resource.
pub const IMMUTABLE_WHEN_NESTED: &str = "wait_condition_timeout";

/// Settings that are stack parameters only so that Heat compares them in an update.
pub const COMPARED_SETTINGS: [&str; 3] = ["os", "certificates", "dns_service_ip"];

/// Heat compares only the parameters that both templates have, so it would not refuse these on a stack from before them.
pub const UNKNOWN_TO_OLDER_STACKS: [&str; 6] = [
    "boot_volume_size",
    "etcd_volume_size",
    "nodes_affinity_policy",
    "config_drive",
    "master_lb_floating_ip_enabled",
    "octavia_provider",
];

/// Whether one of those has another value than its default.
pub fn is_in_use(value: &Value) -> bool {
    !["", "0", "false", "none"].contains(&as_text(value).as_str())
}

/// A parameter that every stack has had and none has used, and its value, which was empty in those older stacks. It is
/// immutable in templates that use any of [`UNKNOWN_TO_OLDER_STACKS`], so that Heat refuses them there.
pub const GENERATION: (&str, &str) = ("discovery_url", "unused");

/// The servers that the stack is to be without for now. Their ports and etcd's volumes stay.
pub const VACANT: &str = "vacant_servers";

/// A digest of the files that `apply --stack` sent last. Any other update with new files empties it.
pub const APPLIED: &str = "applied_files";

/// In rising order of consequence.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Nothing,
    NewServersOnly,
    InPlace,
    MinionsAdded,
    /// It is of the user's own templates.
    Unknown,
    MinionsRemoved,
    /// Only the templates of kubekiln 0.1.0 allow this.
    Unsafe,
    Refused,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Nothing => "nothing",
            Self::NewServersOnly => "new servers only",
            Self::InPlace => "changed in place",
            Self::MinionsAdded => "minions added",
            Self::Unknown => "unknown",
            Self::MinionsRemoved => "minions removed",
            Self::Unsafe => "unsafe",
            Self::Refused => "refused",
        }
    }
}

/// `None` for a secret file, and for a parameter of the user's own templates.
pub fn of(parameter: &str) -> Option<Update> {
    let declared = |fields: &[Field], name: &str| fields.iter().find(|field| field.heat_name() == name)?.shape.update;
    match (parameter, setting_of(parameter)) {
        (_, Some((_, setting))) => declared(&PoolServers::fields(), setting),
        ("os", _) => Some(Update::Refused("new servers would get the stack's image with another system's user data")),
        ("certificates", _) => Some(updates::OTHER_SIGNER),
        ("dns_service_ip", _) => Some(updates::LOSES_SERVICES),
        ("node_name_prefix", _) => Some(Update::Refused("running nodes and etcd's members cannot be renamed")),
        ("discovery_url" | APPLIED, _) => Some(Update::Nothing("no server or network uses it")),
        _ => declared(ROOT.fields(), parameter),
    }
}

/// Why `openstack stack update` cannot give an existing stack another value for this parameter, if it cannot.
pub fn refusal(parameter: &str) -> Option<&'static str> {
    if let Some(Update::Refused(reason) | Update::OnlyByApply(reason)) = of(parameter) { Some(reason) } else { None }
}

pub fn is_only_by_apply(parameter: &str) -> bool {
    matches!(of(parameter), Some(Update::OnlyByApply(_)))
}

/// Whether this secret file is a CA or a key that every master must have alike. A renewed token or leaf may differ.
pub fn is_shared_by_masters(path: &str) -> bool {
    let endings = ["ca.pem", "ca-key.pem", "service-account.key", "encryption.key"];
    path.strip_prefix(PKI_DIRECTORY).is_some_and(|name| endings.iter().any(|ending| name.ends_with(ending)))
}

/// Whether this file's key has ever been rotated. The stack must then take a new value, or new servers could not join.
pub fn is_rotated(path: &str, bundle: &Bundle) -> bool {
    path.strip_prefix(PKI_DIRECTORY).and_then(Key::of_file).is_some_and(|key| bundle.rotation(key).has_ever_begun())
}

/// The pool and the setting that a stack parameter stands for.
pub fn setting_of(parameter: &str) -> Option<(String, &'static str)> {
    let rest = parameter.strip_prefix("pool_")?;
    let pool_before = |field: &Field| Some(rest.strip_suffix(field.name)?.strip_suffix('_')?.replace('_', "-"));
    PoolServers::fields().iter().find_map(|field| Some((pool_before(field)?, field.name)))
}
