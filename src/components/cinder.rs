//! The Cinder CSI driver. Its controller is a static pod on the masters. Its part on each node has no credential.

use super::cloud::{self, CINDER_POD as POD, HOME};
use super::model::{Arg, Ca, CommandLine, Component, Facts, Image, Leaf, Placement, Runner, only};

const SIDECAR_HOME: &str = "registry.k8s.io/sig-storage";
const USER: Leaf = Leaf::client("cinder-csi", Ca::Cluster, "/CN=kubekiln:cinder-csi");

/// From each minor on, the tags of the provisioner, attacher, resizer and registrar that the driver was released with.
const SIDECARS: [(u32, [&str; 4]); 3] = [
    (29, ["v3.6.2", "v4.4.2", "v1.9.2", "v2.9.2"]),
    (32, ["v5.1.0", "v4.7.0", "v1.12.0", "v2.12.0"]),
    (34, ["v5.3.0", "v4.10.0", "v1.14.0", "v2.15.0"]),
];
/// From this minor on, the driver's node service needs neither a configuration nor a flag to do without OpenStack's APIs.
const NODE_NEEDS_NO_CLIENT: u32 = 32;

pub fn component() -> Component {
    Component {
        when: |facts| facts.cluster.openstack && facts.given.cinder_csi,
        runs_as: Runner::StaticPod(POD),
        files: vec![
            Placement::static_pod("current/cinder-csi-controller.yaml", POD).when(Facts::master),
            Placement::addon("current/cinder-csi.yaml", "cinder-csi").when(Facts::master).for_each(|setup| {
                only(&serde_json::json!({"needs_no_client_flag": node_minor(&setup.facts) < NODE_NEEDS_NO_CLIENT}))
            }),
        ],
        flags: Some(flags),
        images,
        ..Component::default()
    }
}

/// Every master applies the add-ons, so all must name the same images, also in the middle of an upgrade.
fn node_minor(facts: &Facts) -> u32 {
    facts.resolver.oldest_master_version().minor
}

/// What the controller's sidecars share. A minion has none, so that it is given no certificate for them.
fn flags(facts: &Facts, line: &mut CommandLine) {
    if facts.machine.master {
        line.arg("kubeconfig", Arg::Kubeconfig(USER)).set("csi-address", "/csi/csi.sock").set("timeout", "3m");
        line.set("leader-election", true).set("leader-election-namespace", "kube-system");
    }
}

fn images(facts: &Facts) -> Vec<Image> {
    let sidecars = |minor| SIDECARS.into_iter().rfind(|(first, _)| *first <= minor).unwrap_or(SIDECARS[0]).1;
    let driver = |key, minor| {
        facts
            .image(key, HOME, "cinder-csi-plugin", cloud::release(minor))
            .unless_replaced(&facts.given.images.cinder_csi)
    };
    let minor = facts.version().minor;
    let [provisioner, attacher, resizer, _] = sidecars(minor);
    let [.., registrar] = sidecars(node_minor(facts));
    let of_controller = [
        driver("cinder_controller", minor),
        facts.image("csi_provisioner", SIDECAR_HOME, "csi-provisioner", provisioner),
        facts.image("csi_attacher", SIDECAR_HOME, "csi-attacher", attacher),
        facts.image("csi_resizer", SIDECAR_HOME, "csi-resizer", resizer),
    ];
    let of_node = [
        driver("cinder_node", node_minor(facts)),
        facts.image("csi_registrar", SIDECAR_HOME, "csi-node-driver-registrar", registrar),
    ];
    of_controller.into_iter().map(|image| Image { is_fetched: facts.machine.master, ..image }).chain(of_node).collect()
}
