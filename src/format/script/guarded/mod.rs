//! The script of `--format script`. It has the steps of every plan that leads to its config, in the planner's order, and
//! `templates/script/guards.sh` picks those that the node needs.

mod refusals;

use std::collections::HashMap;
use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::statements::{self, Pods, call, task};
use super::{COMMON, GUARDS, RUNNER};
use crate::change::impact::{self, Effect, Effects, Impact, Impacts, Removal};
use crate::change::record::{FIRST_BOOT_DIGEST, LISTED_ARGUMENTS, Record};
use crate::change::{self, Action, Need, Proof, RESTART_ORDER, Subject, Workload, demands};
use crate::components::model::Runner;
use crate::layout::PROVISIONED;
use crate::node::{File, NodeConfig, UnitState};
use crate::params::Machine;
use crate::text::escape::sh;
use crate::text::{digest, joined};

const HEAD: &str = "\
#!/bin/bash
# Brings one running node to its kubekiln configuration. This file holds the node's secrets.
#   ssh core@NODE sudo bash -s -- [OPTION...] < NODE.sh
#
#   --dry-run           print the plan, and change nothing
#   --hold-back         leave out a change that takes reprovisioning, and make the others
#   --patience SECONDS  how long a restarted program may take to be healthy (300)
#   --reboot            reboot if the change needs it; run the script again afterwards
#
# Exit status: 0 done, 1 a step failed, 2 refused with nothing changed.
# shellcheck disable=SC2015,SC2016,SC2034,SC2154,SC2317,SC2329
";

#[derive(Default)]
pub struct GuardedWriter {
    impacts: Impacts,
    pods: Pods,
    /// The last node's impact, and what follows from it. The next node most often has the same.
    shared: Option<(Rc<Impact>, Shared)>,
}

struct Shared {
    removals: Vec<String>,
    /// For each of the last node's files, by its address. The file is kept so that this cannot come to mean another.
    files: HashMap<*const File, (Rc<File>, OfFile)>,
}

struct OfFile {
    /// The statement that wants it, and those that follow if it differs.
    lines: Vec<String>,
    rollouts: Vec<String>,
}

impl GuardedWriter {
    pub fn document(&mut self, machine: &Machine, config: &NodeConfig) -> String {
        let impact = self.impacts.of(config);
        let known = self.shared.take().filter(|(last, _)| Rc::ptr_eq(last, &impact));
        let mut shared = known.map_or_else(
            || Shared { removals: impact.removals().iter().map(removal).collect(), files: HashMap::new() },
            |(_, shared)| shared,
        );
        let of_file = |file: &Rc<File>| {
            let known = shared.files.remove(&Rc::as_ptr(file));
            (Rc::as_ptr(file), known.unwrap_or_else(|| (Rc::clone(file), of_file(file, &impact, config))))
        };
        let files: Vec<_> = config.files.iter().map(of_file).collect();
        let whole_digest = digest(machine.profile.first_boot_settings().as_bytes(), 16);

        let mut lines = statements::head(&machine.name, config, &mut self.pods);
        lines.extend(refusals::all(config, &impact, &whole_digest));
        lines.push("resume".to_owned());
        lines.extend(new_minor(config));
        lines.extend(snapshot(config, &impact));
        lines.extend(config.system.users.iter().map(|(name, it)| statements::user_call("want_user", name, Some(it))));
        lines.push(kernel_arguments(config, &whole_digest));
        lines.push(call("want_sysctls", &[&joined(change::kernel::sysctls(config), " ")]));
        let ending = [
            if_due("prove:health", &statements::lasting_health()),
            "[ -z \"${due[reboot]}\" ] || needs_reboot=yes".to_owned(),
        ];
        let (rest, of_files) = (the_rest(config), || files.iter().map(|(_, (_, of_file))| of_file));
        let lines = lines.iter().chain(of_files().flat_map(|it| &it.lines)).chain(&shared.removals).chain(&rest);
        let lines = lines.chain(of_files().flat_map(|it| &it.rollouts)).chain(&ending);
        let script = statements::script(&[HEAD, COMMON, RUNNER, GUARDS], lines);

        shared.files = files.into_iter().collect();
        self.shared = Some((impact, shared));
        script
    }
}

fn if_due(word: &str, statement: &str) -> String {
    format!("if_due {} {statement}", sh(word))
}

/// What becomes due with these effects.
fn words(effects: &Effects) -> String {
    let subjects = || {
        effects.iter().filter_map(|it| if let Action::Restart(it) = Action::of_effect(it) { Some(it) } else { None })
    };
    let flagged = [
        (effects.contains(&Effect::Reboot), "reboot"),
        (effects.contains(&Effect::Reprovision), "reprovision"),
        (subjects().any(|subject| demands::may_break_pods(&subject)), "prove:pod"),
    ];
    let flagged = flagged.into_iter().filter(|(is_due, _)| *is_due).map(|(_, word)| word.to_owned());
    joined(subjects().map(|subject| subject.word()).chain(flagged), " ")
}

