//! The kubelet's flags that replace a field of its file.

use super::{STRUCT, empty_map};
use crate::checks::node::commands::Invocation;
use crate::document::{Node, Origin, Value};
use crate::go;
use crate::kubernetes::settings::Structs;
use crate::secret_scan::PLACEHOLDER;
use crate::source::Source;

/// Any other flag has its field's name, with dashes for capitals.
const RENAMED: [(&str, &str); 10] = [
    ("event-qps", "eventRecordQPS"),
    ("image-gc-high-threshold", "imageGCHighThresholdPercent"),
    ("image-gc-low-threshold", "imageGCLowThresholdPercent"),
    ("minimum-image-ttl-duration", "imageMinimumGCAge"),
    ("pod-manifest-path", "staticPodPath"),
    ("pod-max-pids", "podPidsLimit"),
    ("registry-qps", "registryPullQPS"),
    ("reserved-cpus", "reservedSystemCPUs"),
    ("rotate-server-certificates", "serverTLSBootstrap"),
    ("kube-api-content-type", "contentType"),
];
/// These set no field, and are on every command line. `feature-gates` adds to its field.
const NO_FIELD: [&str; 6] =
    ["config", "kubeconfig", "bootstrap-kubeconfig", "hostname-override", "node-ip", "feature-gates"];

/// Each field that a flag sets, with its value. The value's place is a source that is named after the flag.
pub fn overrides(invocation: &Invocation, structs: Structs) -> Vec<(&'static str, Node)> {
    let mut found = Vec::new();
    for name in invocation.flags.iter().map(|flag| flag.name.as_str()).filter(|name| !NO_FIELD.contains(name)) {
        let wanted =
            RENAMED.iter().find(|(flag, _)| *flag == name).map_or(name.replace('-', ""), |(_, key)| (*key).to_owned());
        let Some((key, type_name)) = structs.fields(STRUCT).find(|(key, _)| key.eq_ignore_ascii_case(&wanted)) else {
            continue;
        };
        let origin = Origin::File(Source::new(format!("--{name}"), "").span(0..0));
        // A value that does not parse has a finding of its own.
        let value = value(invocation, name, type_name, &origin).unwrap_or_else(|| Node::scalar(PLACEHOLDER, origin));
        found.push((key, value));
    }
    found
}

pub fn apply(overrides: Vec<(&str, Node)>, settings: &mut Node) {
    for (key, value) in overrides {
        settings.insert(key, value);
    }
}

fn value(invocation: &Invocation, name: &str, type_name: &str, origin: &Origin) -> Option<Node> {
    let text = |text: &str| Node { value: Value::Scalar { text: text.into(), plain: false }, origin: origin.clone() };
    let plain = |text: String| Node::scalar(&text, origin.clone());
    match type_name.trim_start_matches('*') {
        "bool" => Some(plain(invocation.switch(name)?.to_string())),
        "int32" | "int64" => Some(plain(invocation.integer(name)?.to_string())),
        "duration" => invocation.duration(name).and(invocation.value(name)).map(text),
        "text" => invocation.value(name).map(text),
        "[]text" => Some(Node::list(invocation.items(name)?.iter().map(|item| text(item)).collect(), origin.clone())),
        "{}text" => {
            let all = invocation.items(name)?.join(",");
            let is_threshold = matches!(name, "eviction-hard" | "eviction-soft");
            let mut map = empty_map(origin);
            for (key, value) in if is_threshold { go::thresholds(&all) } else { go::map(&all) }.ok()? {
                map.insert(key, text(value));
            }
            Some(map)
        }
        _ => None,
    }
}
