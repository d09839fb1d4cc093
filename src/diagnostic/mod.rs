//! Errors and warnings that point at a place in the user's files.

pub mod common_rules;
#[cfg(test)]
mod page;
mod rule;

use std::collections::HashSet;
use std::fmt;

pub(crate) use rule::rules;
pub use rule::{Level, Rule, Topic};

use crate::source::Span;

/// More than this many in one run are counted, not shown.
const MOST_SHOWN: usize = 100;
const LONGEST_MESSAGE: usize = 4000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

impl Level {
    fn admits(self, severity: Severity) -> bool {
        self == Self::Either || (self == Self::Warning) == (severity == Severity::Warning)
    }
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub severity: Severity,
    /// Input that cannot be read at all has none.
    pub rule: Option<&'static Rule>,
    pub message: String,
    pub place: Option<Span>,
    pub related: Vec<(Span, String)>,
    pub notes: Vec<String>,
    pub help: Option<String>,
    /// The parameters that may have caused a lint finding, until the linter has turned them into places.
    pub blamed: Vec<Blame>,
}

#[derive(Clone, Debug)]
pub struct Blame {
    pub path: Vec<String>,
    /// Whether the last key is at fault, and not its value.
    pub is_name: bool,
}

impl Diagnostic {
    pub fn error(message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            rule: None,
            message: message.into(),
            place: None,
            related: Vec::new(),
            notes: Vec::new(),
            help: None,
            blamed: Vec::new(),
        }
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    pub fn rule(self, rule: &'static Rule) -> Self {
        Self { rule: Some(rule), ..self }
    }

    /// For a check whose findings mostly share one rule.
    pub fn or_rule(self, rule: &'static Rule) -> Self {
        Self { rule: self.rule.or(Some(rule)), ..self }
    }

    pub fn reported_rule(&self) -> &'static Rule {
        let rule = self.rule.unwrap_or(common_rules::INPUT);
        debug_assert!(self.rule.is_none() || rule.level.admits(self.severity), "`{rule}` has another severity");
        rule
    }

    pub fn is_allowed_by(&self, rules: &[String]) -> bool {
        self.severity == Severity::Warning && rules.iter().any(|rule| self.rule.is_some_and(|own| own.name == rule))
    }

    /// Sets the place, unless an earlier call has. So a chain of calls lists fallbacks.
    pub fn at<'a>(mut self, span: impl Into<Option<&'a Span>>) -> Self {
        self.place = self.place.or_else(|| span.into().cloned());
        self
    }

    /// Adds a second place, which becomes the main one if there is none.
    pub fn also<'a>(mut self, span: impl Into<Option<&'a Span>>, label: &str) -> Self {
        match (span.into(), &self.place) {
            (Some(span), Some(place)) if span != place => self.related.push((span.clone(), label.to_owned())),
            (span, _) => return self.at(span),
        }
        self
    }

    /// Names a parameter that may have caused this lint finding, such as `["kubelet_config", "maxPods"]`. Call it once
    /// for each, the likeliest first. A step into a list is an item's text, or its index. Flags are spelt with dashes.
    pub fn blame(mut self, path: &[&str]) -> Self {
        self.blamed.push(Blame { path: path.iter().map(|step| (*step).to_owned()).collect(), is_name: false });
        self
    }

    /// The same, when the fault is in the last key itself, as with a misspelling.
    pub fn blame_name(mut self, path: &[&str]) -> Self {
        self.blamed.push(Blame { path: path.iter().map(|step| (*step).to_owned()).collect(), is_name: true });
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

/// Messages repeat names from the input, which may be of any length and hold a terminal's control codes.
pub fn printable(text: &str) -> String {
    let mut characters = text.chars().map(|c| if c.is_control() && c != '\n' { '\u{fffd}' } else { c });
    let start: String = characters.by_ref().take(LONGEST_MESSAGE).collect();
    start + characters.next().map_or("", |_| "...")
}

/// Stands for errors that are already in a [`Diagnostics`].
#[derive(Debug)]
pub struct Refused;

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the input was refused")
    }
}

impl std::error::Error for Refused {}

