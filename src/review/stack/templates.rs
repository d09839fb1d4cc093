//! The changes in a stack's own files, without what only repeats another part of the report.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde_json::Value;

use super::update::own_name;
use super::{ALTERNATIVES, OVERRIDES};
use crate::heat::{self, update};
use crate::node::{File, NodeConfig};
use crate::review::Masking;
use crate::review::differences::{Change, Status, file_change};
use crate::review::hunks::changed_lines;
use crate::review::parameter_change::ParameterChange;
use crate::review::stored::parse;

/// `has_others` is whether the review has found any other difference.
pub fn changes(
    sides: [&NodeConfig; 2],
    parameters: &[ParameterChange],
    of_nodes: &[Change],
    has_others: bool,
) -> Vec<Change> {
    // Where the user's own templates change, nothing in the result is known to follow from the rest.
    let may_repeat = has_others && sides[0].file(OVERRIDES) == sides[1].file(OVERRIDES);
    let repeats = may_repeat.then(|| Repeats::new(sides, parameters));
    let mut told = Told::default();
    of_nodes.iter().for_each(|change| _ = told.adds_to(&change.path, change));
    // The usual version of a file comes before those of the variants.
    let mut paths: Vec<&String> = sides.iter().flat_map(|side| &side.files).map(|file| &file.path).collect();
    paths.sort_by_key(|path| Vec::from_iter(path.split('/')));
    paths.dedup();
    let mut changes = Vec::new();
    for path in paths.into_iter().filter(|path| !repeats.as_ref().is_some_and(|it| it.is_whole_file(path))) {
        let files = sides.map(|side| side.file(path));
        if files[0] == files[1] {
            continue;
        }
        let on_node =
            path.strip_prefix(ALTERNATIVES).and_then(|rest| Some(format!("/{}", rest.splitn(3, '/').nth(2)?)));
        let repeats = repeats.as_ref().filter(|_| on_node.is_none());
        let files =
            files.map(|file| file.map(|file| repeats.map_or_else(|| Rc::clone(file), |it| it.removed_from(file))));
        let Some(change) = file_change([files[0].as_ref(), files[1].as_ref()], Masking::Off) else { continue };
        let is_variant = on_node.is_some() || path.contains("/variants/");
        // With other parameters, other variants are the ones that need files of their own.
        let has_moved = change.status != Status::Changed && !parameters.is_empty();
        let is_new = told.adds_to(on_node.as_deref().or(path.rsplit('/').next()).unwrap_or(path), &change);
        if !is_variant || (is_new && !has_moved) {
            changes.push(if repeats.is_some() { without_line_numbers(change) } else { change });
        }
    }
    changes
}

/// They would count only the lines that were compared.
fn without_line_numbers(change: Change) -> Change {
    let lines = change.diff.split_inclusive('\n').map(|line| if line.starts_with("@@") { "@@\n" } else { line });
    Change { diff: lines.collect(), ..change }
}

/// The changed lines that a report has so far, each with the name of its file.
#[derive(Default)]
struct Told(BTreeSet<(String, String)>);

impl Told {
    /// Whether the change has a line that is new to the report. A line that is replaced is judged by its successor.
    fn adds_to(&mut self, name: &str, change: &Change) -> bool {
        let lines = changed_lines(&change.diff);
        let count = |sign| lines.lines().filter(|line| line.starts_with(sign)).count();
        let only_replaces = count('-') <= count('+');
        let new: Vec<_> = lines.lines().filter(|line| self.0.insert((name.to_owned(), (*line).to_owned()))).collect();
        new.iter().any(|line| line.starts_with('+') || !only_replaces)
    }
}

/// What kubekiln generates from things that the report shows anyway.
struct Repeats<'a> {
    parameters: &'a [ParameterChange],
    /// The keys, such as `pool_gpu`, of the pools that only one side has.
    passing_pools: Vec<String>,
    /// The hidden parameters that carry the nodes' secret files.
    of_files: BTreeSet<String>,
}

impl<'a> Repeats<'a> {
    fn new(sides: [&NodeConfig; 2], parameters: &'a [ParameterChange]) -> Self {
        let [old, new] = sides.map(|side| {
            let top: Option<Value> = side.file(heat::TOP_TEMPLATE).and_then(|file| parse(&file.content).ok());
            top.and_then(|mut top| serde_json::from_value::<serde_json::Map<_, _>>(top["parameters"].take()).ok())
                .unwrap_or_default()
        });
        let [old_pools, new_pools] = [&old, &new]
            .map(|declared| BTreeSet::from_iter(declared.keys().filter_map(|name| Some(update::setting_of(name)?.0))));
        let passing = old_pools.symmetric_difference(&new_pools).map(|pool| format!("pool_{}", pool.replace('-', "_")));
        let is_of_group = |name: &str| ["master_", "minion_", "pool_"].iter().any(|group| name.starts_with(group));
        let hidden =
            old.iter().chain(&new).filter(|(name, declaration)| declaration["hidden"] == true && is_of_group(name));
        Self { parameters, passing_pools: passing.collect(), of_files: hidden.map(|(name, _)| name.clone()).collect() }
    }

    /// The templates for other people's stacks have the same user data and parameters as the nodes' own.
    fn is_whole_file(&self, path: &str) -> bool {
        let name = path.strip_prefix(ALTERNATIVES).or(path.strip_prefix("kube")).unwrap_or_default();
        let group = name.split(['/', '.']).next().unwrap_or_default().replace('-', "_");
        path.starts_with("userdata-") || self.passing_pools.contains(&group)
    }

    fn is_entry(&self, section: &str, depth: usize, key: &str) -> bool {
        let is_of_pool = |pool: &String| format!("_{key}_").contains(&format!("_{pool}_"));
        let is_changed = || self.parameters.iter().any(|change| change.name == own_name(key));
        // A driver's version is a digest of all its files.
        key.starts_with("fragments/")
            || key.starts_with("version = ")
            || self.of_files.contains(key)
            || self.passing_pools.iter().any(is_of_pool)
            || (section == "outputs" && key == "pools" && !self.passing_pools.is_empty())
            || (section == "parameters" && depth == 2 && is_changed())
    }

    fn removed_from(&self, file: &File) -> Rc<File> {
        let lines: Vec<&str> = file.text().unwrap_or_default().split_inclusive('\n').collect();
        let indentation = |line: &str| line.len() - line.trim_start().len();
        let (mut kept, mut section, mut at) = (String::new(), "", 0);
        while let Some(line) = lines.get(at) {
            let (depth, key) = (indentation(line), line.trim().split(':').next().unwrap_or_default().trim_matches('"'));
            if depth == 0 {
                section = key;
            }
            let is_below = |line: &&&str| line.trim().is_empty() || indentation(line) > depth;
            let block = || lines[at + 1..].iter().take_while(is_below);
            let joins_fragments = key == "str_replace" && block().any(|line| line.contains("get_file: \"fragments/"));
            if joins_fragments || self.is_entry(section, depth, key) {
                at += block().count();
            } else if !line.trim().is_empty() && !key.starts_with('#') {
                kept.push_str(line);
            }
            at += 1;
        }
        Rc::new(File { content: kept.into_bytes(), ..file.clone() })
    }
}
