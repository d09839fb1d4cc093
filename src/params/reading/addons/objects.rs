//! What the API would refuse in one object of an add-on.

use super::Entry;
use super::schema::{self, Route};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::common_rules::ADDON;
use crate::document::Node;
use crate::kubernetes::apis;
use crate::params::declared::addons::Apply;

const KIB: usize = 1024;
/// Client-side apply keeps a copy of the object in an annotation.
const ANNOTATION_BYTES: usize = 256 * KIB;
const DATA_BYTES: usize = 1024 * KIB;
/// The largest request that etcd takes by default.
const OBJECT_BYTES: usize = 1536 * KIB;
const FIRST_WITH_SERVER_SIDE_APPLY: u32 = 16;
const ONLY_FOR_KUSTOMIZE: &str = "config.kubernetes.io/local-config";

/// The items of a `List`, or else the document itself.
pub fn of(document: &Node) -> &[Node] {
    let is_list =
        document.text_of("kind").is_some_and(|kind| kind.ends_with("List")) && document.get("items").is_some();
    if is_list { document.items_of("items") } else { std::slice::from_ref(document) }
}

pub fn name_of(object: &Node) -> Option<&str> {
    object.get("metadata")?.text_of("name").filter(|name| !name.is_empty() && !name.contains(char::is_control))
}

pub fn container_images(node: &Node, images: &mut Vec<String>) {
    let containers = node.items_of("containers").iter().chain(node.items_of("initContainers"));
    images.extend(containers.filter_map(|container| container.text_of("image")).map(str::to_owned));
    node.items()
        .iter()
        .chain(node.entries().map(|(_, entry)| &entry.node))
        .for_each(|child| container_images(child, images));
}

pub fn faults(object: &Node, entry: Entry, route: Route) -> Vec<Diagnostic> {
    if object.as_map().is_none() {
        object.hide();
        let error = Diagnostic::error(format!("a manifest must be a map, not {}", object.kind_name()));
        return vec![error.at(object.span()).help("separate objects with `---`, or put them in a `kind: List`")];
    }
    let parts = [
        ("apiVersion", object.text_of("apiVersion")),
        ("kind", object.text_of("kind")),
        ("metadata.name", name_of(object)),
    ];
    let lacks = |(part, _): (&str, _)| {
        let error = Diagnostic::error(format!("this document has no `{part}`")).at(object.span());
        error.help("`apply` needs `apiVersion`, `kind` and `metadata.name` in every object")
    };
    let mut faults: Vec<Diagnostic> = parts.into_iter().filter(|(_, value)| value.is_none()).map(lacks).collect();
    faults.extend(unserved(object, entry.api.minor));
    faults.extend(encrypted(object).map(|fault| fault.rule(ADDON)));
    let annotations = object.get("metadata").and_then(|metadata| metadata.get("annotations"));
    let is_dropped = route != Route::Direct && annotations.is_some_and(|all| all.get(ONLY_FOR_KUSTOMIZE).is_some());
    let of_shape = (faults.is_empty() && !is_dropped).then(|| schema::faults(object, entry.api.minor, route));
    let others = of_shape.into_iter().flatten().chain(oversized(object, entry)).chain(exported(object));
    faults.extend(others.map(|fault| fault.rule(ADDON)));
    faults
}

fn unserved(object: &Node, minor: u32) -> Option<Diagnostic> {
    let api_version = object.text_of("apiVersion")?;
    let kind = object.text_of("kind")?;
    let refusal = |reason: String| {
        let error = Diagnostic::error(format!("v1.{minor} does not serve {kind} in {api_version}: {reason}"));
        error.at(object.place(&["apiVersion"]))
    };
    if let Some(first) = apis::arrival(api_version, kind).filter(|first| minor < *first) {
        let help = format!("use a release of the add-on that is made for v1.{minor}");
        return Some(refusal(format!("it came with v1.{first}")).help(help));
    }
    let removal = apis::removal(api_version, kind, minor)?;
    let help = removal
        .successor
        .map_or("this kind has no successor".to_owned(), |successor| format!("use `apiVersion: {successor}`"));
    Some(refusal(format!("it was removed in v1.{}", removal.minor)).help(help))
}

fn encrypted(object: &Node) -> Option<Diagnostic> {
    object.get("sops")?.get("mac")?;
    let error = Diagnostic::error("this object is encrypted with SOPS, and the masters cannot decrypt it");
    Some(error.at(object.key_place(&["sops"])).help("decrypt it before you render, or leave it to your GitOps tool"))
}

fn oversized(object: &Node, entry: Entry) -> Option<Diagnostic> {
    let kind = object.text_of("kind")?;
    let bytes = |key: &str| -> usize {
        let values = object.get(key).into_iter().flat_map(Node::entries);
        values.filter_map(|(_, value)| value.node.text()).map(str::len).sum()
    };
    let data = match kind {
        "ConfigMap" => bytes("data") + bytes("binaryData") / 4 * 3,
        "Secret" => bytes("stringData") + bytes("data") / 4 * 3,
        _ => 0,
    };
    let whole = object.to_json().to_string().len();
    let is_client_side = entry.api.minor < FIRST_WITH_SERVER_SIDE_APPLY && entry.given.apply == Apply::Always;
    let (size, limit, whose, help) = if data > DATA_BYTES {
        (data, DATA_BYTES, "the API's", "split it")
    } else if data == 0 && whole > OBJECT_BYTES && !entry.api.has_own_size_limit {
        (whole, OBJECT_BYTES, "etcd's", "split it, or raise `max-request-bytes` in `extra_args.etcd`")
    } else if whole > ANNOTATION_BYTES && is_client_side {
        (whole, ANNOTATION_BYTES, "client-side apply's", "give the add-on `apply: once`, or use v1.16 or later")
    } else {
        return None;
    };
    let error = Diagnostic::error(format!("this {kind} has {size} bytes, over {whose} limit of {limit}"));
    Some(error.at(object.place(&["kind"])).help(help))
}

fn exported(object: &Node) -> Option<Diagnostic> {
    let metadata = object.get("metadata")?;
    let is_set = |key: &&str| metadata.text_of(key).is_some_and(|text| !text.is_empty());
    let key = ["resourceVersion", "uid"].into_iter().find(is_set)?;
    let warning = Diagnostic::warning(format!("`{key}` belongs to the cluster that this object was copied from"));
    Some(warning.at(metadata.key_place(&[key])).help("remove it, or the API may refuse the object"))
}
