//! What flags can name: admission plugins, controllers and API versions.

use super::Program;
use super::table::{Table, minors};
use crate::diagnostic::{Diagnostic, Rule, closest, rules};

rules! {
    /// An admission plugin that the release lacks.
    ADMISSION_PLUGIN = ("admission-plugin", Flags, Either);
    /// A controller that the release lacks.
    CONTROLLER = ("controller", Flags, Either);
    /// A version in `runtime-config` that the release lacks.
    API_VERSION = ("api-version", Flags, Either);
}

const TABLES: [Table<4>; 2] = [Table(include_str!("surveyed/names.tsv")), Table(include_str!("upstream/names.tsv"))];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    AdmissionPlugin,
    Controller,
    ApiVersion,
}

impl Kind {
    /// The rule of its findings, whose name is also its word in the tables.
    pub fn rule(self) -> &'static Rule {
        match self {
            Self::AdmissionPlugin => ADMISSION_PLUGIN,
            Self::Controller => CONTROLLER,
            Self::ApiVersion => API_VERSION,
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::AdmissionPlugin => "admission plugin",
            Self::Controller => "controller",
            Self::ApiVersion => "API version",
        }
    }

    fn program(self) -> Program {
        if self == Self::Controller { Program::ControllerManager } else { Program::ApiServer }
    }
}

fn is_listed(kind: Kind, name: &str, minor: u32) -> bool {
    let mut rows = TABLES.into_iter().flat_map(|table| table.find(&[kind.rule().name, name]));
    rows.any(|[.., first, last]| minors(first, last).contains(&minor))
}

fn listed(kind: Kind, minor: u32) -> impl Iterator<Item = &'static str> {
    let rows = TABLES.into_iter().flat_map(move |table| table.find(&[kind.rule().name]));
    rows.filter(move |[.., first, last]| minors(first, last).contains(&minor)).map(|[_, name, ..]| name)
}

/// What is wrong with naming `name` in Kubernetes 1.`minor`.
///
/// A release that was not surveyed is taken to have what either of its surveyed neighbours has. A name that is strange
/// to both may be that release's own, so it gets a warning unless it was removed before, or is a near miss.
pub fn check(kind: Kind, name: &str, minor: u32) -> Option<Diagnostic> {
    let program = kind.program();
    let surveyed = || program.surveyed().map(|release| release.minor);
    let before = surveyed().filter(|asked| *asked <= minor).last();
    let after = surveyed().find(|asked| *asked >= minor);
    let neighbours = [Some(minor.min(program.last_read())), before, after];
    if neighbours.into_iter().flatten().any(|minor| is_listed(kind, name, minor)) {
        return None;
    }
    let nearest = before.or(after)?;
    // The older releases do not tell their API versions.
    listed(kind, nearest).next()?;
    let was_removed = surveyed().any(|asked| Some(asked) < before && is_listed(kind, name, asked));
    let comes_later = (minor..=program.last_read()).any(|later| is_listed(kind, name, later));
    // One version of an API is always a near miss of the next.
    let meant = closest(name, listed(kind, nearest)).filter(|_| kind != Kind::ApiVersion || before == after);
    let help = match meant {
        _ if was_removed => "remove it: this release no longer has it".to_owned(),
        _ if comes_later => "remove it, or use a later release".to_owned(),
        Some(meant) if meant == name.trim() => "remove the blanks around the commas".to_owned(),
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("remove it, or look its name up in `{program} --help`"),
    };
    let message = format!("{program} has no {} {} in v1.{minor}", kind.noun(), super::quoted(name));
    let is_sure = before == after || was_removed || meant.is_some() && before.is_some() && minor <= program.last_read();
    Some(if is_sure { Diagnostic::error(message) } else { Diagnostic::warning(message) }.rule(kind.rule()).help(help))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::Severity;

    #[test]
    fn the_tables_can_be_searched() {
        TABLES.iter().for_each(|table| table.assert_searchable(2));
    }

    #[test]
    fn only_what_is_sure_is_an_error() {
        let severity = |name, minor| check(Kind::AdmissionPlugin, name, minor).map(|finding| finding.severity);
        assert_eq!(severity("PodSecurityPolicy", 12), None);
        assert_eq!(severity("PodSecurityPolicy", 40), Some(Severity::Error));
        assert_eq!(severity("NodeRestriction", 40), None);
        assert_eq!(severity("NodeRestrictoin", 35), Some(Severity::Error));
        assert_eq!(severity("SomethingElse", 34), Some(Severity::Error));
        assert_eq!(severity("SomethingElse", 35), Some(Severity::Warning));
        assert_eq!(severity("SomethingElse", 6), Some(Severity::Warning));
    }
}
