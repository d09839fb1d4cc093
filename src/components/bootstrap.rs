//! What lets a minion join with the bootstrap token and its ticket, and holds it to what the ticket says.

use super::model::{Component, Facts, Placement, Runner};

pub fn component() -> Component {
    Component {
        when: Facts::admits_minions,
        runs_as: Runner::Addon,
        files: vec![
            Placement::addon("current/bootstrap.yaml", "bootstrap"),
            Placement::addon("current/bootstrap-token.yaml", "bootstrap-token").secret(),
            Placement::addon("current/node-policy.yaml", "node-policy"),
        ],
        ..Component::default()
    }
}
