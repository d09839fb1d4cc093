//! kube-proxy's settings that other settings would defeat.

use super::shared_rules::UNMOUNTED_PATH;
use crate::components::model::{CommandLine, Setup};
use crate::components::proxy::{CONNECTION_TRACKING, setters};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::common_rules::SYSCTL;
use crate::params::Role;

pub fn check(Setup { facts, .. }: &Setup, line: &CommandLine, found: &mut Vec<Diagnostic>) {
    for (sysctl, flag) in CONNECTION_TRACKING {
        let is_kept =
            line.text(flag).is_some_and(|value| ["0", "0s"].contains(&value)) || line.text("config").is_some();
        if !is_kept && (facts.machine.master || facts.cluster.classic) && setters(facts, sysctl).any(|sets| sets) {
            let place = facts.params.profiles().into_iter().find_map(|profile| profile.place(&["sysctls", sysctl]));
            let warning =
                Diagnostic::warning(format!("kube-proxy sets `{sysctl}` to a value of its own when it starts"));
            let help = format!("set it for every node, or give kube-proxy `{flag}: 0`");
            found.push(warning.rule(SYSCTL).at(place).also(line.place(flag), "its own").help(help));
        }
    }
    let volumes = &facts.profile.settings.extra_volumes.proxy;
    let of_masters = &facts.params.role_model(Role::Master).profile.settings.extra_volumes.proxy;
    if !facts.cluster.classic && volumes.keys().any(|path| !of_masters.contains_key(path)) {
        let error = Diagnostic::error("kube-proxy is one DaemonSet, so all nodes have the same volumes for it");
        let error = error.rule(UNMOUNTED_PATH).at(facts.profile.place(&["extra_volumes", "proxy"]));
        found.push(error.help("set `extra_volumes.proxy` at the top level"));
    }
}
