//! The pieces of a secret that a message may quote alone, without the ordinary words around them.

use std::collections::HashSet;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::decoding::{data_url, decoded_base64};
use super::known::{Known, without_backslashes};
use super::names::is_secret_datum;
use super::shapes::is_bootstrap_token;
use super::values::{is_literal, looks_random};
use super::{before_on_line, find};
use crate::text::secret_names::{is_secret_name, words_of};

/// How many secrets within secrets are unpacked.
const DEEPEST: usize = 8;

/// The last word of a setting whose value is no secret, even in a secret file.
const PUBLIC_SETTINGS: &str = "id uuid name namespace user username login host hostname server region domain \
    provider image version kind type path file dir";

/// What stands around a value in JSON, YAML and TOML.
const PUNCTUATION: [char; 7] = ['"', '\'', ',', '{', '}', '[', ']'];

/// Adds the pieces of secrets to `known`.
pub struct Pieces<'a> {
    known: &'a mut Known,
    depth: usize,
}

impl<'a> Pieces<'a> {
    pub fn new(known: &'a mut Known) -> Self {
        Self { known, depth: 0 }
    }

    fn within(&mut self, add: impl FnOnce(&mut Pieces)) {
        if self.depth < DEEPEST {
            add(&mut Pieces { known: self.known, depth: self.depth + 1 });
        }
    }

    /// A secret as a whole: a password, a token, a key or a file's content.
    pub fn whole(&mut self, text: &str) {
        let text = text.trim();
        if let Some(content) = data_url(text) {
            return self.within(|inner| inner.whole(&content));
        }
        if text.contains('\n') || text.starts_with("-----BEGIN ") {
            return self.lines(text, &HashSet::new());
        }
        if let Some(secret) = text.get(7..).filter(|_| is_bootstrap_token(text)) {
            // The ID before the dot is public: it is in the name of the token's Secret and of its user.
            return self.known.add(secret.as_bytes());
        }
        if let Some(path) = url_path(text) {
            self.url(text);
            return self
                .known
                .add_after(4, if find(text).is_empty() && path.len() >= 8 { path.as_bytes() } else { b"" });
        }
        let decoded = decoded_base64(text).filter(|decoded| is_readable(decoded));
        if let Some(decoded) = &decoded {
            self.within(|inner| inner.decoded(decoded));
        }
        if decoded.is_some_and(|decoded| decoded.starts_with("-----BEGIN ")) {
            return;
        }
        let found = find(text);
        self.known.add_after(found.first().map_or(0, |found| found.range.start), text.as_bytes());
        if text.ends_with('=') {
            self.known.add(text.trim_end_matches('=').as_bytes());
        }
        let last_part = match text.split_once(' ') {
            Some(("Basic" | "Bearer" | "token", credential)) => Some(credential),
            None if text.starts_with('$') => text.rsplit('$').next().filter(|hash| hash.len() >= 8),
            None if text.starts_with("data:") => text.split_once(',').map(|(_, data)| data),
            _ => None,
        };
        if let Some(part) = last_part.filter(|part| part.len() < text.len()) {
            self.within(|inner| inner.whole(part));
        } else if found.iter().all(|found| found.range.len() < text.len()) {
            self.within(|inner| inner.parts(text));
            if text.contains([' ', '=', '{']) {
                self.within(|inner| inner.line_values(text));
            }
        }
    }

    /// What a secret in base64 holds. Of a login, that is the password.
    fn decoded(&mut self, text: &str) {
        let login = text.split_once(':').filter(|(user, _)| is_name(user) && !text.trim_end().contains('\n'));
        match login.filter(|(_, password)| !password.starts_with("//")) {
            Some((user, password)) => self.login(user, password),
            None => self.whole(text),
        }
    }

    pub fn login(&mut self, user: &str, password: &str) {
        // With its user, even a password that is too short to hide alone can be told.
        self.known.add_after(user.len() + 1, format!("{user}:{password}").as_bytes());
        self.within(|inner| inner.whole(password));
    }

    /// The login and the tokens in a URL. Its host and its path are what explains a failure.
    pub fn url(&mut self, url: &str) {
        let Some((_, rest)) = url.split_once("://") else { return };
        let path = url_path(url).unwrap_or_default();
        let decode = |text| percent_decode_str(text).decode_utf8_lossy();
        if let Some((login, _)) = rest[..rest.len() - path.len()].rsplit_once('@') {
            match login.split_once(':') {
                Some((user, password)) if is_literal(password) => {
                    self.known.add(password.as_bytes());
                    self.login(&decode(user), &decode(password));
                }
                None if is_odd(login) => self.known.add(decode(login).as_bytes()),
                _ => {}
            }
        }
        let query = path.split_once('?').map_or("", |(_, query)| query);
        for (name, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
            if is_secret_datum(name, value) || looks_random(value) {
                self.known.add(decode(value).as_bytes());
            }
        }
    }

