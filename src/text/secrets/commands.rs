//! Passwords that well-known commands take with no telling name.

use std::ops::Range;

use super::assignments::scalar;
use super::names::is_literal;
use super::{before_on_line, range_of};

/// Commands whose `-p` takes a password. For most others it is a port, or makes parent folders.
const WITH_PASSWORD: [&str; 5] = ["sshpass", " login", "useradd", "usermod", "mongo"];

/// The password that the word at `range` brings with it.
pub fn login_argument(text: &str, range: Range<usize>) -> Option<Range<usize>> {
    let word = &text[range.clone()];
    if !word.starts_with('-') && word != "chpasswd" {
        return None;
    }
    let before = before_on_line(text, range.start);
    let next = || scalar(text[range.end..].strip_prefix([' ', '='])?);
    let password = match word {
        "-u" | "-U" | "--user" | "--proxy-user" | "--creds" => {
            next()?
                .split_once(':')
                .filter(|(user, password)| {
                    // `docker run --user 1000:1000` names an owner.
                    !before.contains(" run ") && !before.contains(" exec ") && user != password
                })?
                .1
        }
        "-p" if WITH_PASSWORD.iter().any(|command| before.contains(command)) => next()?,
        "-P" if before.contains("ipmitool") => next()?,
        "-a" if before.contains("redis-cli") => next()?,
        "chpasswd" => before.trim_end().trim_end_matches("sudo").trim_end().strip_suffix('|')?.split_once(':')?.1,
        _ if word.starts_with("-p") && before.contains("mysql") => scalar(&text[range.start + 2..])?,
        _ => return None,
    };
    let password = password.trim_end_matches([' ', '"', '\'']);
    is_literal(password).then(|| range_of(text, password))
}
