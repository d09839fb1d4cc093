//! Recognises secrets in text that nobody has labelled. `crate::secrecy` builds its judgement on this.

mod assignments;
mod commands;
mod decoding;
mod known;
mod manifests;
mod names;
mod objects;
mod pieces;
mod shapes;
mod tables;
#[cfg(test)]
mod tests;
mod values;

use std::ops::Range;

pub use crate::text::secret_names::is_secret_name;
pub use decoding::data_url;
pub use known::Known;
pub use names::is_secret_datum;
pub use pieces::{Pieces, label};
pub use tables::Table;

/// What stands for a secret in reviews.
pub const PLACEHOLDER: &str = "<secret>";
/// What a rehearsal gets in place of a secret.
pub const WITHHELD: &str = "withheld";

/// A line that has this, in a comment, holds no secret whatever it looks like.
pub const WAIVER: &str = "kubekiln:public";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    PrivateKey,
    UrlPassword,
    /// Something that is named or shaped like a password or a token. This one is a guess.
    Credential,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::PrivateKey => "a private key",
            Self::UrlPassword => "a password in a URL",
            Self::Credential => "a password or token",
        }
    }
}

pub struct Found {
    pub kind: Kind,
    pub range: Range<usize>,
}

/// How many layers of base64 or percent-encoding are looked through.
const ENCODINGS: usize = 3;

/// The secrets in `text`, in order and not overlapping.
pub fn find(text: &str) -> Vec<Found> {
    // Most of a fleet's values are addresses and names: one word, and shorter than any token or run of base64.
    let is_short_word = text.len() < 16 && words(text).next() == Some(0..text.len());
    if is_short_word { Vec::new() } else { find_through(text, ENCODINGS) }
}

/// The same, in a file that is known to be such a table.
pub fn find_in_table(table: Table, text: &str) -> Vec<Found> {
    merged(table.find(text).chain(find(text)).collect())
}

/// The flags whose values are labels and taints.
const LABEL_FLAGS: [&str; 3] = ["--node-labels", "--register-with-taints", "--selector"];

fn find_through(text: &str, encodings: usize) -> Vec<Found> {
    let mut all = Vec::new();
    shapes::private_keys(text, &mut all);
    shapes::url_logins(text, &mut all);

    let mut guesses = by_words(text);
    manifests::patched_data(text, &mut guesses);
    shapes::password_hashes(text, &mut guesses);
    manifests::secret_data(text, &mut guesses);
    if let Some(deeper) = encodings.checked_sub(1) {
        shapes::encoded(text, |decoded| !find_through(decoded, deeper).is_empty(), &mut guesses);
    }
    if text.contains(WAIVER) {
        guesses.retain(|range| !line_around(text, range.start).contains(WAIVER));
    }
    all.extend(
        guesses.into_iter().filter(|range| !range.is_empty()).map(|range| Found { kind: Kind::Credential, range }),
    );
    merged(all)
}

/// The values of secret names, and tokens.
fn by_words(text: &str) -> Vec<Range<usize>> {
    let (mut by_name, mut guesses) = (Vec::new(), Vec::new());
    let mut done = 0;
    for word in words(text) {
        // Without this, a long line of assignments would be read again for each of them.
        if word.start < done {
            continue;
        }
        if LABEL_FLAGS.contains(&&text[word.clone()]) {
            let value = text[word.end..].strip_prefix(['=', ' ']).and_then(assignments::scalar);
            done = value.map_or(done, |value| range_of(text, value).end);
        } else if let Some(named) =
            assignments::value_named(text, word.clone()).or_else(|| commands::login_argument(text, word.clone()))
        {
            done = named.end;
            by_name.push(named);
        } else {
            guesses.extend(shapes::token(text, word));
        }
    }
    let public = if by_name.is_empty() { Vec::new() } else { objects::public_parts(text) };
    for named in by_name {
        let part = public[..public.partition_point(|part| part.start <= named.start)].last();
        if part.is_some_and(|part| named.start < part.end) {
            // A token is one wherever it stands.
            let value = &text[named];
            let tokens = words(value).filter_map(|word| shapes::token(value, word));
            guesses.extend(tokens.map(|token| range_of(text, &value[token])));
        } else {
            guesses.push(named);
        }
    }
    guesses
}

fn merged(mut all: Vec<Found>) -> Vec<Found> {
    all.sort_by_key(|found| (found.range.start, std::cmp::Reverse(found.range.end)));
    let mut kept: Vec<Found> = Vec::new();
    for found in all {
        match kept.last_mut() {
            Some(last) if found.range.start < last.range.end => {
                last.range.end = last.range.end.max(found.range.end);
                if last.kind == Kind::Credential {
                    last.kind = found.kind;
                }
            }
            _ => kept.push(found),
        }
    }
    kept
}

/// `text` with each secret replaced by what `cover` makes of it.
pub fn replace(text: &str, cover: impl Fn(&str) -> String) -> String {
    replace_found(text, find(text), cover)
}

pub fn replace_found(text: &str, all: Vec<Found>, cover: impl Fn(&str) -> String) -> String {
    let mut out = String::new();
    let mut done = 0;
    for found in all {
        out.push_str(&text[done..found.range.start]);
        done = found.range.end;
        out.push_str(&cover(&text[found.range]));
    }
    out + &text[done..]
}

pub fn conceal(text: &str) -> String {
    replace(text, |_| PLACEHOLDER.to_owned())
}

/// The same, and the `known` secrets too. Both are sought in the same text, since covering one could break up the other.
pub fn conceal_with(text: &str, known: &Known) -> String {
    let known = known.find(text).into_iter().map(|range| Found { kind: Kind::Credential, range });
    replace_found(text, merged(known.chain(find(text)).collect()), |_| PLACEHOLDER.to_owned())
}

/// The stretches of `text` whose bytes all pass `belongs`, which must pass only ASCII.
fn runs(text: &str, belongs: impl Fn(u8) -> bool) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + bytes[at..].iter().position(|byte| belongs(*byte))?;
        at = start + bytes[start..].iter().take_while(|byte| belongs(**byte)).count();
        Some(start..at)
    })
}

/// Names, flags with their dashes, and tokens.
fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    runs(text, |byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.'))
}

/// How far a line is searched around a word. Minified text has lines of any length.
const REACH: usize = 400;

/// The end of the line before `at`.
fn before_on_line(text: &str, at: usize) -> &str {
    let earliest = (at.saturating_sub(REACH)..=at).find(|start| text.is_char_boundary(*start)).unwrap_or(at);
    text[earliest..at].rsplit('\n').next().unwrap_or_default()
}

/// The start of the line after `at`.
fn after_on_line(text: &str, at: usize) -> &str {
    let furthest = (at..=text.len().min(at + REACH)).rfind(|end| text.is_char_boundary(*end)).unwrap_or(at);
    text[at..furthest].split('\n').next().unwrap_or_default()
}

fn line_around(text: &str, at: usize) -> &str {
    &text[at - before_on_line(text, at).len()..at + after_on_line(text, at).len()]
}

/// Where `part`, a slice of `text`, is in it.
fn range_of(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}
