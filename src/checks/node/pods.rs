//! Rules for static pods. The kubelet passes over a bad one with no more than a line in its log.

use std::collections::HashSet;

use super::Findings;
use super::commands::program_at;
use super::launchers::{container_words, image_tag};
use super::shared_rules::STATIC_POD;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::common_rules::{FLAG, REPEATED_KEY};
use crate::document::{Node, parse_yaml};
use crate::kubernetes::Version;
use crate::source::Source;

fn line(node: &Node) -> Option<usize> {
    node.span().map(|span| span.line())
}

fn refuse(findings: &mut Findings, node: &Node, message: &str, help: &str) {
    findings.add(STATIC_POD, line(node), Diagnostic::error(message).help(help));
}

/// Returns the pod's `spec`, if it has one.
pub fn check(findings: &mut Findings, text: &str) -> Option<Node> {
    let parsed = match parse_yaml(&Source::new("", text)) {
        Ok(parsed) => parsed,
        Err(error) => {
            findings.add(STATIC_POD, error.place.as_ref().map(|place| place.line()), *error);
            return None;
        }
    };
    for key in &parsed.repeated {
        findings.add(REPEATED_KEY, Some(key.again.line()), key.diagnostic());
    }
    let [(pod, _)] = parsed.documents.as_slice() else {
        let error = Diagnostic::error("a static pod's file holds exactly one document");
        findings.add(STATIC_POD, None, error.help("other manifests go in `addons.manifests`"));
        return None;
    };
    check_pod(findings, pod);
    pod.get("spec").cloned()
}

fn check_pod(findings: &mut Findings, pod: &Node) {
    if pod.text_of("kind") != Some("Pod") || pod.text_of("apiVersion") != Some("v1") {
        return refuse(
            findings,
            pod,
            "the kubelet runs only `kind: Pod` with `apiVersion: v1`",
            "other manifests go in `addons.manifests`",
        );
    }
    if pod.get("metadata").and_then(|metadata| metadata.text_of("name")).is_none() {
        refuse(findings, pod, "the pod has no `metadata.name`", "add one");
    }
    let Some(spec) = pod.get("spec").filter(|spec| !spec.items_of("containers").is_empty()) else {
        return refuse(findings, pod, "the pod has no `spec.containers`", "check the indentation");
    };
    for volume in
        spec.items_of("volumes").iter().filter(|volume| volume.get("secret").or(volume.get("configMap")).is_some())
    {
        refuse(findings, volume, "a static pod cannot use a Secret or a ConfigMap", "use a `hostPath`");
    }
    for container in spec.items_of("containers").iter().chain(spec.items_of("initContainers")) {
        check_container(findings, container, spec);
    }
}

fn check_container(findings: &mut Findings, container: &Node, spec: &Node) {
    for key in ["name", "image"].into_iter().filter(|key| container.text_of(key).is_none_or(str::is_empty)) {
        refuse(findings, container, &format!("a container has no `{key}`"), "add it");
    }
    let mut targets = HashSet::new();
    for mount in container.items_of("volumeMounts") {
        if !spec.items_of("volumes").iter().any(|volume| volume.text_of("name") == mount.text_of("name")) {
            refuse(findings, mount, "this mount names no volume of the pod", "add the volume to `spec.volumes`");
        }
        if !targets.insert(mount.text_of("mountPath")) {
            refuse(findings, mount, "two volumes are mounted at one path", "keep one");
        }
    }
    let words: Vec<&Node> = container.items_of("command").iter().chain(container.items_of("args")).collect();
    let values = container.items_of("env").iter().filter_map(|variable| variable.get("value"));
    for value in words.iter().copied().chain(values).filter(|value| !value.to_json().is_string()) {
        refuse(findings, value, "this value must be a string", "quote it");
    }
    if Version::parse(image_tag(container)).is_some_and(|version| version.has_long_hyperkube_names()) {
        check_hyperkube_name(findings, container);
    }
}

fn check_hyperkube_name(findings: &mut Findings, container: &Node) {
    if !container.items_of("command").first().and_then(Node::text).is_some_and(|first| first.ends_with("hyperkube")) {
        return;
    }
    let words = container_words(container);
    if let (Some((program, 2)), [_, name, ..]) = (program_at(&words), words.as_slice())
        && name.text != program.name()
    {
        let error = Diagnostic::error(format!("hyperkube has no `{}` from v1.15", name.text));
        findings.add(FLAG, Some(name.line), error.help(format!("write `{program}`")));
    }
}
