//! How a node reaches image registries. The runtime reads these files anew for each pull.

use tera::Value;

use super::model::{Component, Facts, Items, Placement, Setup};
use crate::layout::REGISTRY_LOGINS;
use crate::resolve::Registry;

const HOSTS: &str = "/etc/containerd/certs.d/*/hosts.toml";

pub fn component() -> Component {
    Component {
        files: vec![
            Placement::script("classic/fetch-image.sh", "fetch-image").when(Facts::classic).for_starts(),
            Placement::dropin("classic/docker-registry.conf", "docker.service", "30-kubekiln-registry")
                .when(|facts| facts.cluster.classic && !facts.cluster.insecure_registry.host.is_empty()),
            Placement::file("current/hosts.toml", HOSTS)
                .when(Facts::current)
                .for_each(|setup| registries(setup, |registry| !registry.has_login && !has_mirror_login(registry))),
            Placement::file("current/hosts-mirror-login.toml", HOSTS)
                .when(Facts::current)
                .secret()
                .for_each(|setup| registries(setup, |registry| !registry.has_login && has_mirror_login(registry))),
            Placement::file("current/hosts-login.toml", HOSTS)
                .when(Facts::current)
                .secret()
                .for_each(|setup| registries(setup, |registry| registry.has_login)),
            Placement::file("current/registry-ca.pem", "/etc/containerd/certs.d/*/ca.pem")
                .when(Facts::current)
                .for_each(|setup| registries(setup, |registry| !registry.ca.is_empty())),
            Placement::file("current/registry-logins.json", REGISTRY_LOGINS)
                .when(|facts| facts.machine.registries.iter().any(|registry| registry.has_login))
                .secret(),
        ],
        ..Component::default()
    }
}

fn has_mirror_login(registry: &Registry) -> bool {
    registry.endpoints.iter().any(|endpoint| !endpoint.login_of.is_empty())
}

fn registries(setup: &Setup, keep: fn(&Registry) -> bool) -> Items {
    let kept = setup.facts.machine.registries.iter().filter(|registry| keep(registry));
    kept.map(|registry| (registry.host.clone(), Value::from_serializable(registry))).collect()
}