    /// Text that only holds secrets: those that are spelt like one.
    pub fn parts(&mut self, text: &str) {
        for found in find(text) {
            let (before, value) = (before_on_line(text, found.range.start), &text[found.range]);
            if before.contains("://") && !before.ends_with([' ', '=', '"', '\'']) {
                self.known.add(percent_decode_str(value).decode_utf8_lossy().as_bytes());
            }
            // All the data of a Secret is found, also a user's name or a token's ID.
            let name = before.trim().strip_suffix(':').filter(|name| is_name(name));
            if !name.is_some_and(is_public_setting) {
                spellings(value).iter().for_each(|value| self.within(|inner| inner.whole(value)));
            }
        }
        for url in text.split(|c: char| c.is_whitespace() || c == '"').filter(|word| word.contains("://")) {
            self.url(url);
        }
    }

    /// A secret file. Of a line that is among `structure`, by its name or as a whole, only odd values are secret.
    pub fn lines(&mut self, text: &str, structure: &HashSet<&str>) {
        self.within(|inner| inner.parts(&without_armour(text, |_| {})));
        let rest = without_armour(text, |body| self.known.add_after(4, body.as_bytes()));
        if let Ok(data @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(&rest) {
            self.data("", &data);
        }
        for line in rest.lines().map(str::trim) {
            let (name, value) = setting(line).unwrap_or(("", line));
            let is_heading = line.starts_with("#!") || (line.starts_with('[') && line.ends_with(']'));
            if is_heading || !value.contains(char::is_alphanumeric) {
                continue;
            }
            self.line_values(line);
            let is_structure =
                ["apiVersion", "kind"].contains(&name) || structure.contains(line) || structure.contains(label(line));
            // One word or one path is in many a message that has nothing to do with this file.
            let is_common =
                name.is_empty() && !line.contains(' ') && !is_odd(line) && (line.len() < 12 || line.contains('/'));
            // Where the secret in a setting is plain to see, its name may stay.
            let is_told = !name.is_empty() && !find(line).is_empty();
            if !is_structure && !is_common && !is_told && line.len() >= 8 {
                self.known.add_after(
                    (line.len() - value.len()).max(if line.contains(' ') { 12 } else { 4 }),
                    line.as_bytes(),
                );
            }
        }
    }

    fn line_values(&mut self, line: &str) {
        if let Ok(data @ Value::Object(_)) = serde_json::from_str(line) {
            return self.data("", &data);
        }
        let (name, value) = setting(line).unwrap_or(("", line));
        spellings(value.trim_end_matches([',', ';'])).iter().for_each(|value| self.value(name, value));
    }

    fn data(&mut self, name: &str, data: &Value) {
        match data {
            Value::Object(entries) => entries.iter().for_each(|(name, value)| self.data(name, value)),
            Value::Array(items) => items.iter().for_each(|item| self.data(name, item)),
            Value::String(text) => self.value(name, text),
            _ => {}
        }
    }

    /// The value of a setting in a secret file, which may as well be a host or a switch.
    fn value(&mut self, name: &str, value: &str) {
        if is_secret_datum(name, value) && !value.starts_with(['$', '{', '['])
            || value.contains('\n')
            || value.starts_with("data:")
        {
            return self.within(|inner| inner.whole(value));
        }
        if is_public_setting(name) || decoded_base64(value).is_some_and(|text| ["true", "false"].contains(&&*text)) {
            return;
        }
        let mut previous = "";
        for word in value.split_whitespace().map(|word| word.trim_matches(PUNCTUATION)) {
            // As in `metadata: {name: app-2x7}`.
            let is_public = std::mem::replace(&mut previous, word).strip_suffix(':').is_some_and(is_public_setting);
            if word.contains("://") {
                self.url(word);
            } else if !is_public && is_odd(word) && !word.contains("@sha256:") {
                self.within(|inner| inner.word(word));
            }
        }
    }

    /// An odd word, which may be a list, a login or a flag with its value.
    fn word(&mut self, word: &str) {
        const SEPARATORS: [char; 3] = [',', ':', '='];
        let items = || word.split(SEPARATORS).map(|item| item.trim_matches(PUNCTUATION));
        if !word.trim_end_matches('=').contains(SEPARATORS) || !items().any(is_name) {
            return self.whole(word);
        }
        for item in items().filter(|item| is_odd(item)) {
            self.known.add_after(word.find(SEPARATORS).unwrap_or(0), word.as_bytes());
            self.whole(item);
        }
    }

    /// An entry of a Kubernetes Secret.
    pub fn entry(&mut self, name: &str, value: &str) {
        let is_word = value.len() >= 8 && value.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b' ');
        if is_word && !is_public_setting(name) {
            self.whole(value);
        } else if value.starts_with('{') {
            self.lines(value, &HashSet::new());
        } else {
            self.value(name, value);
        }
    }
}

