//! The user's files that would let nodes reboot together.

use crate::components::model::{CommandLine, Setup};
use crate::components::reboots::{answers_zincati, takes_turns};
use crate::diagnostic::{Diagnostic, rules};

rules! {
    /// A file of yours lets nodes reboot without the lock, or while reboots are off.
    REBOOT_TOGETHER = ("reboot-together", Host, Warning);
}

/// The user's files that sort after kubekiln's can hand the reboots back to the system.
pub fn check(Setup { facts, .. }: &Setup, _: &CommandLine, found: &mut Vec<Diagnostic>) {
    if !takes_turns(facts) && !answers_zincati(facts) {
        return;
    }
    let last = if takes_turns(facts) { "91-kubekiln-lock.toml" } else { "90-kubekiln.toml" };
    let takes_over = |path: &str, text: &str| match path.strip_prefix("/etc/zincati/config.d/") {
        Some(name) => name > last && text.contains("strategy") && !text.contains("fleet_lock"),
        None => path.starts_with("/etc/systemd/system/locksmithd.service.d/") && text.contains("ExecStart="),
    };
    for file in facts.profile.files.iter().filter(|file| takes_over(&file.path, file.text().unwrap_or_default())) {
        let warning = Diagnostic::warning(format!("with {}, nodes may reboot into an update together", file.path));
        let help = "remove it; with `reboot_strategy: reboot` nodes take turns, and `reboot_window` limits when";
        found.push(warning.rule(REBOOT_TOGETHER).at(file.provenance.place.as_ref()).help(help));
    }
}
