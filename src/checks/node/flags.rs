//! Rules for each flag on its own: that the program has it, and takes its value.

use super::commands::Flag;
use super::judge::{Judge, is_untouched};
use super::{Findings, Invocation, TrackedConfig};
use crate::diagnostic::common_rules::{FLAG, FLAG_VALUE, RESERVED_LABEL};
use crate::diagnostic::{Diagnostic, Severity};
use crate::go;
use crate::kubernetes::flags::{self, Type};
use crate::kubernetes::names::{self, Kind};
use crate::kubernetes::{Program, gates, labels, quoted, values};

const FIRST_WITH_RESERVED_LABELS: u32 = 16;
/// The flags that list names of one kind.
const LISTS_OF_NAMES: [(Program, &str, Kind); 4] = [
    (Program::ApiServer, "admission-control", Kind::AdmissionPlugin),
    (Program::ApiServer, "enable-admission-plugins", Kind::AdmissionPlugin),
    (Program::ApiServer, "disable-admission-plugins", Kind::AdmissionPlugin),
    (Program::ControllerManager, "controllers", Kind::Controller),
];

pub fn names(invocation: &Invocation, _: &TrackedConfig, findings: &mut Findings) {
    let program = invocation.program;
    // An unknown flag of Kubernetes in `extra_args` has had its warning, with the parameters.
    let has_warned = invocation.file.provenance.template.is_some() && program != Program::Etcd;
    for flag in &invocation.flags {
        let Some(fault) = flags::check(program, &flag.name, invocation.release.minor) else { continue };
        if fault.severity == Severity::Error || !has_warned {
            let name = flag.name.replace('_', "-");
            findings.add(FLAG, Some(flag.line), fault.blame_name(&["extra_args", program.key(), &name]));
        }
    }
}

pub fn values(invocation: &Invocation, config: &TrackedConfig, findings: &mut Findings) {
    let program = invocation.program;
    let minor = invocation.release.minor;
    if is_untouched(invocation, findings) {
        return;
    }
    let mut readable = Vec::new();
    for flag in invocation.flags.iter().filter(|flag| flags::accepts(program.key(), &flag.name, minor)) {
        let Some(value) = flag.value.as_deref() else { continue };
        match values::check_type(program, minor, &flag.name, value) {
            Some(fault) => report(invocation, flag, fault, findings),
            None => readable.push((flag, value)),
        }
    }
    let Some(judge) = Judge::new(invocation, config, findings) else { return };
    for (flag, value) in readable {
        let kind = flags::fact(program, &flag.name, minor).map_or(Type::Text, |fact| fact.kind);
        let is_last = invocation.flag(&flag.name).is_some_and(|last| std::ptr::eq(last, flag));
        let items = match kind {
            Type::List => go::csv(value).unwrap_or_default(),
            Type::Repeated | Type::Named("map" | "gates" | "pairs") => vec![value.to_owned()],
            _ if is_last => vec![value.to_owned()],
            _ => Vec::new(),
        };
        let limits = values::limits(program, invocation.release, &flag.name);
        let limits: Vec<_> = limits.filter(|limit| holds(&judge, limit.condition)).collect();
        let fault = items.iter().find_map(|item| limits.iter().find_map(|limit| limit.check(item)));
        for fault in
            fault.map_or_else(|| unknown_names(invocation, &flag.name, value, judge.findings), |fault| vec![fault])
        {
            report(invocation, flag, fault, judge.findings);
        }
    }
}

/// Whether the condition of a limit is certain to hold.
fn holds(judge: &Judge, condition: &str) -> bool {
    let plain = condition.trim_start_matches('!');
    let is_met = match plain.split_once('=') {
        _ if plain == "-" => Some(true),
        Some((flag, "true")) => judge.value(flag).map(|_| judge.is_on(flag)),
        Some((flag, wanted)) => judge.value(flag).map(|value| value == wanted),
        None => judge.value(plain).map(|value| !value.is_empty()),
    };
    is_met == Some(plain == condition)
}

fn report(invocation: &Invocation, flag: &Flag, fault: Diagnostic, findings: &mut Findings) {
    let is_repeated = invocation.flags.iter().filter(|other| other.name == flag.name).count() > 1;
    let mut path = vec!["extra_args", invocation.program.key(), &flag.name];
    path.extend(flag.value.as_deref().filter(|_| is_repeated));
    findings.add_for_first(fault.rule.unwrap_or(FLAG_VALUE), Some(flag.line), fault.blame(&path));
}

/// The gates, plugins, controllers, APIs and labels in `value` that the program refuses.
fn unknown_names(invocation: &Invocation, flag: &str, value: &str, findings: &Findings) -> Vec<Diagnostic> {
    let program = invocation.program;
    let minor = invocation.release.minor;
    let items = || value.split(',').filter(|item| !item.is_empty());
    let keys = || items().filter_map(|item| item.split('=').next()).map(str::trim);
    if let Some((.., kind)) = LISTS_OF_NAMES.into_iter().find(|(of, name, _)| (*of, *name) == (program, flag)) {
        let fault = |name: &String| match kind {
            Kind::Controller if name == "*" => None,
            Kind::Controller => names::check(kind, name.strip_prefix('-').unwrap_or(name), minor),
            _ if flag.starts_with("disable") => names::check(kind, name, minor),
            _ => names::check(kind, name, minor).map(|fault| fault.blame(&["admission_control_list", name])),
        };
        return go::csv(value).unwrap_or_default().iter().filter_map(fault).collect();
    }
    match (program, flag) {
        (_, "feature-gates") => unknown_gates(invocation, value, findings),
        (Program::ApiServer, "runtime-config") => {
            let version = |key: &str| key.splitn(3, '/').take(2).collect::<Vec<_>>().join("/");
            let is_of_group = |key: &&str| {
                key.contains('/') && !["api", "v1", ""].contains(&key.split('/').next().unwrap_or_default())
            };
            keys().filter(is_of_group).filter_map(|key| names::check(Kind::ApiVersion, &version(key), minor)).collect()
        }
        (Program::Kubelet, "node-labels") if minor >= FIRST_WITH_RESERVED_LABELS => {
            let fault = |key| {
                let message = format!("the kubelet exits if it is told to set the label {}", quoted(key));
                Diagnostic::error(message).rule(RESERVED_LABEL).help(labels::RESERVED_HELP)
            };
            keys().filter(|key| labels::is_reserved(key)).map(fault).collect()
        }
        _ => Vec::new(),
    }
}

fn unknown_gates(invocation: &Invocation, value: &str, findings: &Findings) -> Vec<Diagnostic> {
    let check = |name: &str, is_on: bool| gates::check(invocation.program, invocation.release, name, is_on);
    let fault = |(name, is_on): (&str, bool)| {
        let fault = check(name, is_on)?.blame(&["extra_args", invocation.program.key(), "feature-gates"]);
        let is_locked = check(name, !is_on).is_none();
        // An emulated release may not have locked the gate yet.
        let is_excused = is_locked && invocation.has("emulated-version");
        // A doubt about `feature_gates` has had its warning, with the parameters.
        let has_warned = fault.severity == Severity::Warning && findings.has_parameter(&["feature_gates", name]);
        (!is_excused && !has_warned).then_some(fault)
    };
    let settings = gates::parse(invocation.program, invocation.release.minor, value).unwrap_or_default();
    settings.into_iter().filter_map(fault).collect()
}
