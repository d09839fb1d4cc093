//! API versions that Kubernetes has stopped serving, or does not serve yet.

pub struct Removal {
    pub minor: u32,
    pub successor: Option<&'static str>,
}

/// The removal of `kind` from `api_version`, if it has happened by 1.`minor`.
pub fn removal(api_version: &str, kind: &str, minor: u32) -> Option<Removal> {
    let [_, _, removed, successor] =
        super::table::Table(include_str!("apis.tsv")).rows().find(|row| row[0] == api_version && row[1] == kind)?;
    let removed = removed.parse().ok().filter(|removed| *removed <= minor)?;
    // The successor may be gone as well.
    let successor = Some(successor).filter(|successor| *successor != "-");
    let successor = successor.and_then(|next| removal(next, kind, minor).map_or(Some(next), |later| later.successor));
    Some(Removal { minor: removed, successor })
}

/// The first minor of 1.x that serves `kind` in `api_version`, for the stable versions that came after 1.5.
pub fn arrival(api_version: &str, kind: &str) -> Option<u32> {
    Some(match (api_version, kind) {
        ("rbac.authorization.k8s.io/v1", _) => 8,
        ("apps/v1", _) => 9,
        ("apiregistration.k8s.io/v1", _) => 10,
        ("scheduling.k8s.io/v1" | "coordination.k8s.io/v1", _) => 14,
        ("apiextensions.k8s.io/v1", _) => 16,
        ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration") => 16,
        ("storage.k8s.io/v1", "CSIDriver") => 18,
        ("networking.k8s.io/v1", "Ingress" | "IngressClass") => 19,
        ("node.k8s.io/v1", _) => 20,
        ("policy/v1", _) | ("batch/v1", "CronJob") => 21,
        ("autoscaling/v2", _) => 23,
        ("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy" | "ValidatingAdmissionPolicyBinding") => 30,
        _ => return None,
    })
}
