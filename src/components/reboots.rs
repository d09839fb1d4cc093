//! Decides when a node reboots into an update of the system: one master and one minion at a time, or never.
//!
//! The masters' lock is a key in the cluster's etcd. Minions cannot reach etcd, so theirs is a ConfigMap. locksmith's own
//! lock needs etcd's version 2 API, which 3.6 has dropped, and is free while a master is down for another reason. So the
//! script takes locksmithd's place in its unit. Zincati asks the script for leave over its FleetLock protocol.

use super::Name;
use super::derived::Setup;
use super::etcd::{CLIENT, moved_local_url};
use super::kubeconfig::ADMIN;
use super::model::{CommandLine, Component, Facts, Items, Placement, Port, only};
use crate::diagnostic::Diagnostic;
use crate::layout::{LOOPBACK, port};

/// `current/zincati.toml` has it too.
const FLEET_LOCK_PORT: u16 = 2384;
const DAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

pub fn component() -> Component {
    Component {
        when: |facts| facts.given.os_updates && (reboots(facts) || facts.cluster.fedora),
        files: vec![
            Placement::script("common/reboot-lock.sh", "reboot-lock").when(takes_turns).for_each(settings),
            Placement::dropin("common/locksmithd.conf", "locksmithd.service", "10-kubekiln")
                .when(|facts| takes_turns(facts) && !facts.cluster.fedora),
            Placement::file("current/zincati-lock.toml", "/etc/zincati/config.d/91-kubekiln-lock.toml")
                .when(|facts| takes_turns(facts) && facts.cluster.fedora)
                .for_each(settings),
            Placement::unit("current/kubekiln-reboot-lock.socket", "kubekiln-reboot-lock.socket")
                .when(answers_zincati)
                .for_each(settings)
                .enabled(),
            Placement::unit("current/kubekiln-reboot-lock.service", "kubekiln-reboot-lock@.service")
                .when(answers_zincati),
            // Also with no minions, so that adding one changes no master.
            Placement::addon("current/reboot-lock.yaml", "reboot-lock")
                .when(|facts| reboots(facts) && Facts::current_master(facts)),
        ],
        ports: |facts, _| {
            answers_zincati(facts).then(|| Port::tcp(FLEET_LOCK_PORT).on(Some(LOOPBACK))).into_iter().collect()
        },
        checks,
        ..Component::default()
    }
}

fn reboots(facts: &Facts) -> bool {
    facts.given.reboot_strategy == "reboot"
}

/// A stack's number of masters can still be set when it is created, and minions can always be added.
fn takes_turns(facts: &Facts) -> bool {
    reboots(facts) && (!facts.machine.master || facts.cluster.in_stack || facts.resolver.masters.len() > 1)
}

/// With reboots off, the answer is always no. Zincati has no other way to fetch updates and not reboot.
fn answers_zincati(facts: &Facts) -> bool {
    facts.cluster.fedora && (takes_turns(facts) || !reboots(facts))
}

fn settings(setup: &Setup) -> Items {
    let facts = &setup.facts;
    let etcd = setup.part(Name::Etcd).line.as_ref().and_then(moved_local_url);
    let kubelet = setup.part(Name::Kubelet).line.as_ref();
    let kubelet_folder = kubelet.and_then(|line| line.text("cert-dir")).unwrap_or("/var/lib/kubelet/pki");
    only(&serde_json::json!({
        "etcd": etcd.unwrap_or_else(|| facts.resolver.url(LOOPBACK, port::ETCD_CLIENT)),
        "etcd_ca": CLIENT.ca.name(),
        "etcd_client": CLIENT.name,
        "api_client": ADMIN.name,
        "file": format!("{kubelet_folder}/kubelet-client-current.pem"),
        "port": FLEET_LOCK_PORT,
        "window_start": window_start(facts).unwrap_or(0),
    }))
}

/// In minutes since Monday began.
fn window_start(facts: &Facts) -> Option<usize> {
    let window = &facts.cluster.reboot_window;
    let day = DAYS.iter().position(|day| *day == window.day)?;
    let (hour, minute) = window.time.split_once(':')?;
    Some((day * 24 + hour.parse::<usize>().ok()?) * 60 + minute.parse::<usize>().ok()?)
}

/// The user's files that sort after kubekiln's can hand the reboots back to the system.
fn checks(Setup { facts, .. }: &Setup, _: &CommandLine, found: &mut Vec<Diagnostic>) {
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
        found.push(warning.rule("reboot-together").at(file.provenance.place.as_ref()).help(help));
    }
}
