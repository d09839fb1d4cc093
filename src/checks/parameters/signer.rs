//! Whether the signer of certificates, and each registry, has the credentials that it needs.

use crate::diagnostic::{Diagnostic, rules};
use crate::params::{Params, Signer, Target};

rules! {
    /// Credentials or settings that do not fit the signer in `certificates`.
    pub SIGNER = ("signer", Cluster, Error);
    /// `tls_disabled` is set.
    NO_TLS = ("no-tls", Cluster, Warning);
}

const MAGNUM_CREDENTIALS: [&str; 6] =
    ["magnum_url", "auth_url", "cluster_uuid", "trustee_user_id", "trustee_password", "trust_id"];
const SHARED_KEYS: [&str; 2] = ["service_account_key", "encryption_key"];

pub fn credentials(params: &Params, found: &mut Vec<Diagnostic>) {
    let cluster = &params.cluster;
    for (host, _) in
        cluster.registries.iter().filter(|(_, registry)| registry.username.is_some() != registry.password.is_some())
    {
        let error = Diagnostic::error(format!("{host} needs both `username` and `password`"));
        found.push(error.at(params.tree.key_place(&["registries", host])).help("give both, or neither"));
    }
    if cluster.tls_disabled {
        let warning =
            Diagnostic::warning("with `tls_disabled`, whoever reaches a master controls the cluster").rule(NO_TLS);
        return found.push(warning.at(params.place("tls_disabled")));
    }
    let is_unset = |key: &&str| params.tree.get(key).is_none();
    let signer_place = params.place("certificates").or(params.place("magnum_url"));
    if cluster.certificates == Signer::Local {
        if cluster.format == Target::Magnum {
            let error = Diagnostic::error("every cluster of a Magnum driver would share the CAs of one secrets bundle");
            found.push(error.at(signer_place).help("remove this: a driver's certificates come from Magnum"));
        }
        for key in SHARED_KEYS.iter().filter(|key| !is_unset(key)) {
            let error = Diagnostic::error(format!("with `certificates: local`, `{key}` comes from the secrets bundle"));
            found.push(error.at(params.tree.key_place(&[key])).help("remove it, or put it in the bundle"));
        }
        return;
    }
    // A stack gets its credentials when it is created, and makes its own keys.
    if cluster.format.is_stack() {
        return;
    }
    let missing: Vec<&str> = MAGNUM_CREDENTIALS.into_iter().filter(is_unset).collect();
    if !missing.is_empty() {
        let error = Diagnostic::error(format!("Magnum cannot sign certificates without {}", missing.join(", ")));
        found.push(error.at(signer_place).help("add them, or set `certificates: local`"));
    }
    let needed = if params.is_classic() { &SHARED_KEYS[..1] } else { &SHARED_KEYS };
    for key in needed.iter().filter(|key| is_unset(key) && params.masters().count() > 1) {
        let command = if *key == "encryption_key" { "openssl rand -base64 32" } else { "openssl genrsa 2048" };
        let error = Diagnostic::error(format!("several masters must share one `{key}`")).at(signer_place);
        found.push(error.help(format!("make one with `{command}`, and give it as `{key}: {{file: PATH}}`")));
    }
}
