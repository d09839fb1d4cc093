//! Results go to standard output, and everything else to standard error.

use std::io::{ErrorKind, IsTerminal, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::{Report, Verdict};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::text::{counted, joined};

#[derive(Default)]
pub struct Console {
    pub diagnostics: Diagnostics,
    /// The diagnostics went to standard output as a report, so they are not repeated.
    pub has_reported: bool,
    /// How many of the diagnostics `catch_up` has shown.
    shown: usize,
    closing: Vec<String>,
}

impl Console {
    /// Bytes exactly as they are.
    pub fn data(&self, bytes: &[u8]) -> Result<Verdict> {
        deliver(std::io::stdout().lock(), bytes)
    }

    /// Text whose colour codes are dropped unless a terminal wants them.
    pub fn styled(&self, text: &str) -> Result<Verdict> {
        deliver(anstream::stdout().lock(), text.as_bytes())
    }

    pub fn json(&self, value: &impl serde::Serialize) -> Result<Verdict> {
        self.data((serde_json::to_string_pretty(value)? + "\n").as_bytes())
    }

    /// Rows in aligned columns, or as a Markdown table.
    pub fn table<const N: usize>(&self, report: Report, header: [&str; N], rows: &[[String; N]]) -> Result<Verdict> {
        let header = header.map(str::to_owned);
        let text: String = if report == Report::Markdown {
            let line = |row: &[String; N]| {
                format!("| {} |\n", joined(row.iter().map(|cell| crate::text::escape::markdown(cell)), " | "))
            };
            [line(&header), format!("|{}\n", " --- |".repeat(N))].into_iter().chain(rows.iter().map(line)).collect()
        } else {
            let widths: [usize; N] = std::array::from_fn(|column| {
                rows.iter().map(|row| row[column].chars().count()).filter(|width| *width <= 60).max().unwrap_or(0)
            });
            let line = |row: &[String; N]| {
                joined(row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")), "  ").trim_end().to_owned()
                    + "\n"
            };
            rows.iter().map(line).collect()
        };
        self.data(text.as_bytes())
    }

    /// A line about what was done, shown after the diagnostics.
    pub fn say(&mut self, line: impl Into<String>) -> Result<Verdict> {
        self.closing.push(line.into());
        Ok(Verdict::Fine)
    }

    /// Shows now what would be shown at the end, for a command that goes on to ask or to take its time.
    pub fn catch_up(&mut self) {
        self.diagnostics.iter().skip(self.shown).for_each(|diagnostic| now(&(diagnostic.styled() + "\n")));
        self.shown = self.diagnostics.iter().count();
        self.closing.drain(..).for_each(|line| now(&line));
    }

    /// Turns any failure into a diagnostic, so that all reasons for a refusal are in one place.
    pub fn settle<T>(&mut self, outcome: Result<T>) -> Result<T, Refused> {
        match outcome {
            Ok(value) => self.diagnostics.stop_on_denied().map(|()| value),
            Err(error) if error.is::<Refused>() => Err(Refused),
            Err(error) => Err(self.diagnostics.refuse(Diagnostic::error(format!("{error:#}")))),
        }
    }

    pub fn finish(&mut self, outcome: Result<Verdict>) -> u8 {
        let outcome = self.settle(outcome);
        let mut text = String::new();
        if !self.has_reported {
            text.extend(self.diagnostics.iter().skip(self.shown).map(|diagnostic| diagnostic.styled() + "\n\n"));
        }
        if self.diagnostics.unshown() > 0 {
            text += &format!("{} more are not shown\n", self.diagnostics.unshown());
        }
        if self.diagnostics.denied() > 0 && self.diagnostics.errors() == 0 {
            let warnings = counted(self.diagnostics.denied(), "warning");
            text += &format!("stopped by {warnings} and --deny-warnings; the parameter `allow` accepts a rule\n");
        }
        if self.diagnostics.errors() > 1 {
            text += &format!("stopped by {}\n", counted(self.diagnostics.errors(), "error"));
        }
        text.extend(self.closing.iter().flat_map(|line| [line, "\n"]));
        let _ = anstream::stderr().write_all(text.as_bytes());
        outcome.map_or(2, |verdict| verdict as u8)
    }
}

/// A line of progress, from any thread.
pub fn now(line: &str) {
    let _ = anstream::stderr().lock().write_all(format!("{line}\n").as_bytes());
}

/// A reader that has seen enough, such as `head`, is no failure.
fn deliver(mut out: impl Write, bytes: &[u8]) -> Result<Verdict> {
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error).context("cannot write to standard output"),
        _ => Ok(Verdict::Fine),
    }
}

/// A bar that appears on a terminal once the work has lasted a while, and goes when this is dropped.
pub struct Progress {
    bar: ProgressBar,
    shows_at: Option<Instant>,
}

impl Progress {
    pub fn new(doing: &'static str, steps: usize) -> Self {
        let bar = ProgressBar::with_draw_target(Some(steps as u64), ProgressDrawTarget::hidden()).with_message(doing);
        Self { bar, shows_at: std::io::stderr().is_terminal().then(|| Instant::now() + Duration::from_millis(300)) }
    }

    pub fn tick(&self) {
        let Some(shows_at) = self.shows_at else { return };
        if self.bar.is_hidden() && Instant::now() >= shows_at {
            self.bar.set_style(
                ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}")
                    .unwrap_or_else(|_| ProgressStyle::default_bar()),
            );
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.inc(1);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// How much of a download has come, on a terminal.
pub struct Download(ProgressBar);

impl Default for Download {
    fn default() -> Self {
        let style = ProgressStyle::with_template("{bytes} at {bytes_per_sec}");
        Self(ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner())))
    }
}

impl Download {
    /// `None` ends it.
    pub fn show(&self, bytes: Option<u64>) {
        bytes.map_or_else(|| self.0.finish_and_clear(), |bytes| self.0.set_position(bytes));
    }
}
