//! The default of `oidc.groups_prefix`. With no prefix, whoever can name a group at the provider can grant `system:masters`.

use crate::document::{Node, Origin};
use crate::kubernetes::Version;
use crate::kubernetes::flags::accepts;
use crate::params::ROOT;

pub fn fill(tree: &mut Node) {
    let needs_it = |oidc: &&Node| oidc.get("groups_claim").is_some() && oidc.get("groups_prefix").is_none();
    let Some(mut oidc) = tree.get("oidc").filter(needs_it).cloned() else { return };
    // All masters must give a group the same name.
    if oldest_master(tree).is_some_and(|version| !accepts("apiserver", "oidc-groups-prefix", version.minor)) {
        return;
    }
    let how = ROOT.field("oidc").and_then(|oidc| oidc.shape.field("groups_prefix")?.shape.derived);
    oidc.insert("groups_prefix", Node::scalar("oidc:", Origin::Rule(how.unwrap_or_default())));
    // This keeps the place of the key `oidc`, which findings point at.
    if let Some(filled) = tree.with_children(|key, _, _| (key == "oidc").then(|| oidc.clone())) {
        *tree = filled;
    }
}

fn oldest_master(tree: &Node) -> Option<Version> {
    let version = |scope: &Node| scope.text_of("kube_version").and_then(Version::parse);
    let of_role = tree.get("roles").and_then(|roles| version(roles.get("master")?)).or_else(|| version(tree));
    let nodes = tree.get("nodes").into_iter().flat_map(Node::entries).map(|(_, entry)| &entry.node);
    let masters = nodes.filter(|node| node.text_of("role") == Some("master"));
    masters.filter_map(|master| version(master).or_else(|| of_role.clone())).min().or(of_role)
}
