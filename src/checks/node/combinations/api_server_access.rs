//! The API server's certificates, authentication and authorisation.

use super::{FIRST_CURRENT, Judge};
use crate::checks::node::shared_rules::FLAG_NEEDS;
use crate::diagnostic::Diagnostic;

const WEBHOOK: &str = "authorization-webhook-config-file";

pub fn check(judge: &mut Judge) {
    authorization(judge);
    if judge.minor < FIRST_CURRENT {
        judge.together("oidc-issuer-url", "oidc-client-id");
        return;
    }
    judge.together("tls-cert-file", "tls-private-key-file");
    client_pair(judge, ["kubelet-client-certificate", "kubelet-client-key"], "kubelets");
    client_pair(judge, ["proxy-client-cert-file", "proxy-client-key-file"], "aggregated APIs");
    service_accounts(judge);
    openid_connect(judge);
}

/// The API server starts with half of such a pair, and uses neither half.
fn client_pair(judge: &mut Judge, [certificate, key]: [&str; 2], peers: &str) {
    for flags in [[certificate, key], [key, certificate]] {
        if judge.is_empty(flags[0]) && judge.is_set(flags[1]) {
            let message = format!("without `--{}`, kube-apiserver has no certificate to show to {peers}", flags[0]);
            let warning = Diagnostic::warning(message).help(format!("give both `{certificate}` and `{key}`"));
            judge.findings.add_for_flags(FLAG_NEEDS, judge.invocation, &flags, warning);
        }
    }
}

/// The flags on the command line whose names begin with `start`.
fn given<'a>(judge: &Judge<'a, '_>, start: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
    judge.invocation.flags.iter().map(|flag| flag.name.as_str()).filter(move |name| name.starts_with(start))
}

fn has_repeats(items: &[String]) -> bool {
    items.iter().enumerate().any(|(at, item)| items[..at].contains(item))
}

fn service_accounts(judge: &mut Judge) {
    judge.require("service-account-issuer");
    if has_repeats(&judge.items("service-account-issuer").unwrap_or_default()) {
        judge.refuse_value("service-account-issuer", &[], "name each issuer once");
    }
    let signer = "service-account-signing-endpoint";
    for flag in ["service-account-key-file", "service-account-signing-key-file"] {
        if judge.has(signer) && !judge.is_empty(signer) {
            judge.excludes(signer, flag);
        } else {
            judge.require(flag);
        }
    }
    if judge.is_set(signer) {
        judge.needs_gate(signer, "ExternalServiceAccountTokenSigner");
    }
}

fn openid_connect(judge: &mut Judge) {
    let file = "authentication-config";
    let first = given(judge, "oidc-").next();
    let own_issuers = judge.items("service-account-issuer").unwrap_or_default();
    let is_own = judge.value("oidc-issuer-url").is_some_and(|issuer| own_issuers.iter().any(|own| own == issuer));
    if is_own && judge.has("oidc-issuer-url") && judge.minor > FIRST_CURRENT {
        let help = "write the provider's URL, which cannot be the cluster's own `service-account-issuer`";
        judge.refuse_value("oidc-issuer-url", &["service-account-issuer"], help);
    }
    if judge.is_set(file) {
        judge.needs_gate(file, "StructuredAuthenticationConfiguration");
        first.into_iter().for_each(|flag| judge.conflict(file, flag));
    } else if let Some(flag) = first.filter(|_| judge.is_empty(file)) {
        let required = ["oidc-issuer-url", "oidc-client-id"];
        if let Some(missing) = required.into_iter().find(|flag| judge.is_empty(flag)) {
            let message = format!("with any `--oidc-` flag, `--{missing}` is required");
            let help = "set both `oidc-issuer-url` and `oidc-client-id`, or remove every `oidc-` flag";
            judge.refuse(FLAG_NEEDS, &[flag, missing], message, help);
        }
    }
}

fn authorization(judge: &mut Judge) {
    let [file, mode] = ["authorization-config", "authorization-mode"];
    if judge.has(file) && !judge.is_empty(file) {
        judge.needs_gate(file, "StructuredAuthorizationConfiguration");
        for flag in given(judge, mode).chain(given(judge, "authorization-webhook-")) {
            judge.conflict(file, flag);
        }
        return;
    }
    let Some(modes) = judge.items(mode) else { return };
    if has_repeats(&modes) {
        judge.refuse_value(mode, &[], "name each mode once");
    }
    for (name, flag) in [("ABAC", "authorization-policy-file"), ("Webhook", WEBHOOK)] {
        if modes.iter().any(|mode| mode == name) {
            judge.because(mode, &format!("the authorisation mode `{name}`"), flag);
        } else if judge.is_set(flag) {
            let message = format!("`--{flag}` needs `{name}` in `--{mode}`");
            judge.refuse(
                FLAG_NEEDS,
                &[flag, mode],
                message,
                format!("add `{name}` to `{mode}`, or set `{flag}: null`"),
            );
        }
    }
}
