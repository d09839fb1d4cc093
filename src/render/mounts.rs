//! Gives a rendered pod the mounts that it lacks.
//!
//! This works on the template's output, so that it also holds for an override, and never repeats a mount that one has.

use serde_json::{Value, json};

use crate::components::derived::{Mount, RenderedPod, innermost};
use crate::components::model::Volume;
use crate::document::{Node, parse_yaml};
use crate::resolve::Resolver;
use crate::source::Source;
use crate::text::{escape, joined, yaml};

const LONGEST_NAME: usize = 50;

/// Text that holds no pod comes back as it is. The linter says what is wrong with it.
pub fn completed(text: String, wanted: &[Volume], resolver: &Resolver) -> String {
    let parsed = (!wanted.is_empty()).then(|| parse_yaml(&Source::new("", text.as_str())).ok()).flatten();
    let documents: Vec<&Node> = parsed.iter().flat_map(|parsed| &parsed.documents).map(|(root, _)| root).collect();
    let Some(pod) = RenderedPod::find(documents.iter().copied()) else { return text };
    let missing = missing(wanted, &pod, resolver);
    if missing.is_empty() {
        return text;
    }
    with_lines(&text, pod.spec, pod.container, &missing).unwrap_or_else(|| {
        let mut documents: Vec<Value> = documents.iter().map(|document| document.to_json()).collect();
        add_data(pod.keys.iter().fold(&mut documents[pod.document], |value, key| &mut value[*key]), &missing);
        joined(documents.iter().map(yaml::document), "---\n")
    })
}

/// Whether a built-in template's output has every wanted mount. Those templates write one mount on a line, so this
/// spares most pods a second parse.
pub fn are_all_in(text: &str, wanted: &[Volume], resolver: &Resolver) -> bool {
    let mount = |line: &str| {
        let path = line.split_once(", mountPath: ")?.1.split([',', '}']).next()?.trim_matches('"');
        Some(Mount {
            path: resolver.with_given_paths(path),
            on_host: None,
            is_writable: !line.contains("readOnly: true"),
        })
    };
    let has_one_list = text.matches("volumeMounts:").count() == 1;
    let mounts: Vec<Mount> = text.lines().filter_map(mount).collect();
    has_one_list && wanted.iter().all(|volume| is_served(volume, &mounts, resolver))
}

fn is_served(volume: &Volume, mounts: &[Mount], resolver: &Resolver) -> bool {
    let needed = resolver.with_given_paths(&volume.needed);
    innermost(mounts, &needed).is_some_and(|mount| mount.is_writable || !volume.is_writable)
}

/// The volumes to add, each with a name that is valid and free.
fn missing(wanted: &[Volume], pod: &RenderedPod, resolver: &Resolver) -> Vec<Volume> {
    let mut mounts = pod.mounts(resolver);
    let volumes = pod.spec.items_of("volumes").iter();
    let mut names: Vec<String> = volumes.filter_map(|volume| volume.text_of("name")).map(str::to_owned).collect();
    let mut missing = Vec::new();
    for volume in wanted {
        let path = resolver.with_given_paths(&volume.path);
        if is_served(volume, &mounts, resolver) || mounts.iter().any(|mount| mount.path == path) {
            continue;
        }
        let name = free_name(&volume.name, &names);
        names.push(name.clone());
        mounts.push(Mount { path, on_host: None, is_writable: volume.is_writable });
        missing.push(Volume { name, ..volume.clone() });
    }
    missing
}

fn free_name(wish: &str, taken: &[String]) -> String {
    let words = wish.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name: String = joined(words, "-").to_ascii_lowercase().chars().take(LONGEST_NAME).collect();
    let name = name.trim_end_matches('-');
    // YAML would take a name such as `on` or `12` for something other than text.
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic()) && !yaml::changes_type(name);
    let name = if is_plain { name.to_owned() } else { format!("host-{name}").trim_end_matches('-').to_owned() };
    let numbered = (2..).map(|number| format!("{name}-{number}"));
    [name.clone()].into_iter().chain(numbered).find(|name| !taken.contains(name)).unwrap_or_default()
}

/// Adds a line for each volume to the two lists, if both are written in block style.
fn with_lines(text: &str, spec: &Node, container: &Node, missing: &[Volume]) -> Option<String> {
    let path = |volume: &Volume| {
        let is_plain = volume.path.starts_with('/')
            && volume.path.chars().all(|c| c.is_ascii_alphanumeric() || "/.-_".contains(c))
            && !volume.is_configurable;
        if is_plain { volume.path.clone() } else { escape::yaml(&volume.path) }
    };
    let mounts = missing.iter().map(|volume| {
        let access = if volume.is_writable { "" } else { ", readOnly: true" };
        format!("{{name: {}, mountPath: {}{access}}}", volume.name, path(volume))
    });
    let volumes = missing.iter().map(|volume| {
        let kind = volume.kind.map(|kind| format!(", type: {kind}")).unwrap_or_default();
        format!("{{name: {}, hostPath: {{path: {}{kind}}}}}", volume.name, path(volume))
    });
    let line_of = |node: &Node, key: &str| Some(node.as_map()?.get(key)?.key.span()?.line() - 1);
    let mut lists: [(usize, Vec<String>); 2] =
        [(line_of(container, "volumeMounts")?, mounts.collect()), (line_of(spec, "volumes")?, volumes.collect())];
    // The later list goes first, so that the other's line stays where it is.
    lists.sort_by_key(|(line, _)| std::cmp::Reverse(*line));
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    for (key_line, items) in lists {
        append_items(&mut lines, key_line, &items)?;
    }
    Some(lines.join("\n") + "\n")
}

fn append_items(lines: &mut Vec<String>, key_line: usize, items: &[String]) -> Option<()> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let key = lines.get(key_line).filter(|line| ["volumeMounts:", "volumes:"].contains(&line.trim()))?;
    let below = lines.iter().enumerate().skip(key_line + 1);
    let content = below.filter(|(_, line)| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
    let is_item = |line: &str| line.trim_start().starts_with("- ") || line.trim() == "-";
    let list: Vec<(usize, &String)> = content
        .take_while(|(_, line)| indent(line) > indent(key) || (indent(line) == indent(key) && is_item(line)))
        .collect();
    let margin = match list.first() {
        Some((_, first)) => is_item(first).then(|| indent(first))?,
        None => indent(key),
    };
    let end = list.last().map_or(key_line, |(index, _)| *index) + 1;
    lines.splice(end..end, items.iter().map(|item| format!("{}- {item}", " ".repeat(margin))));
    Some(())
}

fn add_data(spec: &mut Value, missing: &[Volume]) {
    let push = |list: &mut Value, item: Value| match list.as_array_mut() {
        Some(items) => items.push(item),
        None => *list = json!([item]),
    };
    for volume in missing {
        let mount = json!({"name": volume.name, "mountPath": volume.path, "readOnly": !volume.is_writable});
        push(&mut spec["containers"][0]["volumeMounts"], mount);
        let mut host_path = json!({"path": volume.path});
        if let Some(kind) = volume.kind {
            host_path["type"] = kind.into();
        }
        push(&mut spec["volumes"], json!({"name": volume.name, "hostPath": host_path}));
    }
}
