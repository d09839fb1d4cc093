//! Quoting for each place where a value can land.
//!
//! How a value is quoted never depends on which of the [`is_inert`] characters it holds. A value that Heat
//! fills in later therefore ends up exactly as it would have in a direct render.

use std::fmt::Write;

/// Characters that mean nothing special inside a word of a shell script, a unit or a quoted string.
pub fn is_inert(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-./:=,@+[]".contains(character)
}

/// A double-quoted scalar in ASCII, which YAML 1.1 and 1.2 readers agree on.
pub fn yaml(text: &str) -> String {
    quoted(text, |character| !(' '..='~').contains(&character))
}

/// A basic string.
pub fn toml(text: &str) -> String {
    quoted(text, char::is_control)
}

/// A value for Go's gcfg, which reads cloud.conf. It has no escapes but these four.
pub fn gcfg(text: &str) -> Option<String> {
    (!text.contains(['\0', '\r'])).then(|| quoted(text, |_| false))
}

fn quoted(text: &str, needs_code: impl Fn(char) -> bool) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    out.push('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => out.extend(['\\', character]),
            '\n' => out.push_str("\\n"),
            '\t' => out.push_str("\\t"),
            _ if !needs_code(character) => out.push(character),
            '\0'..='\u{ffff}' => drop(write!(out, "\\u{:04x}", u32::from(character))),
            _ => drop(write!(out, "\\U{:08x}", u32::from(character))),
        }
    }
    out + "\""
}

/// A literal block scalar with lines indented by `indent`, if every reader would get `text` back from one.
pub fn yaml_block(text: &str, indent: usize) -> Option<String> {
    let (header, body) = text.strip_suffix('\n').map_or(("|-", text), |body| ("|", body));
    let is_plain = |c: char| matches!(c, '\n' | '\t' | ' '..='~' | '\u{a1}'..='\u{2027}' | '\u{202a}'..='\u{d7ff}');
    // YAML readers guess the indentation from the first line, and disagree about trailing blank lines.
    let last_line = body.rsplit('\n').next()?;
    if body.starts_with([' ', '\t', '\n']) || last_line.trim().is_empty() || !body.chars().all(is_plain) {
        return None;
    }
    let mut out = header.to_owned();
    for line in body.split('\n') {
        out.push('\n');
        if !line.is_empty() {
            out.extend(std::iter::repeat_n(' ', indent));
            out.push_str(line);
        }
    }
    Some(out)
}

/// An element of a container's `command` or `args`, where Kubernetes expands `$(NAME)` and halves `$$`.
pub fn pod_arg(text: &str) -> String {
    yaml(&text.replace('$', "$$"))
}

/// One shell word.
pub fn sh(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// The same, with no quotes where a shell needs none.
pub fn sh_word(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=".contains(c));
    if is_plain { word.to_owned() } else { sh(word) }
}

/// The right side of an assignment in a file that both systemd's `EnvironmentFile=` and a shell read.
pub fn env(text: &str) -> String {
    format!("\"{}\"", env_unquoted(text))
}

pub fn env_unquoted(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        if "\\\"$`".contains(character) {
            out.push('\\');
        }
        out.push(character);
    }
    out
}

/// One argument of `ExecStart=`.
pub fn systemd_arg(text: &str) -> String {
    if !text.is_empty() && text.chars().all(is_inert) {
        return text.to_owned();
    }
    systemd_env(&text.replace('$', "$$"))
}

/// One whole `NAME=value` of `Environment=`.
pub fn systemd_env(text: &str) -> String {
    let mut out = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => out.extend(['\\', character]),
            '%' => out.push_str("%%"),
            '\0'..='\x1f' | '\x7f' => drop(write!(out, "\\x{:02x}", u32::from(character))),
            _ => out.push(character),
        }
    }
    out + "\""
}

/// A path as systemd spells it in the name of a mount unit.
pub fn systemd_path(path: &str) -> String {
    let trimmed = path.trim_matches('/');
    if trimmed.is_empty() {
        return "-".to_owned();
    }
    let spell = |(at, byte): (usize, u8)| match byte {
        b'/' => "-".to_owned(),
        b'.' if at > 0 => ".".to_owned(),
        _ if byte.is_ascii_alphanumeric() || b":_".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    };
    trimmed.bytes().enumerate().map(spell).collect()
}

/// Text for one line of Markdown or one cell of a table, in which nothing is markup, a link or a mention.
pub fn markdown(text: &str) -> String {
    let spell = |character: char| match character {
        '\\' | '`' | '*' | '[' | ']' | '<' | '>' | '|' | '&' | '~' | '#' | '$' => {
            format!("&#{};", u32::from(character))
        }
        '@' => "@\u{200b}".to_owned(),
        _ if character.is_control() => " ".to_owned(),
        _ => character.to_string(),
    };
    text.chars().map(spell).collect()
}
