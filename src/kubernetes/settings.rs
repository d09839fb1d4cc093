//! The fields of settings files and their types, by release. The tables' headings explain how a type is written.

use super::Program;
use super::table::{Table, minors};

const KUBERNETES: [Table<5>; 2] =
    [Table(include_str!("surveyed/settings.tsv")), Table(include_str!("upstream/settings.tsv"))];
const CONTAINERD: [Table<5>; 1] = [Table(include_str!("surveyed/containerd.tsv"))];

/// The tables begin here.
pub const FIRST_MINOR: u32 = 29;

/// The structs that one release decodes its files into.
#[derive(Clone, Copy)]
pub struct Structs {
    tables: &'static [Table<5>],
    release: u32,
    /// The release itself, or the last before it of which a binary was read.
    surveyed: u32,
}

impl Structs {
    pub fn of_kubernetes(minor: u32) -> Self {
        let last = Program::Kubelet.surveyed().last().map_or(minor, |release| release.minor);
        Self { tables: &KUBERNETES, release: minor, surveyed: minor.min(last) }
    }

    pub fn of_containerd(major: u32) -> Self {
        Self { tables: &CONTAINERD, release: major, surveyed: major }
    }

    /// If not, the release may have fields that the tables lack.
    pub fn is_surveyed(self) -> bool {
        self.release == self.surveyed
    }

    /// Each field's name and type. For a `kind`, each `apiVersion` and its struct.
    pub fn fields(self, of: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
        let rows = self.tables.iter().flat_map(move |table| table.find(&[of]));
        rows.filter(move |row| self.has(row)).map(|[_, name, _, _, type_name]| (name, type_name))
    }

    pub fn type_of(self, of: &str, field: &str) -> Option<&'static str> {
        self.history(of, field).find(|row| self.has(row)).map(|[.., type_name]| type_name)
    }

    /// The first release with this field, if that is a later one.
    pub fn comes_in(self, of: &str, field: &str) -> Option<u32> {
        self.history(of, field).filter_map(|[_, _, first, ..]| first.parse().ok()).find(|first| *first > self.release)
    }

    fn history(self, of: &str, field: &str) -> impl Iterator<Item = [&'static str; 5]> {
        self.tables.iter().flat_map(move |table| table.find(&[of, field]))
    }

    fn has(self, [_, _, first, last, _]: &[&str; 5]) -> bool {
        let run = minors(first, last);
        run.contains(&self.surveyed) || run.contains(&self.release)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_can_be_searched() {
        KUBERNETES.iter().chain(&CONTAINERD).for_each(|table| table.assert_searchable(2));
    }
}
