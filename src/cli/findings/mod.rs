//! Findings as a report, for `check` and `lint`.

mod github;
mod location;
mod sarif;

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::console::Console;
use super::{Report, Verdict};
use crate::diagnostic::{Diagnostic, printable};
use crate::source::Span;
use crate::text::joined;
use location::Locator;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Form {
    #[default]
    Text,
    Markdown,
    Json,
    // Workflow commands, which GitHub Actions shows as annotations.
    Github,
    Sarif,
}

impl Form {
    pub fn is_for_code_host(self) -> bool {
        matches!(self, Self::Github | Self::Sarif)
    }
}

pub struct Finding<'a> {
    /// `None` for a finding that belongs to no file.
    pub file: Option<&'a str>,
    pub diagnostic: &'a Diagnostic,
}

impl Finding<'_> {
    /// The message, its notes and its fix, one to a line. It quotes no source line, since those may hold secrets.
    fn text(&self) -> String {
        let Diagnostic { message, related, notes, help, .. } = self.diagnostic;
        let related = related.iter().map(|(place, label)| format!("{label}: {place}"));
        let notes = notes.iter().map(|note| format!("note: {note}"));
        let help = help.iter().map(|help| format!("help: {help}"));
        let lines = [message.clone()].into_iter().chain(related).chain(notes).chain(help);
        joined(lines.map(|line| printable(&line)), "\n")
    }

    /// The place as the text report names it, which need not be a file: `--set`, or `user-data (part 2):7`.
    fn origin(&self) -> Option<String> {
        let place = self.diagnostic.place.as_ref().map(Span::to_string);
        place.as_deref().or(self.file).map(printable)
    }
}

/// `inputs` are the files that the command was given.
pub fn print(findings: &[Finding], inputs: &[PathBuf], form: Form, console: &Console) -> Result<Verdict> {
    let unshown = console.diagnostics.unshown();
    match form {
        Form::Github => console.data(github::annotations(findings, &Locator::new(inputs)).as_bytes()),
        Form::Sarif => console.json(&sarif::log(findings, &Locator::new(inputs), unshown)),
        Form::Text => {
            console.styled(&findings.iter().map(|finding| finding.diagnostic.styled() + "\n\n").collect::<String>())
        }
        Form::Markdown => console.table(
            Report::Markdown,
            ["Place", "Rule", "Finding", "Fix"],
            &findings.iter().map(row).collect::<Vec<_>>(),
        ),
        Form::Json => {
            let entries: Vec<Value> = findings.iter().map(entry).collect();
            console.json(&json!({"findings": entries, "not_shown": unshown}))
        }
    }
}

fn row(Finding { file, diagnostic }: &Finding) -> [String; 4] {
    let file = file.unwrap_or_default();
    let place = diagnostic.place.as_ref().map_or(file.to_owned(), |place| format!("{file}:{}", place.line()));
    [
        place,
        diagnostic.reported_rule().name.to_owned(),
        diagnostic.message.clone(),
        diagnostic.help.clone().unwrap_or_default(),
    ]
}

fn entry(Finding { file, diagnostic }: &Finding) -> Value {
    let related = |(place, label): &(Span, String)| json!({"file": place.source.name, "line": place.line(), "column": place.column(), "label": label});
    json!({
        "file": file,
        "line": diagnostic.place.as_ref().map(Span::line),
        "column": diagnostic.place.as_ref().map(Span::column),
        "rule": diagnostic.reported_rule().name,
        "severity": diagnostic.severity.name(),
        "message": diagnostic.message,
        "help": diagnostic.help,
        "notes": diagnostic.notes,
        "related": diagnostic.related.iter().map(related).collect::<Value>(),
    })
}
