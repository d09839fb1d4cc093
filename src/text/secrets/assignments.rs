//! The value that a name is given, in the ways that config files and command lines have of saying so.

use std::ops::Range;

use super::names::{is_indirect, is_literal, is_secret_name, is_secret_setting, may_be_secret_name};
use super::{after_on_line, before_on_line, range_of};

const QUOTES: [&str; 3] = ["\\\"", "\"", "'"];
const BLANKS: [char; 2] = [' ', '\t'];

/// The secret that the word at `name` is the name of.
pub fn value_named(text: &str, name: Range<usize>) -> Option<Range<usize>> {
    let word = &text[name.clone()];
    if word == "Bearer" {
        return bearer_token(text, name.end);
    }
    if !may_be_secret_name(word) {
        return None;
    }
    let before = before_on_line(text, name.start);
    // An annotation such as example.com/tls-secret names a Kubernetes Secret.
    if before.ends_with('/') && word.ends_with("secret") && text[name.end..].starts_with([':', '"']) {
        return None;
    }
    let rest = without_quote(&text[name.end..]).1;
    let value = assigned(text, before, rest)
        .or_else(|| after_flag(word, rest))
        .or_else(|| after_keyword(word, before, after_on_line(text, name.end)))
        .or_else(|| in_element(before, rest))
        .or_else(|| in_pair(before, rest))?;
    // The descriptions in CRDs quote settings as `name: value`, and explain a rule's action as "Pass: Skips all…".
    let value = if before.ends_with('`') { value.split('`').next()? } else { value };
    if word == "Pass" && value.split(' ').count() > 6 {
        return None;
    }
    // Docker keeps a login under the key "auth".
    let is_login = word == "auth" && before.ends_with('"') && is_literal(value);
    (is_login || is_secret_setting(word, value)).then(|| range_of(text, value))
}

fn without_quote(text: &str) -> (&'static str, &str) {
    QUOTES.into_iter().find_map(|quote| Some((quote, text.strip_prefix(quote)?))).unwrap_or(("", text))
}

/// Whether nothing but indentation, a list's dash or a quote comes before.
fn starts_line(before: &str) -> bool {
    before.trim_matches([' ', '\t', '-', '"', '\'']).is_empty()
}

/// `NAME=VALUE`, `name: value`, `name = "value"`, `name => 'value'`.
fn assigned<'t>(text: &'t str, before: &str, rest: &'t str) -> Option<&'t str> {
    let after_name = rest.trim_start_matches(BLANKS);
    let after_sign = ["=>", ":=", "=", ":"].iter().find_map(|sign| after_name.strip_prefix(sign))?;
    let value = after_sign.trim_start_matches(BLANKS);
    let is_spaced = value.len() < after_sign.len();
    let is_yaml = after_name.starts_with(':');
    // `a == b` compares, `a::b` is a path in code, and in `A= b` the value is empty.
    if after_sign.starts_with(['=', ':']) || (is_spaced && rest.starts_with('=') && !starts_line(before)) {
        return None;
    }
    if is_yaml && ["|", "|-", ">", ">-"].contains(&after_on_line(value, 0).trim_end()) {
        return block(text, before.len(), value);
    }
    let first_item = value.strip_prefix('[').filter(|item| !without_quote(item).0.is_empty());
    if let Some(items) = first_item {
        return Some(after_on_line(items, 0).split(']').next()?.trim_matches(['"', '\'', '\\']));
    }
    let word = scalar(value)?;
    if !without_quote(value).0.is_empty() || !is_spaced {
        return Some(word);
    }
    // In YAML and INI files a bare value goes on to the end of its line. Elsewhere, several words are prose.
    let line = value.split('\n').next()?;
    if starts_line(before) {
        let whole = line.split(" #").next()?.trim_end();
        return Some(if is_literal(word) && whole.len() > word.len() { whole } else { word });
    }
    let is_prose = word.bytes().all(|byte| byte.is_ascii_alphabetic()) && line[word.len()..].starts_with(' ');
    (!is_prose).then_some(word)
}

