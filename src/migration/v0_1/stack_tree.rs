//! Brings a stack's golden tree of format 1 forward. It has each fragment decoded, and no folders for roles or pools.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::heat::{self, str_replace};
use crate::node::{File, NodeConfig, parse_owner};
use crate::review::golden::{self, STACK_FOLDER, Tree};
use crate::review::listing::system_of;
use crate::review::stack::nodes::Package;
use crate::review::stack::{is_fragment, tree};
use crate::review::{Masking, authorship};
use crate::secret_scan::PLACEHOLDER;
use crate::{format, secrecy};

/// `None` for any other tree.
pub fn migrated(old: &Tree) -> Option<Tree> {
    let has_fragments = old.keys().filter_map(|path| path.strip_prefix(STACK_FOLDER)).any(is_fragment);
    if !has_fragments || old.keys().any(|path| path.starts_with("roles/")) {
        return None;
    }
    let parameters = golden::parameters(old).unwrap_or_default();
    let tokens: BTreeMap<_, _> =
        heat::late_names().map(|(name, _)| (heat::placeholder(name), heat::token(name))).collect();
    let restored = |file: &Rc<File>| Rc::new(restored(file, &tokens, authorship::is_own_file(&file.path, &parameters)));
    let (mut new, mut package) = (Tree::new(), Package::default());
    for (path, bytes) in old {
        let text = String::from_utf8_lossy(bytes);
        match path.strip_prefix(STACK_FOLDER) {
            None => drop(new.insert(path.clone(), bytes.clone())),
            Some(path) if is_fragment(path) => {
                let (path, config) = match path.strip_suffix(".txt") {
                    Some(path) => (path, of_listing(&text)),
                    None => (path, format::read(path, bytes).map(|data| data.config).unwrap_or_default()),
                };
                let files = config.files.iter().map(restored).collect();
                package.fragments.insert(path.to_owned(), NodeConfig::new(files, config.system));
            }
            Some(path) => drop(package.templates.insert(path.to_owned(), text.into_owned())),
        }
    }
    tree::store(&mut new, package);
    Some(new)
}

/// Format 1 has less of some files than today's trees have. They are taken from `other`, so that they do not pass for
/// changes. One that was hidden whole still holds a secret, so a report names it as not compared.
pub fn fill_gaps(migrated: &mut Tree, other: &Tree) {
    let secrets = golden::concealed(other).files;
    for (path, content) in migrated {
        let Some(fuller) = other.get(path).filter(|fuller| *fuller != content) else { continue };
        let was_hidden = *content == hidden() && secrets.contains_key(path);
        if was_hidden || Masking::Off.content(&File::new("", fuller.clone(), 0)).as_bytes() == content {
            content.clone_from(fuller);
        }
    }
}

fn hidden() -> Vec<u8> {
    format!("{PLACEHOLDER}\n").into_bytes()
}

/// Heat fills nothing into the user's own files.
fn restored(file: &File, tokens: &BTreeMap<String, String>, is_own: bool) -> File {
    let mut file = File::clone(file);
    let text = file.text().unwrap_or_default();
    let name = text.trim_end().strip_prefix('$').unwrap_or_default();
    let is_hidden_parameter = ["MASTER_", "MINION_", "POOL_"].iter().any(|group| name.starts_with(group))
        && !name.contains(char::is_whitespace);
    let is_secret = text.contains(PLACEHOLDER) || secrecy::is_closed(&file.path, file.telling_mode());
    if is_hidden_parameter && is_secret {
        file.content = hidden();
    } else if !is_own && file.text().is_some() {
        file.content = str_replace(text, tokens).into_bytes();
        file.path = str_replace(&file.path, tokens);
    }
    file.provenance.secret = is_secret && (!is_own || String::from_utf8_lossy(&file.content).contains(PLACEHOLDER));
    file
}

/// The reverse of [`crate::review::listing`].
fn of_listing(listing: &str) -> NodeConfig {
    let mut sections: Vec<(&str, String)> = Vec::new();
    for line in listing.split_inclusive('\n') {
        match (line.strip_prefix("==> ").and_then(|rest| rest.strip_suffix(") <==\n")), sections.last_mut()) {
            (Some(heading), _) => sections.push((&line["==> ".len()..][..=heading.len()], String::new())),
            (None, Some((_, text))) => text.push_str(line),
            (None, None) => {}
        }
    }
    let file = |(heading, text): &(&str, String)| {
        let (path, access) = heading.strip_suffix(')')?.rsplit_once(" (").filter(|_| heading.starts_with('/'))?;
        let (mode, owner) = access.split_once(' ').unwrap_or((access, ""));
        let text = text.strip_suffix('\n').unwrap_or(text);
        let text = text.strip_suffix("\n\\ No newline at end of file\n").unwrap_or(text);
        Some(Rc::new(File { owner: parse_owner(owner), ..File::new(path, text, u32::from_str_radix(mode, 8).ok()?) }))
    };
    NodeConfig::new(sections.iter().filter_map(file).collect(), Rc::new(system_of(&sections)))
}
