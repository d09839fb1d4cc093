//! Recognising secrets in text that nobody has labelled: foreign user data, and users' own files.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    PrivateKey,
    UrlPassword,
    /// The value of something named like a password or a token. This one is a guess.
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

/// What stands for a secret that was not read.
pub const PLACEHOLDER: &str = "<secret>";

/// How the name of a credential ends.
const NAME_ENDINGS: [&str; 15] = [
    "password",
    "passwd",
    "passphrase",
    "password_hash",
    "passwordhash",
    "secret",
    "token",
    "trust_id",
    "key-data",
    "api_key",
    "apikey",
    "access_key",
    "secret_key",
    "encryption_key",
    "authorization",
];

/// The secrets in `text`, in order and not overlapping.
pub fn find(text: &str) -> Vec<Found> {
    let mut all = Vec::new();
    private_keys(text, &mut all);
    url_passwords(text, &mut all);
    credentials(text, &mut all);
    all.sort_by_key(|found| (found.range.start, usize::MAX - found.range.end));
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
    let mut out = String::new();
    let mut done = 0;
    for found in find(text) {
        out.push_str(&text[done..found.range.start]);
        done = found.range.end;
        out.push_str(&cover(&text[found.range]));
    }
    out + &text[done..]
}

pub fn conceal(text: &str) -> String {
    replace(text, |_| PLACEHOLDER.to_owned())
}

pub fn is_credential_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name == "auth" || NAME_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

fn private_keys(text: &str, all: &mut Vec<Found>) {
    const LABEL: &str = "PRIVATE KEY-----";
    let mut at = 0;
    while let Some(begin) = text[at..].find("-----BEGIN ").map(|found| at + found) {
        at = begin + 1;
        let mut header = text.as_bytes()[begin..].windows(LABEL.len()).take(32);
        let Some(label) = header.position(|window| window == LABEL.as_bytes()) else { continue };
        let body = begin + label + LABEL.len();
        // A script that only mentions the header holds no key.
        if text[body..].trim_start().starts_with(|c: char| c.is_ascii_alphanumeric() || c == '\\') {
            at = text[body..].find(LABEL).map_or(text.len(), |end| body + end + LABEL.len());
            all.push(Found { kind: Kind::PrivateKey, range: begin..at });
        }
    }
    // The same, in base64.
    at = 0;
    while let Some(begin) = text[at..].find("LS0tLS1CRUdJTi").map(|found| at + found) {
        let run = text[begin..].find(|c: char| !(c.is_ascii_alphanumeric() || "+/=".contains(c)));
        at = run.map_or(text.len(), |length| begin + length);
        let encoded = text[begin..at].trim_end_matches('=');
        let decoded = STANDARD_NO_PAD.decode(&encoded[..encoded.len() / 4 * 4]).unwrap_or_default();
        if String::from_utf8_lossy(&decoded).contains("PRIVATE KEY") {
            at += wrapped_base64_length(&text[at..]);
            all.push(Found { kind: Kind::PrivateKey, range: begin..at });
        }
    }
}

/// The length of the lines at the start of `text` that carry on a run of base64.
fn wrapped_base64_length(text: &str) -> usize {
    let Some(rest) = text.strip_prefix('\n') else { return 0 };
    let is_base64 = |line: &&str| {
        !line.trim().is_empty() && line.trim().chars().all(|c| c.is_ascii_alphanumeric() || "+/=".contains(c))
    };
    rest.split('\n').take_while(is_base64).map(|line| line.len() + 1).sum()
}

fn url_passwords(text: &str, all: &mut Vec<Found>) {
    for (at, _) in text.match_indices("://") {
        let start = at + 3;
        let authority =
            text[start..].split(|c: char| c.is_whitespace() || "/\"".contains(c)).next().unwrap_or_default();
        let Some((user_and_password, _)) = authority.rsplit_once('@') else { continue };
        if let Some((user, password)) = user_and_password.split_once(':').filter(|(_, password)| is_literal(password)) {
            let begin = start + user.len() + 1;
            all.push(Found { kind: Kind::UrlPassword, range: begin..begin + password.len() });
        }
    }
}

fn credentials(text: &str, all: &mut Vec<Found>) {
    let lower = text.to_ascii_lowercase();
    // `contains` is several times faster than `match_indices`, and nearly always says no.
    for ending in NAME_ENDINGS.iter().chain(&["\"auth"]).filter(|ending| lower.contains(**ending)) {
        let mut done = 0;
        for name_end in lower.match_indices(ending).map(|(at, _)| at + ending.len()) {
            if let Some(range) = (name_end > done).then(|| value_after(text, name_end)).flatten() {
                done = range.end;
                all.extend(is_literal(&text[range.clone()]).then_some(Found { kind: Kind::Credential, range }));
            }
        }
    }
}

/// The value, without its quotes, that is assigned to the name that ends at `name_end`.
fn value_after(text: &str, name_end: usize) -> Option<Range<usize>> {
    const QUOTES: [&str; 3] = ["\\\"", "\"", "'"];
    let rest = &text[name_end..];
    let rest = QUOTES.iter().find_map(|quote| rest.strip_prefix(quote)).unwrap_or(rest);
    let rest = rest.trim_start_matches([' ', '\t']).strip_prefix([':', '='])?.trim_start_matches([' ', '\t']);
    let quote = QUOTES.into_iter().find(|quote| rest.starts_with(quote)).unwrap_or_default();
    let value = &rest[quote.len()..];
    if is_indirect(value) {
        return None;
    }
    let word = if quote.is_empty() { without_scheme(value) } else { value };
    let mut is_escaped = false;
    let is_end = |(at, character): &(usize, char)| {
        let closes = match quote {
            "" => character.is_whitespace() || matches!(character, '"' | '\''),
            _ => *character == '\n' || (word[*at..].starts_with(quote) && !is_escaped),
        };
        is_escaped = quote == "\"" && *character == '\\' && !is_escaped;
        closes
    };
    let length = word.char_indices().find(is_end).map_or(word.len(), |(at, _)| at);
    Some(text.len() - value.len()..text.len() - word.len() + length)
}

fn without_scheme(value: &str) -> &str {
    value.strip_prefix("Bearer ").or(value.strip_prefix("Basic ")).unwrap_or(value)
}

/// Whether a value begins a structure or an expansion.
fn is_indirect(value: &str) -> bool {
    ["{", "[", "`", "env.", "%s", "<secret", "$(", "${"].iter().any(|start| without_scheme(value).starts_with(start))
}

/// Whether a value is the credential itself, not a variable, a switch or the start of a block.
fn is_literal(value: &str) -> bool {
    let value = without_scheme(value);
    let is_variable = value
        .strip_prefix('$')
        .is_some_and(|name| name.trim_end_matches(['\\', ',']).chars().all(|c| c.is_ascii_alphabetic() || c == '_'));
    !is_variable && !is_indirect(value) && !["", "|", "|-", ">", ">-", "true", "false", "null"].contains(&value)
}
