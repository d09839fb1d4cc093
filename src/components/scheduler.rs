//! The scheduler.

use super::model::{Ca, Component, Facts, Leaf, Placement, Runner};
use super::{hardening, leader};
use crate::kubernetes::Program;
use crate::layout::port;

const POD: &str = "kube-scheduler";
const USER: Leaf = Leaf::client("scheduler", Ca::Cluster, "/CN=system:kube-scheduler");

pub fn component() -> Component {
    Component {
        when: Facts::master,
        runs_as: Runner::StaticPod(POD),
        files: vec![Placement::static_pod("common/kube-scheduler.yaml", POD)],
        flags: Some(|facts, line| leader::flags(facts, line, USER)),
        default_flags: &hardening::NO_PROFILING,
        program: Some(Program::Scheduler),
        images: |facts| vec![facts.kubernetes_image("scheduler", POD)],
        ports: |facts, line| leader::ports(facts, line, port::CLASSIC_SCHEDULER, port::SCHEDULER),
        ..Component::default()
    }
}
