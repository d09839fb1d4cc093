//! Checks that kubekiln's own wiring still fits the user's settings. docs/configure/checks.md lists the rules.
//!
//! What concerns one component alone is in its `adapt` and `checks`.

mod client;
mod files;
mod ports;
mod world;

use super::derived::Setup;
use crate::diagnostic::Diagnostic;
use crate::node::NodeConfig;

pub use client::connect;
pub use ports::foreign_addresses;

/// `config` is that of any machine with this setup.
pub fn check(setup: &Setup, config: &NodeConfig, has_overrides: bool) -> Vec<Diagnostic> {
    let mut found = ports::clashes(setup);
    let world = world::World { setup, config, has_overrides };
    for part in setup.running() {
        files::check(&world, part, &mut found);
        if let Some(line) = &part.line {
            (part.name.component().checks)(setup, line, &mut found);
        }
    }
    found
}
