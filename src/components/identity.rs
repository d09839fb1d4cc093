//! Which node this is, and what all of kubekiln's scripts share.

use super::model::{Component, Effect, Placement, Runner, named};
use crate::layout::{CLUSTER_ENV, HOSTNAME, NODE_ENV, PROVISIONED, REGISTRATION_ENV, SCRIPT_LIBRARY};

const UNIT: &str = "kubekiln-identify.service";

pub fn component() -> Component {
    Component {
        runs_as: Runner::Unit(UNIT),
        files: vec![
            Placement::file("common/hostname", HOSTNAME)
                .for_each_of_node(|node| named((!node.name.is_empty()).then_some("")))
                .takes([Effect::Reprovision]),
            Placement::file("common/node.env", NODE_ENV).takes([Effect::Reprovision]),
            Placement::file("common/registration.env", REGISTRATION_ENV).for_starts().takes([]),
            Placement::file("common/cluster.env", CLUSTER_ENV),
            Placement::file("common/provisioned", PROVISIONED).takes([Effect::Reprovision]),
            Placement::file("common/lib.sh", SCRIPT_LIBRARY),
            Placement::job("common/identify.sh", "identify").reads([NODE_ENV]),
            Placement::unit("common/kubekiln-identify.service", UNIT),
        ],
        ..Component::default()
    }
}
