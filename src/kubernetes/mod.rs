//! What is true of the releases of Kubernetes and etcd: their numbers, flags, feature gates and APIs.
//!
//! The tables in `surveyed` are written by asking the real programs. Those in `upstream` have the same columns, and are
//! read from the source of releases that are not packaged.

pub mod apis;
pub mod flags;
pub mod gates;
pub mod labels;
pub mod names;
pub mod paths;
mod program;
pub mod scalars;
pub mod settings;
mod table;
pub mod values;
mod version;

pub use program::{Program, Release};
pub use version::{FIRST_CURRENT_MINOR, Generation, NEWEST_KNOWN_MINOR, Version};

/// A name from the user's value, for a message. What is not shaped like a name may be anything, even a secret.
pub fn quoted(name: &str) -> String {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "-./".contains(character);
    let is_name = (1..80).contains(&name.len()) && name.trim().chars().all(is_plain);
    if is_name { format!("`{name}`") } else { "of this name".to_owned() }
}
