//! The parameters that follow from others when nobody sets them.

use ipnet::IpNet;
use strum::VariantNames;

use crate::document::{Entries, Node, Origin};
use crate::kubernetes::{Generation, Version};
use crate::layout::{ETCD_DATA, ETCD_VOLUME};
use crate::params::{Payload, ROOT};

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
    derive(tree, "kubelet_serving_certificates", |tree| {
        // kubeadm's kubelets sign their own, unless its masters verify them.
        let flags_of_kubeadm = tree.get("kubeadm").and_then(|kubeadm| kubeadm.get("flags"));
        let has_unverified = flags_of_kubeadm.is_some_and(|flags| flags.get("kubelet-certificate-authority").is_none());
        let is_plain = tree.text_of("tls_disabled") == Some("true");
        Some(is_hardened || !(is_classic || is_plain || has_unverified || has_own_serving(tree)))
    });
    if is_hardened && tree.get("audit").is_none() {
        tree.insert("audit", Node::map(Entries::default(), Origin::Rule("on with `hardening: cis`")));
    }
    let format = tree.text_of("format").unwrap_or_default().to_owned();
    // In a stack, each pool has a count of its own.
    let is_counted = |node: &&Node| node.get("pool").is_none() || !["heat", "magnum"].contains(&format.as_str());
    for (key, role) in [("number_of_masters", "master"), ("number_of_minions", "minion")] {
        derive(tree, key, |tree| Some(nodes_of(tree, role).into_iter().filter(is_counted).count().max(1)));
    }
    derive(tree, "nodes_affinity_policy", |tree| {
        Some(if tree.text_of("anti_affinity") == Some("true") { "soft-anti-affinity" } else { "none" })
    });
    // A tree or a script may be that of a stack's server. Plain user data is for a machine that no stack makes.
    if !Payload::VARIANTS.contains(&format.as_str()) {
        mount_etcd_volume(tree);
    }
}

/// Whether any role, pool or node has its kubelet's serving certificate in a way of its own, which kubekiln's would break.
fn has_own_serving(tree: &Node) -> bool {
    const FLAGS: [&str; 3] = ["tls-cert-file", "rotate-server-certificates", "config"];
    const FIELDS: [&str; 2] = ["tlsCertFile", "serverTLSBootstrap"];
    let has = |map: Option<&Node>, keys: &[&str]| {
        map.into_iter().flat_map(Node::entries).any(|(key, _)| keys.contains(&key.replace('_', "-").as_str()))
    };
    let groups = ["roles", "pools", "nodes"].into_iter().filter_map(|key| tree.get(key)).flat_map(Node::entries);
    groups.map(|(_, entry)| &entry.node).chain([tree]).any(|scope| {
        has(scope.get("extra_args").and_then(|flags| flags.get("kubelet")), &FLAGS)
            || has(scope.get("kubelet_config"), &FIELDS)
    })
}

/// Adds the volume to the masters' `mounts`, below whatever the user says of that mount.
fn mount_etcd_volume(tree: &mut Node) {
    if tree.text_of("etcd_volume_size").is_none_or(|size| size == "0") {
        return;
    }
    let scopes = [tree.get("roles").and_then(|roles| roles.get("master")), Some(&*tree)];
    let flag = scopes.iter().flatten().find_map(|scope| scope.get("extra_args")?.get("etcd")?.get("data-dir"));
    let folder = flag.and_then(|flag| flag.items().last().unwrap_or(flag).text()).unwrap_or(ETCD_DATA);
    let path = ["roles", "master", "mounts", folder.trim_end_matches('/'), "device"];
    let origin = Origin::Rule("the volume of `etcd_volume_size`");
    *tree = with_default(Some(tree), &path, &Node::scalar(ETCD_VOLUME, origin));
}

/// `node` with `value` at `path`, unless it has something there.
fn with_default(node: Option<&Node>, path: &[&str], value: &Node) -> Node {
    let Some((key, rest)) = path.split_first() else { return node.unwrap_or(value).clone() };
    let mut map = node.cloned().unwrap_or_else(|| Node::map(Entries::default(), value.origin.clone()));
    let inner = with_default(map.get(key), rest, value);
    match map.with_children(|name, _, _| (name == *key).then(|| inner.clone())) {
        Some(changed) => map = changed,
        None => map.insert(key, inner),
    }
    map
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
