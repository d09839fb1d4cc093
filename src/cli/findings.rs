//! Findings as a report, for `check` and `lint`.

use anyhow::Result;
use serde_json::{Value, json};

use super::console::Console;
use super::{Report, Verdict};
use crate::diagnostic::Diagnostic;
use crate::source::Span;

pub struct Finding<'a> {
    /// `None` for a finding that belongs to no file.
    pub file: Option<&'a str>,
    pub diagnostic: &'a Diagnostic,
}

pub fn print(findings: &[Finding], report: Report, console: &Console) -> Result<Verdict> {
    match report {
        Report::Text => {
            console.styled(&findings.iter().map(|finding| finding.diagnostic.styled() + "\n\n").collect::<String>())
        }
        Report::Markdown => {
            console.table(report, ["Place", "Rule", "Finding", "Mend"], &findings.iter().map(row).collect::<Vec<_>>())
        }
        Report::Json => {
            let entries: Vec<Value> = findings.iter().map(entry).collect();
            console.json(&json!({"findings": entries, "not_shown": console.diagnostics.unshown()}))
        }
    }
}

fn row(Finding { file, diagnostic }: &Finding) -> [String; 4] {
    let file = file.unwrap_or_default();
    let place = diagnostic.place.as_ref().map_or(file.to_owned(), |place| format!("{file}:{}", place.line()));
    [place, diagnostic.rule_name().to_owned(), diagnostic.message.clone(), diagnostic.help.clone().unwrap_or_default()]
}

fn entry(Finding { file, diagnostic }: &Finding) -> Value {
    let related = |(place, label): &(Span, String)| json!({"file": place.source.name, "line": place.line(), "column": place.column(), "label": label});
    json!({
        "file": file,
        "line": diagnostic.place.as_ref().map(Span::line),
        "column": diagnostic.place.as_ref().map(Span::column),
        "rule": diagnostic.rule_name(),
        "severity": diagnostic.severity.name(),
        "message": diagnostic.message,
        "help": diagnostic.help,
        "notes": diagnostic.notes,
        "related": diagnostic.related.iter().map(related).collect::<Value>(),
    })
}
