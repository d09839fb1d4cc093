//! An archive of files that a node unpacks itself, filling in late values from a small file beside it.
//!
//! Heat cannot fill a value into compressed text. Files that travel this way can be compressed together all the same.

use std::collections::BTreeMap;
use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::layout::{HOSTNAME, NETWORKD_DIRECTORY};
use crate::node::{File, UNIT_DIRECTORY, parse_owner};
use crate::params::Payload;

/// The node removes this folder once it has unpacked the archive.
pub const ARCHIVE: &str = "/etc/kubekiln/packed/files";
/// `NAME=value` lines, for the tokens `__LATE_NAME__`.
pub const VALUES: &str = "/etc/kubekiln/packed/values";
/// The digest and URL of an archive that the node must fetch.
pub const SOURCE: &str = "/etc/kubekiln/packed/source";
pub const SCRIPT: &str = "/etc/kubekiln/packed/unpack";

pub const UNIT: &str = "kubekiln-unpack.service";
/// With Ignition. The first unpacks what is below /etc. On Fedora CoreOS, /opt is not mounted that early.
pub const UNITS: [&str; 2] = [UNIT, "kubekiln-unpack-rest.service"];
pub const CLOUD_CONFIG_UNIT: &str = include_str!("../../templates/packed/from-cloud-config.service");

pub const HEADER: &str = "# Files packed by kubekiln, format 1\n";
const TOKEN_START: &str = "__LATE_";
const TOKEN_END: &str = "__";

/// It fills a text in one pass, so that nothing in a value is taken for a name. Only a cloud-config may have to fetch.
pub fn script(payload: Payload) -> File {
    let start = "#!/bin/bash\nset -euo pipefail\nexport LC_ALL=C\ncd /etc/kubekiln/packed\n\n";
    let fetch = if payload == Payload::CloudConfig { include_str!("../../templates/packed/fetch.sh") } else { "" };
    File::new(SCRIPT, [start, fetch, include_str!("../../templates/packed/unpack.sh")].concat(), 0o644)
}

pub fn ignition_machinery() -> [File; 3] {
    let unit = |name: &str, text: &str| File::new(format!("{UNIT_DIRECTORY}{name}"), text, 0o644);
    [
        script(Payload::Ignition),
        unit(UNITS[0], include_str!("../../templates/packed/at-first-boot.service")),
        unit(UNITS[1], include_str!("../../templates/packed/after-mounts.service")),
    ]
}

/// The file's text, if every bash reads it intact.
pub fn plain_text(file: &File) -> Option<&str> {
    file.text().filter(|text| !text.contains(|c: char| c.is_ascii_control() && !"\t\r\n".contains(c)))
}

/// Whether the script can read the file's entry.
pub fn can_hold(file: &File) -> bool {
    let is_word = |text: &str| !text.contains(|c: char| c.is_whitespace() || c.is_control());
    !file.content.is_empty()
        && is_word(&file.path)
        && !file.path.contains(TOKEN_START)
        && file.owner.as_deref().is_none_or(is_word)
}

/// Whether nothing reads the file before a cloud-config's unit has unpacked it.
pub fn suits_cloud_config(file: &File) -> bool {
    // A node may need these to fetch the archive, and coreos-cloudinit itself acts on the host name.
    const READ_EARLY: [&str; 5] = [HOSTNAME, "/etc/hosts", "/etc/resolv.conf", NETWORKD_DIRECTORY, "/etc/ssl/certs/"];
    // coreos-cloudinit enables units before it starts the one that unpacks.
    let is_unit = file.unit().is_some_and(|(_, dropin)| dropin.is_none());
    !is_unit && !READ_EARLY.iter().any(|start| file.path.starts_with(start))
}

/// Each entry is the line `MODE OWNER ENCODING SIZE PATH`, and then that many bytes.
pub fn archive(files: &[Rc<File>]) -> String {
    let entry = |file: &Rc<File>| {
        let (encoding, text) = match plain_text(file) {
            Some(text) => ("text", text.to_owned()),
            None => ("base64", STANDARD.encode(&file.content)),
        };
        let owner = file.owner.as_deref().unwrap_or("0:0");
        format!("{:o} {owner} {encoding} {} {}\n{text}", file.mode, text.len(), file.path)
    };
    files.iter().map(entry).fold(HEADER.to_owned(), |archive, entry| archive + &entry)
}

/// The files as the script writes them, or `None` for a damaged archive. Without `values`, each token becomes `$NAME`.
pub fn unpack(archive: &str, values: Option<&str>) -> Option<Vec<File>> {
    let values: Option<BTreeMap<&str, &str>> =
        values.map(|lines| lines.split('\n').filter_map(|line| line.split_once('=')).collect());
    let value = |name: &str| match &values {
        Some(values) => values.get(name).map(|value| (*value).to_owned()),
        None => Some(format!("${name}")),
    };
    let mut rest = archive.strip_prefix(HEADER)?;
    let mut files = Vec::new();
    while !rest.is_empty() {
        let (line, after) = rest.split_once('\n')?;
        let [mode, owner, encoding, size, path] = line.splitn(5, ' ').collect::<Vec<_>>()[..] else { return None };
        let text;
        (text, rest) = after.split_at_checked(size.parse().ok()?)?;
        let content = if encoding == "text" { fill(text, value).into_bytes() } else { STANDARD.decode(text).ok()? };
        let mode = u32::from_str_radix(mode, 8).ok()?;
        files.push(File { owner: parse_owner(owner), ..File::new(path, content, mode) });
    }
    Some(files)
}

/// The most bytes that filling in `values` can add to the files of `archive`.
pub fn most_growth(archive: &str, values: &str) -> usize {
    archive.matches(TOKEN_START).count().saturating_mul(values.split('\n').map(str::len).max().unwrap_or_default())
}

fn fill(mut text: &str, value: impl Fn(&str) -> Option<String>) -> String {
    let is_name = |name: &&str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
    };
    let mut filled = String::new();
    while let Some((before, after)) = text.split_once(TOKEN_START) {
        filled += before;
        let name = after.split_once(TOKEN_END).map(|(name, _)| name).filter(is_name);
        match name.and_then(|name| Some((name, value(name)?))) {
            Some((name, value)) => {
                filled += &value;
                text = &after[name.len() + TOKEN_END.len()..];
            }
            None => {
                filled += TOKEN_START;
                text = after;
            }
        }
    }
    filled + text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_come_back_with_known_tokens_filled_once() {
        let files = [
            File::new("/etc/a", "__LATE_A__, __LATE_B___ and __LATE_C__ é __LATE_", 0o600),
            File { owner: Some("core:core".to_owned()), ..File::new("/opt/b", *b"\0\xff__LATE_A__", 0o4755) },
        ];
        let archive = archive(&files.clone().map(Rc::new));
        let found = unpack(&archive, Some("A=__LATE_B__\nB=x=y\n")).unwrap();
        assert_eq!(found[0].text(), Some("__LATE_B__, x=y_ and __LATE_C__ é __LATE_"));
        assert_eq!(found[1], files[1]);
        assert!(unpack(&archive[..archive.len() - 1], None).is_none());
    }
}
