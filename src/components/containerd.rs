//! The container runtime of the current stack.

use super::model::{Component, Facts, Placement, Runner};
use crate::layout::CONTAINERD_CONFIG;
use crate::params::Os;

const UNIT: &str = "containerd.service";

pub fn component() -> Component {
    Component {
        when: Facts::current,
        runs_as: Runner::Unit(UNIT),
        files: vec![
            Placement::file("current/containerd.toml", CONTAINERD_CONFIG),
            Placement::dropin("current/containerd.conf", UNIT, "10-kubekiln")
                .when(|facts| facts.given.os == Os::Flatcar),
        ],
        ..Component::default()
    }
}
