//! What a value is by its own form: a credential, or only a switch, a variable, a place or a name.

use super::decoding;
use crate::text::secret_names::is_among;

/// Whether a value begins a structure or an expansion.
pub(super) fn is_indirect(value: &str) -> bool {
    const PLACEHOLDER_IN_BASE64: &str = "PHNlY3JldD4=";
    ["{", "[", "`", "env.", "%s", "<secret", PLACEHOLDER_IN_BASE64, "$(", "${", "__LATE_"]
        .iter()
        .any(|start| value.starts_with(start))
}

/// Whether a value is a credential itself, and not a switch, a variable or the place where one is kept.
pub(super) fn is_literal(value: &str) -> bool {
    const SWITCHES: &str = "true false yes no on off none null 0 1 enabled disabled always never auto required optional \
        files compat |+ >+";
    let value = ["Bearer ", "Basic "].iter().find_map(|scheme| value.strip_prefix(scheme)).unwrap_or(value);
    let is_punctuation = value.len() < 4 && !value.contains(char::is_alphanumeric);
    let is_gap_to_fill = value.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')).is_some_and(is_wordy);
    !is_punctuation
        && !is_gap_to_fill
        && !is_variable(value)
        && !is_indirect(value)
        && !is_among(&value.to_ascii_lowercase(), SWITCHES)
        && !is_place(value)
}

/// A shell's, also with its `$` doubled for Kubernetes or systemd; or a name such as `$slack-token`.
fn is_variable(value: &str) -> bool {
    let name = value.strip_prefix("$$").or(value.strip_prefix('$'));
    name.map(|name| name.trim_end_matches(['\\', ',', ';', ')'])).is_some_and(|name| {
        let has_one_case =
            !name.contains(|c: char| c.is_ascii_lowercase()) || !name.contains(|c: char| c.is_ascii_digit());
        let stem = name.split(['/', ':']).next().unwrap_or_default();
        let is_in_shell = has_one_case && stem.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        is_in_shell || (is_wordy(&name.to_lowercase()) && super::is_secret_name(name))
    })
}

/// A path, a file's name or a URL. A login in a URL is found by its own rule.
fn is_place(value: &str) -> bool {
    const STARTS: [&str; 20] = [
        "/etc/", "/var/", "/run/", "/opt/", "/usr/", "/home/", "/root/", "/srv/", "/dev/", "/tmp/", "/bin/", "/sbin/",
        "./", "../", "~/", "%d/", "http://", "https://", "file:/", "unix:/",
    ];
    const EXTENSIONS: &str = "pem key crt cer pub json yaml yml txt conf env p12 jks keytab";
    let is_plain = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte));
    let is_path = value.strip_prefix('/').is_some_and(|rest| rest.contains('/'));
    let is_file = value.rsplit_once('.').is_some_and(|(_, extension)| is_among(extension, EXTENSIONS));
    STARTS.iter().any(|start| value.starts_with(start)) || (is_plain && (is_path || is_file) && !is_jumbled(value))
}

/// Words in lower case with dashes, dots or slashes between them, as people name objects.
pub(super) fn is_wordy(value: &str) -> bool {
    let is_word = |part: &str| part.len() <= 3 || part.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_plain =
        value.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_./".contains(&byte));
    is_plain && value.starts_with(|c: char| c.is_ascii_lowercase()) && value.split(['-', '_', '.', '/']).all(is_word)
}

/// Whether it switches between letters and digits, or between cases, more often than words do.
fn is_jumbled(value: &str) -> bool {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let characters: Vec<u8> = value.bytes().filter(u8::is_ascii_alphanumeric).collect();
    let switches = characters.windows(2).filter(|pair| class(&pair[0]) != class(&pair[1])).count();
    characters.len() >= 16 && switches * 4 >= characters.len()
}

pub(super) fn looks_random(value: &str) -> bool {
    let has_digit_or_padding = value.ends_with('=') || value.contains(|c: char| c.is_ascii_digit());
    let is_list = value.contains(',') && value.contains(['=', ':']);
    has_digit_or_padding && !value.contains(' ') && !is_list && is_jumbled(value)
}

/// `user:password` in base64, as Docker and containerd keep it.
pub(super) fn is_encoded_login(value: &str) -> bool {
    decoding::decoded_base64(value)
        .is_some_and(|login| login.contains(':') && login.chars().all(|c| c.is_ascii_graphic() || c == ' '))
}
