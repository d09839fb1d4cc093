//! A kubeconfig for a person.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use super::{Bundle, Key, Pair};

pub const ADMINISTRATORS: &str = "system:masters";

/// `tls` has the cluster's bundle, and the user's certificate.
pub fn document(cluster: &str, url: &str, user: &str, tls: Option<(&Bundle, &Pair)>) -> String {
    let mut server = json!({"server": url});
    let mut credentials = json!({});
    if let Some((bundle, leaf)) = tls {
        server["certificate-authority-data"] = STANDARD.encode(bundle.for_nodes(Key::Ca)).into();
        credentials["client-certificate-data"] = STANDARD.encode(&leaf.certificate).into();
        credentials["client-key-data"] = STANDARD.encode(&leaf.key).into();
    }
    let user = format!("{user}@{cluster}");
    crate::text::yaml::document(&json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": user,
        "contexts": [{"name": user, "context": {"cluster": cluster, "user": user}}],
        "clusters": [{"name": cluster, "cluster": server}],
        "users": [{"name": user, "user": credentials}],
    }))
}
