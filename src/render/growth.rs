//! Bounds what an override keeps in a variable. Tera has no limit of its own, so a loop that doubles a text would take all
//! memory before anything is printed.

use std::sync::LazyLock;

use regex_lite::Regex;
use tera::{Error, Kwargs, State, Tera, TeraResult, Value};

use crate::limits;

const FILTER: &str = "within_kubekilns_limit";

/// A raw block or a comment, which is left alone, or else an assignment: its name, and its closing.
static TAGS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let raw = r"\{%-?\s*raw\s*-?%\}.*?\{%-?\s*endraw\s*-?%\}";
    let quoted = r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`"#;
    let assignment = format!(r#"\{{%-?\s*set(?:_global)?\s+(\w+)\s*=(?:{quoted}|[^"'`])*?(-?%\}})"#);
    Regex::new(&format!(r"(?s){raw}|\{{#.*?#\}}|\{{\{{(?:{quoted}|[^\x22'`])*?\}}\}}|{assignment}")).ok()
});

pub fn install(tera: &mut Tera) {
    tera.register_filter(FILTER, |value: &Value, _: Kwargs, _: &State| -> TeraResult<Value> {
        if value.len().is_some_and(|length| length > limits::TEMPLATE_OUTPUT_BYTES) {
            let limit = limits::in_mib(limits::TEMPLATE_OUTPUT_BYTES);
            return Err(Error::message(format!("this value is over the limit of {limit}")));
        }
        Ok(Value::from(true))
    });
}

/// Each place in `text` where a check goes, with the check.
fn checks(text: &str) -> impl Iterator<Item = (usize, String)> {
    let tags =
        text.contains("set").then(|| TAGS.as_ref()).flatten().into_iter().flat_map(|tags| tags.captures_iter(text));
    tags.filter_map(|tag| {
        let (name, closing) = (tag.get(1)?.as_str(), tag.get(2)?);
        Some((closing.start(), format!(" %}}{{% if {name} is defined and {name} | {FILTER} %}}{{% endif ")))
    })
}

/// `text` with a check after each assignment. Its lines keep their numbers.
pub fn bounded(text: &str) -> String {
    let mut out = String::new();
    let mut done = 0;
    for (at, check) in checks(text) {
        out.extend([&text[done..at], &check]);
        done = at;
    }
    out + &text[done..]
}

/// Where a place in the [`bounded`] text is in `text`.
pub fn original_place(text: &str, mut place: usize) -> usize {
    for (at, check) in checks(text) {
        if place <= at {
            break;
        }
        place = at.max(place.saturating_sub(check.len()));
    }
    place
}
