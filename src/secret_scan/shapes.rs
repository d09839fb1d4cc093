//! Secrets that are known by their own form, whatever they are called.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::decoding::{data_url, decoded_base64};
use super::values::{is_literal, looks_random};
use super::{Found, Kind, range_of, runs};

/// How the tokens of well-known services begin, and the least length of one.
#[rustfmt::skip]
const TOKEN_PREFIXES: [(&str, usize); 40] = [
    ("AKIA", 20), ("ASIA", 20), ("AIza", 39), ("ya29.", 30), ("GOCSPX-", 30), ("LTAI", 20), ("dop_v1_", 40), ("doo_v1_", 40),
    ("ghp_", 30), ("gho_", 30), ("ghu_", 30), ("ghs_", 30), ("ghr_", 30), ("github_pat_", 40),
    ("glpat-", 26), ("gldt-", 25), ("glrt-", 25), ("glptt-", 26), ("glagent-", 30), ("GR1348941", 29),
    ("xoxb-", 24), ("xoxp-", 24), ("xoxa-", 24), ("xapp-", 24), ("SG.", 60), ("sk_live_", 24), ("rk_live_", 24), ("sk-", 40),
    ("hvs.", 28), ("hvb.", 28), ("AGE-SECRET-KEY-1", 70), ("tskey-", 24), ("dckr_pat_", 30), ("AKCp", 60),
    ("npm_", 40), ("pypi-AgE", 50), ("hf_", 37), ("glsa_", 40), ("glc_", 36), ("gAAAAA", 60),
];

/// URLs whose path is the credential.
const WEBHOOKS: [&str; 3] = ["hooks.slack.com/services/", "discord.com/api/webhooks/", "webhook.office.com/webhookb2/"];

/// The token that begins with the word at `range`.
pub fn token(text: &str, range: Range<usize>) -> Option<Range<usize>> {
    let word = &text[range.clone()];
    if word == "sha256" && text[range.end..].starts_with('~') {
        // OpenShift's.
        let rest = &text[range.end + 1..];
        return Some(range_of(text, &rest[super::words(rest).next()?])).filter(|token| token.len() >= 40);
    }
    if word.len() < 20 {
        return None;
    }
    let has_prefix = TOKEN_PREFIXES.iter().any(|(prefix, least)| word.len() >= *least && word.starts_with(prefix));
    let is_name = word.bytes().all(|byte| byte.is_ascii_lowercase() || matches!(byte, b'-' | b'_'));
    let is_jwt = word.starts_with("eyJ") && word.contains(".eyJ");
    let is_token = is_bootstrap_token(word) && word.contains(|c: char| c.is_ascii_digit());
    ((has_prefix && !is_name) || is_jwt || is_token).then_some(range)
}

pub fn is_bootstrap_token(word: &str) -> bool {
    word.len() == 23
        && word.find('.') == Some(6)
        && word.bytes().filter(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit()).count() == 22
}

pub fn private_keys(text: &str, all: &mut Vec<Found>) {
    for (label, kind) in [("PRIVATE KEY-----", Kind::PrivateKey), ("PRIVATE KEY BLOCK-----", Kind::Credential)] {
        let mut at = 0;
        while let Some(begin) = text[at..].find("-----BEGIN ").map(|found| at + found) {
            at = begin + 1;
            let mut header = text.as_bytes()[begin..].windows(label.len()).take(32);
            let Some(offset) = header.position(|window| window == label.as_bytes()) else { continue };
            let body = begin + offset + label.len();
            // A script that only mentions the header holds no key.
            let start = text[body..].trim_start().trim_start_matches("\\n");
            if start.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '\\') {
                at = text[body..].find(label).map_or(text.len(), |end| body + end + label.len());
                all.push(Found { kind, range: begin..at });
            }
        }
    }
    // "-----BEGIN" in base64.
    let mut at = 0;
    while let Some(begin) = text[at..].find("LS0tLS1CRUdJTi").map(|found| at + found) {
        at = begin + text[begin..].bytes().take_while(|byte| is_base64(*byte) || *byte == b'=').count();
        let encoded = text[begin..at].trim_end_matches('=');
        let decoded = STANDARD_NO_PAD.decode(&encoded[..encoded.len() / 4 * 4]).unwrap_or_default();
        if String::from_utf8_lossy(&decoded).contains("PRIVATE KEY") {
            at += wrapped_base64_length(&text[at..]);
            all.push(Found { kind: Kind::PrivateKey, range: begin..at });
        }
    }
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/')
}

