//! The lines in which two texts differ.

use std::time::Duration;

use similar::TextDiff;

pub fn changed_lines(diff: &str) -> String {
    diff.lines().filter(|line| line.starts_with(['+', '-'])).flat_map(|line| [line, "\n"]).collect()
}

pub fn hunks(old: &str, new: &str) -> String {
    TextDiff::configure()
        .timeout(Duration::from_secs(2))
        .diff_lines(old, new)
        .unified_diff()
        .context_radius(2)
        .to_string()
}