fn of_file(file: &File, impact: &Impact, config: &NodeConfig) -> OfFile {
    let effects = change::effects_of(&file.path, impact, config);
    let (head, content) = statements::file_words(file);
    let is_of_disk = file.unit().is_some_and(|(unit, _)| config.system.is_disk_unit(unit));
    let needs = demands::needs(file, &effects, config).into_iter();
    let follows = needs
        .map(|need| statements::need(&need, config))
        .chain((effects.contains(&Effect::Reboot) && !is_of_disk).then(|| call("for_boot", &[&file.path])))
        .chain(demands::is_of_network_plugin(&file.path).then(|| "make_due prove:pod".to_owned()))
        .chain(impact::caveat(&file.path, false).map(|caveat| call("note", &[&format!("{}: {caveat}", file.path)])));
    let wanted = format!("want_file {head} {} {content}", sh(&words(&effects)));
    let rollout = |it: Workload| {
        let listing = call("list", &[&Action::RollOut(it.clone()).to_string()]);
        statements::proof(&Proof::Rollout(it)).into_iter().chain([listing])
    };
    let rollouts = demands::workloads(file).into_iter().flat_map(rollout);
    OfFile {
        lines: [wanted].into_iter().chain(follows.map(|line| if_due(&file.path, &line))).collect(),
        rollouts: rollouts.map(|line| if_due(&file.path, &line)).collect(),
    }
}

/// The patterns are encoded like the files, since some are words from a secret.
fn removal(row: &Removal) -> String {
    let patterns = STANDARD.encode(joined(row.paths.iter().map(|pattern| pattern.to_regex()), "\n"));
    let due = if row.restarts_its_unit { "its-unit prove:pod".to_owned() } else { words(&row.effects) };
    call("on_removal", &[&patterns, &due, row.caveat.unwrap_or_default(), if row.is_final { "stop" } else { "go-on" }])
}

/// A kubelet of another minor release replaces every static pod.
fn new_minor(config: &NodeConfig) -> Option<String> {
    let pods = config.files.iter().filter_map(|file| impact::pod_at(&file.path));
    let words = joined(pods.map(|name| sh(&Subject::Pod(name.to_owned()).word())), " ");
    Some(format!("{} || make_due {words}", refusals::same_kubernetes_minor(config)?))
}

/// Before a new minor release of Kubernetes or of etcd.
fn snapshot(config: &NodeConfig, impact: &Impact) -> Vec<String> {
    if !Record(config).is_master() {
        return Vec::new();
    }
    let [etcd_files, migration] = statements::etcd_migration(config, impact);
    let unless = |guard: Option<String>, then: &str| guard.map(|guard| format!("{guard} || make_due {then}"));
    let guards = [
        unless(refusals::same_kubernetes_minor(config), "snapshot"),
        unless(refusals::same_etcd_minor(config), "snapshot migration"),
    ];
    let steps = [
        if_due("snapshot", &statements::need(&Need::SnapshotRoom, config)),
        if_due("snapshot", &task("step", &Action::Snapshot, "save_etcd")),
        etcd_files,
        if_due("migration", &migration),
    ];
    guards.into_iter().flatten().chain(steps).collect()
}

fn kernel_arguments(config: &NodeConfig, whole_digest: &str) -> String {
    let value = |key| Record(config).setting(PROVISIONED, key).unwrap_or_default();
    let statement = call("want_kernel_arguments", &[value(LISTED_ARGUMENTS)]);
    if value(FIRST_BOOT_DIGEST) == whole_digest {
        return statement;
    }
    // A node of 0.1.0 with this digest has just these arguments, and no list of them.
    format!("grep -qx {} {PROVISIONED} || {statement}", sh(&format!("{FIRST_BOOT_DIGEST}={whole_digest}")))
}

/// From the removals to the proof that a pod starts.
fn the_rest(config: &NodeConfig) -> Vec<String> {
    let units = &config.system.units;
    let mut lines = vec![call("remove_the_rest", &Vec::from_iter(units.keys().map(String::as_str)))];
    let download = "kubekiln-download.service";
    lines.push(if_due(download, &statements::need(&Need::Downloads, config)));
    lines.push(if_due(download, &statements::stage_downloads()));
    lines.push(statements::install());
    for (name, state) in units {
        let due = match state {
            UnitState::Enabled if config.system.is_disk_unit(name) => words(&Effects::from([Effect::Reboot])),
            UnitState::Enabled => words(&Effects::from([Subject::Unit(name.clone()).effect()])),
            UnitState::Disabled | UnitState::Masked => "prove:health prove:pod".to_owned(),
        };
        lines.push(call("want_unit", &[name, state.name(), &due]));
    }
    let manifests: Vec<&str> = statements::manifests(config).into_iter().map(|file| file.path.as_str()).collect();
    for item in RESTART_ORDER {
        if item == Runner::ADDON_UNIT {
            lines.push(format!("if_due {item} make_due prove:health"));
            lines.push(if_due("prove:health", &statements::first_health()));
        }
        lines.push(match item {
            "other-units" => "restart_other_units".to_owned(),
            "pods" => call("restart_due_pods", &manifests),
            unit => call("restart_due", &[unit]),
        });
    }
    lines.extend(statements::proof(&Proof::Pod).map(|proof| if_due("prove:pod", &proof)));
    lines
}
