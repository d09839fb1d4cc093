//! The probe of a node, and the plan that was made from its answer.

use super::statements::{self, Pods, array, call, task};
use super::{COMMON, HEALTH, PROBE, RUNNER};
use crate::change::facts::Question;
use crate::change::impact::{Impacts, pod_at};
use crate::change::{Need, NodeStep, Plan, Proof, Subject, UnitChange};
use crate::components::model::Runner;
use crate::node::{File, NodeConfig};

/// What a node is asked.
pub struct Probe(String);

impl Probe {
    pub fn new(question: &Question) -> Self {
        let Question { files, texts, units, watched, users, reads_secrets } = question;
        let lists = [
            ("asked_files", files),
            ("asked_texts", texts),
            ("asked_units", units),
            ("watched_units", watched),
            ("asked_users", users),
        ];
        let lists: String = lists.into_iter().map(|(name, items)| array(name, items) + "\n").collect();
        Self(format!("{lists}asked_mode={}\n", if *reads_secrets { "-u+r" } else { "-o+r" }))
    }

    /// It waits this long for an update that is under way.
    pub fn script(&self, seconds: u64) -> String {
        format!("{COMMON}{PROBE}{}tells_facts=yes\nprobe {seconds} </dev/null\n", self.0)
    }

    /// The same with how the node is, and it waits for no update.
    pub fn with_health(&self) -> String {
        format!("{COMMON}{PROBE}{HEALTH}{}tells_facts=yes\n{{ health; probe; }} </dev/null\n", self.0)
    }
}

/// It runs only while the node answers `probe` as it did when `digest` was taken.
pub fn exact(name: &str, plan: &Plan, config: &NodeConfig, (probe, digest): (&Probe, &str)) -> String {
    let mut lines = statements::head(name, config, &mut Pods::default());
    lines.push(call("expect", &[digest]));
    lines.extend(plan.needs.iter().map(|need| statements::need(need, config)));
    lines.extend(plan.for_boot.iter().map(|path| call("for_boot", &[path])));
    lines.extend(plan.needs_reboot.then(|| "needs_reboot=yes".to_owned()));
    let restarts = plan.steps.iter().filter_map(|step| if let NodeStep::Restart(it) = step { Some(it) } else { None });
    lines.push(array("restarts", restarts.map(Subject::word)));
    if plan.migrates_etcd {
        lines.extend(statements::etcd_migration(config, &Impacts::default().of(config)));
    }
    lines.extend(steps(plan, config));
    statements::script(&[COMMON, PROBE, RUNNER, &probe.0], lines.iter())
}

/// The parts of a run, in order.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Staging,
    Clearing,
    Starting,
    Addons,
}

fn part_of(step: &NodeStep) -> Part {
    match step {
        NodeStep::Snapshot | NodeStep::UpdateUser(_) | NodeStep::KernelArguments { .. } | NodeStep::Write(_) => {
            Part::Staging
        }
        NodeStep::Remove(_) | NodeStep::SetUnit { change: UnitChange::Retire | UnitChange::Unmask, .. } => {
            Part::Clearing
        }
        NodeStep::Restart(Subject::Unit(name)) if name == Runner::ADDON_UNIT => Part::Addons,
        NodeStep::SetUnit { .. } | NodeStep::ResetKubelet(_) | NodeStep::Start(_) | NodeStep::Restart(_) => {
            Part::Starting
        }
    }
}

fn steps(plan: &Plan, config: &NodeConfig) -> Vec<String> {
    let part = |part: Part| {
        let mut lines: Vec<String> =
            plan.steps.iter().filter(|step| part_of(step) == part).map(|step| statement(step, plan, config)).collect();
        // The pods restart together, in one statement.
        lines.dedup();
        lines
    };
    let mut lines = part(Part::Staging);
    lines.extend(plan.needs.contains(&Need::Downloads).then(statements::stage_downloads));
    lines.extend(part(Part::Clearing));
    lines.push(statements::install());
    lines.extend(part(Part::Starting));
    lines.extend(plan.disturbs().then(statements::first_health));
    lines.extend(part(Part::Addons));
    let proofs = |is_login: bool| plan.proofs.iter().filter(move |proof| (**proof == Proof::Login) == is_login);
    lines.extend(proofs(false).filter_map(statements::proof));
    lines.extend(plan.disturbs().then(statements::lasting_health));
    lines.extend(proofs(true).filter_map(statements::proof));
    lines
}

fn statement(step: &NodeStep, plan: &Plan, config: &NodeConfig) -> String {
    let command = match step {
        NodeStep::Write(path) => {
            let own = plan.own_texts.get(path).map(|text| File::new(path, text.as_str(), 0o644));
            let words = own.as_ref().or(config.file(path).map(|file| &**file)).map(statements::file_words);
            return words.map(|(head, content)| format!("write_file {head} {content}")).unwrap_or_default();
        }
        NodeStep::Remove(path) => return call("remove_file", &[path]),
        NodeStep::Restart(Subject::Pod(_)) => {
            let restarts = |name: &str| plan.steps.contains(&NodeStep::Restart(Subject::Pod(name.to_owned())));
            let paths = statements::manifests(config).into_iter().map(|file| file.path.as_str());
            let paths: Vec<&str> = paths.filter(|path| pod_at(path).is_some_and(restarts)).collect();
            return task("step", &"restart static pods", &call("restart_pods", &paths));
        }
        NodeStep::Restart(Subject::Unit(name)) => call("restart_unit", &[name]),
        NodeStep::Start(name) => call("start_unit", &[name]),
        NodeStep::Snapshot => call("save_etcd", &[]),
        NodeStep::UpdateUser(name) => statements::user_call("update_user", name, config.system.users.get(name)),
        NodeStep::KernelArguments { gone, new } => call("change_kernel_arguments", &[&gone.join(" "), &new.join(" ")]),
        NodeStep::ResetKubelet(paths) => call("reset_kubelet", &Vec::from_iter(paths.iter().map(String::as_str))),
        NodeStep::SetUnit { name, change, is_of_disk } => {
            let state = match change {
                UnitChange::Enable => "enabled",
                UnitChange::Disable => "disabled",
                UnitChange::Mask => "masked",
                UnitChange::Unmask => "unmasked",
                UnitChange::Retire => "retired",
            };
            call("set_unit", &[name, state, if *is_of_disk { "kept" } else { "" }])
        }
    };
    task("step", step, &command)
}
