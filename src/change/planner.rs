//! From what a node has and what it is to have, to the steps between.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::impact::{self, Effect, Effects, Impact, Impacts, pod_at};
use super::record::{KUBELET_FILES, Record, fixed_lines};
use super::state::{self, Outcome};
use super::{
    Action, Cause, Need, NodeStep, Observed, Plan, Proof, Refusal, Refused, Subject, demands, handover, hold, kernel,
    keys, relabel, system, users, versions,
};
use crate::components::model::Runner;
use crate::layout::{API_MANIFEST, PKI_DIRECTORY, PROVISIONED};
use crate::node::{File, NodeConfig, unit_at};

const KUBELET: &str = "kubelet.service";

/// What others depend on comes first. The kubelet is late, so that it never meets an older API server on its own master, and
/// the add-ons need the API.
pub const RESTART_ORDER: [&str; 14] = [
    "systemd-modules-load.service",
    "systemd-sysctl.service",
    "kubekiln-trust.service",
    "kubekiln-identify.service",
    "kubekiln-download.service",
    "kubekiln-certificates.service",
    "etcd-member.service",
    "flanneld.service",
    "docker.service",
    "containerd.service",
    "other-units",
    "pods",
    KUBELET,
    Runner::ADDON_UNIT,
];

#[derive(Clone, Copy, Default)]
pub struct Choices {
    /// Leave out what requires reprovisioning, where the rest works without it.
    pub holds_back: bool,
}

/// One path's file before and after. They differ.
type Difference<'a> = (Option<&'a Rc<File>>, Option<&'a Rc<File>>);

/// `impacts` only saves work between like nodes.
pub fn plan(now: &Observed, wanted: &NodeConfig, choices: Choices, impacts: &Impacts) -> Result<Plan, Box<Refused>> {
    let mut plan = Plan::default();
    let old = &now.config;
    let held = choices.holds_back.then(|| hold::without_reprovisioning(old, wanted, &mut plan));
    let new = held.as_ref().unwrap_or(wanted);
    let differences = differences(old, new);

    let mut reasons = Vec::from_iter(wrong_node(old, new));
    let is_same_node = reasons.is_empty() && Record(old).is_of_cluster(Record(new));
    if is_same_node && !differences.is_empty() {
        reasons.extend(versions::judge(Record(old), Record(new), &mut plan));
    }
    reasons.extend(system::first_boot(&old.system, &new.system, &mut plan));
    let mut sides = Sides { old, new, impacts, known: [None, None] };
    for difference in &differences {
        reasons.extend(sides.account_for(*difference, now, &mut plan));
        difference.0.into_iter().for_each(|before| kernel::plan(before, new, &mut plan));
    }
    if is_same_node {
        relabel::plan(now, new, &mut plan);
        reasons.extend(keys::judge(now, new, &mut plan));
        handover::plan(now, new, &mut plan);
    }
    // A node that is installed again has no state to lose.
    let keeps_state = is_same_node && reasons.iter().all(|reason| reason.kind != Refusal::REPROVISION);
    let checkpoints = if keeps_state { judge_state(old, new, &mut plan, &mut reasons) } else { Vec::new() };

    if plan.changes_minor {
        restart_pods_with_kubelet(new, &mut plan);
    }
    if !plan.reboots_for.is_empty() {
        leave_runtime_to_the_boot(&mut plan);
    }
    add_steps(now, new, &differences, checkpoints, &mut plan);
    add_proofs(new, &differences, &mut plan);
    if is_same_node {
        reasons.extend(judge_stops(new, &mut plan));
    }
    if reasons.is_empty() { Ok(plan) } else { Err(Box::new(Refused { reasons, would_be: plan })) }
}

