//! Setting or removing one top-level entry in YAML text, so that its comments, order and layout stay.

use serde_json::{Map, Value, json};

use crate::document::{Node, parse_yaml};
use crate::source::Source;
use crate::text::{escape, yaml};

/// Where an entry goes if the text does not have it yet.
#[derive(Clone, Copy)]
pub enum Place {
    First,
    /// Last, if there is no such entry.
    Before(&'static str),
    Last,
}

pub fn entry_text(name: &str, value: &Value) -> String {
    let scalar = |value: &Value, indent| match value.as_str() {
        Some(text) => {
            escape::yaml_block(text, indent).filter(|_| text.contains('\n')).unwrap_or_else(|| escape::yaml(text))
        }
        None => value.to_string(),
    };
    match value.as_object() {
        Some(fields) => {
            let lines: String = fields.iter().map(|(key, value)| format!("  {key}: {}\n", scalar(value, 4))).collect();
            format!("{name}:\n{lines}")
        }
        None => format!("{name}: {}\n", scalar(value, 2)),
    }
}

/// Each way to edit is a guess about the layout. It is taken only if the result reads back as exactly the wanted data.
pub fn set_in_place(text: &str, name: &str, value: &Value, place: Place) -> Option<String> {
    let root = parse(text)?;
    let mut wanted = root.to_json();
    wanted.as_object_mut()?.insert(name.to_owned(), value.clone());
    let guesses = match key_offset(&root, name) {
        Some(_) => [substitute(text, &root, name, value), replace_lines(text, &root, name, &entry_text(name, value))],
        None => [insert_lines(text, &root, name, value, place), None],
    };
    guesses.into_iter().flatten().find(|edited| parse(edited).is_some_and(|root| root.to_json() == wanted))
}

/// For layouts that cannot be edited, such as JSON. The order stays, and comments are lost.
pub fn set_by_rewriting(text: &str, name: &str, value: &Value, place: Place) -> Option<String> {
    let mut entries: Map<String, Value> = serde_json::from_value(parse(text)?.to_json()).ok()?;
    let position = |name: &str| entries.keys().position(|key| key == name);
    let index = position(name).or(match place {
        Place::First => Some(0),
        Place::Before(next) => position(next),
        Place::Last => None,
    });
    entries.shift_insert(index.unwrap_or(entries.len()), name.to_owned(), value.clone());
    Some(yaml::document(&json!(entries)))
}

/// The comments among the entry's lines stay.
pub fn remove_in_place(text: &str, name: &str) -> Option<String> {
    let root = parse(text)?;
    let mut wanted = root.to_json();
    wanted.as_object_mut()?.shift_remove(name);
    replace_lines(text, &root, name, "").filter(|edited| parse(edited).is_some_and(|root| root.to_json() == wanted))
}

pub fn remove_by_rewriting(text: &str, name: &str) -> Option<String> {
    let mut entries = parse(text)?.to_json();
    entries.as_object_mut()?.shift_remove(name);
    Some(yaml::document(&entries))
}

fn parse(text: &str) -> Option<Node> {
    let parsed = parse_yaml(&Source::new("", text)).ok().filter(|parsed| parsed.repeated.is_empty())?;
    let [(root, _)] = parsed.documents.as_slice() else { return None };
    Some(root.clone())
}

fn key_offset(map: &Node, name: &str) -> Option<usize> {
    Some(map.as_map()?.get(name)?.key.span()?.range.start)
}

fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |at| at + 1)
}

/// Swaps the old value's characters for the new one's, which keeps even a comment on the same line.
fn substitute(text: &str, map: &Node, name: &str, value: &Value) -> Option<String> {
    let old = map.get(name)?;
    if let Some(fields) = value.as_object() {
        // From the last field to the first, so that each edit leaves the offsets of the rest valid.
        let mut fields: Vec<_> = fields.iter().collect();
        fields.sort_by_key(|(key, _)| std::cmp::Reverse(key_offset(old, key)));
        return fields.into_iter().try_fold(text.to_owned(), |text, (key, value)| substitute(&text, old, key, value));
    }
    let (before, after) = text.split_at_checked(key_offset(map, name)? + name.len())?;
    let old = old.text()?.trim_end();
    let new = value.as_str()?.trim_end();
    // A value of several lines is an indented block, or is quoted with `\n` in it.
    let first_line = old.lines().next()?;
    let next_line = after.split_once(first_line)?.1.strip_prefix('\n');
    let line_break = match next_line {
        Some(line) => format!("\n{}", " ".repeat(line.len() - line.trim_start_matches(' ').len())),
        None => "\\n".to_owned(),
    };
    Some(before.to_owned() + &after.replacen(&old.replace('\n', &line_break), &new.replace('\n', &line_break), 1))
}

/// Replaces the entry's lines. The comments among them follow the new entry.
fn replace_lines(text: &str, root: &Node, name: &str, entry: &str) -> Option<String> {
    let start = key_offset(root, name)?;
    let next_key = root.entries().filter_map(|(key, _)| key_offset(root, key)).filter(|at| *at > start).min();
    let end = next_key.unwrap_or(text.len());
    let mut edited = text[..start].to_owned() + entry;
    for line in text[start..end].split_inclusive('\n') {
        if line.trim().is_empty() {
            edited += line;
        } else if let Some(at) = line.find('#') {
            // Unindented, or it could become a line of the new block.
            edited += &line[at..];
        }
    }
    Some(edited + &text[end..])
}

fn insert_lines(text: &str, root: &Node, name: &str, value: &Value, place: Place) -> Option<String> {
    let next_key = match place {
        Place::First => root.entries().filter_map(|(key, _)| key_offset(root, key)).min(),
        Place::Before(next) => key_offset(root, next),
        Place::Last => None,
    };
    let mut at = next_key.map_or(text.len(), |key| line_start(text, key));
    // A comment right above a key is about that key.
    while matches!(place, Place::Before(_)) && next_key.is_some() && at > 0 {
        let above = line_start(text, at - 1);
        if !text[above..].starts_with('#') {
            break;
        }
        at = above;
    }
    let (before, after) = text.split_at_checked(at)?;
    let line_break = if before.is_empty() || before.ends_with('\n') { "" } else { "\n" };
    Some(format!("{before}{line_break}{}{after}", entry_text(name, value)))
}
