//! `KEY="value"` lines, as in `/etc/sysconfig/heat-params`, read as a shell would but with nothing expanded.

use std::rc::Rc;

use super::{Entries, Entry, Node, Origin};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::source::Source;

/// Whether the first line that says anything is an assignment.
pub fn looks_like_assignments(text: &str) -> bool {
    let first = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
    first.is_some_and(|line| name_and_value_start(line).is_some())
}

/// For `export NAME = value`: where the name is, and where the value starts.
fn name_and_value_start(line: &str) -> Option<(std::ops::Range<usize>, usize)> {
    let blank = [' ', '\t'];
    let rest =
        line.strip_prefix("export").filter(|rest| rest.starts_with(blank)).unwrap_or(line).trim_start_matches(blank);
    let start = line.len() - rest.len();
    let length = rest.find(|c: char| !(c.is_ascii_alphanumeric() || c == '_')).filter(|length| *length > 0)?;
    let value = rest[length..].trim_start_matches(blank).strip_prefix('=')?;
    let trimmed = value.trim_start_matches(blank);
    // In `KEY= # note`, the blank is what makes the rest a comment.
    let value = if trimmed.starts_with('#') { value } else { trimmed };
    Some((start..start + length, line.len() - value.len()))
}

pub fn parse_assignments(source: &Rc<Source>) -> Result<Node, Box<Diagnostic>> {
    let text = source.text.as_str();
    if text.lines().nth(limits::VALUES).is_some() {
        return Err(Diagnostic::error(format!("{} is over the limit of {} lines", source.name, limits::VALUES)).into());
    }
    let mut entries = Entries::default();
    let mut at = 0;
    loop {
        at = text.len() - text[at..].trim_start().len();
        let Some(line) = text[at..].lines().next() else {
            return Ok(Node::map(entries, Origin::File(source.span(0..0))));
        };
        if line.starts_with('#') {
            at += line.len();
            continue;
        }
        let refuse =
            |message: &str, help: &str| Diagnostic::error(message).at(&source.span(at..at + line.len())).help(help);
        let (name, start) = name_and_value_start(line).ok_or_else(|| {
            refuse("this line is not an assignment", "write KEY=\"value\", or start a comment with #")
        })?;
        let (value, length) = word(&text[at + start..]).ok_or_else(|| {
            refuse("a quote on this line is never closed", "close it, or write a literal quote as \\\"")
        })?;
        let end = at + start + length;
        let rest = text[end..].split('\n').next().unwrap_or_default();
        if !matches!(rest.trim_start_matches([' ', '\t', ';']).chars().next(), None | Some('#')) {
            return Err(refuse("more text follows the value", "put a value that has spaces in double quotes").into());
        }
        let key = source.span(at + name.start..at + name.end);
        let node = Node::scalar(&value, Origin::File(source.span(at + start..end)));
        if let Some(first) = entries.get(&line[name.clone()]).filter(|first| first.node.text() != node.text()) {
            let message = format!("`{}` is given twice, with different values", &line[name]);
            return Err(refuse(&message, "keep one").also(first.key.span(), "first given here").into());
        }
        // Validation sees only the last of two equal assignments, so the first is hidden here in case it is a secret.
        entries.get(&line[name.clone()]).inspect(|first| first.node.hide());
        entries.insert(line[name].to_owned(), Entry { key: Origin::File(key), node });
        at = end + rest.len();
    }
}

/// One shell word without its quoting, and the bytes it took. `None` if a quote stays open.
fn word(text: &str) -> Option<(String, usize)> {
    let mut value = String::new();
    let mut quote = None;
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        match (quote, character) {
            (None, ' ' | '\t' | '\n' | ';') => return Some((value, at)),
            (None, '"' | '\'') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            (None | Some('"'), '\\') => match characters.next()?.1 {
                '\n' => {}
                next if quote.is_none() || "\"\\$`".contains(next) => value.push(next),
                next => value.extend(['\\', next]),
            },
            _ => value.push(character),
        }
    }
    quote.is_none().then_some((value, text.len()))
}
