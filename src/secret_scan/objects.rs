//! The parts of Kubernetes objects that hold no secret, whatever their names suggest.

use std::ops::Range;

use super::names::names_a_secret_object;
use crate::document::{Node, parse_yaml};
use crate::source::Source;
use crate::text::secret_names::{is_among, is_secret_name};

/// Each holds labels, or selects by them.
const LABELS: &str =
    "labels matchLabels matchExpressions nodeSelector selector tolerations taints podLabels commonLabels";

/// Each refers to a Secret, or to one of its keys.
const REFERENCES: &str = "valueFrom envFrom imagePullSecrets secretKeySelector projected";

/// In order, and not overlapping. There are none in text that is no manifest.
pub fn public_parts(text: &str) -> Vec<Range<usize>> {
    let mut parts = Vec::new();
    if text.contains("apiVersion") {
        let documents = parse_yaml(&Source::new("", text)).unwrap_or_default().documents;
        documents.iter().for_each(|(document, _)| of_object(document, &mut parts));
    }
    // An alias repeats the place of its anchor.
    parts.sort_by_key(|part| part.start);
    parts.dedup();
    parts
}

fn of_object(object: &Node, parts: &mut Vec<Range<usize>>) {
    let Some((api, kind)) = object.text_of("apiVersion").zip(object.text_of("kind")) else { return };
    match kind {
        // Its schema only describes other objects.
        "CustomResourceDefinition" => add_all(object, parts),
        "ConfigMap" | "Secret" => {
            object.get("metadata").into_iter().for_each(|metadata| of_fields(metadata, api, parts))
        }
        _ if kind.ends_with("List") => object.items_of("items").iter().for_each(|item| of_object(item, parts)),
        _ => of_fields(object, api, parts),
    }
}

fn of_fields(node: &Node, api: &str, parts: &mut Vec<Range<usize>>) {
    node.items().iter().for_each(|item| of_fields(item, api, parts));
    for (key, entry) in node.entries() {
        let is_reference = is_among(key, REFERENCES) || key.ends_with("Ref") || key.ends_with("Refs");
        // Beside a Secret's name, a word such as `password` is one of its keys.
        let names_a_key = (key == "secretKey" && api.contains("external-secrets.io/"))
            || (node.get("secretName").is_some() && entry.node.text().is_some_and(is_secret_name));
        let names_an_object = entry.node.text().is_some_and(|value| names_a_secret_object(key, value));
        if is_among(key, LABELS) || is_reference || names_a_key || names_an_object {
            add_all(&entry.node, parts);
        } else {
            of_fields(&entry.node, api, parts);
        }
    }
}

/// Comments are left out, since one may hold a password.
fn add_all(node: &Node, parts: &mut Vec<Range<usize>>) {
    parts.extend(node.text().and(node.span()).map(|span| span.range.clone()));
    node.items().iter().for_each(|item| add_all(item, parts));
    node.entries().for_each(|(_, entry)| add_all(&entry.node, parts));
}
