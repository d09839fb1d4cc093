//! Which release of which program takes which flag, and of what type.

use std::ops::{Range, RangeInclusive};

use super::Program;
use super::table::{Table, minors, nearest};
use crate::diagnostic::common_rules::FLAG;
use crate::diagnostic::{Diagnostic, closest};

const LIFETIMES: Table<4> = Table(include_str!("flags.tsv"));
const TYPES: [Table<6>; 2] = [Table(include_str!("surveyed/flags.tsv")), Table(include_str!("upstream/flags.tsv"))];

/// How a program parses a flag's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Switch,
    /// With its size in bits.
    Integer(u32),
    Unsigned(u32),
    Float(u32),
    Duration,
    Quantity,
    Text,
    /// A [`crate::go::csv`] list. Giving the flag again adds to it.
    List,
    /// One item each time that the flag is given.
    Repeated,
    /// The table's word for a type that only some flags have, such as `map`, `gates`, `ip` or `urls`.
    Named(&'static str),
}

impl Type {
    fn parse(word: &'static str) -> Self {
        match word {
            "bool" => Self::Switch,
            "int32" => Self::Integer(32),
            "int64" => Self::Integer(64),
            "uint16" => Self::Unsigned(16),
            "uint32" => Self::Unsigned(32),
            "uint64" => Self::Unsigned(64),
            "float32" => Self::Float(32),
            "float64" => Self::Float(64),
            "duration" => Self::Duration,
            "quantity" => Self::Quantity,
            "string" => Self::Text,
            "strings" => Self::List,
            "repeated" => Self::Repeated,
            _ => Self::Named(word),
        }
    }

    /// Whether a flag with no `=` takes the next word for its value.
    pub fn needs_value(self) -> bool {
        !matches!(self, Self::Switch | Self::Named("optional"))
    }

    fn zero(self) -> &'static str {
        match self {
            Self::Switch => "false",
            Self::Integer(_) | Self::Unsigned(_) | Self::Float(_) | Self::Duration | Self::Quantity => "0",
            _ => "",
        }
    }
}

/// What the tables say of a flag in one release.
pub struct Fact {
    pub kind: Type,
    /// As it would be written on the command line. `None` if the program does not print it.
    pub default: Option<&'static str>,
    /// False if the fact is that of a neighbouring release.
    pub is_exact: bool,
}

fn types(program: Program, flag: &str) -> impl Iterator<Item = (RangeInclusive<u32>, [&'static str; 2])> {
    let rows = TYPES.into_iter().flat_map(move |table| table.find(&[program.key(), flag]));
    rows.map(|[_, _, first, last, kind, default]| (minors(first, last), [kind, default]))
}

/// The type and default of `flag`, which is spelt with dashes. It need not exist in `minor`: [`check`] tells that.
pub fn fact(program: Program, flag: &str, minor: u32) -> Option<Fact> {
    let (run, [kind, default]) = nearest(types(program, flag), minor)?;
    let kind = Type::parse(kind);
    let default = match default {
        "?" => None,
        "-" => Some(kind.zero()),
        _ => Some(default),
    };
    Some(Fact { kind, default, is_exact: run.contains(&minor) })
}

/// Whether every release of which a type is known gives `flag` the same one.
pub fn has_one_type(program: Program, flag: &str) -> bool {
    let mut kinds = types(program, flag).map(|(_, [kind, _])| kind).filter(|kind| *kind != "other");
    kinds.next().is_some_and(|first| kinds.all(|kind| kind == first))
}

fn lifetimes(component: &str, flag: &str) -> Vec<Range<u32>> {
    if component == Program::Etcd.key() {
        let end = |last: u32| if last == Program::Etcd.newest_known() { u32::MAX } else { last + 1 };
        return types(Program::Etcd, flag).map(|(run, _)| *run.start()..end(*run.end())).collect();
    }
    let rows = [component, "*"].into_iter().flat_map(|owner| LIFETIMES.find(&[owner, flag]));
    rows.map(|[_, _, added, removed]| added.parse().unwrap_or(0)..removed.parse().unwrap_or(u32::MAX)).collect()
}

/// `component` is a [`Program::key`].
pub fn accepts(component: &str, flag: &str, minor: u32) -> bool {
    lifetimes(component, flag).iter().any(|minors| minors.contains(&minor.min(u32::MAX - 1)))
}

fn names(program: Program, minor: u32) -> impl Iterator<Item = &'static str> {
    let listed = [program.key(), "*"].into_iter().flat_map(|owner| LIFETIMES.find(&[owner])).map(|row| row[1]);
    let typed = TYPES.into_iter().flat_map(move |table| table.find(&[program.key()])).map(|row| row[1]);
    listed.chain(typed).filter(move |name| accepts(program.key(), name, minor))
}

