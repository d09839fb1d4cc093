//! Finds secrets whose text is known, also where a message has quoted, encoded or cut them.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;

use super::runs;

/// Hiding anything shorter would garble messages, and protect nothing.
const SHORTEST: usize = 4;

/// How many layers of quoting and encoding are looked through.
const LAYERS: usize = 3;

/// Secrets by their first bytes, each with the least of it that counts where it is cut off.
#[derive(Default)]
pub struct Known(HashMap<[u8; SHORTEST], BTreeMap<Vec<u8>, usize>>);

impl Known {
    pub fn add(&mut self, secret: &[u8]) {
        self.add_after(0, secret);
    }

    /// A secret whose first `ordinary` bytes, such as a setting's name, give nothing away.
    pub fn add_after(&mut self, ordinary: usize, secret: &[u8]) {
        let Some(start) = secret.first_chunk() else { return };
        let least = self.0.entry(*start).or_default().entry(secret.to_vec()).or_insert(usize::MAX);
        *least = (ordinary + SHORTEST).min(*least);
    }

    /// Where `text` has any of them. The ranges may overlap.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let mut found = self.find_through(text.as_bytes(), None, LAYERS);
        for (end, cut) in cuts(text) {
            let start = text[..end].rfind('\n').map_or(0, |at| at + 1);
            let more = self.find_through(&text.as_bytes()[start..end], Some(cut), LAYERS);
            found.extend(more.into_iter().map(|range| start + range.start..start + range.end));
        }
        for range in &mut found {
            range.start = (0..=range.start).rfind(|at| text.is_char_boundary(*at)).unwrap_or(0);
            range.end = (range.end..text.len()).find(|at| text.is_char_boundary(*at)).unwrap_or(text.len());
        }
        found
    }

    fn find_through(&self, text: &[u8], cut: Option<Cut>, layers: usize) -> Vec<Range<usize>> {
        let mut found = Vec::<Range<usize>>::new();
        for at in 0..text.len() {
            let follows_secret = found.last().is_some_and(|last| last.end >= at);
            found.extend(self.at(text, at, cut, follows_secret));
        }
        let Some(deeper) = layers.checked_sub(1) else { return found };
        for escape in [backslash, percent, form, doubled] {
            let Some((plain, starts)) = unescaped(text, escape) else { continue };
            let inner = self.find_through(&plain, cut, deeper);
            found.extend(inner.into_iter().map(|range| starts[range.start]..starts[range.end]));
        }
        // Digits are ASCII, so one stand-in for every other byte keeps the places.
        let ascii: String = text.iter().map(|byte| if byte.is_ascii() { char::from(*byte) } else { ' ' }).collect();
        for (bits, digit) in [(6, base64_digit as fn(u8) -> Option<u8>), (4, hex_digit)] {
            for run in runs(&ascii, |byte| digit(byte).is_some()).filter(|run| run.len() * bits >= SHORTEST * 8) {
                let cut = cut.filter(|_| run.end == text.len());
                // The run may begin with something else, such as a path, so each alignment is tried.
                let holds_one = (0..if bits == 6 { 4 } else { 2 }).any(|skipped| {
                    let digits = text[run.start + skipped..run.end].iter().filter_map(|byte| digit(*byte));
                    !self.find_through(&packed(digits, bits), cut, deeper).is_empty()
                });
                if holds_one {
                    found.push(run.start..run.end + text[run.end..].iter().take_while(|byte| **byte == b'=').count());
                }
            }
        }
        found
    }

    /// The longest secret that begins at `at`.
    fn at(&self, text: &[u8], at: usize, cut: Option<Cut>, follows_secret: bool) -> Option<Range<usize>> {
        let rest = &text[at..];
        let is_in_word =
            |index: Option<usize>| index.and_then(|at| text.get(at)).is_some_and(u8::is_ascii_alphanumeric);
        let is_in_run = !follows_secret && text[..at].last().is_some_and(|byte| base64_digit(*byte).is_some());
        let lengths = self.0.get(rest.first_chunk()?)?.iter().filter_map(|(secret, least)| {
            // A private key holds its public key, so a line of a certificate may end as a line of the key begins.
            let cut = cut.filter(|_| !is_in_run || !is_pem_line(secret));
            let is_cut = cut.is_some_and(|cut| rest.len() >= cut.least(rest).max(*least)) && secret.starts_with(rest);
            let length = if is_cut { rest.len() } else { rest.starts_with(secret).then_some(secret.len())? };
            // The password `test` is not in "latest".
            let is_chance =
                could_be_chance(&rest[..length]) && (is_in_word(at.checked_sub(1)) || is_in_word(Some(at + length)));
            (!is_chance).then_some(length)
        });
        lengths.max().map(|length| at..at + length)
    }
}

fn is_pem_line(text: &[u8]) -> bool {
    text.len() > 44 && text.iter().all(|byte| base64_digit(*byte).is_some() || *byte == b'=')
}

fn could_be_chance(text: &[u8]) -> bool {
    let is_uniform = text.iter().all(u8::is_ascii_alphabetic) || text.iter().all(u8::is_ascii_digit);
    text.len() < if is_uniform { 10 } else { 6 }
}

#[derive(Clone, Copy)]
enum Cut {
    /// An ellipsis says that text is missing.
    Marked,
    /// A line ends, perhaps early.
    Possible,
}

impl Cut {
    /// How long `start` must be to count as the start of a secret, and not as a word that happens to be last.
    fn least(self, start: &[u8]) -> usize {
        match self {
            Self::Marked => SHORTEST,
            Self::Possible if start.iter().skip(1).all(u8::is_ascii_lowercase) => 8,
            Self::Possible => 6,
        }
    }
}

