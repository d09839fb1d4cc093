//! What a label looks like, and which a kubelet may give its own node.

pub const RESERVED_DOMAINS: [&str; 2] = ["kubernetes.io", "k8s.io"];
pub const ALLOWED_DOMAINS: [&str; 2] = ["node.kubernetes.io", "kubelet.kubernetes.io"];
pub const ALLOWED_KEYS: [&str; 10] = [
    "kubernetes.io/hostname",
    "kubernetes.io/os",
    "kubernetes.io/arch",
    "topology.kubernetes.io/zone",
    "topology.kubernetes.io/region",
    "beta.kubernetes.io/os",
    "beta.kubernetes.io/arch",
    "beta.kubernetes.io/instance-type",
    "failure-domain.beta.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region",
];

pub const RESERVED_HELP: &str =
    "use a domain of your own or node.kubernetes.io/, or set it with `kubectl label` once the node has joined";

pub fn is_reserved(key: &str) -> bool {
    let Some((domain, _)) = key.split_once('/') else { return false };
    let is_within =
        |parent: &&str| domain.strip_suffix(*parent).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    RESERVED_DOMAINS.iter().any(is_within) && !ALLOWED_DOMAINS.iter().any(is_within) && !ALLOWED_KEYS.contains(&key)
}

/// Whether a controller takes a taint of this key away once the node is set up.
pub fn is_start_up_taint(key: &str) -> bool {
    ["not-ready", "uninitialized", "unregistered"].iter().any(|end| key.ends_with(end))
}

pub fn is_key(key: &str) -> bool {
    let is_part = |part: &str| {
        is_word(part, |character| character == '-') && !part.contains(|character: char| character.is_ascii_uppercase())
    };
    let (domain, name) = key.split_once('/').unwrap_or(("any", key));
    domain.len() <= 253 && domain.split('.').all(is_part) && !name.is_empty() && is_value(name)
}

pub fn is_value(value: &str) -> bool {
    value.is_empty() || value.len() <= 63 && is_word(value, |character| "-_.".contains(character))
}

/// Letters and digits, with others only between them.
fn is_word(text: &str, may_be_between: impl Fn(char) -> bool) -> bool {
    let is_plain = |character: char| character.is_ascii_alphanumeric();
    text.starts_with(is_plain)
        && text.ends_with(is_plain)
        && text.chars().all(|character| is_plain(character) || may_be_between(character))
}
