//! Whether anybody can log in to the machines. Only `check` asks, since a cluster boots and runs without a login.

use std::collections::HashMap;
use std::rc::Rc;

use crate::diagnostic::{Diagnostic, rules};
use crate::node::File;
use crate::params::{Machine, Params, Profile, Target};
use crate::text::joined;

rules! {
    /// No user has an SSH key or a password, and nothing in the config could add one. Allow it if your cloud provides
    /// the key. Only `check` has this rule.
    NO_LOGIN = ("no-login", Host, Warning);
}

/// A path, a unit's name or a kernel argument with one of these may let somebody in.
const IN_NAMES: [&str; 11] = [
    "ssh",
    "authorized_keys",
    "getty",
    "autologin",
    "debug-shell",
    "debug_shell",
    "/etc/shadow",
    "/etc/passwd",
    "/etc/pam.d/",
    "userdb",
    "sssd",
];

/// So may a script, a unit, a pod or a template with one of these.
const IN_TEXT: [&str; 11] = [
    "authorized_keys",
    "authorizedkeys",
    "ssh-key",
    "sshkey",
    "ssh-import-id",
    "sshd",
    "--ssh",
    "chpasswd",
    "usermod",
    "autologin",
    "teleport",
];

/// How many pools and nodes the warning names.
const MOST_NAMED: usize = 5;

fn has_any(text: &str, signs: &[&str]) -> bool {
    let text = text.to_ascii_lowercase();
    signs.iter().any(|sign| text.contains(sign))
}

/// `overrides` has the text of the user's templates.
pub fn missing_login<'a>(params: &Params, mut overrides: impl Iterator<Item = &'a str>) -> Option<Diagnostic> {
    let cluster = &params.cluster;
    let mut addons = params.manifests.iter().flat_map(|manifest| &manifest.files).filter_map(|file| file.text());
    // Magnum gives its servers the cluster's key pair.
    if cluster.format == Target::Magnum
        || params.uses_magnum()
        || (cluster.format.is_stack() && params.cloud.ssh_key_name.as_ref().is_some_and(|name| !name.is_empty()))
        || overrides.any(|text| has_any(text, &IN_TEXT))
        || addons.any(|text| has_any(text, &["authorized_keys"]))
    {
        return None;
    }
    let mut judged = HashMap::new();
    let all = params.rendered();
    let closed: Vec<&Machine> = all.iter().copied().filter(|machine| !is_open(&machine.profile, &mut judged)).collect();
    let first = closed.first()?;
    let is_everywhere = closed.len() == all.len();
    let whom = if is_everywhere { "any node".to_owned() } else { named(&closed, &all) };
    let own_place = || if is_everywhere { params.place("nodes") } else { first.place.as_ref() };
    let place = first.profile.place(&["ssh_authorized_keys"]).or_else(own_place).or(params.place("kube_version"));
    let or = if cluster.format.is_stack() { " or name a Nova key pair in `ssh_key_name`" } else { "" };
    let help = format!(
        "add your public key to `ssh_authorized_keys`{or}; if keys arrive in another way, add `no-login` to `allow`"
    );
    let message = format!("nobody can log in to {whom}: no user has an SSH key or a password");
    Some(Diagnostic::warning(message).rule(NO_LOGIN).at(place).help(help))
}

/// Whether anything in `profile` lets somebody in, or could. `judged` has the answer for each file seen so far.
fn is_open(profile: &Profile, judged: &mut HashMap<*const File, bool>) -> bool {
    let settings = &profile.settings;
    let has_shell = |name: &str| {
        let shell = settings.users.get(name).and_then(|user| user.shell.as_deref());
        !shell.is_some_and(|shell| shell.ends_with("/nologin") || shell.ends_with("/false"))
    };
    let mut users = settings.users.iter().filter(|(name, _)| has_shell(name)).map(|(_, user)| user);
    let mut enabled = profile.units.iter().filter(|unit| unit.spec.enabled == Some(true));
    let ignition = &settings.ignition;
    let stored = ["files", "links"].into_iter().filter_map(|kind| ignition["storage"][kind].as_array());
    (!settings.ssh_authorized_keys.is_empty() && has_shell("core"))
        || users.any(|user| !user.ssh_authorized_keys.is_empty() || user.password_hash.is_some())
        // sshd alone has nobody to let in.
        || enabled.any(|unit| !unit.name.starts_with("sshd.") && has_any(&unit.name, &IN_NAMES))
        || settings.kernel_arguments.iter().any(|argument| has_any(argument, &IN_NAMES))
        || settings.system_extensions.values().any(|extension| extension.url.is_some())
        || ignition["ignition"]["config"]["merge"].as_array().is_some_and(|configs| !configs.is_empty())
        || stored.flatten().filter_map(|entry| entry["path"].as_str()).any(|path| has_any(path, &IN_NAMES))
        || profile.files.iter().any(|file| *judged.entry(Rc::as_ptr(file)).or_insert_with(|| may_let_in(file)))
}

fn may_let_in(file: &File) -> bool {
    // `check` does not read a secret, so it cannot tell what such a program does.
    let is_unread_program = file.is_declared_secret() && (file.unit().is_some() || file.mode & 0o111 != 0);
    is_unread_program || has_any(&file.path, &IN_NAMES) || file.text().is_some_and(|text| has_any(text, &IN_TEXT))
}

/// `closed` by name, with a pool in place of its nodes if it has no others.
fn named(closed: &[&Machine], all: &[&Machine]) -> String {
    let mut open_in_pool = HashMap::new();
    all.iter().for_each(|machine| *open_in_pool.entry(machine.pool()).or_insert(0) += 1);
    closed.iter().for_each(|machine| *open_in_pool.entry(machine.pool()).or_insert(0) -= 1);
    let name = |machine: &&Machine| match machine.pool() {
        Some(pool) if open_in_pool.get(&Some(pool)) == Some(&0) => format!("the pool {pool}"),
        _ => machine.name.clone(),
    };
    let names: indexmap::IndexSet<String> = closed.iter().map(name).collect();
    let shown = joined(names.iter().take(MOST_NAMED), ", ");
    match names.len().saturating_sub(MOST_NAMED) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