/// What is wrong with giving a flag of this name to a minor of `program`.
pub fn check(program: Program, flag: &str, minor: u32) -> Option<Diagnostic> {
    // Kubernetes reads `_` in a flag as `-`, and etcd does not.
    let flag = &if program == Program::Etcd { flag.to_owned() } else { flag.replace('_', "-") };
    if accepts(program.key(), flag, minor) {
        return None;
    }
    let lifetimes = lifetimes(program.key(), flag);
    let finding = match lifetimes.iter().map(|minors| minors.end).filter(|end| *end <= minor).max() {
        Some(_) if minor == super::Release::UNKNOWN.minor => return None,
        Some(removed) => {
            let successor = flag.strip_prefix("experimental-").filter(|name| accepts(program.key(), name, minor));
            let help = successor.map(|name| format!("write `{name}`"));
            absent(program, flag, minor, "removed", removed)
                .help(help.unwrap_or_else(|| "remove the flag; the program would exit at once".to_owned()))
        }
        None => match lifetimes.iter().map(|minors| minors.start).min() {
            Some(added) => absent(program, flag, minor, "added", added).help("remove the flag, or use a later release"),
            None => unknown(program, flag, minor),
        },
    };
    Some(finding.rule(FLAG))
}

fn absent(program: Program, flag: &str, minor: u32, event: &str, when: u32) -> Diagnostic {
    let [minor, when] = [minor, when].map(|minor| program.minor_name(minor));
    Diagnostic::error(format!("{program} has no `--{flag}` in {minor}: it was {event} in {when}"))
}

/// A name that is like none that is known may be that of a fork, so it gets only a warning.
fn unknown(program: Program, flag: &str, minor: u32) -> Diagnostic {
    let has_it = |other: &Program| match (program, other) {
        (Program::Etcd, _) | (_, Program::Etcd) => accepts(other.key(), flag, other.newest_known()),
        _ => accepts(other.key(), flag, minor),
    };
    let owner = Program::ALL.into_iter().find(has_it);
    let misplaced = owner.map(|owner| format!("it is a flag of {owner}: give it under `extra_args.{}`", owner.key()));
    let misspelt = closest(flag, names(program, minor)).map(|meant| format!("did you mean `{meant}`?"));
    match misspelt.or(misplaced) {
        Some(help) if minor <= program.newest_known() => {
            Diagnostic::error(format!("{program} has no flag `--{flag}`")).help(help)
        }
        help => Diagnostic::warning(format!("`--{flag}` is not a known flag of {program}")).help(
            help.unwrap_or_else(|| format!("check `{program} --help`: it exits on a flag that it does not know")),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_can_be_searched() {
        LIFETIMES.assert_searchable(2);
        TYPES.iter().for_each(|table| table.assert_searchable(2));
    }

    #[test]
    fn every_surveyed_flag_has_its_lifetime() {
        for program in Program::KUBERNETES {
            for [_, flag, first, last, ..] in TYPES[0].find(&[program.key()]) {
                let asked = program.surveyed().map(|release| release.minor);
                for minor in asked.filter(|minor| minors(first, last).contains(minor)) {
                    assert!(accepts(program.key(), flag, minor), "{program} --{flag} in v1.{minor}");
                }
            }
        }
    }
}
