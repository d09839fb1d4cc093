//! The scripts that run on a node: a probe, questions, and the runner with a plan for it.
//!
//! `apply` has seen its node, and sends [`exact`] steps. `--format script` has not, so it carries every step that could be
//! needed, each behind a guard.

mod exact;
mod guarded;
mod statements;

pub use exact::{Probe, exact};
pub use guarded::GuardedWriter;

use crate::text::escape::sh;
use crate::text::joined;

macro_rules! parts {
    ($($name:literal),*) => { concat!($(include_str!(concat!("../../../templates/script/", $name, ".sh")), "\n"),*) };
}

const COMMON: &str = parts!("common");
const PROBE: &str = parts!("probe");
const QUERIES: &str = parts!("queries");
const RUNNER: &str =
    parts!("containers", "health", "proofs", "journal", "boot", "needs", "steps", "users", "kernel", "runner");
const GUARDS: &str = parts!("guards");

/// Runs one function of `queries.sh`. Its arguments are in the script, so that no secret is on a command line.
pub fn query(words: &[&str]) -> String {
    format!("{COMMON}{QUERIES}tells_facts=yes\n{} </dev/null\n", joined(words.iter().map(|word| sh(word)), " "))
}
