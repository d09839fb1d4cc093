//! The part of a plan for accounts.

use std::collections::BTreeSet;

use super::record::{LEDGERS, Record};
use super::system::{USERS, add};
use super::{Need, NodeStep, Plan, Proof};
use crate::node::{NodeConfig, User};

/// The system gives these their groups too, so none is taken from them.
const SYSTEM_ACCOUNTS: [&str; 2] = ["core", "root"];

pub(super) fn plan(old: &NodeConfig, new: &NodeConfig, plan: &mut Plan) {
    let (before, after) = (&old.system.users, &new.system.users);
    let none = User::default();
    for name in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
        let (had, wanted) = (before.get(name).unwrap_or(&none), after.get(name).unwrap_or(&none));
        let is_listed = |what: &str| Record(old).lines(&LEDGERS).any(|line| line.split_once(' ') == Some((what, name)));
        let mut notes = Vec::new();
        let mut resets = false;
        for (what, has, keeps) in [
            ("shell", had.shell.is_some(), wanted.shell.is_some()),
            ("password", had.password_hash.is_some(), wanted.password_hash.is_some()),
        ] {
            resets |= !keeps && is_listed(what);
            // Before 0.3.0 a node did not list them, so they may as well have been set by hand.
            if has && !keeps && !is_listed(what) && after.contains_key(name) {
                notes.push(format!("{name} keeps the {what} that an earlier release of kubekiln set"));
            }
        }
        if SYSTEM_ACCOUNTS.contains(&name.as_str()) {
            let kept = had.groups.iter().filter(|group| !wanted.groups.contains(group));
            notes.extend(
                kept.map(|group| format!("{name} stays in the group {group}, which the system may have given it")),
            );
        } else if !after.contains_key(name) {
            notes.push(format!("the account {name} and its files stay, with no key, password or group"));
        }
        if !notes.is_empty() {
            plan.causes.entry(USERS.to_owned()).or_default().notes.extend(notes);
        }
        if before.contains_key(name) && after.contains_key(name) && fulfils(name, had, wanted) && !resets {
            continue;
        }
        // useradd gives each user a group of their own name.
        plan.needs.extend(wanted.groups.iter().filter(|group| !after.contains_key(*group)).cloned().map(Need::Group));
        add(plan, USERS, NodeStep::UpdateUser(name.clone()));
        plan.proofs.insert(Proof::Login);
    }
}

/// A shell or password that the config does not name is none of its business.
pub(super) fn fulfils(name: &str, had: &User, wanted: &User) -> bool {
    let keys = |user: &User| BTreeSet::from_iter(user.ssh_authorized_keys.iter().map(|line| without_comment(line)));
    keys(had) == keys(wanted)
        && wanted.groups.iter().all(|group| had.groups.contains(group))
        && (SYSTEM_ACCOUNTS.contains(&name) || had.groups.iter().all(|group| wanted.groups.contains(group)))
        && (wanted.shell.is_none() || wanted.shell == had.shell)
        && (wanted.password_hash.is_none() || wanted.password_hash == had.password_hash)
}

/// Flatcar's `update-ssh-keys` cuts a comment short. In base64, every public key begins with the same four letters.
fn without_comment(line: &str) -> String {
    let words: Vec<&str> = line.split_whitespace().collect();
    let end = words.iter().position(|word| word.starts_with("AAAA")).map_or(words.len(), |key| key + 1);
    words[..end].join(" ")
}
