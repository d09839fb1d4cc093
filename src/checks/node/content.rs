//! Rules for what any file holds.

use super::Findings;
use super::shared_rules::SYNTAX;
use crate::diagnostic::common_rules::GUESSED_SECRET;
use crate::diagnostic::{Diagnostic, rules};
use crate::document::parse_yaml;
use crate::node::{Claim, File, Maker};
use crate::secrecy::{self, Secrecy};
use crate::secret_scan::{Found, Kind, WAIVER};
use crate::source::Source;

rules! {
    /// A `NAME="$NAME"` that Heat did not fill in.
    PLACEHOLDER = ("placeholder", UserData, Either);
    /// Every user can read a key or a password.
    READABLE_SECRET = ("readable-secret", UserData, Either);
    /// A script that cannot start, as with CRLF after `#!`.
    SCRIPT = ("script", UserData, Either);
}

fn line_at(text: &str, offset: usize) -> Option<usize> {
    Some(1 + text[..offset].matches('\n').count())
}

/// The mode that shuts other users out, and keeps a program one.
fn closed_mode(file: &File) -> &'static str {
    if file.mode & 0o100 == 0 { "0600" } else { "0700" }
}

pub fn secrecy(findings: &mut Findings) {
    let file = findings.file;
    let is_rendered = file.is_rendered();
    let claim = file.provenance.claim;
    let closed = closed_mode(file);
    if file.provenance.secret && claim == Claim::Declared && file.is_world_readable() {
        let error = Diagnostic::error("it is a secret, but every user can read it")
            .help(format!("use a mode such as {closed}"));
        return findings.add(READABLE_SECRET, None, error);
    }
    let needs_search = match claim {
        // A rendered file has been searched already, and would be `Inferred` if anything had been found.
        Claim::Declared => !is_rendered && file.is_world_readable(),
        Claim::Inferred => file.is_world_readable(),
        Claim::Waived => true,
    };
    if !needs_search {
        return guess(findings);
    }
    let help = match file.provenance.template {
        _ if !is_rendered => format!("give it the mode {closed}"),
        Some(_) => format!("move the secret to `files`; if it is none, add the comment `{WAIVER}` to its line"),
        None if file.provenance.maker == Maker::UserAddon => {
            format!("move it to a Secret; if it is no secret, add the comment `{WAIVER}` to its line")
        }
        None => {
            format!("mark it `secret: true`, with a mode such as {closed}; if it is no secret, mark it `secret: false`")
        }
    };
    let text = String::from_utf8_lossy(&file.content);
    let mut found = secrecy::find(file, &text);
    found.retain(|found| claim != Claim::Waived || found.kind != Kind::Credential);
    let is_password = |found: &Found| {
        let before = &text.as_bytes()[found.range.start.saturating_sub(100)..found.range.start];
        String::from_utf8_lossy(before).rsplit('\n').next().is_some_and(|line| line.to_lowercase().contains("passw"))
    };
    if let Some(found) = found.iter().min_by_key(|found| (found.kind == Kind::Credential, !is_password(found))) {
        let message = format!(
            "it holds {}, {}",
            found.kind.name(),
            if file.is_world_readable() { "and every user can read it" } else { "but is not a secret" }
        );
        let finding = if found.kind == Kind::Credential && is_rendered {
            Diagnostic::warning(message)
        } else {
            Diagnostic::error(message)
        };
        findings.add(READABLE_SECRET, line_at(&text, found.range.start), finding.help(help));
    } else {
        guess(findings);
    }
}

