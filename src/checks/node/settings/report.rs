//! Turns faults into findings, at the parameter, flag or line that the user wrote.

use super::field::{Cause, Fault, Position, Step};
use crate::checks::node::commands::Invocation;
use crate::checks::node::findings::Findings;
use crate::checks::node::shared_rules::SYNTAX;
use crate::diagnostic::common_rules::FEATURE_GATE;
use crate::diagnostic::{Blame, Diagnostic, rules};
use crate::node::File;

rules! {
    /// A field that the release lacks. It is an error where the program exits on it.
    UNKNOWN_SETTING = ("unknown-setting", SettingsFiles, Either);
    /// A value of the wrong type, such as `"50"` for a number, or a duration with no unit.
    SETTING_TYPE = ("setting-type", SettingsFiles, Either);
    /// A value outside its range or choices, a missing field, or fields that contradict each other. It also warns of
    /// kubelet settings that harm later, such as an `evictionHard` that drops the defaults.
    SETTING_VALUE = ("setting-value", SettingsFiles, Either);
}

/// Where the fields came from.
pub struct Sources<'a> {
    /// The first is the main one.
    pub files: Vec<&'a File>,
    /// The parameter that kubekiln merges into the main file.
    pub parameter: Option<&'static str>,
    pub invocation: Option<&'a Invocation>,
}

impl Sources<'_> {
    pub fn report(&self, faults: Vec<Fault>, findings: &mut Findings) {
        faults.into_iter().for_each(|fault| self.report_one(fault, findings));
    }

    fn report_one(&self, fault: Fault, findings: &mut Findings) {
        let positions: Vec<&Position> = [&fault.position].into_iter().chain(&fault.related).collect();
        let main = positions.iter().find(|position| position.is_given).unwrap_or(&positions[0]);
        let named = self.files.iter().find(|file| main.source() == Some(&file.path));
        let Some(file) = named.or(self.files.first()) else { return };

        let subject = match flag_of(&fault.position) {
            Some(flag) if fault.position.path.len() == 1 => format!("`--{flag}`"),
            Some(flag) => format!("`{}` from `--{flag}`", fault.position.name()),
            None if fault.position.path.is_empty() => "the file".to_owned(),
            // A damaged secret can look like a key.
            None if fault.cause == Cause::UnknownField && !file.is_world_readable() && !file.says_no_secret() => {
                "a key".to_owned()
            }
            None => format!("`{}`", fault.position.name()),
        };
        let message = format!("{subject} {}", fault.problem);
        let mut finding = Diagnostic { severity: fault.severity, ..Diagnostic::error(message) }.help(fault.help);
        finding.blamed = positions.iter().filter_map(|position| self.blame(position, file)).collect();
        finding.blamed.extend(fault.parameter.clone().map(|path| Blame { path, is_name: false }));
        if let Some(first) = finding.blamed.first_mut() {
            first.is_name = fault.cause == Cause::UnknownField;
        }
        widen_until_found(&mut finding.blamed, findings);

        let rule = match fault.cause {
            Cause::Syntax => SYNTAX,
            Cause::UnknownField => UNKNOWN_SETTING,
            Cause::Type => SETTING_TYPE,
            Cause::Value => SETTING_VALUE,
            Cause::Gate => FEATURE_GATE,
        };
        match (flag_of(main), self.invocation) {
            (Some(flag), Some(invocation)) => findings.add_for_flags(rule, invocation, &[flag], finding),
            _ => findings.about(file).add(rule, main.span.as_ref().map(|span| span.line()), finding),
        }
        if positions.iter().any(|position| flag_of(position).is_some()) {
            drop_last_if_known(findings.found);
        }
    }

    fn blame(&self, position: &Position, file: &File) -> Option<Blame> {
        let path = match flag_of(position) {
            Some(flag) => ["extra_args", self.invocation?.program.key(), flag].map(str::to_owned).to_vec(),
            None => {
                let parameter = self.parameter.filter(|_| file.provenance.template.is_some())?;
                let steps = position.path.iter().map(|step| match step {
                    Step::Key(key) => key.clone(),
                    Step::Index(index) => index.to_string(),
                });
                [parameter.to_owned()].into_iter().chain(steps).collect()
            }
        };
        Some(Blame { path, is_name: false })
    }
}

/// A field that is missing was written nowhere, so the blame goes to the nearest one around it that was.
fn widen_until_found(blamed: &mut [Blame], findings: &Findings) {
    let Some((places, machine)) = findings.parameters else { return };
    while blamed.iter().all(|blame| places.find(machine, blame).is_none()) {
        match blamed.first_mut() {
            Some(first) if first.path.len() > 2 && first.path[0] != "extra_args" => drop(first.path.pop()),
            _ => return,
        }
    }
}

/// The rules for flags run first, and know some of the same things.
fn drop_last_if_known(found: &mut Vec<Diagnostic>) {
    let Some((last, earlier)) = found.split_last() else { return };
    let places = || last.place.iter().chain(last.related.iter().map(|(place, _)| place));
    let is_of_flags = |finding: &&Diagnostic| finding.rule.is_some_and(|rule| rule.name.starts_with("flag"));
    if earlier.iter().filter(is_of_flags).any(|finding| places().any(|place| finding.place.as_ref() == Some(place))) {
        found.pop();
    }
}

fn flag_of(position: &Position) -> Option<&str> {
    position.source()?.strip_prefix("--")
}

/// Whether `file` is just as kubekiln's own template gives it, and so needs no check.
pub fn is_built_in(file: &File, parameter: &str, findings: &Findings) -> bool {
    let blame = Blame { path: vec![parameter.to_owned()], is_name: false };
    let is_set = findings.parameters.is_some_and(|(places, machine)| places.find(machine, &blame).is_some());
    file.provenance.template.is_some() && file.provenance.place.is_none() && !is_set
}
