//! Gives each finding its rule and its place.

use super::commands::Invocation;
use crate::diagnostic::{Blame, Diagnostic, Rule};
use crate::node::File;
use crate::params::{Machine, Places};

/// Collects what is wrong with one file.
pub struct Findings<'a> {
    pub file: &'a File,
    /// What the config was rendered from. `None` for foreign user data.
    pub(super) parameters: Option<(&'a Places, &'a Machine)>,
    pub(super) found: &'a mut Vec<Diagnostic>,
}

impl Findings<'_> {
    /// `line` is a line of the file itself.
    ///
    /// If the finding [blames](Diagnostic::blame) parameters that the user set, it points at the first and marks the
    /// others. If not, its message begins with the file and the line.
    pub fn add(&mut self, rule: &'static Rule, line: Option<usize>, mut finding: Diagnostic) {
        let provenance = &self.file.provenance;
        (finding.place, finding.related) = (None, Vec::new());
        for blame in std::mem::take(&mut finding.blamed) {
            // `extra_args` reaches no file of the user's own.
            let is_cause = provenance.template.is_some() || blame.path.first().is_some_and(|key| key != "extra_args");
            let place = self.parameters.filter(|_| is_cause).and_then(|(places, machine)| places.find(machine, &blame));
            if !finding.related.iter().any(|(marked, _)| Some(marked) == place) {
                finding = finding.also(place, "with this");
            }
        }
        if finding.place.is_none() {
            let path = &self.file.path;
            finding.message = match line {
                Some(line) => format!("{path}, line {line}: {}", finding.message),
                None => format!("{path}: {}", finding.message),
            };
            finding.place = provenance.place.clone();
            if let Some(template) = provenance.template.filter(|_| finding.place.is_none()) {
                finding = finding.note(format!("it is rendered from the template {template}"));
            }
        }
        self.found.push(finding.rule(rule));
    }

    /// The same, when the fault is in only one of the blamed parameters: the first that the user set.
    pub fn add_for_first(&mut self, rule: &'static Rule, line: Option<usize>, finding: Diagnostic) {
        self.add(rule, line, finding);
        self.found.last_mut().into_iter().for_each(|added| added.related.clear());
    }

    /// A finding about some `flags` of `invocation`, given or not. It blames each in `extra_args`, after whatever it
    /// blames already, and falls back to the line of the first that is there.
    pub fn add_for_flags(&mut self, rule: &'static Rule, invocation: &Invocation, flags: &[&str], finding: Diagnostic) {
        let blame = |finding: Diagnostic, flag: &&str| finding.blame(&["extra_args", invocation.program.key(), flag]);
        let line = flags.iter().find_map(|flag| invocation.flag(flag)).map_or(invocation.line, |flag| flag.line);
        self.about(&invocation.file).add(rule, Some(line), flags.iter().fold(finding, blame));
    }

    /// Whether the user set this parameter for the machine.
    pub fn has_parameter(&self, path: &[&str]) -> bool {
        let blame = Blame { path: path.iter().map(|step| (*step).to_owned()).collect(), is_name: true };
        self.parameters.is_some_and(|(places, machine)| places.find(machine, &blame).is_some())
    }

    /// For findings in another file, such as one that a flag names.
    pub fn about<'b>(&'b mut self, file: &'b File) -> Findings<'b> {
        Findings { file, parameters: self.parameters, found: self.found }
    }
}
