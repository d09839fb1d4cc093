//! What a rule is, and how it compares one setting on the two sides of a change.

use super::read::{Settings, Side};
use super::watch::{Syntax, Watch};
use super::{Finding, Outcome};
use crate::layout::{KUBELET_CONFIG, folder_of, resolved};
use crate::node::NodeConfig;
use crate::secret_scan::PLACEHOLDER;

/// Stands for `kube_certs_path` in a path. A change of that parameter is refused once, elsewhere.
pub const CERTIFICATES: &str = "<kube_certs_path>";

/// A program, or a file of kubekiln's own.
pub struct Subject {
    pub name: &'static str,
    pub read: fn(&mut Settings, &NodeConfig),
    pub syntax: Syntax,
    pub rules: &'static [StateRule],
}

pub struct StateRule {
    /// The flags and fields that give the setting. The first that is there counts.
    pub keys: &'static [&'static str],
    default: &'static str,
    form: Form,
    verdict: Verdict,
    pub watch: fn(&Side) -> Watch,
}

/// How two spellings of one value are made equal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Text,
    Switch,
    Path,
    /// A path, or a URL of the scheme `unix`.
    Socket,
    /// A folder, as the host has it.
    Folder,
    /// A file whose content counts too.
    File,
    /// The same, for a flag that may be repeated.
    Files,
    List,
    /// A list in any order.
    Set,
}

#[derive(Clone, Copy)]
enum Verdict {
    Refused(&'static str),
    Note(&'static str),
    NeedsReboot,
    /// Asked if the value differs.
    Depends(Decide),
    /// Asked whenever the program's files differ, because more than the value counts.
    Compares(Decide),
}

type Decide = fn(&Change) -> Option<Outcome>;

pub struct Change<'a> {
    pub setting: &'a str,
    /// The values, in the rule's form. An unset one has the default, or no item.
    pub old: &'a [String],
    pub new: &'a [String],
    pub before: &'a Side<'a>,
    pub after: &'a Side<'a>,
}

impl StateRule {
    const fn new(keys: &'static [&'static str], verdict: Verdict) -> Self {
        Self { keys, default: "", form: Form::Text, verdict, watch: |_| Watch::same() }
    }

