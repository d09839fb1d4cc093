//! Decides when a node reboots into an update of the system: one master and one minion at a time, or never.
//!
//! The masters' lock is a key in the cluster's etcd. Minions cannot reach etcd, so theirs is a ConfigMap. locksmith's own
//! lock needs etcd's version 2 API, which 3.6 has dropped, and is free while a master is down for another reason. So the
//! script takes locksmithd's place in its unit. Zincati asks the script for leave over its FleetLock protocol.

use super::Name;
use super::etcd::{CLIENT, moved_local_url};
use super::kubeconfig::ADMIN;
use super::model::{Component, Facts, Items, Placement, Port, Setup, only};
use crate::layout::{KUBELET_PKI, LOOPBACK, port};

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
        ..Component::default()
    }
}

fn reboots(facts: &Facts) -> bool {
    facts.given.reboot_strategy == "reboot"
}

/// A stack's number of masters can still be set when it is created, and minions can always be added.
pub fn takes_turns(facts: &Facts) -> bool {
    reboots(facts) && (!facts.machine.master || facts.cluster.in_stack || facts.resolver.masters.len() > 1)
}

/// With reboots off, the answer is always no. Zincati has no other way to fetch updates and not reboot.
pub fn answers_zincati(facts: &Facts) -> bool {
    facts.cluster.fedora && (takes_turns(facts) || !reboots(facts))
}

fn settings(setup: &Setup) -> Items {
    let facts = &setup.facts;
    let etcd = setup.part(Name::Etcd).line.as_ref().and_then(moved_local_url);
    let kubelet = setup.part(Name::Kubelet).line.as_ref();
    let kubelet_folder = kubelet.and_then(|line| line.text("cert-dir")).unwrap_or(KUBELET_PKI);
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