/// A plan that leaves the node's files as they are, whatever `wanted` has.
pub fn reboot(now: &Observed, wanted: &NodeConfig) -> Result<Plan, Box<Refused>> {
    let from_memory = now.host.runs_from_memory.then(|| {
        let reason = "it runs from memory, so nothing could prove its boot: drain it and reboot it yourself, or leave it out with --skip";
        Refusal { kind: "not-ready", reason: reason.to_owned() }
    });
    let reasons = Vec::from_iter(wrong_node(&now.config, wanted).or(from_memory));
    let plan = Plan { needs_reboot: true, ..Plan::default() };
    if reasons.is_empty() { Ok(plan) } else { Err(Box::new(Refused { reasons, would_be: plan })) }
}

fn wrong_node(old: &NodeConfig, new: &NodeConfig) -> Option<Refusal> {
    let had = Record(old).other_identity(Record(new))?;
    Some(Refusal::reprovision(format!("this is the wrong node for its config: it has {}", had.escape_debug())))
}

/// Both lists are sorted, and most files of a fleet are shared, so this compares few bytes.
fn differences<'a>(old: &'a NodeConfig, new: &'a NodeConfig) -> Vec<Difference<'a>> {
    let (mut before, mut after) = (old.files.iter().peekable(), new.files.iter().peekable());
    let pairs = std::iter::from_fn(|| {
        let path = before.peek().into_iter().chain(after.peek()).map(|file| &file.path).min()?;
        Some((before.next_if(|file| file.path == *path), after.next_if(|file| file.path == *path)))
    });
    pairs.filter(|(before, after)| before != after).collect()
}

/// What a change to the file at `path` restarts, with what cannot do without that.
pub fn effects_of(path: &str, impact: &Impact, config: &NodeConfig) -> Effects {
    let mut effects = impact.of(path);
    // Without its only etcd an API server hangs, and the kubelet waits minutes for it before it starts etcd again.
    let has_one_etcd = |line: &str| line.contains("--etcd-servers=") && !line.contains(',');
    if effects.contains(&Effect::Pod("etcd".to_owned())) && Record(config).text(API_MANIFEST).lines().any(has_one_etcd)
    {
        effects.insert(Effect::Pod("kube-apiserver".to_owned()));
    }
    effects
}

struct Sides<'a> {
    old: &'a NodeConfig,
    new: &'a NodeConfig,
    impacts: &'a Impacts,
    known: [Option<Rc<Impact>>; 2],
}

impl Sides<'_> {
    /// Adds the file's cause, needs and proofs.
    fn account_for(&mut self, (before, after): Difference, now: &Observed, plan: &mut Plan) -> Option<Refusal> {
        let path = &after.or(before)?.path;
        let config = if after.is_some() { self.new } else { self.old };
        let impact = self.known[usize::from(after.is_some())].get_or_insert_with(|| self.impacts.of(config));
        let mut effects = effects_of(path, impact, config);
        let is_of_disk = unit_at(path).is_some_and(|(unit, _)| config.system.is_disk_unit(unit));
        let mut cause = Cause::default();
        match (before, after) {
            (Some(before), Some(after)) => {
                let [had, wanted] = [before, after].map(|file| String::from_utf8_lossy(&file.content));
                if fixed_lines(&had).eq(fixed_lines(&wanted)) {
                    effects.remove(&Effect::Reprovision);
                }
            }
            // A netbooted master is waiting for its keys, and has started nothing that would need a restart.
            (None, _) if path.starts_with(PKI_DIRECTORY) && !now.host.has_certificates => {
                effects = Effects::from([Effect::unit("kubekiln-certificates.service")]);
            }
            (None, _) => drop(effects.remove(&Effect::Reprovision)),
            (Some(_), None) => {
                let pod = pod_at(path).map(|name| Action::Stop(Subject::Pod(name.to_owned())));
                if pod.is_some() || unit_at(path).is_some_and(|(_, dropin)| dropin.is_none() && !is_of_disk) {
                    effects.clear();
                }
                cause.actions.extend(pod);
            }
        }
        effects.retain(|effect| !impact::is_stopped(effect, self.old, self.new));

        cause.notes.extend(impact::caveat(path, after.is_none()).map(str::to_owned));
        let assumed = &impact.assumed(path) & &effects;
        cause.notes.extend(assumed.iter().map(|effect| format!("{effect}: only if its secret names this file")));
        cause.actions.extend(effects.iter().map(Action::of_effect));
        if let Some(file) = after {
            plan.needs.extend(demands::needs(file, &effects, self.new));
            cause.actions.extend(demands::workloads(file).into_iter().map(Action::RollOut));
        }
        plan.proofs.extend(demands::may_break_login(path, &effects).then_some(Proof::Login));
        plan.for_boot.extend((effects.contains(&Effect::Reboot) && !is_of_disk).then(|| path.clone()));
        plan.changes_keys |= after.is_some() && path.starts_with(PKI_DIRECTORY);
        plan.causes.insert(path.clone(), cause);
        effects.contains(&Effect::Reprovision).then(|| Refusal::reprovision(reprovisioning(path)))
    }
}

