//! The parameters that follow from others when nobody sets them.

use ipnet::IpNet;

use crate::document::{Entries, Node, Origin};
use crate::kubernetes::{Generation, Version};
use crate::params::ROOT;

pub fn fill(tree: &mut Node) {
    let version = tree.text_of("kube_version").and_then(Version::parse);
    let is_old = version.as_ref().is_some_and(|version| version.generation() == Some(Generation::Classic));
    derive(tree, "os", |_| Some(if is_old { "container-linux" } else { "flatcar" }));
    let os = tree.text_of("os").unwrap_or_default().to_owned();
    let is_classic = os == "container-linux";

    derive(tree, "format", |_| Some(if is_classic { "cloud-config" } else { "ignition" }));
    derive(tree, "certificates", |tree| {
        Some(if tree.get("magnum_url").is_some() || tree.text_of("format") == Some("magnum") {
            "magnum"
        } else {
            "local"
        })
    });
    derive(tree, "host_certs_path", |_| {
        Some(if os == "fedora-coreos" { "/etc/pki" } else { "/usr/share/ca-certificates" })
    });
    derive(tree, "server_image", |_| Some(if is_classic { "CoreOS" } else { &os }));
    derive(tree, "hyperkube_image_repo", |tree| {
        let upstream = if version.as_ref()?.is_coreos_build() { "quay.io/coreos" } else { "registry.k8s.io" };
        is_classic.then(|| format!("{}/hyperkube", tree.text_of("image_repository").unwrap_or(upstream)))
    });
    derive(tree, "api_address", |tree| match nodes_of(tree, "master").as_slice() {
        [master] => master.items_of("ip").first()?.text().map(str::to_owned),
        _ => None,
    });
    derive(tree, "api_public_address", |tree| tree.text_of("api_address").map(str::to_owned));
    derive(tree, "dns_service_ip", |tree| {
        let given = tree.items_of("service_cidr").first().and_then(Node::text);
        let range: IpNet = given.or(ROOT.field("service_cidr")?.shape.default)?.parse().ok()?;
        let is_off = tree.get("addons").and_then(|addons| addons.text_of("dns")) == Some("false");
        crate::params::nth_address(range, 10).filter(|_| !is_off)
    });
    let is_hardened = tree.text_of("hardening") == Some("cis") && !is_classic;
    derive(tree, "kubelet_serving_certificates", |_| Some(is_hardened));
    if is_hardened && tree.get("audit").is_none() {
        tree.insert("audit", Node::map(Entries::new(), Origin::Rule("on with `hardening: cis`")));
    }
    for (key, role) in [("number_of_masters", "master"), ("number_of_minions", "minion")] {
        derive(tree, key, |tree| Some(nodes_of(tree, role).len().max(1)));
    }
}

fn derive<T: ToString>(tree: &mut Node, key: &str, rule: impl FnOnce(&Node) -> Option<T>) {
    let how = ROOT.field(key).and_then(|field| field.shape.derived).unwrap_or_default();
    if let Some(value) = tree.get(key).is_none().then(|| rule(tree)).flatten() {
        tree.insert(key, Node::scalar(&value.to_string(), Origin::Rule(how)));
    }
}

fn nodes_of<'t>(tree: &'t Node, role: &str) -> Vec<&'t Node> {
    let nodes = tree.get("nodes").into_iter().flat_map(Node::entries);
    let has_role = |node: &&Node| node.text_of("role").or(node.get("pool").map(|_| "minion")) == Some(role);
    nodes.map(|(_, entry)| &entry.node).filter(has_role).collect()
}
