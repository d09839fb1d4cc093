//! Findings as the workflow commands that GitHub Actions turns into annotations.

use super::Finding;
use super::location::{Locator, Region};
use crate::text::joined;

pub fn annotations(findings: &[Finding], locator: &Locator) -> String {
    findings.iter().map(|finding| annotation(finding, locator)).collect()
}

fn annotation(finding: &Finding, locator: &Locator) -> String {
    let location = locator.of_finding(finding);
    let mut properties = Vec::new();
    if location.path.is_relative() {
        properties.push(("file", location.path.display().to_string()));
        properties.extend(location.region.iter().flat_map(lines).map(|(name, number)| (name, number.to_string())));
    }
    properties.push(("title", format!("kubekiln {}", finding.diagnostic.reported_rule())));
    let properties = properties.iter().map(|(name, value)| format!("{name}={}", escaped_property(value)));
    // The job's log shows only the message, so the place is repeated there.
    let origin = finding.origin().map_or(String::new(), |origin| format!("\nat {origin}"));
    format!(
        "::{} {}::{}\n",
        finding.diagnostic.severity.name(),
        joined(properties, ","),
        escaped(&(finding.text() + &origin))
    )
}

/// GitHub takes columns only within one line, and its last column is inclusive.
fn lines(region: &Region) -> Vec<(&'static str, usize)> {
    let mut numbers = vec![("line", region.line), ("endLine", region.end_line)];
    if region.line == region.end_line {
        numbers.extend([("col", region.column), ("endColumn", region.column.max(region.end_column - 1))]);
    }
    numbers
}

fn escaped(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn escaped_property(text: &str) -> String {
    escaped(text).replace(':', "%3A").replace(',', "%2C")
}