/// Reviews hide what kubekiln only guesses to be a secret, so the user is asked to decide.
fn guess(findings: &mut Findings) {
    let file = findings.file;
    let origin = &file.provenance;
    // A built-in template has its text from a parameter, which gets the warning.
    if origin.claim != Claim::Inferred || origin.place.is_none() || origin.has_secret_setting {
        return;
    }
    let text = String::from_utf8_lossy(&file.content);
    let (line, reason) = match secrecy::of_file(file) {
        Secrecy::Whole if secrecy::is_closed(&file.path, file.mode) => {
            (None, "its mode suggests a secret, so reviews hide all of it")
        }
        Secrecy::Whole => (None, "its name suggests a secret, so reviews hide all of it"),
        Secrecy::Parts | Secrecy::Open => {
            let found = secrecy::find(file, &text);
            let Some(guess) = found.iter().find(|found| found.kind == Kind::Credential) else { return };
            (line_at(&text, guess.range.start), "a value looks like a secret, so reviews hide it")
        }
    };
    let help = match (origin.maker, line) {
        (Maker::User, _) => {
            format!("mark it `secret: true`, with a mode such as {}, or `secret: false`", closed_mode(file))
        }
        (_, None) => "if it is a secret, put it in a Secret; if not, rename it".to_owned(),
        (_, Some(_)) => format!("if it is no secret, add the comment `{WAIVER}` to its line"),
    };
    findings.add(GUESSED_SECRET, line, Diagnostic::warning(reason).help(help));
}

/// `NAME="$NAME"` in a file that no shell runs is a placeholder that Heat was never given a value for.
pub fn placeholders(findings: &mut Findings, text: &str) {
    let file = findings.file;
    if text.starts_with("#!")
        || file.path.ends_with(".sh")
        || file.path.ends_with("rc")
        || file.path.contains("profile")
        || !text.contains('$')
    {
        return;
    }
    let is_name = |name: &str| {
        name.len() > 2
            && name.starts_with(|c: char| c.is_ascii_uppercase())
            && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
    };
    let is_data = [".yaml", ".yml", ".toml", ".json"].iter().any(|suffix| file.path.ends_with(suffix))
        && !file.path.contains("/addons/");
    let mut left = Vec::new();
    for (index, line) in text.lines().enumerate() {
        let assigned = line
            .split_once('=')
            .filter(|(key, _)| is_name(key))
            .and_then(|(_, value)| value.trim_matches('"').strip_prefix('$'));
        // In a data file only kubekiln's own parameter names count. Any other `$NAME` may be for a container's shell.
        let is_ours = |name: &&str| {
            is_data && crate::params::is_parameter(name) && name.contains('_') && !name.ends_with("_PROXY")
        };
        let named = line
            .split('$')
            .skip(1)
            .filter_map(|rest| rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next())
            .find(is_ours);
        left.extend(assigned.or(named).filter(|name| is_name(name)).map(|name| (index + 1, format!("${name}"))));
    }
    if let Some((line, _)) = left.first() {
        let message = format!("nothing has filled in {}", crate::text::joined(left.iter().map(|(_, name)| name), ", "));
        // A user may fill in their own file by other means, so there this is only a warning.
        let finding = if file.provenance.maker == crate::node::Maker::User {
            Diagnostic::warning(message)
        } else {
            Diagnostic::error(message)
        };
        findings.add(
            PLACEHOLDER,
            Some(*line),
            finding.help("give Heat's str_replace a value for each, or remove them"),
        );
    }
}

pub fn syntax(findings: &mut Findings, text: &str) {
    let file = findings.file;
    let shebang = text.trim_start_matches('\u{feff}').split('\n').next().filter(|line| line.starts_with("#!"));
    if shebang.is_some_and(|line| line.ends_with('\r') || text.starts_with('\u{feff}')) {
        let error = Diagnostic::error("the script has Windows line ends or a byte order mark, so it cannot start");
        findings.add(SCRIPT, Some(1), error.help("save it with LF line ends and no byte order mark"));
    }
    // A built-in template is known to give valid text, and a user's file may be anything.
    if file.provenance.template.is_none() || file.provenance.place.is_none() {
        return;
    }
    let fault = match file.path.rsplit('.').next() {
        Some("yaml" | "json") => match parse_yaml(&Source::new("", text)) {
            Ok(parsed) => parsed.repeated.first().map(|key| (Some(key.again.line()), key.diagnostic())),
            Err(error) => Some((error.place.as_ref().map(|place| place.line()), *error)),
        },
        Some("toml") => text.parse::<toml::Table>().err().map(|error| {
            (
                error.span().and_then(|span| line_at(text, span.start)),
                Diagnostic::error(format!("not valid TOML: {}", error.message())),
            )
        }),
        _ => None,
    };
    if let Some((line, error)) = fault.filter(|_| !file.path.starts_with(crate::node::POD_DIRECTORY)) {
        findings.add(SYNTAX, line, error);
    }
}
