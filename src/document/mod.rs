//! Input files as trees that remember the source text and the place of every value.

mod assignments;
mod events;
#[cfg(test)]
mod properties;
mod syntax;
mod tree;
mod yaml;

pub use assignments::{looks_like_assignments, parse_assignments};
pub use tree::{Entries, Entry, Node, Origin, Value};
pub use yaml::{Parsed, parse_yaml, punctuation};