/// All that one run has found. A fault that many nodes inherit is kept once.
#[derive(Default)]
pub struct Diagnostics {
    found: Vec<Diagnostic>,
    seen: HashSet<(String, Option<(String, usize)>)>,
    errors: usize,
    unshown: usize,
    /// The rules whose warnings are dropped.
    allowed: Vec<String>,
    denies_warnings: bool,
    /// Texts that no finding may repeat.
    secrets: Vec<String>,
}

impl Diagnostics {
    pub fn push(&mut self, mut diagnostic: Diagnostic) {
        for text in [&mut diagnostic.message].into_iter().chain(&mut diagnostic.notes).chain(&mut diagnostic.help) {
            *text = self.secrets.iter().fold(std::mem::take(text), |text, secret| text.replace(secret, "***"));
        }
        let place = diagnostic.place.as_ref().map(|span| (span.source.name.clone(), span.range.start));
        if diagnostic.is_allowed_by(&self.allowed) || !self.seen.insert((diagnostic.message.clone(), place)) {
            return;
        }
        let is_error = diagnostic.severity == Severity::Error;
        self.errors += usize::from(is_error);
        // Warnings must not crowd out the reason for a refusal.
        if self.found.len() < MOST_SHOWN || (is_error && self.errors <= MOST_SHOWN) {
            self.found.push(diagnostic);
        } else {
            self.unshown += 1;
        }
    }

    pub fn refuse(&mut self, diagnostic: Diagnostic) -> Refused {
        self.push(diagnostic);
        Refused
    }

    /// Drops what has been found so far, for an error that makes it meaningless.
    pub fn refuse_alone(&mut self, diagnostic: Diagnostic) -> Refused {
        self.found.clear();
        (self.errors, self.unshown) = (0, 0);
        self.refuse(diagnostic)
    }

    pub fn stop_on_error(&self) -> Result<(), Refused> {
        if self.errors == 0 { Ok(()) } else { Err(Refused) }
    }

    /// Also drops the warnings of these rules that have been found so far.
    pub fn allow(&mut self, rules: Vec<String>) {
        self.found.retain(|diagnostic| !diagnostic.is_allowed_by(&rules));
        self.allowed = rules;
    }

    /// Stars `secret` out of later findings. Rules quote some values, such as paths, and cannot know where one came from.
    pub fn conceal(&mut self, secret: &str) {
        /// Starring out anything shorter would garble the messages, and protect nothing.
        const SHORTEST: usize = 4;
        if secret.len() >= SHORTEST && self.secrets.iter().all(|known| known != secret) {
            self.secrets.push(secret.to_owned());
        }
    }

    pub fn deny_warnings(&mut self) {
        self.denies_warnings = true;
    }

    /// How many warnings are reasons to refuse the input, because they were denied.
    pub fn denied(&self) -> usize {
        if self.denies_warnings { self.found.len() + self.unshown - self.errors } else { 0 }
    }

    /// For when all checks have run, and nothing is written yet. A denied warning must not hide the later ones.
    pub fn stop_on_denied(&self) -> Result<(), Refused> {
        if self.denied() == 0 { self.stop_on_error() } else { Err(Refused) }
    }

    pub fn errors(&self) -> usize {
        self.errors
    }

    pub fn unshown(&self) -> usize {
        self.unshown
    }

    pub fn iter(&self) -> impl Iterator<Item = &Diagnostic> {
        self.found.iter()
    }
}

impl Extend<Diagnostic> for Diagnostics {
    fn extend<T: IntoIterator<Item = Diagnostic>>(&mut self, found: T) {
        found.into_iter().for_each(|diagnostic| self.push(diagnostic));
    }
}

/// The candidate that `word` is probably a misspelling of.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if word.len() > 200 {
        return None;
    }
    let furthest = (word.len() / 4).clamp(1, 3);
    let word = word.to_lowercase();
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= furthest)
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= furthest)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// Advice for an unknown name: the likely one, or else a few of those that exist.
pub fn suggest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<&str> = candidates.into_iter().collect();
    match closest(word, names.iter().copied()) {
        Some(name) => format!("did you mean `{name}`?"),
        None if names.is_empty() => "there are none".to_owned(),
        None if names.len() > 20 => format!("there are {}, and {} more", names[..20].join(", "), names.len() - 20),
        None => format!("choose from {}", names.join(", ")),
    }
}
