//! The change of each file and section, with the same change on many nodes told once.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use indexmap::IndexMap;

use super::hunks::{changed_lines, hunks};
use super::listing::{access, sections};
use super::mask::printable;
use super::{Masking, access};
use crate::change::{Action, Cause, Plan, USERS};
use crate::node::{File, NodeConfig, System};
use crate::secret_scan;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Status {
    Added,
    Removed,
    Changed,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Changed => "changed",
        }
    }
}

#[derive(Clone)]
pub struct Change {
    /// A path, or the name of a section in parentheses.
    pub path: String,
    pub status: Status,
    pub nodes: Vec<String>,
    /// `None` where there is no running node to act on.
    pub actions: Option<BTreeSet<Action>>,
    pub notes: Vec<String>,
    /// Unified hunks, with the context of the first node.
    pub diff: String,
    /// How it changes who has access.
    pub access: Vec<String>,
    /// Across two releases of kubekiln, whether it is of one of the author's own files.
    pub is_of_author: bool,
}

impl Change {
    fn new(path: String, status: Status, notes: Vec<String>, diff: String) -> Self {
        Self { path, status, nodes: Vec::new(), actions: None, notes, diff, access: Vec::new(), is_of_author: false }
    }

    fn with_access(self, lines: Vec<String>) -> Self {
        Self { access: lines.iter().map(|line| printable(line).replace('\n', "\\n")).collect(), ..self }
    }
}

/// Two changes are grouped if all of this is equal. Their context lines may differ.
type Key = (String, Status, Option<BTreeSet<Action>>, Vec<String>, String);

pub struct Grouper<'a> {
    masking: Masking<'a>,
    groups: IndexMap<Key, Change>,
    /// The differences between a pair of shared files or systems, so that each pair is compared once.
    known: HashMap<(usize, usize), Vec<Difference>>,
}

/// A change before any node's plan is added to it.
struct Difference {
    /// The key of its cause in a plan.
    source: String,
    change: Change,
    /// The group that each cause has led to.
    groups: HashMap<Option<Cause>, usize>,
}

/// Foreign user data may write one path twice, so each file is keyed by its path and its number.
fn by_path(config: &NodeConfig) -> BTreeMap<(&str, usize), &Rc<File>> {
    let repeats = config.files.chunk_by(|a, b| a.path == b.path).flat_map(|same| same.iter().rev().enumerate());
    repeats.map(|(count, file)| ((file.path.as_str(), count), file)).collect()
}

impl<'a> Grouper<'a> {
    pub fn new(masking: Masking<'a>) -> Self {
        Self { masking, groups: IndexMap::new(), known: HashMap::new() }
    }

    pub fn into_changes(self) -> Vec<Change> {
        let mut changes = Vec::from_iter(self.groups.into_values());
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        changes
    }

    pub fn machine(&mut self, name: &str, old: &NodeConfig, new: &NodeConfig, plan: Option<&Plan>) {
        let old_files = by_path(old);
        let new_files = by_path(new);
        let masking = self.masking;
        for key in old_files.keys().chain(new_files.keys().filter(|key| !old_files.contains_key(key))) {
            let files = [old_files.get(key).copied(), new_files.get(key).copied()];
            let [old_address, new_address] = files.map(|file| file.map_or(0, |file| Rc::as_ptr(file).addr()));
            self.add(name, (old_address, new_address), plan, || {
                let Some(change) = file_change(files, masking) else { return Vec::new() };
                let access = access::of_file(files, &change.diff, if files[1].is_some() { new } else { old });
                vec![(key.0.to_owned(), change.with_access(access))]
            });
        }
        let [old_address, new_address] = [old, new].map(|config| Rc::as_ptr(&config.system).addr());
        self.add(name, (old_address, new_address), plan, || {
            system_changes(&old.system, &new.system, masking).into_iter().map(|it| (it.path.clone(), it)).collect()
        });
    }