pub fn reprovisioning(path: &str) -> String {
    let holding = if path == PROVISIONED {
        ", or make the other changes with 'kubekiln apply --hold-back'"
    } else if path.starts_with(hold::ETCD_DISK) {
        ", or make the other changes with --hold-back"
    } else {
        ""
    };
    format!("the change to {path} takes reprovisioning: install the node again from its new config{holding}")
}

/// Returns the kubelet's checkpoints that have to go.
fn judge_state(old: &NodeConfig, new: &NodeConfig, plan: &mut Plan, reasons: &mut Vec<Refusal>) -> Vec<String> {
    let mut checkpoints = BTreeSet::new();
    for finding in state::judge(old, new) {
        match finding.outcome {
            Outcome::Refused(reason) => reasons.push(Refusal::of_state(reason)),
            Outcome::ResetsKubelet(paths) => {
                plan.drains = true;
                checkpoints.extend(paths);
            }
            Outcome::NeedsReboot => {
                plan.drains = true;
                plan.reboots_for.push(finding.setting);
            }
            Outcome::Note(note) => plan.notes.push(note),
            Outcome::Irreversible(step) => plan.irreversible.push(step),
        }
    }
    checkpoints.into_iter().collect()
}

/// A kubelet of another minor release may compute other IDs for the static pods, and would then replace them by itself.
fn restart_pods_with_kubelet(new: &NodeConfig, plan: &mut Plan) {
    let pods = new.files.iter().filter_map(|file| pod_at(&file.path));
    let restarts = pods.map(|name| Action::Restart(Subject::Pod(name.to_owned())));
    let path = KUBELET_FILES.into_iter().find(|path| plan.causes.contains_key(*path)).unwrap_or_default();
    plan.causes.entry(path.to_owned()).or_default().actions.extend(restarts);
}

/// With such a setting, a kubelet or runtime that only restarted would lose the containers that are running.
fn leave_runtime_to_the_boot(plan: &mut Plan) {
    let restarts =
        [KUBELET, "containerd.service", "docker.service"].map(|it| Action::Restart(Subject::Unit(it.to_owned())));
    for (path, cause) in
        plan.causes.iter_mut().filter(|(_, it)| restarts.iter().any(|restart| it.actions.contains(restart)))
    {
        cause.actions.retain(|action| !restarts.contains(action));
        cause.actions.insert(Action::Reboot);
        plan.for_boot.insert(path.clone());
    }
    plan.needs_reboot = true;
    plan.notes.push(format!("{} can only change at a reboot, so `apply` needs --reboot", plan.reboots_for.join(", ")));
}

