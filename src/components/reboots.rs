//! Lets one master at a time reboot into an update of the system, and only while all others are healthy.
//!
//! The lock is a key in the cluster's etcd. locksmith's own lock needs etcd's version 2 API, which 3.6 has dropped, and
//! is free while a master is down for another reason. So the script takes locksmithd's place in its unit. Zincati asks
//! the script for leave over its FleetLock protocol.

use super::Name;
use super::derived::Setup;
use super::etcd::{CLIENT, moved_local_url};
use super::kubeconfig::ADMIN;
use super::model::{CommandLine, Component, Facts, Items, Placement, Port, only};
use crate::diagnostic::Diagnostic;
use crate::layout::{LOOPBACK, port};

const FLEET_LOCK_PORT: u16 = 2384;
const DAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

pub fn component() -> Component {
    Component {
        when: takes_turns,
        files: vec![
            Placement::script("common/reboot-lock.sh", "reboot-lock").for_each(settings),
            Placement::dropin("common/locksmithd.conf", "locksmithd.service", "10-kubekiln")
                .when(|facts| !facts.cluster.fedora),
            Placement::file("current/zincati-lock.toml", "/etc/zincati/config.d/91-kubekiln-lock.toml")
                .when(Facts::fedora)
                .for_each(settings),
            Placement::unit("current/kubekiln-reboot-lock.socket", "kubekiln-reboot-lock.socket")
                .when(Facts::fedora)
                .for_each(settings)
                .enabled(),
            Placement::unit("current/kubekiln-reboot-lock.service", "kubekiln-reboot-lock@.service")
                .when(Facts::fedora),
        ],
        ports: |facts, _| {
            facts.cluster.fedora.then(|| Port::tcp(FLEET_LOCK_PORT).on(Some(LOOPBACK))).into_iter().collect()
        },
        checks,
        ..Component::default()
    }
}

/// A stack's number of masters can still be set when it is created.
fn takes_turns(facts: &Facts) -> bool {
    let has_others = facts.cluster.in_stack || facts.resolver.masters.len() > 1;
    facts.machine.master && has_others && facts.given.os_updates && facts.given.reboot_strategy == "reboot"
}

fn settings(setup: &Setup) -> Items {
    let facts = &setup.facts;
    let etcd = setup.part(Name::Etcd).line.as_ref().and_then(moved_local_url);
    only(&serde_json::json!({
        "etcd": etcd.unwrap_or_else(|| facts.resolver.url(LOOPBACK, port::ETCD_CLIENT)),
        "etcd_ca": CLIENT.ca.name(),
        "etcd_client": CLIENT.name,
        "api_client": ADMIN.name,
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
    let takes_over = |path: &str, text: &str| match path.strip_prefix("/etc/zincati/config.d/") {
        Some(name) => name > "91-kubekiln-lock.toml" && text.contains("strategy") && !text.contains("fleet_lock"),
        None => path.starts_with("/etc/systemd/system/locksmithd.service.d/") && text.contains("ExecStart="),
    };
    for file in facts.profile.files.iter().filter(|file| takes_over(&file.path, file.text().unwrap_or_default())) {
        let warning = Diagnostic::warning(format!("with {}, masters may reboot into an update together", file.path));
        let help = "remove it from the masters; `reboot_window` limits when they reboot";
        found.push(warning.rule("reboot-together").at(file.provenance.place.as_ref()).help(help));
    }
}
