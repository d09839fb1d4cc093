//! The cluster's part at the end of a move from kubeadm.

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::{Rotation, SYSTEM};
use crate::apply::api::{JSON, items, text};
use crate::change::Workload;

const WORKLOADS: &str = "/apis/apps/v1/namespaces/kube-system";
/// With it, any token of `kubeadm token create` gets a certificate under any node's name.
const JOINING: &str = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/kubeadm:node-autoapprove-bootstrap";
/// Those of kubeadm's Corefile that kubekiln's may lack.
const STOCK_WORDS: [&str; 10] =
    ["ready", "ttl", "max_concurrent", "1000", "disable", "success", "denial", "/etc/resolv.conf", ".:53", "30"];

impl Rotation<'_> {
    pub(super) fn take_over_addons(&self) -> Result<()> {
        if let Some(wanted) = &self.keys.dns_addon {
            let live = self.api.request("GET", JSON, None, &format!("{SYSTEM}/configmaps/coredns"))?;
            let live = if live.status == 404 { json!({}) } else { self.api.body_of(live)? };
            if let Some(line) = first_own_line(text(&live["data"]["Corefile"]), wanted) {
                bail!(
                    "line {line} of the cluster's Corefile is neither kubeadm's nor kubekiln's, and would be lost. Put it \
                     in `cluster_dns` or an override of common/coredns.yaml, set `addons.dns: false`, or remove it with \
                     `kubectl -n kube-system edit configmap coredns`"
                );
            }
        }
        for (kind, name) in [("deployments", "coredns"), ("daemonsets", "kube-proxy")] {
            if self.keys.workloads.iter().any(|Workload { name: ours, .. }| ours == name) {
                self.take_fields(&format!("{WORKLOADS}/{kind}/{name}"))
                    .with_context(|| format!("cannot take {name} over"))?;
            }
        }
        Ok(())
    }

    /// Server-side apply then removes what only kubeadm has set, such as its volumes.
    fn take_fields(&self, path: &str) -> Result<()> {
        let reply = self.api.request("GET", JSON, None, path)?;
        if reply.status == 404 {
            return Ok(());
        }
        let mut owners = Vec::from_iter(items(&self.api.body_of(reply)?["metadata"]["managedFields"]).cloned());
        let is_taken = owners.iter().any(|owner| owner["manager"] == "kubekiln");
        let Some(owner) = owners.iter_mut().find(|owner| owner["manager"] == "kubeadm" && !is_taken) else {
            return Ok(());
        };
        (owner["manager"], owner["operation"]) = (json!("kubekiln"), json!("Apply"));
        self.api.patch(path, &json!({"metadata": {"managedFields": owners}}))
    }

    /// Any other master would store them in the clear again, so it is the last that does this.
    pub(super) fn encrypt_secrets(&self) -> Result<()> {
        if let Some(server) = self.server_with_other_key()? {
            (self.hear)(&format!("the Secrets are encrypted once the master at {server} is updated too"));
            return Ok(());
        }
        self.store_secrets_again().context("cannot encrypt every Secret")?;
        let reply = self.api.request("DELETE", JSON, None, JOINING)?;
        if reply.status == 404 { Ok(()) } else { self.api.body_of(reply).map(drop) }
    }
}

fn first_own_line(corefile: &str, wanted: &str) -> Option<usize> {
    let is_known = |word: &str| STOCK_WORDS.contains(&word) || wanted.split_whitespace().any(|known| known == word);
    let is_own = |line: &str| !line.split('#').next().unwrap_or_default().split_whitespace().all(is_known);
    corefile.lines().position(is_own).map(|index| index + 1)
}
