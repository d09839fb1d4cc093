//! etcd's flags that would cut it off from the other nodes.

use super::shared_rules::{LISTEN_ADDRESS, UNMOUNTED_PATH};
use crate::components::etcd::listeners;
use crate::components::model::{CommandLine, Port, Setup};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::common_rules::IGNORED_SETTING;
use crate::layout::port;

pub fn check(Setup { facts, .. }: &Setup, line: &CommandLine, found: &mut Vec<Diagnostic>) {
    if line.text("config-file").is_some() {
        let warning = Diagnostic::warning("with a file etcd ignores all of its flags, and kubekiln's are among them");
        let help = "give the file the members, the URLs and the certificates, or use flags in its place";
        found.push(warning.rule(IGNORED_SETTING).at(line.place("config-file")).help(help));
    }
    let pairs = [
        ("listen-peer-urls", "initial-advertise-peer-urls", port::ETCD_PEER, true),
        // Only the classic flannel comes from other nodes.
        (
            "listen-client-urls",
            "advertise-client-urls",
            port::ETCD_CLIENT,
            facts.cluster.classic && facts.cluster.flannel,
        ),
    ];
    for (listen, advertise, usual, is_used) in pairs {
        let is_reached =
            |(port, _): &(Port, bool)| port.number == usual && !port.address.is_some_and(|it| it.is_loopback());
        let follows = line.is_users(advertise) && listen == "listen-peer-urls";
        if is_used && line.text(listen).is_some() && !follows && !listeners(line, listen).iter().any(is_reached) {
            let warning =
                Diagnostic::warning(format!("other nodes look for etcd on port {usual} of each master's address"));
            found.push(warning.rule(LISTEN_ADDRESS).at(line.place(listen)).help("listen there too"));
        }
    }
    if facts.cluster.classic && !facts.profile.settings.extra_volumes.etcd.is_empty() {
        let error = Diagnostic::error("on container-linux etcd is no pod, so it takes no `extra_volumes`");
        let error = error.rule(UNMOUNTED_PATH).at(facts.profile.place(&["extra_volumes", "etcd"]));
        found.push(error.help("add the volume to RKT_RUN_ARGS, with a drop-in for etcd-member.service"));
    }
}