    /// `text` goes on from the setting's name.
    pub const fn refused(keys: &'static [&'static str], text: &'static str) -> Self {
        Self::new(keys, Verdict::Refused(text))
    }

    pub const fn note(keys: &'static [&'static str], text: &'static str) -> Self {
        Self::new(keys, Verdict::Note(text)).unwatched()
    }

    pub const fn reboot(keys: &'static [&'static str]) -> Self {
        Self::new(keys, Verdict::NeedsReboot)
    }

    pub const fn depends(keys: &'static [&'static str], decide: Decide) -> Self {
        Self::new(keys, Verdict::Depends(decide))
    }

    pub const fn compares(keys: &'static [&'static str], decide: Decide) -> Self {
        Self::new(keys, Verdict::Compares(decide))
    }

    pub const fn unset_is(self, default: &'static str) -> Self {
        Self { default, ..self }
    }

    pub const fn form(self, form: Form) -> Self {
        Self { form, ..self }
    }

    pub const fn watched(self, watch: fn(&Side) -> Watch) -> Self {
        Self { watch, ..self }
    }

    /// For a rule that gives a note at most.
    pub const fn unwatched(self) -> Self {
        self.watched(|_| Watch::default())
    }

    pub fn names_files(&self) -> bool {
        matches!(self.form, Form::File | Form::Files)
    }

    pub fn judge(&self, subject: &Subject, before: &Side, after: &Side) -> Option<Finding> {
        if [before, after].iter().any(|side| side.is_partial && self.key_in(side).is_none()) {
            return None;
        }
        let (old, new) = (self.value(before), self.value(after));
        if old == new && !matches!(self.verdict, Verdict::Compares(_)) {
            return None;
        }
        let given = self.key_in(after).or(self.key_in(before));
        let key = given.or_else(|| self.changed_pattern(before, after)).or(self.keys.first().copied())?;
        let setting = if subject.syntax.has_parameters() { key.to_owned() } else { format!("{} {key}", subject.name) };
        let change = Change { setting: &setting, old: &old, new: &new, before, after };
        let is_concealed = old != new && old.iter().chain(&new).any(|value| value.contains(PLACEHOLDER));
        let outcome = match self.verdict {
            _ if is_concealed => change.note("holds state and is a secret here, so its values were not compared"),
            Verdict::Refused(text) => change.refused(text),
            Verdict::Note(text) => change.note(text),
            Verdict::NeedsReboot => Some(Outcome::NeedsReboot),
            Verdict::Depends(decide) | Verdict::Compares(decide) => decide(&change),
        }?;
        Some(Finding { setting, outcome })
    }

    fn key_in(&self, side: &Side) -> Option<&'static str> {
        self.keys.iter().copied().find(|key| side.settings.values.contains_key(*key))
    }

    /// The first key with a `*` that stands for a setting that differs.
    fn changed_pattern(&self, before: &Side, after: &Side) -> Option<&'static str> {
        self.keys.iter().copied().find(|key| {
            key.split_once('*').is_some_and(|(head, tail)| {
                let mut names = before.settings.values.keys().chain(after.settings.values.keys());
                names.any(|it| it.starts_with(head) && it.ends_with(tail) && before.text(it) != after.text(it))
            })
        })
    }

    fn value(&self, side: &Side) -> Vec<String> {
        let key = self.key_in(side);
        let last = key.map_or(self.default, |key| side.text(key).unwrap_or_default());
        let folder = if key.is_some_and(|key| !key.starts_with("--")) { folder_of(KUBELET_CONFIG) } else { "" };
        let items = || key.map_or_else(|| self.default.split_terminator(',').collect(), |key| side.items(key));
        let file = |path: &str| {
            let path = resolved(folder, path);
            let below = path.strip_prefix(side.certificates_folder()).filter(|rest| rest.starts_with('/'));
            below.map_or_else(|| path.clone(), |rest| format!("{CERTIFICATES}{rest}"))
        };
        match self.form {
            Form::List => items().into_iter().map(str::to_owned).collect(),
            Form::Set => std::collections::BTreeSet::from_iter(items()).into_iter().map(str::to_owned).collect(),
            Form::Files => items().into_iter().map(file).collect(),
            _ if last.is_empty() => Vec::new(),
            Form::Text => vec![last.to_owned()],
            Form::Switch => vec![crate::go::switch(last).map_or_else(|_| last.to_owned(), |is_on| is_on.to_string())],
            Form::Path => vec![resolved(folder, last)],
            Form::Socket => vec![resolved("", last.trim_start_matches("unix://")).replacen("/var/run/", "/run/", 1)],
            Form::Folder => side.settings.places_of(&resolved("", last)),
            Form::File => vec![file(last)],
        }
    }
}

impl Change<'_> {
    pub fn old_text(&self) -> &str {
        self.old.first().map_or("", String::as_str)
    }

    pub fn new_text(&self) -> &str {
        self.new.first().map_or("", String::as_str)
    }

    pub fn dropped(&self) -> impl Iterator<Item = &String> {
        self.old.iter().filter(|item| !self.new.contains(item))
    }

    pub fn added(&self) -> impl Iterator<Item = &String> {
        self.new.iter().filter(|item| !self.old.contains(item))
    }

    pub fn refused(&self, text: &str) -> Option<Outcome> {
        Some(Outcome::Refused(format!("{} {text}", self.setting)))
    }

    pub fn note(&self, text: &str) -> Option<Outcome> {
        Some(Outcome::Note(format!("{} {text}", self.setting)))
    }

    pub fn irreversible(&self, text: &str) -> Option<Outcome> {
        Some(Outcome::Irreversible(format!("{} {text}", self.setting)))
    }

    pub fn refused_if(&self, holds: bool, text: &str) -> Option<Outcome> {
        self.refused(text).filter(|_| holds)
    }

    pub fn note_if(&self, holds: bool, text: &str) -> Option<Outcome> {
        self.note(text).filter(|_| holds)
    }
}

pub fn unread(path: String, subject: &str) -> Finding {
    let text =
        format!("{path} changes and cannot be read, so the stateful settings of {subject} in it were not compared");
    Finding { setting: path, outcome: Outcome::Note(text) }
}
