//! The scheduler.

use super::leader;
use super::model::{Ca, Component, Facts, Leaf, Placement, Runner};
use crate::layout::port;

const POD: &str = "kube-scheduler";
const USER: Leaf = Leaf::client("scheduler", Ca::Cluster, "/CN=system:kube-scheduler");

pub fn component() -> Component {
    Component {
        when: Facts::master,
        runs_as: Runner::StaticPod(POD),
        files: vec![Placement::static_pod("common/kube-scheduler.yaml", POD)],
        flags: Some(|facts, line| leader::flags(facts, line, USER)),
        extra_args: Some(|extra| &extra.scheduler),
        images: |facts| vec![facts.kubernetes_image("scheduler", POD)],
        ports: |facts, line| leader::ports(facts, line, port::CLASSIC_SCHEDULER, port::SCHEDULER),
        ..Component::default()
    }
}
