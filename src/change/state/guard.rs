//! The rules as checks that `grep` can make on a node, for a script that cannot see the node when it is written.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use regex_lite::Regex;

use super::read::{Settings, Side};
use super::rule::Subject;
use super::rules::SUBJECTS;
use super::watch::{Syntax, Watch, escaped};
use crate::layout::API_MANIFEST;
use crate::node::NodeConfig;
use crate::secret_scan;
use crate::text::joined;

const REMEMBERED: usize = 64;

/// It passes if none of `files` exists, or if the output of
/// `grep -ohE -e EXTRACT FILES | tr -d "\"' " | LC_ALL=C sort -u | paste -sd' '` matches `allowed` as a whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Guard {
    pub setting: String,
    pub files: Vec<String>,
    pub extract: String,
    pub allowed: String,
}

pub fn guards(new: &NodeConfig) -> Vec<Guard> {
    type Known = (Rc<Settings>, Vec<Guard>);
    thread_local!(static RECENT: RefCell<Vec<Known>> = RefCell::default());
    let mut guards = Vec::new();
    let is_master = new.file(API_MANIFEST).is_some();
    for subject in SUBJECTS {
        let side = Side::of(subject, new);
        if !side.settings.is_present {
            continue;
        }
        // A master's rules also look at its other programs. Minions are many, and have the same guards.
        if is_master {
            guards.extend(of_subject(subject, &side));
            continue;
        }
        RECENT.with_borrow_mut(|recent| {
            let known = recent.iter().rposition(|(settings, _)| Rc::ptr_eq(settings, &side.settings));
            let entry =
                known.map_or_else(|| (Rc::clone(&side.settings), of_subject(subject, &side)), |at| recent.remove(at));
            guards.extend_from_slice(&entry.1);
            if recent.len() == REMEMBERED {
                recent.remove(0);
            }
            recent.push(entry);
        });
    }
    guards
}

/// One guard for the subject's own files, and one for each file whose content a rule compares.
fn of_subject(subject: &Subject, side: &Side) -> Vec<Guard> {
    let watches: Vec<(&[&str], Watch)> = subject.rules.iter().map(|rule| (rule.keys, (rule.watch)(side))).collect();
    let patterns = |is_wanted: fn(&Watch) -> bool| {
        let watches = || watches.iter().filter(|(_, watch)| is_wanted(watch));
        let keys: Vec<&str> =
            watches().filter(|(_, watch)| watch.by_name).flat_map(|(keys, _)| *keys).copied().collect();
        let own: BTreeSet<String> = watches().filter_map(|(_, watch)| watch.pattern.clone()).collect();
        joined(subject.syntax.patterns(&keys, side).into_iter().chain(own), "|")
    };
    let tolerated = watches.iter().flat_map(|(_, watch)| watch.tolerated.iter().cloned());
    let setting = match subject.syntax {
        Syntax::Parameters => {
            let watched = watches.iter().filter(|(_, watch)| watch.pattern.is_some());
            joined(watched.filter_map(|(keys, _)| keys.first()), " or ")
        }
        Syntax::Kubernetes | Syntax::Etcd | Syntax::Toml => format!("a stateful setting of {}", subject.name),
    };
    let sources = side.settings.sources.iter().map(|file| file.path.clone()).collect();
    let main = Guard { setting, files: sources, extract: patterns(|_| true), allowed: String::new() };
    let main = allowing(main, side.config, &patterns(|watch| !watch.may_be_new), tolerated);
    let of_contents = watches.iter().filter_map(|(keys, watch)| {
        let (files, watch) = watch.content.as_ref()?;
        let (setting, extract) = (format!("{} {}", subject.name, keys.first()?), watch.pattern.clone()?);
        let required = if watch.may_be_new { String::new() } else { extract.clone() };
        let guard = Guard { setting, files: files.clone(), extract, allowed: String::new() };
        allowing(guard, side.config, &required, watch.tolerated.iter().cloned())
    });
    main.into_iter().chain(of_contents).collect()
}

/// Lets the node have what the guard finds in `config` and no more. It may lack what `required` does not match.
fn allowing(
    guard: Guard,
    config: &NodeConfig,
    required: &str,
    tolerated: impl Iterator<Item = String>,
) -> Option<Guard> {
    if guard.extract.is_empty() || guard.files.is_empty() {
        return None;
    }
    let finder = Regex::new(&guard.extract).ok()?;
    let required = Regex::new(&format!("^(?:{required})$")).ok()?;
    let lines = guard.files.iter().filter_map(|path| config.file(path)?.text()).flat_map(str::lines);
    let mut words = BTreeMap::new();
    for found in lines.flat_map(|line| finder.find_iter(line)).map(|found| found.as_str()) {
        let word = |text: &str| text.replace(['"', '\'', ' '], "");
        let shown = escaped(&word(&secret_scan::conceal(found))).replace(secret_scan::PLACEHOLDER, "[^ ]*");
        words.insert(word(found), (shown, !required.is_match(found)));
    }
    words.extend(tolerated.map(|word| (word.clone(), (escaped(&word), true))));
    let piece = |(word, is_optional)| if is_optional { format!("({word} ?)?") } else { format!("{word} ?") };
    let allowed = words.into_values().map(piece).collect();
    Some(Guard { allowed, ..guard })
}
