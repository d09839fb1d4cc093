//! Passwords that well-known commands take with no telling name.

use std::ops::Range;

use super::assignments::scalar;
use super::values::is_literal;
use super::{before_on_line, range_of};
use crate::text::secret_names::is_among;

/// Commands whose `-p` takes a password. For most others it is a port, or makes parent folders.
const WITH_PASSWORD: &str = "sshpass login useradd usermod groupadd mongo mongosh mongodump mongorestore";
/// The same, when it is written directly after the flag.
const OF_MYSQL: &str = "mysql mysqladmin mysqldump mysqlcheck mariadb mariadb-admin mariadb-dump";
const OTHER_PROGRAMS: &str = "ipmitool redis-cli ssh scp sftp rsync run exec create mkdir cp";

/// The last of the known programs in the command that `before` ends in.
fn program(before: &str) -> &str {
    let command = before.rsplit([';', '|', '&', '(', '`']).next().unwrap_or_default();
    let mut words = command.rsplit([' ', '\t', '=', '"', '\'', ',', '[']).peekable();
    while let Some(word) = words.next() {
        let name = word.rsplit("bin/").next().unwrap_or(word);
        let is_known = [WITH_PASSWORD, OF_MYSQL, OTHER_PROGRAMS].iter().any(|list| is_among(name, list));
        // In `docker run --name mongo`, it is a value.
        if is_known && !words.peek().is_some_and(|flag| is_among(flag, "--name --hostname -h -u")) {
            return name;
        }
    }
    ""
}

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
            let (user, password) = next()?.split_once(':')?;
            // `docker run --user 1000:100` names an owner.
            let is_owner = is_among(program(before), "run exec create") || user.parse::<u32>().is_ok();
            (!is_owner && user != password).then_some(password)?
        }
        "-p" if is_among(program(before), WITH_PASSWORD) => next()?,
        "-P" if program(before) == "ipmitool" => next()?,
        "-a" if program(before) == "redis-cli" => next()?,
        "chpasswd" => {
            let input = before.trim_end().trim_end_matches("sudo").trim_end().strip_suffix('|')?;
            input.rsplit("echo ").next()?.split_once(':')?.1
        }
        _ if word.starts_with("-p") && is_among(program(before), OF_MYSQL) => scalar(&text[range.start + 2..])?,
        _ => return None,
    };
    let password = password.trim_end_matches([' ', '"', '\'']);
    is_literal(password).then(|| range_of(text, password))
}
