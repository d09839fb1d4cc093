//! Feature gates: which a release has, which it has locked, and which are on.

use std::ops::RangeInclusive;

use super::table::{Table, minors, nearest};
use super::{Program, Release};
use crate::diagnostic::common_rules::FEATURE_GATE;
use crate::diagnostic::{Diagnostic, Severity, closest};
use crate::go::{self, Parsed};

const TABLES: [Table<6>; 2] = [Table(include_str!("surveyed/gates.tsv")), Table(include_str!("upstream/gates.tsv"))];
/// Here the binaries hide stable gates and report no metrics, so the survey may have missed some.
const PARTLY_SURVEYED: RangeInclusive<u32> = 19..=28;

struct Gate {
    stage: &'static str,
    default: Option<bool>,
    is_locked: bool,
    programs: &'static str,
}

fn history(program: Program, name: &str) -> impl Iterator<Item = (RangeInclusive<u32>, Gate)> {
    let rows = TABLES.into_iter().flat_map(move |table| table.find(&[name]));
    let rows = rows.filter(move |[.., programs]| (*programs == "etcd") == (program == Program::Etcd));
    rows.map(|[_, first, last, stage, state, programs]| {
        let default = (state != "?").then(|| state.ends_with("on"));
        (minors(first, last), Gate { stage, default, is_locked: state.starts_with("locked"), programs })
    })
}

/// The settings in one value of `--feature-gates`, in order.
pub fn parse(program: Program, minor: u32, text: &str) -> Parsed<Vec<(&str, bool)>> {
    let has_components = match program {
        Program::ApiServer | Program::ControllerManager | Program::Scheduler => minor >= 31,
        _ => false,
    };
    let settings = go::map(text).map_err(|_| "write `Name=true` or `Name=false`, with commas between them")?;
    let is_qualified = |(name, _): &&(&str, &str)| name.contains(':') && !name.starts_with(':');
    if has_components && !matches!(settings.iter().filter(is_qualified).count(), n if n == 0 || n == settings.len()) {
        return Err("write `kube:` before every gate, or before none".to_owned());
    }
    let mut parsed = Vec::new();
    for (name, value) in settings {
        let bare = name.strip_prefix("kube:").or(name.strip_prefix(':')).filter(|_| has_components);
        parsed.push((bare.map_or(name, str::trim), go::switch(value)?));
    }
    Ok(parsed)
}

/// What is wrong with setting the gate `name` to `value`. The finding has a rule and a fix, but no place.
///
/// It is a warning where the tables cannot be sure, as for a release of which no binary was asked.
pub fn check(program: Program, release: Release, name: &str, value: bool) -> Option<Diagnostic> {
    let minor = release.minor;
    let at = program.minor_name(minor.min(program.newest_known()));
    let is_known_well = |minor: u32| match program {
        Program::Etcd => minor <= program.newest_known(),
        _ => program.is_surveyed(minor) && !PARTLY_SURVEYED.contains(&minor),
    };
    let (is_sure, message, help) = match nearest(history(program, name), minor) {
        None => (is_known_well(minor), unknown(program, name), likely(program, minor, name)),
        Some((run, gate)) if run.contains(&minor) || *run.end() >= program.last_read() && minor > *run.end() => {
            if gate.programs != "*" && !gate.programs.split(',').any(|key| key == program.key()) {
                (is_known_well(minor), unknown(program, name), format!("in {at} it is only for {}", gate.programs))
            } else if gate.is_locked && gate.default != Some(value) {
                let message = format!("the feature gate `{name}` is locked to {} in {at}", !value);
                (true, message, "remove it: it can no longer be changed".to_owned())
            } else {
                return None;
            }
        }
        Some((run, _)) if minor < *run.start() => {
            let asked = program.surveyed().find(|asked| (minor..*run.start()).contains(&asked.minor));
            // A later patch may have been given a gate of the next releases.
            let may_be_backported = asked.is_some_and(|asked| asked < release) && *run.start() <= minor + 3;
            let is_sure = is_known_well(asked.map_or(minor, |asked| asked.minor)) && !may_be_backported;
            if asked.is_none() && program.surveyed().any(|asked| asked.minor > minor) {
                return None;
            }
            let message = format!("{program} has no feature gate `{name}` in {at}: it came in a later release");
            (is_sure, message, format!("remove it, or use {}", program.minor_name(*run.start())))
        }
        Some((run, gate)) => {
            // The source of the next releases shows which of the locked gates went.
            let is_sure = program == Program::Etcd
                || gate.is_locked && program.surveyed().all(|asked| asked.minor <= *run.end())
                || program.surveyed().any(|asked| (run.end() + 1..=minor).contains(&asked.minor));
            // Between two surveyed releases, it may have gone at any time.
            if !is_sure && program.surveyed().any(|asked| asked.minor > minor) {
                return None;
            }
            let message = format!("{program} has no feature gate `{name}` in {at}: it was removed");
            (is_sure, message, "remove it; the program exits on a gate that it does not know".to_owned())
        }
    };
    let finding = if is_sure { Diagnostic::error(message) } else { Diagnostic::warning(message) };
    Some(finding.rule(FEATURE_GATE).help(help))
}

