//! The files that list other files: what kubekiln owns on a node, and the order of the add-ons.

use std::fmt::Write;
use std::rc::Rc;

use crate::layout::{ADDON_DIRECTORY, ADDON_PLAN};
use crate::node::{File, Maker, Provenance, System};
use crate::params::Manifest;

fn ledger(path: &str, text: String, maker: Maker) -> File {
    File { provenance: Provenance { maker, ..Provenance::default() }, ..File::new(path, text, 0o644) }
}

pub fn owned<'a>(path: &str, files: impl Iterator<Item = &'a str>, system: &System) -> File {
    let mut text: String = files.flat_map(|file| [file, "\n"]).collect();
    for (name, state) in &system.units {
        let _ = writeln!(text, "{} {name}", state.name());
    }
    text.extend(system.users.keys().map(|name| format!("user {name}\n")));
    ledger(path, text, Maker::Ledger)
}

/// kubekiln's own add-ons come first, since nodes cannot join without them. Then namespaces, CRDs and the rest.
pub fn addon_plan(files: &[Rc<File>], manifests: &[Manifest]) -> File {
    let (built_in, others): (Vec<_>, Vec<_>) = files
        .iter()
        .filter(|file| file.path.starts_with(ADDON_DIRECTORY))
        .partition(|file| file.provenance.template.is_some());
    let whole =
        |files: Vec<&Rc<File>>| files.into_iter().map(|file| format!("file - - {}\n", file.path)).collect::<String>();
    let mut text = whole(built_in);
    for (kind, is_namespace) in [("namespace", true), ("crd", false)] {
        for manifest in manifests {
            for document in manifest.early.iter().filter(|document| document.is_namespace == is_namespace) {
                let name = document.name.replace(char::is_whitespace, "_");
                let _ = writeln!(
                    text,
                    "{kind} {},{} {name} {}",
                    document.first_line, document.last_line, manifest.file.path
                );
            }
        }
    }
    ledger(ADDON_PLAN, text + &whole(others), Maker::AddonPlan)
}
