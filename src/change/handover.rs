//! The end of a move from kubeadm: a master that loses the parameter `kubeadm` takes the cluster over.

use super::keys::RECORD;
use super::record::Record;
use super::{ClusterStep, Observed, Plan};
use crate::node::NodeConfig;

/// In [`RECORD`], until the Secrets are encrypted.
const UNFINISHED: &str = "kubeadm\n";

/// Adds to the steps of a key rotation, which are planned first.
pub(super) fn plan(now: &Observed, new: &NodeConfig, plan: &mut Plan) {
    let begins = Record(&now.config).is_beside_kubeadm();
    let has_begun = now.host.key_steps.ends_with(UNFINISHED);
    if Record(new).is_beside_kubeadm() || !now.host.has_certificates || !(begins || has_begun) {
        return;
    }
    plan.before.extend(begins.then_some(ClusterStep::TakeOverAddons));
    plan.after.retain(|step| *step != ClusterStep::Settle);
    plan.after.extend([ClusterStep::EncryptSecrets, ClusterStep::Settle]);
    if !has_begun || plan.own_texts.contains_key(RECORD) {
        *plan.own_texts.entry(RECORD.to_owned()).or_default() += UNFINISHED;
    }
}