/// What tells a line of a template from others: the name that it sets, or else all of it.
pub fn label(line: &str) -> &str {
    setting(line.trim()).map_or(line.trim(), |(name, _)| name)
}

/// The name and the value of `NAME=value`, `name: value`, `name = "value"` or `"name": value`.
fn setting(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_start_matches("export ").trim_start_matches("- ").trim_start_matches(['{', '"', '\'']);
    let (name, rest) = line.split_at(line.find(|c| !is_name_character(c))?);
    let is_quoted = rest.starts_with(['"', '\'']);
    let rest = rest.trim_start_matches(['"', '\'']).trim_start();
    let value = match rest.split_at_checked(1)? {
        // Base64 ends with its padding.
        ("=", value) if !value.trim_matches('=').is_empty() || !is_odd(name) => value,
        (":", value) if is_quoted || value.is_empty() || value.starts_with(' ') => value,
        _ => return None,
    };
    (!name.is_empty()).then(|| (name, value.trim()))
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-.@".contains(character)
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_name_character)
}

fn is_public_setting(name: &str) -> bool {
    let is_listed = |last: &String| PUBLIC_SETTINGS.split_ascii_whitespace().any(|word| word == last);
    !is_secret_name(name) && (name.eq_ignore_ascii_case("no_proxy") || words_of(name).last().is_some_and(is_listed))
}

/// A value as it is written and as it is read, since the file's format is not known.
fn spellings(value: &str) -> Vec<String> {
    let inner = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
    let written = inner.unwrap_or(value);
    let mut all = vec![written.to_owned(), without_backslashes(written)];
    all.dedup();
    all.push(written.replace("''", "'"));
    all.dedup();
    all
}

/// `text` without its PEM blocks. `secret` is given each line of those that are not public.
fn without_armour(text: &str, mut secret: impl FnMut(&str)) -> String {
    let (mut outside, mut rest) = (String::new(), text);
    while let Some((before, block)) = rest.split_once("-----BEGIN ") {
        let Some((kind, block)) = block.split_once("-----") else { break };
        let (body, end) = block.split_once("-----END ").unwrap_or((block, ""));
        if !["CERTIFICATE", "PUBLIC", "CRL"].iter().any(|public| kind.contains(public)) {
            without_backslashes(body).split_whitespace().filter(|line| line.len() >= 8).for_each(&mut secret);
        }
        outside += before;
        rest = end.split_once("-----").map_or("", |(_, after)| after);
    }
    outside + rest
}

/// What follows the host, if `text` is one URL.
fn url_path(text: &str) -> Option<&str> {
    let (_, rest) = text.split_once("://").filter(|(scheme, rest)| is_name(scheme) && !rest.contains(' '))?;
    Some(&rest[rest.find('/').unwrap_or(rest.len())..])
}

/// Whether decoding gave text, and not by chance.
fn is_readable(text: &str) -> bool {
    text.len() >= 6 && !text.contains(|c: char| c.is_control() && !c.is_whitespace())
}

/// Whether `word` is unlike a word, a number, a flag, a host, a path, an image or a variable.
fn is_odd(word: &str) -> bool {
    let is_place = word.contains(['.', '/']);
    let is_ordinary = |part: &str| {
        let letters = part.trim_end_matches(|c: char| c.is_ascii_digit());
        let capitals =
            part.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
        let is_word = part.bytes().all(|byte| byte.is_ascii_alphabetic()) && capitals.count() * 4 <= part.len();
        let is_short = part.len()
            < if is_place {
                12
            } else if letters.is_empty() {
                8
            } else {
                4
            };
        part.bytes().all(|byte| byte.is_ascii_alphanumeric())
            && (is_short || (is_word && (part.len() < 20 || part.starts_with(char::is_uppercase))))
    };
    let bare = word.trim_start_matches(['$', '{', '%', '~', '*']).trim_end_matches('}');
    let is_base64 = looks_random(word) && word.contains(char::is_uppercase) && !word.contains('.');
    let is_public_key = word.starts_with("AAAA") && word.len() >= 68;
    word.len() >= 6
        && !is_public_key
        && (is_base64 || !bare.split(['-', '_', '.', '/', ':', ',', '=']).all(is_ordinary))
}
