//! What a golden tree has no more of than a placeholder, so that a change of it cannot show.

use std::collections::BTreeSet;

use super::golden::{self, Tree};
use crate::layout::{PKI_DIRECTORY, TICKET};
use crate::secret_scan::PLACEHOLDER;

/// Stands for the files that come from it.
const BUNDLE: &str = "the secrets bundle";

/// The names of parameters, and the paths of files on the nodes.
pub fn places(tree: &Tree) -> BTreeSet<String> {
    let concealed = golden::concealed(tree);
    let name = |path: String| {
        if path.starts_with(PKI_DIRECTORY) || path == TICKET { BUNDLE.to_owned() } else { path }
    };
    // Another secret file has only values that Heat makes, or that are among the parameters.
    let has_placeholder =
        |path: &String| tree.get(path).is_some_and(|it| String::from_utf8_lossy(it).contains(PLACEHOLDER));
    let files = concealed.files.into_iter().filter(|(in_tree, _)| has_placeholder(in_tree));
    files.map(|(_, path)| name(path)).chain(concealed.parameters).collect()
}
