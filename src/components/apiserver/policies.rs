//! The flags and files for `audit`, `oidc` and `pod_security`, and what happens when the user's flags say otherwise.

use indexmap::IndexSet;
use serde_json::json;
use tera::Value;

use crate::components::model::{Arg, Ca, CommandLine, Facts, Items, Placement, Setup};
use crate::layout::AUDIT_POLICY;

const OIDC_CA: &str = "/etc/kubernetes/config/kubekiln-oidc-ca.pem";
pub const ADMISSION: &str = "/etc/kubernetes/config/kubekiln-admission.yaml";
pub const POD_SECURITY: &str = "/etc/kubernetes/config/kubekiln-pod-security.yaml";
pub const ADMISSION_FLAG: &str = "admission-control-config-file";

type Flags = fn(&Facts, &mut CommandLine);

/// Each parameter with the flags that it stands for.
pub const PARAMETERS: [(&str, Flags); 3] =
    [("audit", audit), ("oidc", oidc), ("kubelet_serving_certificates", kubelet_verification)];

pub fn files() -> [Placement; 4] {
    [
        Placement::file("common/audit-policy.yaml", AUDIT_POLICY).for_each(ready_audit_policy),
        Placement::file("common/oidc-ca.pem", OIDC_CA).for_each(|setup| {
            let ca = setup.facts.given.oidc.as_ref().and_then(|oidc| oidc.ca.as_ref());
            only(ca.map(|ca| json!(ca)))
        }),
        Placement::file("current/admission.yaml", ADMISSION).when(has_pod_security),
        Placement::file("current/pod-security.yaml", POD_SECURITY).when(has_pod_security).for_each(pod_security),
    ]
}

/// On the classic stack only an empty `pod_security` gets this far, and that asks for nothing.
fn has_pod_security(facts: &Facts) -> bool {
    facts.given.pod_security.is_some() && !facts.cluster.classic
}

/// One file with this `item`, or none.
fn only(item: Option<serde_json::Value>) -> Items {
    item.iter().map(|item| (String::new(), Value::from_serializable(item))).collect()
}

fn ready_audit_policy(Setup { facts, .. }: &Setup) -> Items {
    let policy = facts.given.audit.as_ref().map(|audit| &audit.policy).filter(|policy| !policy.is_own());
    only(policy.map(|policy| {
        json!({"name": policy.ready.as_deref().unwrap_or("metadata"), "api_version": facts.version().audit_api()})
    }))
}

fn pod_security(Setup { facts, .. }: &Setup) -> Items {
    // The API server exits on a name that is listed twice.
    fn once<'a>(first: Option<&'a str>, names: &'a [String]) -> Vec<&'a str> {
        first.into_iter().chain(names.iter().map(String::as_str)).collect::<IndexSet<_>>().into_iter().collect()
    }
    only(facts.given.pod_security.as_ref().map(|given| {
        json!({
            "levels": {"enforce": given.enforce, "warn": given.warn, "audit": given.audit},
            "version": given.version,
            "exemptions": {
                "namespaces": once(Some("kube-system"), &given.exempt_namespaces),
                "usernames": once(None, &given.exempt_users),
                "runtimeClasses": once(None, &given.exempt_runtime_classes),
            },
        })
    }))
}

pub fn flags(facts: &Facts, line: &mut CommandLine) {
    PARAMETERS.iter().for_each(|(_, flags)| flags(facts, line));
    if has_pod_security(facts) {
        line.reads(ADMISSION_FLAG, ADMISSION);
    }
}

fn audit(facts: &Facts, line: &mut CommandLine) {
    let Some(audit) = &facts.given.audit else { return };
    line.reads("audit-policy-file", AUDIT_POLICY).arg("audit-log-path", Arg::WritesFile(audit.path.clone()));
    line.set("audit-log-maxsize", audit.max_size).set("audit-log-maxbackup", audit.max_backups);
    line.set("audit-log-maxage", audit.max_age);
}

fn oidc(facts: &Facts, line: &mut CommandLine) {
    let Some(oidc) = &facts.given.oidc else { return };
    line.set("oidc-issuer-url", &oidc.issuer_url).set("oidc-client-id", &oidc.client_id);
    if oidc.ca.is_some() {
        line.reads("oidc-ca-file", OIDC_CA);
    }
    let algorithms = Some(oidc.signing_algs.join(",")).filter(|list| !list.is_empty());
    for (flag, value) in [
        ("oidc-username-claim", oidc.username_claim.as_ref()),
        ("oidc-username-prefix", oidc.username_prefix.as_ref()),
        ("oidc-groups-claim", oidc.groups_claim.as_ref()),
        ("oidc-groups-prefix", oidc.effective_groups_prefix()),
        ("oidc-signing-algs", algorithms.as_ref()),
    ] {
        if let Some(value) = value {
            line.set(flag, value);
        }
    }
    for (claim, value) in &oidc.required_claims {
        line.repeat("oidc-required-claim", format!("{claim}={value}"));
    }
}

fn kubelet_verification(facts: &Facts, line: &mut CommandLine) {
    if facts.given.kubelet_serving_certificates {
        line.trusts("kubelet-certificate-authority", Ca::Cluster);
    }
}

pub fn flags_of(facts: &Facts, flags: Flags) -> CommandLine {
    let mut line = CommandLine::new(facts);
    flags(facts, &mut line);
    line
}

/// The API server takes no `oidc-` flag beside this file. [`check`] reports that once, and not for each flag.
pub fn adapt(facts: &Facts, line: &mut CommandLine) {
    let ours = flags_of(facts, oidc);
    line.withdraw_for("authentication-config", &ours.args().map(|(flag, _)| flag).collect::<Vec<_>>());
}
