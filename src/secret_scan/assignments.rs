//! The value that a name is given, in the ways that config files and command lines have of saying so.

use std::ops::Range;

use super::names::is_secret_setting;
use super::values::{is_indirect, is_literal};
use super::{after_on_line, before_on_line, range_of};
use crate::text::secret_names::{is_among, is_secret_name, may_be_secret_name, words_of};

const QUOTES: [&str; 3] = ["\\\"", "\"", "'"];
const BLANKS: [char; 2] = [' ', '\t'];
/// How far back a value is sought from its name.
const MOST_BLOCK_LINES: usize = 100;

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
    let rest = without_quote(&text[name.end..]).1;
    if is_no_setting(word, before, rest) {
        return None;
    }
    let value = assigned(text, before, rest)
        .or_else(|| after_flag(word, rest))
        .or_else(|| after_keyword(word, before, after_on_line(text, name.end)))
        .or_else(|| in_element(before, rest))
        .or_else(|| ["name", "key"].iter().find_map(|label| value_beside(text, name.clone(), label)))?;
    // systemd's `SetCredential=NAME:VALUE`.
    let value = if word == "SetCredential" { value.split_once(':')?.1 } else { value };
    // The descriptions in CRDs quote settings as `name: value`, and explain a rule's action as "Pass: Skips all…".
    let value = if before.ends_with('`') { value.split('`').next()? } else { value };
    if (word == "Pass" && value.split(' ').count() > 6) || only_describes(word, before, value) {
        return None;
    }
    // Docker keeps a login under the key "auth".
    let is_login = word == "auth" && before.ends_with('"') && is_literal(value);
    (is_login || is_secret_setting(word, value)).then(|| range_of(text, value))
}

/// Whether `word` is a part of a label, a path or a rule, although it is named like a secret.
fn is_no_setting(word: &str, before: &str, rest: &str) -> bool {
    let start = before.rsplit([' ', '"', '\'', ',', '=']).next().unwrap_or_default();
    // Such as example.com/tls-secret, which names a Kubernetes Secret.
    let is_annotation = start.ends_with('/') && word.ends_with("secret");
    let is_domain =
        |it: &str| it.contains('.') && it.split(['.', '-']).all(|part| part.bytes().all(|b| b.is_ascii_alphanumeric()));
    let is_label = start.strip_suffix('/').is_some_and(is_domain) && rest.starts_with('=');
    // Such as `/run/secrets/token: no such file` and `-v /etc/passwd:/etc/passwd`.
    let is_path = start.starts_with('/') && start.ends_with('/') && !start.starts_with("//") && !rest.starts_with('=');
    let is_tag_of_sudo = word == "PASSWD" && rest.starts_with(':') && before.contains('=');
    is_annotation || is_label || is_path || is_tag_of_sudo
}

/// Whether `value` says what belongs in its place, as prompts and commented examples do.
fn only_describes(name: &str, before: &str, value: &str) -> bool {
    let is_example = before.trim_start().starts_with(['#', ';']) && is_among(value, "secret password passwd pass");
    let mentions_name = || words_of(name).last().is_some_and(|last| value.split([' ', '.']).any(|word| word == last));
    let is_sentence = ["A ", "An ", "The ", "Your "].iter().any(|start| value.starts_with(start)) && mentions_name();
    // The name service switch has `passwd: db files`.
    let is_service =
        name == "passwd" && value.split(' ').all(|it| is_among(it, "db files sss ldap nis systemd usrfiles"));
    is_example || is_sentence || is_service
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
    let on_line = after_on_line(after_sign, 0).split(" #").next()?.trim();
    if is_yaml && on_line.starts_with(['|', '>']) && on_line[1..].trim_matches(['-', '+', '2', '4']).is_empty() {
        return block(text, key_column(before), value);
    }
    if on_line.is_empty() {
        let is_key = is_yaml && starts_line(before);
        return block(text, key_column(before), value).filter(|lines| is_key && is_scalar(lines)).map(unquoted);
    }
    let first_item = value.strip_prefix('[').filter(|item| !without_quote(item).0.is_empty());
    if let Some(items) = first_item {
        return Some(after_on_line(items, 0).split(']').next()?.trim_matches(['"', '\'', '\\']));
    }
    let word = scalar(value)?;
    if !without_quote(value).0.is_empty() {
        return Some(word);
    }
    let word = within_list(before, word);
    if !is_spaced {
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

fn key_column(before: &str) -> usize {
    before.trim_end_matches(['"', '\'']).len()
}

/// Whether the lines below a key are its one value, and no map, list or comment.
fn is_scalar(lines: &str) -> bool {
    let first = lines.lines().next().unwrap_or_default().trim_end();
    let is_entry = first.ends_with(':') || (first.contains(": ") && !first.starts_with(['"', '\'']));
    !first.is_empty()
        && !is_entry
        && !first.contains("\":")
        && !["- ", "#", "? "].iter().any(|it| first.starts_with(it))
}

fn unquoted(value: &str) -> &str {
    ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(value)
}

/// `value` up to the next setting, if `before` shows that it is in a list of options, a query or a flow map.
fn within_list<'t>(before: &str, value: &'t str) -> &'t str {
    let separator = match before.chars().last() {
        Some('?' | '&') => '&',
        Some(separator @ (',' | ';')) => separator,
        _ if before.contains(['{', '[']) => return value.trim_end_matches([',', '}', ']']),
        _ => return value,
    };
    let begins_setting = |rest: &str| {
        let name = rest.split('=').next().unwrap_or_default();
        name.len() < rest.len()
            && name.len() > 1
            && name.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_-".contains(&byte))
    };
    let mut ends = value.match_indices(separator).map(|(at, _)| at);
    ends.find(|at| begins_setting(after_on_line(value, at + 1))).map_or(value, |end| &value[..end])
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
    // nginx's `proxy_pass api;` names a server, and /etc/services has `kpasswd 464/tcp`.
    let is_address =
        (word.ends_with("_pass") && found.ends_with(';')) || found.ends_with("/tcp") || found.ends_with("/udp");
    (is_secret_name(word) && (follows_login || is_whole_line) && !ends_sentence && !is_address).then_some(found)
}

