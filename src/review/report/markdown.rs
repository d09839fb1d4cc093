use std::fmt::Write;

use super::{headline, remarks, shortened, summary, title};
use crate::review::Comparison;
use crate::review::differences::Change;
use crate::text::counted;
use crate::text::escape::markdown as escaped;

/// GitHub takes 65,536 characters in a comment. This counts bytes, which are never fewer.
const MOST_BYTES: usize = 65_000;
/// Kept for the line that says what was cut.
const FOOTER_BYTES: usize = 4_000;
const SUMMARY_BYTES: usize = 20_000;
/// When not all fits, each diff gets at least this, so that a large one does not crowd out the rest.
const LEAST_DIFF_BYTES: usize = 1_500;

pub fn markdown(comparison: &Comparison) -> String {
    let mut out = format!("**{}**\n", headline(comparison));
    for (heading, lines) in summary(comparison) {
        let _ = writeln!(out, "\n{heading}:\n");
        for (index, line) in lines.iter().enumerate() {
            if out.len() > SUMMARY_BYTES {
                let _ = writeln!(out, "- and {} more", lines.len() - index);
                break;
            }
            let _ = writeln!(out, "- {}", escaped(&shortened(line, 600)).replace("-&#62;", "→"));
        }
    }

    let room = MOST_BYTES - FOOTER_BYTES - out.len();
    let whole: usize = comparison.changes.iter().map(|change| folded(change, comparison, room).0.len()).sum();
    let each =
        if whole <= room { room } else { (room / comparison.changes.len()).saturating_sub(600).max(LEAST_DIFF_BYTES) };
    let mut cut = 0;
    let mut left_out = Vec::new();
    for change in &comparison.changes {
        let (block, is_cut) = folded(change, comparison, each);
        if out.len() + block.len() > MOST_BYTES - FOOTER_BYTES {
            left_out.push(change.path.as_str());
        } else {
            cut += usize::from(is_cut);
            out += &block;
        }
    }
    if cut + left_out.len() > 0 {
        let _ =
            write!(out, "\n**Cut to fit a comment:** {} shortened, {} left out", counted(cut, "diff"), left_out.len());
        left_out.dedup();
        let _ = writeln!(
            out,
            "{}. `--report text` has everything.",
            left_out
                .first()
                .map_or(String::new(), |_| format!(" ({})", escaped(&shortened(&left_out.join(", "), 400))))
        );
    }
    out
}

/// The change with at most `room` bytes of its diff, and whether that is less than all.
fn folded(change: &Change, comparison: &Comparison, room: usize) -> (String, bool) {
    let fits = change.diff.split_inclusive('\n').scan(0, |used, line| {
        *used += line.len();
        (*used <= room).then_some(*used)
    });
    let (shown, rest) = change.diff.split_at(fits.last().unwrap_or(0));
    let mut out = format!("\n<details><summary>{}</summary>\n\n", escaped(&shortened(&title(change, comparison), 300)));
    out.extend(
        remarks(change).iter().map(|remark| format!("- {}\n", escaped(&shortened(remark, 600)).replace("-&#62;", "→"))),
    );
    if !shown.is_empty() {
        // Only a longer run of backticks than any in the content can end the block.
        let fence = "`".repeat(shown.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
        let _ = write!(out, "\n{fence}diff\n{shown}{fence}\n");
    }
    if !rest.is_empty() {
        let _ = writeln!(out, "\n{} more cut.", counted(rest.lines().count(), "line"));
    }
    (out + "\n</details>\n", !rest.is_empty())
}
