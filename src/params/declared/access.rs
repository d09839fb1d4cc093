//! Who may use the API, what their pods may do, and the record of what they did.

use indexmap::IndexMap;
use serde::Deserialize;
use strum::VariantNames;

use super::values::Secret;
use crate::params::rules::*;
use crate::params::shape::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Hardening {
    None,
    Cis,
}

fn pod_security_level() -> Shape {
    choice(&["privileged", "baseline", "restricted"]).default("privileged")
}

parameters! {
    pub struct Audit {
        /// What is recorded: the name of a ready policy, or your own.
        policy: AuditPolicy = record(AuditPolicy::fields()).shorthand("ready").one_of(),
        /// The log on each master. Its folder is mounted in the API server's pod.
        path: String = text(&LOG_FILE).default("/var/log/kubernetes/audit.log"),
        /// The size in megabytes at which the log is rotated.
        max_size: u32 = integer(1..=100_000).default("100"),
        /// How many rotated logs are kept. 0 keeps all.
        max_backups: u32 = integer(0..=100_000).default("10"),
        /// How many days they are kept. 0 sets no limit.
        max_age: u32 = integer(0..=100_000).default("30"),
    }

    pub struct AuditPolicy {
        /// A ready policy. None of them records the body of a Secret, a ConfigMap or a token.
        ready: Option<String> = choice(&["metadata", "request", "request-response"]).derived("`metadata`, unless you give your own"),
        /// A file with your own policy, relative to the file that names it.
        source: Option<String> = text(&LINE),
        /// The text of your own policy.
        content: Option<Secret> = text(&TEXT),
    }

    pub struct Oidc {
        /// The provider, exactly as the `iss` claim of its tokens spells it.
        issuer_url: String = text(&ISSUER).required(),
        /// The audience that tokens must be for.
        client_id: String = text(&LINE).required(),
        /// The CA of the provider's certificate. Unset, the host's CAs are trusted.
        ca: Option<String> = text(&CERTIFICATE),
        /// The claim that names the user. Unset, it is `sub`.
        username_claim: Option<String> = text(&LINE),
        /// Put before each user's name, or `-` for nothing. Unset, it is the issuer and `#`, except for the claim `email`.
        username_prefix: Option<String> = text(&LINE),
        /// The claim that lists the user's groups.
        groups_claim: Option<String> = text(&LINE),
        /// Put before each group's name. With `-` there is none, so the provider can grant `system:masters`.
        groups_prefix: Option<String> = text(&LINE).derived("`oidc:` with `groups_claim`, from v1.8"),
        /// Claims that a token must have, with their values.
        required_claims: IndexMap<String, String> = map(&CLAIM, text(&LINE)),
        /// The algorithms that tokens may be signed with. Unset, it is RS256.
        signing_algs: Vec<String> = list(text(&SIGNING_ALGORITHM)),
    }

    pub struct PodSecurity {
        /// Pods below this standard are refused.
        enforce: String = pod_security_level(),
        /// Whoever makes a pod below this standard is warned.
        warn: String = pod_security_level(),
        /// Pods below this standard are marked in the audit log.
        audit: String = pod_security_level(),
        /// The release whose standards apply.
        version: String = text(&STANDARD_VERSION).default("latest"),
        /// Namespaces that no standard applies to. `kube-system`, which has kubekiln's own pods, is always one.
        exempt_namespaces: Vec<String> = list(text(&NAMESPACE_NAME)),
        /// Users whose own pods no standard applies to.
        exempt_users: Vec<String> = list(text(&LINE)),
        /// Runtime classes that no standard applies to.
        exempt_runtime_classes: Vec<String> = list(text(&DOMAIN)),
    }
}

impl Oidc {
    /// The prefix that the API server is given. Unlike for users, it would put a `-` before each group's name.
    pub fn effective_groups_prefix(&self) -> Option<&String> {
        self.groups_prefix.as_ref().filter(|prefix| *prefix != "-")
    }
}

impl AuditPolicy {
    pub fn is_own(&self) -> bool {
        self.source.is_some() || self.content.is_some()
    }
}
