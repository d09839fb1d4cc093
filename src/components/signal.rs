//! The report to Heat, which only a stack's nodes send.

use super::model::{Component, Placement, Runner};
use crate::layout::{HEAT_PARAMS, NODE_ENV, SIGNAL_ENV};

const UNIT: &str = "kubekiln-signal.service";

pub fn component() -> Component {
    Component {
        when: |facts| facts.cluster.in_stack,
        runs_as: Runner::Unit(UNIT),
        files: vec![
            Placement::file("common/signal.env", SIGNAL_ENV).secret(),
            Placement::job("common/signal.sh", "signal").reads([NODE_ENV, HEAT_PARAMS]),
            Placement::unit("common/kubekiln-signal.service", UNIT).enabled(),
        ],
        ..Component::default()
    }
}
