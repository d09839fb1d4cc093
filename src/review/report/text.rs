use std::fmt::Write;

use clap::builder::styling::{AnsiColor, Style};

use super::{headline, remarks, summary, title};
use crate::review::Comparison;

/// With colour codes.
pub fn text(comparison: &Comparison) -> String {
    let bold = Style::new().bold();
    let mut out = format!("{bold}{}{bold:#}\n", headline(comparison));
    for (heading, lines) in summary(comparison) {
        let _ = writeln!(out, "\n{heading}:");
        out.extend(lines.iter().map(|line| format!("  {line}\n")));
    }
    for change in &comparison.changes {
        let _ = writeln!(out, "\n{bold}{}{bold:#}", title(change, comparison));
        out.extend(remarks(change).iter().map(|remark| format!("  {remark}\n")));
        for line in change.diff.lines() {
            let style = match line.chars().next() {
                Some('+') => AnsiColor::Green.on_default(),
                Some('-') => AnsiColor::Red.on_default(),
                Some('@') => AnsiColor::Cyan.on_default(),
                _ => Style::new(),
            };
            let _ = writeln!(out, "{style}{line}{style:#}");
        }
    }
    out
}
