//! OpenStack's cloud controller, and the `cloud.conf` that it shares with the Cinder driver.
//!
//! It is a static pod, because no node is schedulable until it has run, and because its credential then stays on the
//! masters' own disks and out of the API.

use super::leader;
use super::model::{Ca, CommandLine, Component, Effect, Facts, Image, Leaf, Placement, Runner};
use crate::layout::{CLOUD_ENV, CLOUD_UNIT, port};

pub const HOME: &str = "registry.k8s.io/provider-os";
/// The unit writes this at each boot. Heat fills a password in late, and can escape it only for a file of variables.
const CONFIG: &str = "/run/kubekiln/cloud/cloud.conf";

const POD: &str = "openstack-cloud-controller-manager";
pub const CINDER_POD: &str = "cinder-csi-controller";
const UNIT: &str = "kubekiln-cloud.service";
const USER: Leaf = Leaf::client("cloud-controller", Ca::Cluster, "/CN=kubekiln:cloud-controller");

/// From each minor of Kubernetes on, the release of cloud-provider-openstack.
const RELEASES: [(u32, &str); 8] = [
    (29, "v1.29.1"),
    (30, "v1.30.3"),
    (31, "v1.31.4"),
    (32, "v1.32.1"),
    (33, "v1.33.1"),
    (34, "v1.34.1"),
    (35, "v1.35.0"),
    (36, "v1.36.0"),
];

pub fn component() -> Component {
    // Both pods read cloud.conf once.
    let rewrite = || [Effect::unit(UNIT), Effect::Pod(POD.into()), Effect::Pod(CINDER_POD.into())];
    Component {
        when: |facts| facts.cluster.openstack && facts.machine.master,
        runs_as: Runner::StaticPod(POD),
        files: vec![
            Placement::file("current/cloud.env", CLOUD_ENV).secret().takes(rewrite()),
            Placement::file("current/cloud-settings.conf", "/etc/kubekiln/cloud-settings.conf")
                .when(|facts| !facts.given.cloud_config.is_empty())
                .takes(rewrite()),
            Placement::script("current/cloud-config.sh", "cloud-config").takes(rewrite()),
            Placement::file("current/kubekiln-cloud.service", CLOUD_UNIT).enabled(),
            Placement::static_pod("current/cloud-controller.yaml", POD),
            Placement::addon("current/cloud-controller-rbac.yaml", "cloud-controller"),
        ],
        flags: Some(flags),
        images,
        ports: |facts, line| leader::ports(facts, line, 0, port::CLOUD_CONTROLLER),
        ..Component::default()
    }
}

pub fn release(minor: u32) -> &'static str {
    RELEASES.into_iter().rfind(|(first, _)| *first <= minor).unwrap_or(RELEASES[0]).1
}

fn flags(facts: &Facts, line: &mut CommandLine) {
    leader::flags(facts, line, USER);
    line.set("authentication-skip-lookup", true).trusts("client-ca-file", Ca::Cluster);
    line.set("cloud-provider", "openstack").set("cloud-config", CONFIG);
    line.set("cluster-name", &facts.cluster.cloud_name);
    line.set("configure-cloud-routes", false).set("profiling", false);
}

fn images(facts: &Facts) -> Vec<Image> {
    let image = facts.image("cloud_controller", HOME, POD, release(facts.version().minor));
    vec![image.unless_replaced(&facts.given.images.cloud_controller)]
}
