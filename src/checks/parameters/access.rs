//! Whether the release and the signer can do what `audit`, `oidc` and `kubelet_serving_certificates` ask.

use super::shared_rules::PATH;
use crate::diagnostic::common_rules::{UNUSED_PARAMETER, VERSION};
use crate::diagnostic::{Diagnostic, rules};
use crate::document::parse_yaml;
use crate::kubernetes::Version;
use crate::kubernetes::flags::accepts;
use crate::layout::{AUDIT_POLICY, ETCD_DATA, KUBELET_DATA, folder_of, is_shared_folder, is_within};
use crate::params::{Params, Profile, Role};
use crate::source::Source;

rules! {
    /// Settings contradict `audit`, `oidc` or `kubelet_serving_certificates`, or a prefix lets a name begin with
    /// `system:`.
    pub ACCESS = ("access", Cluster, Either);
}

/// The fields of `oidc` that the oldest API servers have no flag for.
const LATER_OIDC_FIELDS: [(&str, &str); 4] = [
    ("username_prefix", "oidc-username-prefix"),
    ("groups_prefix", "oidc-groups-prefix"),
    ("signing_algs", "oidc-signing-algs"),
    ("required_claims", "oidc-required-claim"),
];

/// Folders that do not last, or that the API server must not be able to write to.
const NOT_FOR_LOGS: [&str; 8] =
    ["/etc", "/opt/bin", "/opt/kubekiln", "/run", "/tmp", "/var/run", KUBELET_DATA, ETCD_DATA];

/// The master that can do least.
fn oldest_master(params: &Params) -> Option<&Profile> {
    let masters = params.profiles().into_iter().filter(|profile| profile.role == Role::Master);
    masters.min_by_key(|profile| &profile.settings.kube_version).map(AsRef::as_ref)
}

pub fn audit(params: &Params, found: &mut Vec<Diagnostic>) {
    let Some(audit) = &params.cluster.audit else { return };
    if audit.policy.ready.is_some() && audit.policy.is_own() {
        let error = Diagnostic::error("`audit.policy` is both a ready policy and your own");
        found.push(error.at(params.place_at(&["audit", "policy", "ready"])).help("keep one"));
    }
    found.extend(log_folder(params, &audit.path));
    let Some(master) = oldest_master(params) else { return };
    let version = &master.settings.kube_version;
    if version.audit_api().is_none() {
        let error = Diagnostic::error(format!("`audit` needs v1.8 or later, and the masters have {version}"));
        let help = "remove it; `extra_args.apiserver.audit-log-path` gives this release's log, which has no policy";
        found.push(error.rule(VERSION).at(params.tree.key_place(&["audit"])).help(help));
    } else if params.is_classic() {
        found.extend(own_policy_version(master, version));
    }
}

fn log_folder(params: &Params, path: &str) -> Option<Diagnostic> {
    let cluster = &params.cluster;
    let folder = folder_of(path);
    let is_reserved = is_shared_folder(folder)
        || NOT_FOR_LOGS.iter().chain([&cluster.kube_certs_path.as_str()]).any(|other| is_within(folder, other));
    let error = Diagnostic::error("the audit log needs a folder of its own that lasts and can be written to");
    let error = error.rule(PATH).at(params.place_at(&["audit", "path"]));
    (is_reserved || cluster.os.unwritable(path).is_some())
        .then(|| error.help("use one such as /var/log/kubernetes/audit.log"))
}

/// The rules for settings files know the current releases only, so this is checked here.
fn own_policy_version(master: &Profile, version: &Version) -> Option<Diagnostic> {
    let file = master.files.iter().find(|file| file.path == AUDIT_POLICY)?;
    let parsed = parse_yaml(&Source::new("", file.text()?)).ok()?;
    let given = parsed.documents.first().and_then(|(policy, _)| policy.text_of("apiVersion")).unwrap_or_default();
    let newest = version.audit_api()?;
    let is_read = [newest, "audit.k8s.io/v1beta1", "audit.k8s.io/v1alpha1"].contains(&given);
    let error = Diagnostic::error(format!("the API server of {version} cannot read this audit policy's `apiVersion`"));
    let error = error.rule(VERSION).at(file.provenance.place.as_ref());
    (!is_read).then(|| error.help(format!("write `apiVersion: {newest}` in the policy")))
}

pub fn oidc(params: &Params, found: &mut Vec<Diagnostic>) {
    let Some(oidc) = &params.cluster.oidc else { return };
    let place = |field| params.place_at(&["oidc", field]);
    if params.cluster.tls_disabled {
        let error = Diagnostic::error("with `tls_disabled` the API asks nobody to log in, so `oidc` would do nothing");
        found.push(error.at(params.tree.key_place(&["oidc"])).help("remove one of the two"));
    }
    if let Some(issuer) = oidc.issuer_url.strip_suffix("/.well-known/openid-configuration") {
        let error = Diagnostic::error("`oidc.issuer_url` is the provider's discovery document, not its issuer");
        found.push(error.at(place("issuer_url")).help(format!("write `{issuer}`; the API server adds the rest")));
    }
    if let Some(version) = oldest_master(params).map(|master| &master.settings.kube_version) {
        for (field, flag) in LATER_OIDC_FIELDS {
            if field == "groups_prefix" && oidc.effective_groups_prefix().is_none() {
                continue;
            }
            let first = (version.minor..).take(10).find(|minor| accepts("apiserver", flag, *minor));
            if let Some((place, first)) = place(field).zip(first.filter(|first| *first > version.minor)) {
                let message = format!("`oidc.{field}` needs v1.{first} or later, and the masters have {version}");
                found.push(Diagnostic::error(message).rule(VERSION).at(place).help("remove it, or upgrade"));
            }
        }
    }
    for (field, prefix) in [("username_prefix", &oidc.username_prefix), ("groups_prefix", &oidc.groups_prefix)] {
        // After the prefix `sys`, the provider only has to say `tem:masters`.
        if prefix.as_ref().is_some_and(|prefix| prefix.starts_with("system:") || "system:".starts_with(prefix)) {
            let warning = Diagnostic::warning(
                "with this prefix a name can begin with `system:`, and such names carry the rights of Kubernetes itself",
            );
            found.push(warning.at(place(field)).help("use a prefix such as `oidc:`"));
        }
    }
    if oidc.groups_prefix.is_some() && oidc.groups_claim.is_none() {
        let warning =
            Diagnostic::warning("without `oidc.groups_claim` users get no groups, so the prefix does nothing");
        found.push(warning.rule(UNUSED_PARAMETER).at(place("groups_prefix")).help("add `groups_claim: groups`"));
    }
}

pub fn serving_certificates(params: &Params, found: &mut Vec<Diagnostic>) {
    let cluster = &params.cluster;
    let (reason, help) = match () {
        _ if !cluster.kubelet_serving_certificates => return,
        _ if cluster.tls_disabled => ("with `tls_disabled` the cluster has no CA", "remove one of the two"),
        _ if params.is_classic() && params.masters_sign() => (
            "on container-linux all minions share one identity, so the masters cannot tell who asks",
            if params.is_driver() { "remove it" } else { "remove it, or have Magnum sign with `certificates: magnum`" },
        ),
        _ => return,
    };
    let error = Diagnostic::error(format!("`kubelet_serving_certificates` cannot work: {reason}"));
    found.push(error.at(params.place("kubelet_serving_certificates")).help(help));
}
