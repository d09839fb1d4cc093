//! The steps of Kubernetes and etcd that a running node cannot take, and those that cannot be undone.

use std::cmp::Ordering;

use super::record::Record;
use super::{Plan, Refusal};
use crate::kubernetes::Release;

/// For each minor of etcd 3, the least patch from which it may go on to the next. Below 3.5.26, members that were
/// removed can come back in 3.6. The guide to 3.7 asks for 3.6.11.
const LEAST_ETCD_PATCHES: [(u32, u32); 2] = [(5, 26), (6, 11)];

pub(super) fn judge(old: Record, new: Record, plan: &mut Plan) -> Vec<Refusal> {
    let mut refusals = Vec::new();
    if let Some((from, to)) = old.kubelet_minor().zip(new.kubelet_minor()).filter(|(from, to)| from != to) {
        refusals.extend(kubernetes_step(from, to));
        plan.changes_minor = true;
        if new.is_master() {
            plan.irreversible.push(upgrade(from, to));
        } else {
            // Kubernetes asks for this before a kubelet changes its minor release.
            plan.drains = true;
        }
    }
    let Some((had, wanted)) = old.etcd_image().zip(new.etcd_image()).filter(|(had, wanted)| had != wanted) else {
        return refusals;
    };
    let step = match old.etcd_release().zip(new.etcd_release()) {
        Some((from, to)) if from.minor == to.minor => return refusals,
        Some((from, to)) => {
            refusals.extend(etcd_step(from, to));
            format!("etcd 3.{} to 3.{}, since it changes its data for good", from.minor, to.minor)
        }
        None => format!("etcd {had} to {wanted}, which may be another minor release and change its data for good"),
    };
    plan.migrates_etcd = true;
    plan.irreversible.push(step);
    refusals
}

pub fn upgrade(from: u32, to: u32) -> String {
    format!("Kubernetes v1.{from} to v1.{to}, since it has no downgrade")
}

pub fn kubernetes_step(old: u32, new: u32) -> Option<Refusal> {
    let step = format!("Kubernetes v1.{old} to v1.{new}");
    let (kind, reason) = if new < old {
        (
            "downgrade",
            format!("{step} is a downgrade, which Kubernetes does not support: stay at a release of v1.{old}"),
        )
    } else if new - old > 1 {
        ("skipped-minor", format!("{step} skips a minor release: bring every node to v1.{} first", old + 1))
    } else {
        return None;
    };
    Some(Refusal { kind, reason })
}

pub fn etcd_step(
    Release { minor: old, patch }: Release,
    Release { minor: new, patch: new_patch }: Release,
) -> Option<Refusal> {
    let step = format!("etcd 3.{old}.{patch} to 3.{new}.{new_patch}");
    let least = LEAST_ETCD_PATCHES.into_iter().find(|(minor, _)| *minor == old).map_or(0, |(_, least)| least);
    let (kind, reason) = match new.cmp(&old) {
        Ordering::Less => (
            "etcd-downgrade",
            format!(
                "{step} is a downgrade, and 3.{new} cannot read the data of 3.{old}: keep a release of 3.{old} in images.etcd"
            ),
        ),
        Ordering::Greater if new - old > 1 => (
            "etcd-skipped-minor",
            format!("{step} skips a minor release: bring every master to 3.{} first, with images.etcd", old + 1),
        ),
        Ordering::Greater if patch < least => (
            "etcd-patch-too-old",
            format!(
                "{step} is not safe from below 3.{old}.{least}: bring every master to 3.{old}.{least} or later first, \
                 by updating it with kube_version as it was, or with images.etcd"
            ),
        ),
        _ => return None,
    };
    Some(Refusal { kind, reason })
}
