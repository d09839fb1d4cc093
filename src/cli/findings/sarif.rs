//! Findings as a log in SARIF 2.1.0, the format that code scanning services read.

use std::os::unix::ffi::OsStrExt;

use indexmap::IndexMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use super::Finding;
use super::location::{Location, Locator};
use crate::diagnostic::{Level, Rule, Severity, printable};
use crate::text::counted;

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ENCODED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn log(findings: &[Finding], locator: &Locator, unshown: usize) -> Value {
    let rules = findings.iter().map(|finding| finding.diagnostic.reported_rule());
    let rules: IndexMap<&str, &Rule> = rules.map(|rule| (rule.name, rule)).collect();
    // Input that cannot be read ends the run before most rules have been applied.
    let was_cut_short = findings
        .iter()
        .any(|finding| finding.diagnostic.rule.is_none() && finding.diagnostic.severity == Severity::Error);
    let omission = (unshown > 0).then(
        || json!({"level": "warning", "message": message(&format!("left out: {}", counted(unshown, "more finding")))}),
    );
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "kubekiln",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": rules.into_values().map(rule).collect::<Value>(),
            }},
            "invocations": [{"executionSuccessful": !was_cut_short, "toolExecutionNotifications": Vec::from_iter(omission)}],
            "columnKind": "unicodeCodePoints",
            "results": findings.iter().map(|finding| result(finding, locator)).collect::<Value>(),
        }],
    })
}

/// With no description, GitHub gives an alert the finding's own message as its title.
fn rule(rule: &Rule) -> Value {
    json!({
        "id": rule.name,
        "help": {"text": rule.explanation()},
        "defaultConfiguration": {"level": if rule.level == Level::Warning { "warning" } else { "error" }},
        "properties": {"tags": [<&str>::from(rule.topic)]},
    })
}

fn result(finding: &Finding, locator: &Locator) -> Value {
    let location = locator.of_finding(finding);
    let origin = finding.origin().filter(|_| location.region.is_none());
    let related = finding.diagnostic.related.iter().enumerate().filter_map(|(index, (place, label))| {
        let place = physical(&locator.of_span(place)?);
        Some(json!({"id": index + 1, "physicalLocation": place, "message": message(&printable(label))}))
    });
    json!({
        "ruleId": finding.diagnostic.reported_rule().name,
        "level": finding.diagnostic.severity.name(),
        "message": message(&(finding.text() + &origin.map_or(String::new(), |origin| format!("\nat {origin}")))),
        "locations": [{"physicalLocation": physical(&location)}],
        "relatedLocations": related.collect::<Value>(),
    })
}

fn physical(location: &Location) -> Value {
    let scheme = if location.path.is_absolute() { "file://" } else { "" };
    let uri = format!("{scheme}{}", percent_encode(location.path.as_os_str().as_bytes(), ENCODED_IN_PATHS));
    let region = location.region.as_ref().map_or(json!({"startLine": 1}), |region| {
        json!({
            "startLine": region.line,
            "startColumn": region.column,
            "endLine": region.end_line,
            "endColumn": region.end_column,
        })
    });
    json!({"artifactLocation": {"uri": uri}, "region": region})
}

/// In SARIF's plain text, `{0}` is a placeholder and `[text](target)` is a link.
fn message(text: &str) -> Value {
    let text = text.replace('{', "{{").replace('}', "}}");
    let has_link = text.contains("](");
    json!({"text": if has_link { text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]") } else { text }})
}
