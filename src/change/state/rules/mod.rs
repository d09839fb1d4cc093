//! The table of settings that hold state. `stateless.txt` lists those that were reviewed and hold none.

mod api_server;
mod controller_manager;
mod encryption;
mod etcd;
mod kubelet;
mod parameters;
mod runtime;
mod trust;

use super::Outcome;
use super::read::Side;
use super::rule::{Change, StateRule, Subject};
use super::watch::Watch;

pub const SUBJECTS: [&Subject; 9] = [
    &etcd::ETCD,
    &api_server::API_SERVER,
    &controller_manager::CONTROLLER_MANAGER,
    &kubelet::KUBELET,
    &runtime::CONTAINERD,
    &runtime::DOCKER,
    &parameters::DNS_SERVICE,
    &parameters::NODE,
    &parameters::MAGNUM,
];

const CLOUD_PROVIDER: StateRule = StateRule::depends(&["--cloud-provider"], cloud_provider)
    .watched(|_| Watch::same().tolerating(["--cloud-provider=external".to_owned()]));

fn has_built_in_cloud(side: &Side) -> bool {
    side.text("--cloud-provider").is_some_and(|provider| provider != "external")
}

fn cloud_provider(change: &Change) -> Option<Outcome> {
    if has_built_in_cloud(change.before) || has_built_in_cloud(change.after) {
        return change.refused(
            "cannot change to or from a provider that is built in, which names the nodes and owns their volumes and \
             load balancers: keep it, or move the workloads to a new cluster",
        );
    }
    change.note("counts when a node registers, so nodes that have joined keep their provider ID, or have none")
}

fn is_lowered(change: &Change) -> bool {
    change.old_text().parse::<u64>().ok().zip(change.new_text().parse::<u64>().ok()).is_some_and(|(old, new)| new < old)
}

fn is_turned_off(change: &Change) -> bool {
    change.new_text() == "false"
}
