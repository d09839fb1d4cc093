//! The masters' record of which machine is which node. No node can write it, so it outranks what a node says of itself.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::json;

use super::api::JSON;
use super::cluster::Cluster;
use super::node::Node;
use crate::change::Refusal;
use crate::secrets::ticket::{Claim, Owner};

const PATH: &str = "/api/v1/namespaces/kube-system/configmaps/kubekiln-nodes";

pub type Records = HashMap<String, Claim>;

impl Cluster<'_> {
    /// `None` if the masters keep none.
    pub fn records(&self) -> Result<Option<Records>> {
        let reply = self.request("GET", JSON, None, PATH)?;
        if reply.status == 404 {
            return Ok(None);
        }
        let body = self.body_of(reply)?;
        let entries = body["data"].as_object().into_iter().flatten();
        Ok(Some(entries.filter_map(|(name, claim)| Some((name.clone(), Claim::parse(claim.as_str()?)?))).collect()))
    }

    /// With no claim, the name is free again. Masters that keep no records yet will make one from the Node.
    pub fn record(&self, name: &str, claim: Option<&Claim>) -> Result<()> {
        let patch = json!({"data": {name: claim.map(ToString::to_string)}});
        let reply = self.request("PATCH", super::api::ONLY_METADATA, Some(&patch), PATH)?;
        if reply.status == 404 { Ok(()) } else { self.body_of(reply).map(drop) }
    }
}

/// What has to go on record for a node whose config has `ticket`. A node with no record and no Node joins by itself.
pub fn due(node: &Node, ticket: &str) -> Result<Option<Claim>, Refusal> {
    let Some(mut wanted) = Claim::parse(ticket) else { return Ok(None) };
    let refused = |why: &str| {
        let reason = format!("{why}, or let it join with `kubekiln remove --node {} --free-name`", node.name);
        Err(Refusal { kind: "name-taken", reason })
    };
    let known = match (&node.record, &node.registered) {
        (Some(Claim { owner: Owner::Removed, .. }), _) => {
            return refused("it was removed: take it out of the parameters");
        }
        (Some(Claim { owner: Owner::Config(config), .. }), _) if matches!(wanted.owner, Owner::Node(_)) => {
            return refused(&format!("a machine of the config `{config}` has a certificate for this name: rename it"));
        }
        (Some(record), _) => record.addresses.clone(),
        (None, Some(registered)) => registered.address().map(|address| address.to_string()),
        (None, None) => return Ok(None),
    };
    wanted.addresses = wanted.addresses.or(known);
    Ok(Some(wanted).filter(|wanted| node.record.as_ref() != Some(wanted)))
}

/// A plan's line. It leaves out what is the node's alone, so that like nodes share it.
pub fn step(claim: &Claim) -> String {
    let config = match &claim.owner {
        Owner::Config(name) => format!(" as a machine of the config {name}"),
        Owner::Node(_) | Owner::Adopted | Owner::Removed => String::new(),
    };
    let pool = claim.pool.as_ref().map_or("no pool".to_owned(), |pool| format!("the pool {pool}"));
    format!("put it on the masters' record{config}, in {pool}")
}
