//! How the API server's flags and its neighbours follow the user's flags.

use super::{BETA_POLICIES, needs_beta_policies, policies};
use crate::components::Name;
use crate::components::model::{CommandLine, Facts, Setup, settings_in};
use crate::text::joined;

pub const ENABLE: &str = "enable-admission-plugins";
pub const DISABLE: &str = "disable-admission-plugins";

pub fn adapt(setup: &Setup, line: &mut CommandLine) {
    policies::adapt(&setup.facts, line);
    line.withdraw_for("authorization-config", &["authorization-mode"]);
    line.withdraw_for("admission-control", &[ENABLE, DISABLE]);
    line.withdraw_for(
        "service-account-signing-endpoint",
        &["service-account-key-file", "service-account-signing-key-file"],
    );
    if !line.is_users("authorization-policy-file") && !line.items("authorization-mode").contains(&"ABAC") {
        line.remove("authorization-policy-file");
    }
    if line.is_users(DISABLE) && !line.is_users(ENABLE) {
        // A plugin that `admission_control_list` asks for stays, and the contradiction is reported.
        let asked = &setup.facts.given.admission_control_list;
        let stays = |plugin: &&str| !line.items(DISABLE).contains(plugin) || asked.iter().any(|name| name == plugin);
        match joined(line.items(ENABLE).into_iter().filter(stays), ",") {
            plugins if plugins.is_empty() => line.remove(ENABLE),
            plugins => drop(line.set(ENABLE, plugins)),
        }
    }
    if needs_beta_policies(&setup.facts) && !line.items("runtime-config").contains(&BETA_POLICIES) {
        let versions = joined(line.items("runtime-config").into_iter().chain([BETA_POLICIES]), ",");
        line.replace("runtime-config", versions);
    }
    let etcd = setup.part(Name::Etcd).line.as_ref();
    if let Some(url) =
        etcd.and_then(crate::components::etcd::moved_local_url).filter(|_| !line.is_users("etcd-servers"))
    {
        line.set("etcd-servers", url);
    }
}

/// Whether a client with no credentials can ask for the API server's health.
pub fn answers_anyone(facts: &Facts, line: &CommandLine) -> bool {
    // The file may limit anonymous requests to some paths, and a review cannot tell if it is a secret.
    let may_limit = line.text("authentication-config").is_some_and(|path| {
        let file = facts.users_file(path).filter(|file| !file.is_declared_secret());
        file.and_then(settings_in).is_none_or(|settings| settings.get("anonymous").is_some())
    });
    // RBAC grants it. With AlwaysAllow, the API server turns anonymous requests off.
    let (_, modes) = authorizers_in_force(facts, line);
    let is_granted = modes.iter().any(|mode| mode == "RBAC") && !modes.iter().any(|mode| mode.starts_with("Always"));
    line.switch("anonymous-auth") != Some(false) && !may_limit && is_granted
}

/// The flag that chooses the authorisers, and their types as far as a review can see them.
pub fn authorizers_in_force(facts: &Facts, line: &CommandLine) -> (&'static str, Vec<String>) {
    let Some(path) = line.text("authorization-config") else {
        return ("authorization-mode", line.items("authorization-mode").into_iter().map(str::to_owned).collect());
    };
    let settings = facts.users_file(path).filter(|file| !file.is_declared_secret()).and_then(settings_in);
    let authorizers = settings.iter().flat_map(|settings| settings.items_of("authorizers"));
    ("authorization-config", authorizers.filter_map(|it| it.text_of("type")).map(str::to_owned).collect())
}