/// `<password>VALUE</password>`.
fn in_element<'t>(before: &str, rest: &'t str) -> Option<&'t str> {
    let content = rest.strip_prefix('>').filter(|_| before.ends_with('<'))?;
    after_on_line(content, 0).split_once("</").map(|(value, _)| value)
}

/// The `value` of the map in which `label` has the text at `place`, as in a container's `env`. Either may come first.
pub fn value_beside<'t>(text: &'t str, place: Range<usize>, label: &str) -> Option<&'t str> {
    let is_gap = |c: char| c.is_whitespace() || matches!(c, ',' | '"' | '\'');
    let before = before_on_line(text, place.start).trim_end_matches([' ', '"', '\'']).strip_suffix([':', '='])?;
    let before_label = before.trim_end_matches('"').strip_suffix(label)?;
    let rest = &text[place.end..];
    let rest = if rest.trim_start_matches([' ', '"', '\'']).starts_with('#') { rest.split_once('\n')?.1 } else { rest };
    let next = rest.trim_start_matches(is_gap);
    let key = if next.starts_with("value") {
        range_of(text, next).start
    } else {
        earlier_value(text, range_of(text, before_label).end)?
    };
    let rest = without_quote(&text[key + "value".len()..]).1;
    let before = before_on_line(text, key);
    let is_flow_map = rest.trim_start_matches([':', ' ']).starts_with('{');
    if is_flow_map && label == "path" {
        return Some(after_on_line(rest, 0).trim_start_matches([':', ' ']));
    }
    assigned(text, before, rest).or_else(|| block(text, key_column(before), rest).filter(|_| label == "path"))
}

/// Where the key `value` is, if it is the one before the key at `at` in the same map.
fn earlier_value(text: &str, at: usize) -> Option<usize> {
    let before = before_on_line(text, at);
    let line = if before.trim_matches([' ', '"']).is_empty() {
        // The nearest line that is no part of a block.
        let earlier = text[..at - before.len()].lines().rev().take(MOST_BLOCK_LINES);
        earlier
            .into_iter()
            .find(|line| !line.trim().is_empty() && line.len() - line.trim_start().len() <= key_column(before))?
    } else {
        before.rsplit('{').next().filter(|_| before.trim_end_matches([' ', '"']).ends_with(','))?
    };
    let is_key = |word: &Range<usize>| {
        let starts_entry =
            line[..word.start].trim_end_matches([' ', '"', '-']).chars().last().is_none_or(|it| it == ',');
        &line[word.clone()] == "value" && starts_entry && line[word.end..].starts_with([':', '"'])
    };
    super::words(line).find(is_key).map(|word| range_of(text, line).start + word.start)
}

fn bearer_token(text: &str, after_scheme: usize) -> Option<Range<usize>> {
    let token =
        scalar(text[after_scheme..].strip_prefix(' ')?)?.split(' ').next()?.trim_end_matches([']', '}', ',', '.', ')']);
    // As in "Bearer token" or "Bearer Authentication".
    let is_word = token.chars().skip(1).all(|c| c.is_ascii_lowercase());
    (is_literal(token) && !is_word && !token.starts_with('<')).then(|| range_of(text, token))
}
