//! The review of a Heat stack or a Magnum driver: its nodes' files, its templates, and what Heat does with a change.

pub mod format_1;
mod nodes;
pub mod rendered;
mod resources;
pub(super) mod templates;
pub(super) mod tree;
pub(super) mod update;

/// The folder of a golden tree that has the templates.
pub const FOLDER: &str = "stack/";
/// Below it, the files that nodes get only with other values of the stack, as `GROUP/VARIANT/PATH`.
const ALTERNATIVES: &str = "alternatives/";
/// Below it, the digests of the user's own Heat templates.
const OVERRIDES: &str = "overrides.yaml";

pub fn is_alternative(path: &str) -> bool {
    path.starts_with(ALTERNATIVES)
}

fn is_fragment(path: &str) -> bool {
    path.starts_with("fragments/") || path.contains("/fragments/")
}
