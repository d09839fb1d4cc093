//! What is true of Kubernetes releases: their numbers, flags and APIs.

pub mod apis;
pub mod flags;
pub mod labels;
mod version;

pub use version::{Generation, NEWEST_KNOWN_MINOR, Version};

/// The rows of an embedded table of four tab-separated columns.
fn rows(table: &'static str) -> impl Iterator<Item = [&'static str; 4]> {
    table.lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
        let mut cells = line.split('\t');
        Some([cells.next()?, cells.next()?, cells.next()?, cells.next()?])
    })
}