fn add_steps(now: &Observed, new: &NodeConfig, differences: &[Difference], checkpoints: Vec<String>, plan: &mut Plan) {
    let old = &now.config;
    if !plan.irreversible.is_empty() && Record(new).is_master() && now.host.is_live {
        plan.needs.insert(Need::SnapshotRoom);
        plan.steps.push(NodeStep::Snapshot);
    }
    let is_same_system = Rc::ptr_eq(&old.system, &new.system);
    if !is_same_system {
        users::plan(old, new, plan);
        system::kernel_arguments(&old.system, &new.system, plan);
    }
    let written = differences.iter().filter_map(|(_, after)| Some(after.as_ref()?.path.clone()));
    let key_record = plan.own_texts.keys().filter(|path| *path == keys::RECORD).cloned();
    plan.steps.extend(written.chain(key_record).map(NodeStep::Write));
    let removed = differences.iter().filter(|(_, after)| after.is_none());
    let removed: Vec<&str> = removed.filter_map(|(before, _)| Some(before.as_ref()?.path.as_str())).collect();
    system::retirements(old, new, &removed, plan);
    plan.steps.extend(removed.iter().map(|path| NodeStep::Remove((*path).to_owned())));
    system::switches(&old.system, &new.system, plan);

    let actions = || plan.causes.values().flat_map(|cause| &cause.actions);
    plan.needs_reboot |= actions().any(|action| *action == Action::Reboot);
    let restarts = actions().filter_map(|action| if let Action::Restart(it) = action { Some(it) } else { None });
    let still_runs = |subject: &&Subject| !impact::is_stopped(&subject.effect(), old, new);
    let mut restarts: BTreeSet<Subject> = restarts.chain(now.host.pending.iter().filter(still_runs)).cloned().collect();
    let kubelet = Subject::Unit(KUBELET.to_owned());
    restarts.extend((!checkpoints.is_empty()).then(|| kubelet.clone()));
    let mut starts = system::starts(&now.host, new, &restarts);
    starts.sort_by_key(|name| rank(&Subject::Unit(name.clone())));
    plan.steps.extend(starts.into_iter().map(NodeStep::Start));
    let mut restarts = Vec::from_iter(restarts);
    restarts.sort_by_key(rank);
    for subject in restarts {
        if subject == kubelet && !checkpoints.is_empty() {
            plan.steps.push(NodeStep::ResetKubelet(checkpoints.clone()));
        }
        plan.steps.push(NodeStep::Restart(subject));
    }
}

fn rank(subject: &Subject) -> Option<usize> {
    let place = |word: &str| RESTART_ORDER.iter().position(|it| *it == word);
    match subject {
        Subject::Unit(name) => place(name).or(place("other-units")),
        Subject::Pod(_) => place("pods"),
    }
}

fn add_proofs(new: &NodeConfig, differences: &[Difference], plan: &mut Plan) {
    let actions = plan.actions();
    let touched = actions.iter().filter_map(|action| match action {
        Action::Stop(subject) | Action::Restart(subject) => Some(subject),
        _ => None,
    });
    let touched: Vec<&Subject> = touched.collect();
    let paths = || differences.iter().filter_map(|(before, after)| after.or(*before)).map(|file| &file.path);
    let risks_pods =
        touched.iter().copied().any(demands::may_break_pods) || paths().any(|path| demands::is_of_network_plugin(path));
    plan.proofs.extend((!touched.is_empty()).then_some(Proof::Health));
    plan.proofs.extend((risks_pods && demands::can_prove_pods(new)).then_some(Proof::Pod));
    for action in plan.causes.values().flat_map(|cause| &cause.actions) {
        if let Action::RollOut(workload) = action {
            plan.proofs.insert(Proof::Rollout(workload.clone()));
        }
    }
    // Docker learns of a new registry or proxy only when it restarts.
    if touched.contains(&&Subject::Unit("docker.service".to_owned())) {
        plan.needs.retain(|need| !matches!(need, Need::Image(_)));
    }
}

/// A minion that stops running pods is drained first. A master cannot do that and stay one.
fn judge_stops(new: &NodeConfig, plan: &mut Plan) -> Option<Refusal> {
    let actions = plan.actions();
    let vital = system::vital_subjects(Record(new)).find(|subject| actions.contains(&Action::Stop(subject.clone())))?;
    plan.drains |= !Record(new).is_master();
    Record(new).is_master().then(|| Refusal { kind: "stops-master", reason: stopping_master(&vital) })
}

pub fn stopping_master(subject: &Subject) -> String {
    format!(
        "without {subject} a master runs no etcd or no API server: keep it, or take the master out with \
         `kubekiln remove`"
    )
}
