//! The fields of settings files and of the API's objects, and their types, by release. The tables' headings explain how a type is written.

use super::Program;
use super::table::{Table, minors};
use crate::diagnostic::{closest, suggest};

const KUBERNETES: [Table<5>; 2] =
    [Table(include_str!("surveyed/settings.tsv")), Table(include_str!("upstream/settings.tsv"))];
const CONTAINERD: [Table<5>; 1] = [Table(include_str!("surveyed/containerd.tsv"))];
const OBJECTS: [Table<5>; 1] = [Table(include_str!("surveyed/objects.tsv"))];

/// The struct of the kubelet's file.
pub const KUBELET: &str = "config/v1beta1.KubeletConfiguration";

/// The tables of settings files begin here.
pub const FIRST_MINOR: u32 = 29;

/// The structs that one release decodes its files into.
#[derive(Clone, Copy)]
pub struct Structs {
    tables: &'static [Table<5>],
    release: u32,
    /// The release itself, or the nearest before it of which a binary was read.
    surveyed: u32,
    /// The first such release after it, if it is none itself.
    next_surveyed: Option<u32>,
}

impl Structs {
    pub fn of_kubernetes(minor: u32) -> Self {
        let last = Program::Kubelet.surveyed().last().map_or(minor, |release| release.minor);
        Self { tables: &KUBERNETES, release: minor, surveyed: minor.min(last), next_surveyed: None }
    }

    /// An `apiVersion` stands for a struct whose fields are its kinds.
    pub fn of_objects(minor: u32) -> Self {
        let surveyed = || Program::ApiServer.surveyed().map(|release| release.minor);
        let before = surveyed().take_while(|surveyed| *surveyed <= minor).last().unwrap_or_default();
        let next_surveyed = surveyed().find(|surveyed| *surveyed > minor && before != minor);
        Self { tables: &OBJECTS, release: minor, surveyed: before, next_surveyed }
    }

    pub fn of_containerd(major: u32) -> Self {
        Self { tables: &CONTAINERD, release: major, surveyed: major, next_surveyed: None }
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

    /// What to do about a `key` that is no field of the struct.
    pub fn advice_for(self, of: &str, key: &str) -> String {
        let names = || self.fields(of).map(|(name, _)| name);
        let holder = || self.fields(of).find(|(_, inner)| self.type_of(inner, key).is_some());
        let words_joined = key.replace(['-', '_'], "");
        // containerd's releases are majors.
        if let Some(minor) = self.comes_in(of, key).filter(|minor| *minor > 2) {
            format!("it comes in v1.{minor}; remove it until then")
        } else if let Some(meant) = closest(key, names()).or_else(|| closest(&words_joined, names())) {
            format!("did you mean `{meant}`?")
        } else if let Some((holder, _)) = holder() {
            format!("it belongs under `{holder}`")
        } else if names().count() > 12 {
            "remove it, or look its name up in the program's reference".to_owned()
        } else {
            suggest(key, names())
        }
    }

    /// Each `apiVersion` and `kind` of the API. This reads the whole table.
    pub fn versions(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let rows = self.tables.iter().flat_map(|table| table.rows());
        rows.filter(move |row| self.has(row) && row[4].ends_with(&format!(".{}", row[1]))).map(|row| (row[0], row[1]))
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
        [self.surveyed, self.release].iter().chain(&self.next_surveyed).any(|minor| run.contains(minor))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_can_be_searched() {
        KUBERNETES.iter().chain(&CONTAINERD).chain(&OBJECTS).for_each(|table| table.assert_searchable(2));
    }
}
