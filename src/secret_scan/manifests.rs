//! The data of Kubernetes Secrets, in a manifest or in a script that writes one.

use std::ops::Range;

use super::decoding::decoded_base64;
use super::range_of;

pub fn secret_data(text: &str, found: &mut Vec<Range<usize>>) {
    if !text.contains("Secret") {
        return;
    }
    for document in text.split("\n---").filter(|document| is_secret(document)) {
        // The indentation of the `data:` that the line is under.
        let mut data_indent = None;
        for line in document.lines().filter(|line| !line.trim().is_empty()) {
            let indent = line.len() - line.trim_start().len();
            let value = if data_indent.is_some_and(|outer| indent > outer) {
                Some(line.split_once(": ").map_or(line, |(_, value)| value).trim())
            } else {
                let rest = after_data_key(line);
                data_indent = rest.map(|_| indent);
                rest.filter(|rest| !["", "{", "{}"].contains(rest))
            };
            found.extend(value.filter(|value| !is_public(value)).map(|value| range_of(text, value)));
        }
    }
}

/// A placeholder or a switch, in the clear or in base64.
fn is_public(value: &str) -> bool {
    let value = value.trim_matches('"');
    let is_public = |text: &str| text.starts_with("<secret") || ["true", "false"].contains(&text);
    is_public(value) || decoded_base64(value).is_some_and(|decoded| is_public(&decoded))
}

fn is_secret(document: &str) -> bool {
    let bare = document.replace([' ', '"', '\''], "");
    bare.split("kind:Secret").skip(1).any(|rest| !rest.starts_with(char::is_alphabetic))
}

/// What follows `data:` or `stringData:` on the line.
fn after_data_key(line: &str) -> Option<&str> {
    super::words(line)
        .filter(|word| ["data", "stringData"].contains(&&line[word.clone()]))
        .find_map(|word| line[word.end..].trim_start_matches(['"', '\'', ' ']).strip_prefix(':').map(str::trim))
}

/// The values that a JSON patch puts into `stringData`, which only a Secret has.
pub fn patched_data(text: &str, found: &mut Vec<Range<usize>>) {
    for (at, path) in text.match_indices("/stringData") {
        let end = at + path.len() + text[at + path.len()..].bytes().take_while(|byte| !b" \n,}".contains(byte)).count();
        if let Some(value) = super::assignments::value_beside(text, at..end, "path") {
            found.extend(Some(range_of(text, value)).filter(|_| !is_public(value)));
        }
    }
}
