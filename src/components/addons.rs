//! Applies kubekiln's add-ons and the user's, and labels nodes with their roles.

use serde::Serialize;

use super::kubeconfig::ADMIN;
use super::kubelet;
use super::model::{Component, Facts, Placement, Runner};
use crate::layout::{ADDON_PLAN, KUBECTL};
use crate::params::{Apply, Form, KubeProxy};

pub fn component() -> Component {
    Component {
        when: Facts::master,
        runs_as: Runner::Addon,
        files: vec![
            Placement::script("common/client.sh", "client").reads([&ADMIN.kubeconfig()]),
            Placement::job("common/addons.sh", "addons").when(Facts::applies_addons).reads([ADDON_PLAN]),
            Placement::unit("common/kubekiln-addons.service", Runner::ADDON_UNIT).when(Facts::applies_addons).enabled(),
            // A timer starts this one afresh.
            Placement::job("current/roles.sh", "roles").when(labels_nodes).takes([]),
            Placement::unit("current/kubekiln-roles.service", "kubekiln-roles.service").when(labels_nodes),
            Placement::unit("current/kubekiln-roles.timer", "kubekiln-roles.timer").when(labels_nodes).enabled(),
        ],
        ..Component::default()
    }
}

/// On the classic stack only a pool's label needs the masters, and only once kubelets may not set it themselves.
fn labels_nodes(facts: &Facts) -> bool {
    !facts.cluster.classic || (facts.cluster.pools && facts.version().restricts_node_labels())
}

/// The parts of the add-on script that this cluster needs. The others are left out, to spare user data.
#[derive(Serialize)]
pub struct Needs {
    /// Some add-on is more than a plain file.
    pub lists_objects: bool,
    pub awaits_crds: bool,
    pub fetches: bool,
    pub once: bool,
    /// An earlier config may have left kube-proxy's DaemonSet in the cluster.
    pub drops_proxy: bool,
}

pub fn needs(facts: &Facts) -> Needs {
    let manifests = &facts.params.manifests;
    Needs {
        lists_objects: manifests.iter().any(|manifest| !manifest.is_plain()),
        awaits_crds: manifests.iter().flat_map(|manifest| &manifest.early).any(|document| !document.is_namespace),
        fetches: manifests.iter().any(|manifest| matches!(manifest.form, Form::Url { .. })),
        once: manifests.iter().any(|manifest| manifest.apply == Apply::Once),
        drops_proxy: !facts.cluster.classic && facts.given.kube_proxy == KubeProxy::None,
    }
}

/// What applies the add-ons.
#[derive(Serialize)]
pub struct Client {
    /// Empty if the program runs on the host.
    pub image: String,
    pub program: String,
    pub arguments: Vec<String>,
}

pub fn client(facts: &Facts) -> Client {
    let given = &facts.given.addons.kubectl;
    let (image, default): (String, &[&str]) = match &given.image {
        Some(image) => (image.clone(), &["kubectl"]),
        None if facts.cluster.classic && given.command.is_empty() => {
            (kubelet::image(facts).name, &["/hyperkube", "kubectl"])
        }
        None => (String::new(), &[KUBECTL]),
    };
    let mut command = if given.command.is_empty() {
        default.iter().map(ToString::to_string).collect()
    } else {
        given.command.clone()
    };
    Client { image, program: command.remove(0), arguments: command }
}
