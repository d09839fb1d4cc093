//! The kubelet's CPU, memory and topology managers.

use std::collections::HashSet;

use super::Kubelet;
use crate::checks::node::settings::field::{Cause, Field};
use crate::diagnostic::{Severity, suggest};
use crate::go;
use crate::kubernetes::Program;

const LATER: u32 = u32::MAX;
/// A policy's option, and the minors in which it became alpha, beta and stable.
type PolicyOption = (&'static str, [u32; 3]);
const CPU_OPTIONS: [PolicyOption; 6] = [
    ("full-pcpus-only", [22, 23, 33]),
    ("distribute-cpus-across-numa", [23, 33, LATER]),
    ("align-by-socket", [25, LATER, LATER]),
    ("distribute-cpus-across-cores", [31, LATER, LATER]),
    ("strict-cpu-reservation", [32, 33, LATER]),
    ("prefer-align-cpus-by-uncorecache", [32, 34, LATER]),
];
const MOST_NUMA_NODES: &str = "max-allowable-numa-nodes";
const TOPOLOGY_OPTIONS: [PolicyOption; 2] =
    [("prefer-closest-numa-nodes", [26, 28, 32]), (MOST_NUMA_NODES, [31, 31, LATER])];
const DEFAULT_HARD_EVICTION_BYTES: f64 = 100.0 * 1024.0 * 1024.0;

pub fn check(kubelet: &Kubelet) {
    cpu(kubelet);
    memory(&kubelet.root);
    // With no policy, the options are never read.
    if kubelet.root.get("topologyManagerPolicy").text().is_some_and(|policy| !matches!(policy, "" | "none")) {
        options(kubelet, &kubelet.root.get("topologyManagerPolicyOptions"), "TopologyManager", &TOPOLOGY_OPTIONS);
    }
}

/// `manager` begins the names of its feature gates.
fn options(kubelet: &Kubelet, given: &Field, manager: &str, all: &[PolicyOption]) {
    let minor = kubelet.minor();
    let known = || all.iter().filter(|(_, [alpha, ..])| minor >= *alpha);
    for (name, option) in given.entries() {
        match known().find(|(known, _)| *known == name) {
            Some((_, [_, beta, _])) if minor < *beta => {
                kubelet.need_gate(&option, &format!("{manager}PolicyAlphaOptions"))
            }
            Some((_, [.., stable])) if minor < *stable => {
                kubelet.need_gate(&option, &format!("{manager}PolicyBetaOptions"))
            }
            Some(_) => {}
            None => {
                let severity = if Program::Kubelet.is_surveyed(minor) { Severity::Error } else { Severity::Warning };
                let help = suggest(name, known().map(|(name, _)| *name));
                option.add(Cause::Value, severity, &[], "is not an option of this release", help);
            }
        }
        if name == MOST_NUMA_NODES {
            option
                .require()
                .expect("a valid number", "use 8 or more", |text| go::decimal(text).is_ok_and(|most| most >= 8));
        } else {
            option.require().parse("true or false", go::switch);
        }
    }
}

/// What `kubeReserved` and `systemReserved` hold together.
fn reserved(root: &Field, resource: &str) -> Option<f64> {
    let of = |key| Some(root.get(key)).filter(|map| !map.is_unknown())?.get(resource).or(Field::amount, 0.0);
    Some(of("kubeReserved")? + of("systemReserved")?)
}

fn cpu(kubelet: &Kubelet) {
    let root = &kubelet.root;
    let [policy, given] = ["cpuManagerPolicy", "cpuManagerPolicyOptions"].map(|key| root.get(key));
    policy.choose(&["none", "static"]);
    match policy.or(Field::text, "none") {
        Some("static") => {
            options(kubelet, &given, "CPUManager", &CPU_OPTIONS);
            if !root.get("reservedSystemCPUs").is_set() && reserved(root, "cpu") == Some(0.0) {
                let help = "set `reservedSystemCPUs`, or `cpu` in `kubeReserved` or `systemReserved`";
                policy.refuse("is static, and no CPU is reserved", help);
            }
        }
        Some("none" | "") if given.is_set() => {
            given.refuse_with(&[&policy], "needs `cpuManagerPolicy: static`", "set it")
        }
        _ => {}
    }
}

fn memory(root: &Field) {
    let [policy, reservations] = ["memoryManagerPolicy", "reservedMemory"].map(|key| root.get(key));
    policy.choose(&["None", "Static"]);
    let mut seen = HashSet::new();
    let mut total = Some(0.0);
    for reservation in reservations.items() {
        for (resource, limit) in reservation.get("limits").entries() {
            if resource != "memory" && !resource.starts_with("hugepages-") {
                limit.refuse("is not a kind of memory", "use `memory`, or a name like `hugepages-2Mi`");
            } else if limit.amount() == Some(0.0) {
                limit.refuse("is 0", "remove it");
            } else if !seen.insert((reservation.get("numaNode").integer().unwrap_or(0), resource)) {
                limit.refuse("is given twice for one NUMA node", "keep one");
            }
        }
        total = total.zip(reservation.at("limits.memory").or(Field::amount, 0.0)).map(|(total, more)| total + more);
    }
    if policy.text() != Some("Static") || reservations.is_unknown() {
        return;
    }
    policy.need(&reservations);
    let thresholds = root.get("evictionHard");
    let has_default = !thresholds.is_given() || root.get("mergeDefaultEvictionSettings").switch() == Some(true);
    let default = if has_default { DEFAULT_HARD_EVICTION_BYTES } else { 0.0 };
    // A percentage has no amount until the node's memory is known.
    let evicted = thresholds.get("memory.available").or(Field::amount, default).filter(|_| !thresholds.is_unknown());
    let wanted = reserved(root, "memory").zip(evicted).map(|(reserved, evicted)| reserved + evicted);
    if let Some((_, wanted)) =
        total.zip(wanted).filter(|(total, wanted)| reservations.is_set() && (total - wanted).abs() >= 1.0)
    {
        let help = format!(
            "make it {}Mi in all: `kubeReserved`, `systemReserved` and the hard eviction threshold, 100Mi by default",
            wanted / 1024.0 / 1024.0
        );
        reservations.refuse("does not add up to the memory that is reserved", help);
    }
}
