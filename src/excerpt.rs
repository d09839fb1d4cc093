//! Shows a finding with the line that it points at, and no secret of that line.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::diagnostic::{Diagnostic, Severity, printable};
use crate::secret_scan;
use crate::source::Span;

/// A longer line is not shown: every diagnostic on it would search it for secrets again.
const LONGEST_SHOWN: usize = 32 * 1024;

impl Diagnostic {
    /// The text in the style of rustc, with colour codes.
    pub fn styled(&self) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let mut title = level.primary_title(printable(&self.message));
        if self.rule.is_some() {
            title = title.id(self.reported_rule().name);
        }
        let mut group = Group::with_title(title);
        let main = self.place.iter().map(|span| (span, AnnotationKind::Primary, None));
        let others = self.related.iter().map(|(span, label)| (span, AnnotationKind::Context, Some(label.as_str())));
        let mut columns = Vec::new();
        for (span, kind, label) in main.chain(others) {
            let (line, marked) = span.excerpt();
            let path = printable(&span.source.name);
            let shown_column = 1 + line[..marked.start].chars().count();
            columns.push([shown_column, span.column()].map(|column| format!("{path}:{}:{column}\n", span.line())));
            let snippet = Snippet::source(line).path(path).line_start(span.line());
            group = group.element(snippet.annotation(kind.span(marked).label(label)));
        }
        group = group.elements(self.notes.iter().map(|note| Level::NOTE.message(printable(note))));
        group = group.elements(self.help.iter().map(|help| Level::HELP.message(printable(help))));
        // The renderer counts columns in the excerpt, where stars are not as wide as what they hide.
        columns.iter().fold(Renderer::styled().render(&[group]), |text, [shown, real]| text.replacen(shown, real, 1))
    }
}

impl Span {
    /// The first line of the span with its secrets starred out, and the span's part of that line.
    pub fn excerpt(&self) -> (String, Range<usize>) {
        let start = self.source.line_starts()[self.line() - 1];
        let line = self.source.text[start..].lines().next().unwrap_or_default();
        if line.len() > LONGEST_SHOWN {
            return ("...".to_owned(), 0..3);
        }
        let mut hidden: Vec<Range<usize>> = secret_scan::find(line).into_iter().map(|found| found.range).collect();
        let visibility = self.source.visibility.borrow();
        if visibility.is_vetted {
            let on_line =
                visibility.hidden.iter().filter(|range| range.end > start && range.start < start + line.len());
            hidden.extend(on_line.map(|range| range.start.saturating_sub(start)..range.end - start));
            // An unquoted secret may contain ` #` or begin with `&`, so what follows it is hidden, and any anchor.
            let ends = hidden.iter().map(|range| range.end);
            let comment =
                ends.filter(|end| line.get(*end..).is_some_and(|rest| rest.trim_start().starts_with('#'))).min();
            let anchor = line.rsplit_once(": &").filter(|(_, name)| !name.contains(' ')).map(|(key, _)| key.len() + 2);
            hidden.extend(comment.into_iter().chain(anchor).map(|start| start..line.len()));
        } else {
            hidden.push(leading_key_length(line)..line.len());
        }
        let mut is_hidden = vec![false; line.len()];
        for range in hidden {
            is_hidden[range.start.min(line.len())..range.end.min(line.len())].fill(true);
        }
        let touches_line = |range: &&Range<usize>| range.end > start && range.start < start + line.len();
        let is_harmless = |range: &&Range<usize>| secret_scan::find(&self.source.text[(*range).clone()]).is_empty();
        for range in visibility.revealed.iter().filter(touches_line).filter(is_harmless) {
            let on_line = |at: usize| at.saturating_sub(start).min(line.len());
            is_hidden[on_line(range.start)..on_line(range.end)].fill(false);
        }

        let mut shown = String::new();
        let mut marked = 0..0;
        let mut starring = false;
        for (at, character) in line.char_indices() {
            if !is_hidden[at] {
                shown.push(if character.is_control() && character != '\t' { '\u{fffd}' } else { character });
            } else if !starring {
                shown.push_str("***");
            }
            starring = is_hidden[at];
            if start + at < self.range.start && !(starring && is_hidden.get(self.range.start - start) == Some(&true)) {
                marked.start = shown.len();
            }
            if start + at < self.range.end.max(self.range.start + 1) {
                marked.end = shown.len();
            }
        }
        (shown, marked)
    }
}

/// How much of a line is indentation and a plain key with its `:` or `=`.
fn leading_key_length(line: &str) -> usize {
    let rest = line.trim_start_matches([' ', '\t', '-']);
    let indent = line.len() - rest.len();
    let key = rest.find(|c: char| !(c.is_ascii_alphanumeric() || "_./-\"".contains(c))).unwrap_or(rest.len());
    match &rest[key..] {
        after if after.starts_with(": ") => indent + key + 2,
        ":" => line.len(),
        // Padded base64 also ends in `=`, so only a variable's name counts.
        after if after.starts_with('=') && rest[..key].bytes().all(|b| b.is_ascii_uppercase() || b == b'_') => {
            indent + key + 1
        }
        _ => line.len() - line.trim_start().len(),
    }
}
