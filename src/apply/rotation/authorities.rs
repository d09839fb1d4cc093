//! The CAs that pods and aggregated API servers trust.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::{Rotation, SYSTEM, within};
use crate::apply::api::{ONLY_METADATA, items, text};
use crate::apply::cluster::Cluster;
use crate::change::Workload;
use crate::secrets::listed_keys;
use crate::text::{digest, joined};

const TRUSTS: &str = "trusts";
const NAMED_PODS: usize = 10;

fn keys_of(certificates: &str) -> BTreeSet<String> {
    listed_keys(certificates).into_iter().collect()
}

/// A note that names the user's pods which started before they were given both CAs. `None` also if the API cannot tell.
pub fn pods_with_old_trust(api: &Cluster) -> Option<String> {
    let published = api.get(&format!("{SYSTEM}/configmaps/kube-root-ca.crt")).ok()?;
    let since = items(&published["metadata"]["managedFields"]).map(|entry| text(&entry["time"])).max()?;
    let is_older = |pod: &Value| {
        let mut sources = items(&pod["spec"]["volumes"]).flat_map(|volume| items(&volume["projected"]["sources"]));
        let mut starts =
            items(&pod["status"]["containerStatuses"]).filter_map(|it| it["state"]["running"]["startedAt"].as_str());
        let is_meant =
            sources.any(|source| source["configMap"]["name"] == "kube-root-ca.crt") && starts.any(|at| at < since);
        is_meant.then(|| format!("{}/{}", text(&pod["metadata"]["namespace"]), text(&pod["metadata"]["name"])))
    };
    let pods =
        api.list("/api/v1/pods?labelSelector=k8s-app+notin+(kube-proxy,kube-dns,flannel)", None, is_older).ok()?;
    let more = pods.len().checked_sub(NAMED_PODS).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
    (!pods.is_empty()).then(|| {
        format!(
            "these pods started before the new CA was trusted; restart those that talk to the API: {}{}",
            joined(pods.iter().take(NAMED_PODS), ", "),
            more.unwrap_or_default()
        )
    })
}

impl Rotation<'_> {
    /// Whether pods are given just the CAs that this master is to trust.
    fn gives_pods_own_cas(&self) -> Result<bool> {
        let published = if self.keys.is_classic {
            let path = format!("{SYSTEM}/secrets?fieldSelector=type%3Dkubernetes.io/service-account-token");
            let cas = self.api.list(&path, None, |secret| STANDARD.decode(secret["data"]["ca.crt"].as_str()?).ok())?;
            String::from_utf8_lossy(cas.last().map_or(&[], Vec::as_slice)).into_owned()
        } else {
            text(&self.api.get(&format!("{SYSTEM}/configmaps/kube-root-ca.crt"))?["data"]["ca.crt"]).to_owned()
        };
        Ok(keys_of(&published) == keys_of(&self.keys.ca))
    }

    fn trust_digest(&self) -> String {
        digest(joined(keys_of(&self.keys.ca), "").as_bytes(), 16)
    }

    /// An annotation replaces the pods of kubekiln's add-ons, once for each value. Returns those that the cluster has.
    pub(super) fn replace_own_pods(&self, name: &str, value: &str) -> Result<Vec<&Workload>> {
        let patch = json!({"spec": {"template": {"metadata": {"annotations": {format!("kubekiln/{name}"): value}}}}});
        let mut patched = Vec::new();
        for workload in &self.keys.workloads {
            let reply = self.api.request("PATCH", ONLY_METADATA, Some(&patch), &workload.path)?;
            if reply.status != 404 {
                self.api.body_of(reply).with_context(|| format!("cannot restart the pods of {}", workload.name))?;
                patched.push(workload);
            }
        }
        Ok(patched)
    }

    /// Kubernetes's client library reads its CA once, so a pod from before the first step would lose the API at the switch.
    pub(super) fn give_pods_both_cas(&self) -> Result<()> {
        within(120, || {
            ensure!(
                !self.keys.publishes_ca || self.gives_pods_own_cas()?,
                "the controller manager does not give pods both CAs: has every master taken the step before this one?"
            );
            Ok(())
        })?;
        let value = self.trust_digest();
        let is_stale = |pod: &Value| {
            let metadata = &pod["metadata"];
            let is_running = pod["status"]["phase"] == "Running" && metadata["deletionTimestamp"].is_null();
            (is_running && metadata["annotations"][format!("kubekiln/{TRUSTS}")] != value)
                .then(|| text(&metadata["name"]).to_owned())
        };
        for workload in self.replace_own_pods(TRUSTS, &value)? {
            let mut left = within(60, || self.api.list(&workload.pods_path, None, is_stale))?;
            // The pods go one at a time, so the wait lasts while they make progress.
            while !left.is_empty() {
                left = within(180, || {
                    let now = self.api.list(&workload.pods_path, None, is_stale)?;
                    ensure!(
                        now != left,
                        "these pods trust only the old CA, and are not being replaced: {}. Is a node down?",
                        self.api.ssh.for_people(&left.join(", "))
                    );
                    Ok(now)
                })?;
            }
        }
        (self.hear)("the pods of kubekiln's add-ons trust both CAs");
        Ok(())
    }

    /// If the leader is a master that has yet to take this step, this is done in that master's turn.
    pub(super) fn take_old_ca_from_pods(&self) -> Result<()> {
        if !self.keys.publishes_ca {
            return Ok(());
        }
        let began = std::time::Instant::now();
        let is_published = within(90, || {
            if self.gives_pods_own_cas()? {
                return Ok(true);
            }
            let lease =
                self.api.get("/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-controller-manager")?;
            let leader = text(&lease["spec"]["holderIdentity"]).split('_').next().unwrap_or_default();
            // Another leader needs a moment to publish its own CAs.
            ensure!(leader != self.node.name && began.elapsed().as_secs() > 10, "the leader has not published its CAs");
            Ok(false)
        });
        if is_published.unwrap_or(false) {
            self.replace_own_pods(TRUSTS, &self.trust_digest())?;
        }
        Ok(())
    }

    /// Aggregated API servers trust what this ConfigMap holds. The API servers only ever add to it, so masters that have
    /// yet to take this step put the old CA back, and the last one removes it for good.
    pub(super) fn publish(&self, key: &str, certificates: &str) -> Result<()> {
        let path = format!("{SYSTEM}/configmaps/extension-apiserver-authentication");
        let reply = self.api.request("PATCH", ONLY_METADATA, Some(&json!({"data": {key: certificates}})), &path)?;
        if reply.status != 404 {
            self.api.body_of(reply).context("the old CA stays in the ConfigMap extension-apiserver-authentication")?;
        }
        Ok(())
    }
}
