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
    ($($name:literal),*) => { concat!($(include_str!(concat!("../../../templates/", $name, ".sh")), "\n"),*) };
}

const COMMON: &str = parts!("script/common");
const PROBE: &str = parts!("script/probe");
const RUNNER: &str = parts!(
    "script/containers",
    "script/health",
    "script/proofs",
    "script/journal",
    "script/boot",
    "script/needs",
    "script/steps",
    "script/users",
    "script/kernel",
    "script/memory",
    "script/runner"
);
const GUARDS: &str = parts!("script/guards");
const HEALTH: &str = parts!("script/containers", "commands/status");
const QUERIES: [&str; 4] = [
    parts!("commands/queries"),
    parts!("commands/queries", "commands/etcd"),
    parts!("script/memory", "commands/addons"),
    parts!("script/containers", "commands/leave"),
];

/// Runs one function of `templates/commands`. Its arguments are in the script, so that no secret is on a command line.
pub fn query(words: &[&str]) -> String {
    format!("{} </dev/null\n", query_reading(words))
}

/// The same for a function that reads what follows the script on standard input.
pub fn query_with_input(words: &[&str]) -> String {
    format!("{}; exit\n", query_reading(words))
}

fn query_reading(words: &[&str]) -> String {
    let definition = format!("\n{}() ", words.first().unwrap_or(&""));
    let functions = QUERIES.into_iter().find(|functions| functions.contains(&definition)).unwrap_or_default();
    format!("{COMMON}{functions}tells_facts=yes\n{}", joined(words.iter().map(|word| sh(word)), " "))
}
