//! Numbers and switches in another program's settings, which YAML can spell in many ways.
//!
//! Only the field's type tells whether `1.30` is a number or text.

use crate::document::Node;
use crate::go::Scalar;
use crate::kubernetes::NEWEST_KNOWN_MINOR;
use crate::kubernetes::settings::{KUBELET, Structs};

/// The parameter `name`, with each such value as JSON spells it.
pub fn spelt_plainly(name: &str, settings: &Node) -> Node {
    let changed = match name {
        "kubelet_config" => respelt(settings, KUBELET, Structs::of_kubernetes(NEWEST_KNOWN_MINOR)),
        "containerd_config" => respelt(settings, "config", Structs::of_containerd(1)),
        _ => None,
    };
    changed.unwrap_or_else(|| settings.clone())
}

/// `None` if nothing changes.
fn respelt(node: &Node, type_name: &str, structs: Structs) -> Option<Node> {
    let type_name = type_name.trim_start_matches('*');
    let is_number = ["int", "uint", "float"].iter().any(|start| type_name.starts_with(start));
    let text = match Scalar::of(node) {
        Some(Scalar::Switch(switch)) if type_name == "bool" => switch.to_string(),
        // Tools disagree on whether a leading zero means octal.
        Some(Scalar::Integer(_)) if node.text()?.trim_start_matches(['+', '-']).starts_with('0') => return None,
        Some(Scalar::Integer(integer)) if is_number => integer.to_string(),
        Some(Scalar::Float(float)) if is_number => serde_json::Number::from_f64(float)?.to_string(),
        Some(_) => return None,
        None => {
            let of_all = type_name.strip_prefix("[]").or(type_name.strip_prefix("{}"));
            return node.with_children(|key, _, child| {
                respelt(child, of_all.or_else(|| structs.type_of(type_name, key))?, structs)
            });
        }
    };
    (node.text() != Some(&text)).then(|| Node::scalar(&text, node.origin.clone()))
}
