//! What it takes to remove a node of kubeadm's, to which kubekiln does not log in.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use super::api::{JSON, text};
use super::cluster::Cluster;
use super::fleet::Fleet;
use super::protocol::Member;

pub const STOP_API: &str = "wait until you have stopped its API server, which would hang without its etcd: take the \
    machine out of your load balancer, and run `sudo mv /etc/kubernetes/manifests/kube-apiserver.yaml /root/` on it";

/// kubeadm's two CoreDNS pods often share a node, and have no disruption budget. They get one for the time of `drain`.
pub fn keeping_dns(cluster: &Cluster, drain: impl FnOnce() -> Result<()>) -> Result<()> {
    const BUDGETS: &str = "/apis/policy/v1/namespaces/kube-system/poddisruptionbudgets";
    const NAME: &str = "kubekiln-coredns";
    let selector = json!({"matchLabels": {"k8s-app": "kube-dns"}});
    // The API evicts no pod that has two.
    let existing = cluster
        .list(BUDGETS, None, |it| (it["spec"]["selector"]["matchLabels"]["k8s-app"] == "kube-dns").then_some(()))?;
    if existing.is_empty() {
        let spec = json!({"maxUnavailable": 1, "selector": selector, "unhealthyPodEvictionPolicy": "AlwaysAllow"});
        cluster.body_of(cluster.request(
            "POST",
            JSON,
            Some(&json!({"metadata": {"name": NAME}, "spec": spec})),
            BUDGETS,
        )?)?;
    }
    let drained = drain();
    cluster.request("DELETE", JSON, None, &format!("{BUDGETS}/{NAME}"))?;
    drained
}

/// Who would lose the API with the master `name` at `address`.
pub fn dependants(fleet: &Fleet, name: &str, address: &str) -> Result<Vec<String>> {
    let host = if address.contains(':') { format!("[{address}]") } else { address.to_owned() };
    let names_it = |namespace: &str, map: &str, key: &str| {
        let reply =
            fleet.cluster.request("GET", JSON, None, &format!("/api/v1/namespaces/{namespace}/configmaps/{map}"))?;
        anyhow::Ok(
            reply.status != 404
                && text(&fleet.cluster.body_of(reply)?["data"][key]).contains(&format!("https://{host}:")),
        )
    };
    let mut found = Vec::new();
    if names_it("kube-system", "kube-proxy", "kubeconfig.conf")? {
        found.push(format!(
            "kube-proxy reaches the API at {name}'s own address; write `api_address` there with `kubectl -n kube-system \
             edit configmap kube-proxy`, and run `kubectl -n kube-system rollout restart daemonset kube-proxy`"
        ));
    }
    let other = fleet.nodes.iter().find(|node| node.is_of_kubeadm && node.name != name);
    if let Some(other) = other
        && names_it("kube-public", "cluster-info", "kubeconfig")?
    {
        found.push(format!("kubeadm's kubelets reach the API at {name}'s own address; remove {} first", other.name));
    }
    Ok(found)
}

pub fn await_api_stop(fleet: &Fleet, leaving: &Member, patience: Duration) -> Result<()> {
    let deadline = Instant::now() + patience;
    while fleet.cluster.members()?.iter().any(|member| member.id == leaving.id && member.serves_api) {
        ensure!(Instant::now() < deadline, "it still answers");
        sleep(Duration::from_secs(2));
    }
    Ok(())
}