/// The places where `text` may have been cut.
fn cuts(text: &str) -> Vec<(usize, Cut)> {
    /// Each costs a search of its line.
    const MOST_MARKS: usize = 8;
    let marks = ["...", "…", "[truncated", "(truncated"].into_iter().flat_map(|mark| {
        text.rmatch_indices(mark).take(MOST_MARKS).map(|(at, _)| (text[..at].trim_end_matches('.').len(), Cut::Marked))
    });
    let ends = text.lines().map(|line| (super::range_of(text, line).end, Cut::Possible));
    let mut all = Vec::new();
    for (end, cut) in marks.chain(ends) {
        let bare = text[..end].trim_end_matches([' ', '"', '\'', '`', '[', '(']).len();
        all.push((end, cut));
        all.extend((bare < end).then_some((bare, cut)));
    }
    all
}

/// Reads the escape that its argument begins with: what it stands for, and its length.
type Escape = fn(&[u8]) -> Option<(Vec<u8>, usize)>;

/// `text` without its escapes, if it has any, and where each byte of that and its end are in `text`.
fn unescaped(text: &[u8], escape: Escape) -> Option<(Vec<u8>, Vec<usize>)> {
    (0..text.len()).find(|at| escape(&text[*at..]).is_some())?;
    let (mut plain, mut starts, mut at) = (Vec::new(), Vec::new(), 0);
    while let Some(byte) = text.get(at) {
        let length = match escape(&text[at..]) {
            Some((bytes, length)) => {
                plain.extend(bytes);
                length
            }
            None => {
                plain.push(*byte);
                1
            }
        };
        starts.resize(plain.len(), at);
        at += length;
    }
    starts.push(text.len());
    Some((plain, starts))
}

/// `text` without the escapes of JSON, Go, TOML, YAML or a shell.
pub fn without_backslashes(text: &str) -> String {
    let plain = unescaped(text.as_bytes(), backslash);
    plain.map_or_else(|| text.to_owned(), |(plain, _)| String::from_utf8_lossy(&plain).into_owned())
}

fn number(text: &[u8], digits: Range<usize>, radix: u32) -> Option<u32> {
    u32::from_str_radix(std::str::from_utf8(text.get(digits)?).ok()?, radix).ok()
}

fn backslash(text: &[u8]) -> Option<(Vec<u8>, usize)> {
    let character = |code, length| Some((char::from_u32(code)?.to_string().into_bytes(), length));
    let byte = |code: u32| Some((vec![u8::try_from(code).ok()?], 4));
    match text.strip_prefix(b"\\")? {
        // The line was cut within the escape.
        [] | [b'x'] | [b'x', _] | [b'u'] | [b'u', _] | [b'u', _, _] | [b'u', _, _, _] => Some((Vec::new(), text.len())),
        [b'n', ..] => character(10, 2),
        [b'r', ..] => character(13, 2),
        [b't', ..] => character(9, 2),
        [b'x', ..] => byte(number(text, 2..4, 16)?),
        [b'0'..=b'3', ..] => byte(number(text, 1..4, 8)?),
        [b'U', ..] => character(number(text, 2..10, 16)?, 10),
        [b'u', ..] => match number(text, 2..6, 16)? {
            high @ 0xd800..0xdc00 => {
                character(0x10000 + ((high & 0x3ff) << 10) + (number(text, 8..12, 16)? & 0x3ff), 12)
            }
            code => character(code, 6),
        },
        [other, ..] => (!other.is_ascii_alphanumeric()).then(|| (vec![*other], 2)),
    }
}

fn percent(text: &[u8]) -> Option<(Vec<u8>, usize)> {
    match text.strip_prefix(b"%")? {
        [] | [_] => Some((Vec::new(), text.len())),
        [high, low, ..] => Some((vec![hex_digit(*high)? << 4 | hex_digit(*low)?], 3)),
    }
}

/// A blank in a URL's query.
fn form(text: &[u8]) -> Option<(Vec<u8>, usize)> {
    text.starts_with(b"+").then(|| (vec![b' '], 1))
}

/// As YAML, systemd, Kubernetes and a shell protect a quote, `%` and `$`.
fn doubled(text: &[u8]) -> Option<(Vec<u8>, usize)> {
    match text {
        [b'\'', b'\\', b'\'', b'\'', ..] => Some((vec![b'\''], 4)),
        [first @ (b'\'' | b'%' | b'$'), second, ..] if first == second => Some((vec![*first], 2)),
        _ => None,
    }
}

/// Of either alphabet.
fn base64_digit(byte: u8) -> Option<u8> {
    match byte {
        b'A'..=b'Z' => Some(byte - b'A'),
        b'a'..=b'z' => Some(byte - b'a' + 26),
        b'0'..=b'9' => Some(byte - b'0' + 52),
        b'+' | b'-' => Some(62),
        b'/' | b'_' => Some(63),
        _ => None,
    }
}

fn hex_digit(byte: u8) -> Option<u8> {
    char::from(byte).to_digit(16).and_then(|digit| u8::try_from(digit).ok())
}

/// The whole bytes in digits of `bits` bits each. Unlike a decoder, this accepts text that stops anywhere.
fn packed(digits: impl Iterator<Item = u8>, bits: usize) -> Vec<u8> {
    let (mut bytes, mut pending, mut count) = (Vec::new(), 0u32, 0);
    for digit in digits {
        pending = pending << bits | u32::from(digit);
        count += bits;
        if count >= 8 {
            count -= 8;
            bytes.push((pending >> count) as u8);
        }
    }
    bytes
}
