//! The files that list what kubekiln owns on a node.

use std::fmt::Write;

use crate::node::{File, Maker, Provenance, System};

pub fn ledger(path: &str, text: String, maker: Maker) -> File {
    File { provenance: Provenance { maker, ..Provenance::default() }, ..File::new(path, text, 0o644) }
}

pub fn owned<'a>(path: &str, files: impl Iterator<Item = &'a str>, system: &System) -> File {
    let mut text: String = files.flat_map(|file| [file, "\n"]).collect();
    for (name, state) in &system.units {
        let _ = writeln!(text, "{} {name}", state.name());
    }
    for (name, user) in &system.users {
        let given = [("user", true), ("shell", user.shell.is_some()), ("password", user.password_hash.is_some())];
        text.extend(given.iter().filter(|(_, is_given)| *is_given).map(|(what, _)| format!("{what} {name}\n")));
    }
    ledger(path, text, Maker::Ledger)
}