/// False only if `program` is sure not to know the gate.
pub fn may_have(program: Program, release: Release, name: &str) -> bool {
    let is_refused =
        |value| check(program, release, name, value).is_some_and(|found| found.severity == Severity::Error);
    !is_refused(true) || !is_refused(false)
}

fn unknown(program: Program, name: &str) -> String {
    format!("{program} has no feature gate {}", super::quoted(name))
}

fn likely(program: Program, minor: u32, name: &str) -> String {
    let minor = minor.min(program.last_read());
    let rows = TABLES.into_iter().flat_map(Table::rows);
    let rows = rows.filter(|[.., programs]| (*programs == "etcd") == (program == Program::Etcd));
    let alive = rows.filter(|[_, first, last, ..]| minors(first, last).contains(&minor));
    match closest(name, alive.map(|[name, ..]| name)) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("remove it, or look its name up in `{program} --help`"),
    }
}

/// Whether the gate `name` is on, given the user's `settings` in the order in which they take effect.
///
/// A gate that is yet to come is off, and one that is gone stays as it last was. `None` if the tables do not tell.
pub fn is_on(program: Program, minor: u32, name: &str, settings: &[(&str, bool)]) -> Option<bool> {
    let given = |name: &str| settings.iter().rfind(|(gate, _)| *gate == name).map(|(_, value)| *value);
    if let Some(value) = given(name) {
        return Some(value);
    }
    let (run, gate) = nearest(history(program, name), minor)?;
    let in_bulk = match gate.stage {
        "alpha" => given("AllAlpha"),
        "beta" => given("AllBeta"),
        _ => None,
    };
    if minor < *run.start() { Some(false) } else { in_bulk.or(gate.default) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn severity(minor: u32, patch: u32, name: &str, value: bool) -> Option<Severity> {
        check(Program::Kubelet, Release { minor, patch }, name, value).map(|finding| finding.severity)
    }

    #[test]
    fn the_tables_can_be_searched() {
        TABLES.iter().for_each(|table| table.assert_searchable(1));
    }

    #[test]
    fn only_what_is_sure_is_an_error() {
        assert_eq!(severity(34, 3, "NodeSwap", true), None);
        assert_eq!(severity(34, 3, "SidecarContainers", false), Some(Severity::Error));
        assert_eq!(severity(29, 4, "SidecarContainers", false), None);
        assert_eq!(severity(36, 0, "TTLAfterFinished", true), Some(Severity::Error));
        assert_eq!(severity(34, 3, "NoSuchGate", true), Some(Severity::Error));
        assert_eq!(severity(35, 0, "NodeSwap", true), None);
        assert_eq!(severity(40, 0, "MemoryQoS", true), None);
        assert_eq!(severity(35, 0, "GangScheduling", true), None);
        assert_eq!(severity(35, 0, "PodIndexLabel", true), Some(Severity::Error));
        assert_eq!(severity(40, 0, "NoSuchGate", true), Some(Severity::Warning));
        assert_eq!(severity(31, 4, "PodLevelResources", true), Some(Severity::Error));
        assert_eq!(severity(31, 9, "PodLevelResources", true), Some(Severity::Warning));
    }

    #[test]
    fn a_gate_follows_its_setting_then_its_stage_then_its_default() {
        let is_on = |minor, settings: &[(&str, bool)]| is_on(Program::Kubelet, minor, "MemoryQoS", settings);
        assert_eq!(is_on(34, &[]), Some(false));
        assert_eq!(is_on(34, &[("AllAlpha", true)]), Some(true));
        assert_eq!(is_on(34, &[("MemoryQoS", false), ("AllAlpha", true)]), Some(false));
        assert_eq!(is_on(16, &[("AllAlpha", true)]), Some(false));
    }
}