/// The length of the lines at the start of `text` that carry on a run of base64.
fn wrapped_base64_length(text: &str) -> usize {
    let Some(rest) = text.strip_prefix('\n') else { return 0 };
    let carries_on =
        |line: &&str| !line.trim().is_empty() && line.trim().bytes().all(|byte| is_base64(byte) || byte == b'=');
    rest.split('\n').take_while(carries_on).map(|line| line.len() + 1).sum()
}

pub fn url_logins(text: &str, all: &mut Vec<Found>) {
    let until = |start: usize, ends: &str| {
        text[start..].split(|c: char| c.is_whitespace() || ends.contains(c)).next().unwrap_or_default()
    };
    let mut add = |kind, secret: &str| all.push(Found { kind, range: range_of(text, secret) });
    // dracut takes a login as `netroot=iscsi:USER:PASSWORD@...`.
    for (start, kind) in [("://", Kind::UrlPassword), ("=iscsi:", Kind::Credential)] {
        for (at, _) in text.match_indices(start) {
            let Some((login, _)) = until(at + start.len(), "/\"").rsplit_once('@') else {
                let password = password_with_slash(&text[..at], &text[at + start.len()..]);
                password.into_iter().for_each(|password| add(Kind::Credential, password));
                continue;
            };
            match login.split_once(':') {
                Some((_, password)) if is_literal(password) => add(kind, password),
                None if looks_random(login) => add(Kind::Credential, login),
                _ => {}
            }
        }
    }
    for webhook in WEBHOOKS {
        let paths = text.match_indices(webhook).map(|(at, _)| until(at + webhook.len(), "\"'"));
        paths.filter(|path| is_literal(path)).for_each(|path| add(Kind::Credential, path));
    }
}

/// People paste a password into a URL without escaping it. Elsewhere, what follows the host's colon is a port.
fn password_with_slash<'t>(before: &str, after_scheme: &'t str) -> Option<&'t str> {
    let url = super::after_on_line(after_scheme, 0).split([' ', '\t', '"', '\'']).next()?;
    let (user, password) = url.rsplit_once('@').filter(|(_, host)| !host.starts_with("sha256:"))?.0.split_once(':')?;
    let has_port =
        password.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok() || port.starts_with('$'));
    let is_web = before.ends_with("http") || before.ends_with("https");
    let is_login = !(user.contains(['/', '[']) || password.contains("://") || (has_port && is_web));
    (is_login && is_literal(password)).then_some(password)
}

/// As `crypt` and `htpasswd` write them.
pub fn password_hashes(text: &str, found: &mut Vec<Range<usize>>) {
    const METHODS: [&str; 10] = ["$1$", "$5$", "$6$", "$7$", "$y$", "$2a$", "$2b$", "$2y$", "$apr1$", "$argon2"];
    if !text.contains('$') {
        return;
    }
    for run in runs(text, |byte| is_base64(byte) || b"$.=,".contains(&byte)).filter(|run| run.len() >= 20) {
        let start = METHODS.iter().filter_map(|method| text[run.clone()].find(method)).min();
        found.extend(start.map(|start| run.start + start..run.end).filter(|hash| hash.len() >= 20));
    }
}

/// The runs of base64 and the data URLs whose content `holds_secret`.
pub fn encoded(text: &str, holds_secret: impl Fn(&str) -> bool, found: &mut Vec<Range<usize>>) {
    let mut done = 0;
    for run in runs(text, is_base64).filter(|run| run.len() >= 16) {
        if run.start < done {
            continue;
        }
        // Tools wrap base64 at 64 or 76 characters.
        let wrapped = if [64, 76].contains(&run.len()) { wrapped_base64_length(&text[run.end..]) } else { 0 };
        done = run.end + wrapped + text[run.end + wrapped..].bytes().take_while(|byte| *byte == b'=').count();
        let joined: String = text[run.start..done].split_ascii_whitespace().collect();
        found.extend(decoded_base64(&joined).filter(|decoded| holds_secret(decoded)).map(|_| run.start..done));
    }
    done = 0;
    for (at, _) in text.match_indices("data:,") {
        if at >= done {
            let url = text[at..].split(|c: char| c.is_whitespace() || c == '"').next().unwrap_or_default();
            done = at + url.len();
            found.extend(data_url(url).filter(|decoded| holds_secret(decoded)).map(|_| at + "data:,".len()..done));
        }
    }
}
