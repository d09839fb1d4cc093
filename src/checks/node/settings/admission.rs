//! The admission plugins' settings: Pod Security, and the limits on events.

use super::field::{Field, UNLIMITED, refuse_repeats};
use super::reader::FieldReader;
use super::schema::Decoder;
use super::{Check, names};
use crate::diagnostic::closest;
use crate::document::Node;

const STRICT_FROM: u32 = 31;
const PLUGINS: [(&str, Check); 2] = [("PodSecurity", pod_security), ("EventRateLimit", event_rate_limit)];
/// The API server also takes a file with no `kind` that has one of these keys.
const OLD_FORMS: [&str; 2] = ["imagePolicy", "podNodeSelectorPluginConfig"];

pub fn check(root: &Field, reader: &FieldReader) {
    let is_old_form = OLD_FORMS.iter().any(|key| root.get(key).is_given());
    if is_old_form || !reader.decode(root, "AdmissionConfiguration", reader.strict_from(STRICT_FROM)) {
        return;
    }
    let entries = root.get("plugins").items();
    for (plugin, check) in PLUGINS.into_iter().filter(|(plugin, _)| is_enabled(plugin, reader)) {
        // Only the first entry of a name counts.
        let entry = entries.iter().find(|entry| entry.get("name").text() == Some(plugin));
        match entry.map(|entry| (entry.get("configuration"), entry.get("path"))) {
            Some((inline, _)) if inline.is_given() => check(&inline, reader),
            Some((_, path)) if path.is_set() => {
                if let Some(document) = path.text().and_then(|path| reader.read(&beside_main(path, reader))) {
                    check(&root.other_root(&document), reader);
                }
            }
            _ if plugin == "EventRateLimit" => {
                root.get("plugins").refuse("has no limits for the plugin EventRateLimit", "add them, or disable it");
            }
            _ => {}
        }
    }
    for name in entries.iter().map(|entry| entry.get("name")) {
        let meant = name.text().and_then(|text| closest(text, PLUGINS.map(|(plugin, _)| plugin)));
        if let Some(meant) = meant.filter(|meant| name.text() != Some(meant)) {
            name.warn("names no plugin, so the entry is ignored", format!("did you mean `{meant}`?"));
        }
    }
}

/// The settings of a plugin that is off are never read.
fn is_enabled(plugin: &str, reader: &FieldReader) -> bool {
    let lists = |flag| reader.invocation.items(flag).is_some_and(|names| names.iter().any(|name| name == plugin));
    lists("enable-admission-plugins") || plugin == "PodSecurity" && !lists("disable-admission-plugins")
}

fn beside_main(path: &str, reader: &FieldReader) -> String {
    let main = reader.invocation.value("admission-control-config-file").unwrap_or_default();
    match main.rsplit_once('/') {
        Some((folder, _)) if !path.starts_with('/') => format!("{folder}/{}", path.trim_start_matches("./")),
        _ => path.to_owned(),
    }
}

fn pod_security(root: &Field, reader: &FieldReader) {
    // An empty file means the defaults.
    if root.node.is_some_and(Node::is_null) || !reader.decode(root, "PodSecurityConfiguration", Decoder::Strict) {
        return;
    }
    let is_version = |text: &str| {
        let is_minor = |minor: &str| minor.parse::<u32>().is_ok_and(|number| number.to_string() == minor);
        text == "latest" || text.strip_prefix("v1.").is_some_and(is_minor)
    };
    let defaults = root.get("defaults");
    for mode in ["enforce", "audit", "warn"] {
        defaults.get(mode).choose(&["privileged", "baseline", "restricted"]);
        defaults.get(&format!("{mode}-version")).expect("a version", "write `latest`, or like `v1.34`", is_version);
    }
    for (kind, exempt) in root.get("exemptions").entries() {
        for name in exempt.items() {
            match kind {
                "namespaces" => names::dns_label(name.require()),
                "runtimeClasses" => names::subdomain(name.require()),
                _ => drop(name.require()),
            }
        }
        refuse_repeats(exempt.items());
    }
}

fn event_rate_limit(root: &Field, reader: &FieldReader) {
    if !reader.decode(root, "Configuration", Decoder::Lenient) {
        return;
    }
    for limit in root.get("limits").require().items() {
        limit.get("type").require().choose(&["Server", "Namespace", "User", "SourceAndObject"]);
        limit.get("qps").require().within(1..=UNLIMITED);
        limit.get("burst").require().within(1..=UNLIMITED);
        if limit.get("type").text() != Some("Server") {
            limit.get("cacheSize").within(0..=UNLIMITED);
        }
    }
}
