//! What lets a minion join with the bootstrap token.

use super::model::{Component, Facts, Placement, Runner};

pub fn component() -> Component {
    Component {
        when: |facts| Facts::current_master(facts) && !facts.cluster.magnum,
        runs_as: Runner::Addon,
        files: vec![
            Placement::addon("current/bootstrap.yaml", "bootstrap"),
            Placement::addon("current/bootstrap-token.yaml", "bootstrap-token").secret(),
        ],
        ..Component::default()
    }
}