/// The quoted text or the one word that `text` begins with, without its quotes.
pub fn scalar(text: &str) -> Option<&str> {
    let (quote, value) = without_quote(text);
    if is_indirect(value) {
        return None;
    }
    let scheme =
        ["Bearer ", "Basic ", "token "].into_iter().find(|scheme| quote.is_empty() && value.starts_with(scheme));
    let start = scheme.map_or(0, str::len);
    let mut is_escaped = false;
    let is_end = |(at, character): &(usize, char)| {
        let closes = match quote {
            "" => character.is_whitespace() || matches!(character, '"' | '\''),
            _ => *character == '\n' || (value[*at..].starts_with(quote) && !is_escaped),
        };
        is_escaped = quote == "\"" && *character == '\\' && !is_escaped;
        closes && *at >= start
    };
    Some(&value[..value.char_indices().find(is_end).map_or(value.len(), |(at, _)| at)])
}

/// The lines of a YAML block whose key is in `column`. `header` is the text from its `|` on.
fn block<'t>(text: &'t str, column: usize, header: &'t str) -> Option<&'t str> {
    let (_, body) = header.split_once('\n')?;
    let is_inside = |line: &&str| line.trim().is_empty() || line.len() - line.trim_start().len() > column;
    let length = body.split_inclusive('\n').take_while(is_inside).map(str::len).sum();
    Some(&text[range_of(text, body[..length].trim())])
}

/// `--token VALUE`, also as two items of a list or over a continued line.
fn after_flag<'t>(word: &str, rest: &'t str) -> Option<&'t str> {
    if !word.starts_with('-') {
        return None;
    }
    let line = rest.trim_start_matches([' ', '\t', ',']);
    let value = match line.split_once('\n') {
        Some(("\\", next)) => next.trim_start(),
        Some(("", next)) => next.trim_start().strip_prefix("- ").unwrap_or(next.trim_start().get(..0)?),
        _ if line.len() < rest.len() => line,
        _ => return None,
    };
    scalar(value).filter(|value| !value.starts_with(['-', '|', '<', '>', '&', ';', '#']))
}

/// `password VALUE`, as in Redis, OpenLDAP, msmtp and .netrc.
fn after_keyword<'t>(word: &str, before: &str, line: &'t str) -> Option<&'t str> {
    let value = line.strip_prefix(BLANKS)?.trim_start_matches(BLANKS);
    let found = scalar(value)?;
    let follows_login = before.split_whitespace().rev().nth(1).is_some_and(|word| ["login", "user"].contains(&word));
    let rest = value[range_of(value, found).end..].trim_start_matches(['"', '\'', ';']).trim();
    let is_whole_line = before.trim().is_empty() && (rest.is_empty() || rest.starts_with('#'));
    // A sentence that wraps may leave two words on its last line.
    let ends_sentence = found.strip_suffix('.').is_some_and(|word| word.chars().all(char::is_alphabetic));
    (is_secret_name(word) && (follows_login || is_whole_line) && !ends_sentence).then_some(found)
}

/// `<password>VALUE</password>`.
fn in_element<'t>(before: &str, rest: &'t str) -> Option<&'t str> {
    let content = rest.strip_prefix('>').filter(|_| before.ends_with('<'))?;
    after_on_line(content, 0).split_once("</").map(|(value, _)| value)
}

/// `name: DB_PASSWORD` followed by `value: VALUE`, as in a container's `env`.
fn in_pair<'t>(before: &str, rest: &'t str) -> Option<&'t str> {
    let label = before.trim_end_matches([' ', '"', '\'']).strip_suffix([':', '='])?.trim_end_matches('"');
    if !label.ends_with("name") && !label.ends_with("key") {
        return None;
    }
    let next = rest.trim_start_matches(|c: char| c.is_whitespace() || c == ',' || c == '"').strip_prefix("value")?;
    let value = next.trim_start_matches('"').strip_prefix([':', '='])?.trim_start_matches(BLANKS);
    if without_quote(value).0.is_empty() {
        return Some(after_on_line(value, 0).split([',', '}']).next()?.trim_end());
    }
    scalar(value)
}

fn bearer_token(text: &str, after_scheme: usize) -> Option<Range<usize>> {
    let token =
        scalar(text[after_scheme..].strip_prefix(' ')?)?.split(' ').next()?.trim_end_matches([']', '}', ',', '.', ')']);
    // As in "Bearer token" or "Bearer Authentication".
    let is_word = token.chars().skip(1).all(|c| c.is_ascii_lowercase());
    (is_literal(token) && !is_word && !token.starts_with('<')).then(|| range_of(text, token))
}
