//! Gives each minion the name that its ticket allows, and approves its certificates. docs/secure/access.md has the rules.

use std::collections::BTreeSet;

use serde_json::json;
use tera::Value;

use super::etcd;
use super::model::{Component, Facts, Items, Placement, Runner, Setup};
use crate::layout::{CLUSTER_ENV, port};
use crate::params::{Profile, Role};
use crate::resolve::as_text;
use crate::text::joined;

const UNIT: &str = "kubekiln-approver.service";

pub fn component() -> Component {
    Component {
        when: Facts::admits_minions,
        runs_as: Runner::Unit(UNIT),
        files: vec![
            Placement::file("current/approver.env", "/etc/kubekiln/approver.env").for_each(settings),
            Placement::script("current/approver.sh", "approver").for_each(settings).reads([CLUSTER_ENV]),
            Placement::unit("current/kubekiln-approver.service", UNIT).enabled(),
        ],
        ..Component::default()
    }
}

/// Minions are not listed, so that adding one changes no master.
fn settings(Setup { facts, .. }: &Setup) -> Items {
    let profiles = facts.params.groups().map(|model| &model.profile).chain(facts.params.profiles());
    let minions: Vec<_> = profiles.filter(|profile| profile.role == Role::Minion).collect();
    let has_own_provider = minions
        .iter()
        .any(|it| it.settings.extra_args.kubelet.keys().any(|flag| flag.replace('_', "-") == "cloud-provider"));
    let ports: BTreeSet<u16> = minions.iter().map(|profile| kubelet_port(profile)).collect();
    let item = json!({"masters": etcd::members(facts.resolver), "kubelet_ports": joined(ports, " "), "has_provider": facts.cluster.cloud_controller || has_own_provider});
    vec![(String::new(), Value::from_serializable(&item))]
}

/// A Node's status has this too, but the kubelet writes that.
pub fn kubelet_port(profile: &Profile) -> u16 {
    let settings = &profile.settings;
    let flag = settings.extra_args.kubelet.get("port").and_then(|value| value.as_ref()?.all().last().cloned());
    flag.unwrap_or_else(|| as_text(&settings.kubelet_config["port"])).parse().unwrap_or(port::KUBELET)
}
