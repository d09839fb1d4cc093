//! What is true of the releases of Kubernetes and etcd: their numbers, flags, feature gates and APIs.
//!
//! The tables in `surveyed` are written by asking the real programs. Those in `upstream` have the same columns, and are
//! read from the source of releases that are not packaged.

pub mod apis;
pub mod flags;
pub mod gates;
pub mod labels;
pub mod paths;
mod program;
mod table;
mod version;

pub use program::{Program, Release};
pub use version::{Generation, NEWEST_KNOWN_MINOR, Version};