    fn add(
        &mut self,
        node: &str,
        pair: (usize, usize),
        plan: Option<&Plan>,
        compare: impl FnOnce() -> Vec<(String, Change)>,
    ) {
        let unplanned = |(source, change)| Difference { source, change, groups: HashMap::new() };
        let differences = self.known.entry(pair).or_insert_with(|| compare().into_iter().map(unplanned).collect());
        for Difference { source, change, groups } in differences {
            let cause = plan.map(|plan| plan.causes.get(source).cloned().unwrap_or_default());
            let index = groups.entry(cause).or_insert_with_key(|cause| group(&mut self.groups, change, cause.as_ref()));
            self.groups[*index].nodes.push(node.to_owned());
        }
    }
}

fn group(groups: &mut IndexMap<Key, Change>, change: &Change, cause: Option<&Cause>) -> usize {
    let mut change = change.clone();
    if let Some(cause) = cause {
        let is_decisive = cause.actions.contains(&Action::Reprovision);
        change.actions = Some(if is_decisive { BTreeSet::from([Action::Reprovision]) } else { cause.actions.clone() });
        change.notes.extend(cause.notes.iter().map(|note| printable(note)));
    }
    let lines = changed_lines(&change.diff) + &change.access.join("\n");
    let entry = groups.entry((change.path.clone(), change.status, change.actions.clone(), change.notes.clone(), lines));
    let index = entry.index();
    entry.or_insert(change);
    index
}

pub fn file_change([old, new]: [Option<&Rc<File>>; 2], masking: Masking) -> Option<Change> {
    let path = &new.or(old).filter(|_| old != new)?.path;
    let mut notes = Vec::new();
    let text = |file: Option<&Rc<File>>, other: Option<&Rc<File>>| match (file, other) {
        // A file that is a secret on one side may hold the same secret in the clear on the other.
        (Some(file), Some(other)) if other.provenance.secret && !file.provenance.secret => {
            let is_whole = other.text().is_none_or(|text| text.trim_end() == secret_scan::PLACEHOLDER);
            if is_whole { "<not shown>\n".to_owned() } else { secret_scan::conceal(&masking.content(file)) }
        }
        (Some(file), Some(other)) => {
            let mut file = File { mode: file.telling_mode() & other.telling_mode(), ..File::clone(file) };
            if !file.is_world_readable() {
                file.drop_no_secret();
            }
            masking.content(&file)
        }
        (file, _) => file.map(|file| masking.content(file)).unwrap_or_default(),
    };
    let diff = hunks(&text(old, new), &text(new, old));
    let status = match (old, new) {
        (Some(old), Some(new)) => {
            notes.extend(
                (access(old) != access(new)).then(|| format!("mode and owner: {} -> {}", access(old), access(new))),
            );
            let is_masked = matches!(masking, Masking::On(_))
                && (diff.is_empty() || diff.lines().any(|line| line.starts_with('+') && line.contains("<secret ")));
            notes.extend((old.content != new.content && is_masked).then(|| "a secret changed".to_owned()));
            Status::Changed
        }
        (None, Some(new)) => {
            notes.push(format!("mode and owner: {}", access(new)));
            Status::Added
        }
        _ => Status::Removed,
    };
    Some(Change::new(printable(path).replace('\n', "\\n"), status, notes, diff))
}

fn system_changes(old: &System, new: &System, masking: Masking) -> Vec<Change> {
    let [shown_old, shown_new, real_old, real_new] =
        [(old, masking), (new, masking), (old, Masking::Off), (new, Masking::Off)]
            .map(|(system, masking)| sections(system, masking));
    let change = |index: usize| {
        let name = real_old[index].0;
        let diff = hunks(&shown_old[index].1, &shown_new[index].1);
        let notes = diff.is_empty().then(|| "a secret changed".to_owned()).into_iter().collect();
        let access = if name == USERS { access::of_users(old, new) } else { Vec::new() };
        Change::new(name.to_owned(), Status::Changed, notes, diff).with_access(access)
    };
    (0..real_old.len()).filter(|index| real_old[*index] != real_new[*index]).map(change).collect()
}
