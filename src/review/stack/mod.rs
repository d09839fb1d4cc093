//! The review of a Heat stack or a Magnum driver: its nodes' files, its templates, and what Heat does with a change.

pub(super) mod change;
pub mod nodes;
pub mod rendered;
mod resources;
pub(super) mod templates;
pub mod tree;
pub(super) mod update;

pub use tree::of_stack;

/// In a golden tree's stack, the files that nodes get only with other values of the stack, as `GROUP/VARIANT/PATH`.
const ALTERNATIVES: &str = "alternatives/";
/// Beside them, the digests of the user's own Heat templates.
const OVERRIDES: &str = "overrides.yaml";

pub fn is_alternative(path: &str) -> bool {
    path.starts_with(ALTERNATIVES)
}

pub fn is_fragment(path: &str) -> bool {
    path.starts_with("fragments/") || path.contains("/fragments/")
}
