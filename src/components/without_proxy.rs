//! What a cluster without kube-proxy has in its place.

use super::model::{Component, Effect, Facts, Placement};
use crate::params::KubeProxy;

pub fn component() -> Component {
    Component {
        when: |facts| facts.given.kube_proxy == KubeProxy::None,
        files: vec![
            // Nothing reads it. Its coming and going tells the review and the update script that a reboot is due.
            Placement::file("common/no-kube-proxy", "/etc/kubekiln/no-kube-proxy").takes([Effect::Reboot]),
            Placement::addon("common/api-endpoint.yaml", "api-endpoint").when(Facts::applies_addons),
        ],
        ..Component::default()
    }
}
