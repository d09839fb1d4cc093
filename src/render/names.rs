//! Finds misspelt names in an override. Tera takes an undefined name in a condition for false.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;
use std::sync::LazyLock;

use regex_lite::{Match, Regex};
use serde_json::Value;

use crate::diagnostic::{Diagnostic, suggest};
use crate::source::Source;

/// Comments and raw blocks come first, so that tags inside them are passed over.
static TAG: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?s)\{#.*?#\}|\{%-?\s*raw\s*-?%\}.*?\{%-?\s*endraw\s*-?%\}|\{\{(.*?)\}\}|\{%(.*?)%\}").ok()
});
/// Strings come first, for the same reason.
static PATH: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#""(?:[^"\\]|\\.)*"|'[^']*'|`[^`]*`|([A-Za-z_]\w*(?:\??(?:\.\w+|\[\d+\]|\["[^"]*"\]|\['[^']*'\]))*)"#)
        .ok()
});
static KEY: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r#""[^"]*"|'[^']*'|\w+"#).ok());
/// The keyword, the one or two names that it binds, and their value if that is a plain path.
static BINDING: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"\b(for|set|set_global)\s+(\w+)(?:\s*,\s*(\w+))?(?:\s*(?:in\s|=)\s*([\w.]+)\s*-?$)?").ok()
});

/// The view that names are checked against. Parts whose keys vary, such as `item`, accept any name.
pub fn checkable(mut view: Value) -> Value {
    for (root, map) in
        [("machine", "sysctls"), ("params", "checksums"), ("params", "cloud_config"), ("secrets", "registry_logins")]
    {
        view[root][map] = Value::Null;
    }
    view["machine"]["env"].as_object_mut().into_iter().flatten().for_each(|(_, variables)| *variables = Value::Null);
    // Where `item` has fields, it is a link or a registry.
    view["item"] = view["node"]["links"][0].clone();
    let registry = view["machine"]["registries"][0].clone();
    crate::text::overlay_json(&mut view["item"], &registry);
    // Or it has the settings of the audit policy, of Pod Security or of the approver.
    for name in ["api_version", "levels", "version", "exemptions", "masters", "kubelet_ports", "has_provider"] {
        view["item"][name] = Value::Null;
    }
    view["item"]["needs_no_client_flag"] = Value::Null;
    // Or those of a disk, of swap or of the reboot lock.
    let of_disks = ["folder", "above", "device", "format", "options", "unit", "needed_by", "etcd", "given"];
    let others = ["file", "size", "etcd_ca", "etcd_client", "api_client", "port", "window_start"];
    for name in of_disks.into_iter().chain(others) {
        view["item"][name] = Value::Null;
    }
    // Or those of etcd's backup.
    for name in ["every", "keep", "hook", "variables", "max_disk_percent", "has_hook", "restores"] {
        view["item"][name] = Value::Null;
    }
    view
}

fn tags(text: &str) -> impl Iterator<Item = Match<'_>> {
    TAG.iter().flat_map(|pattern| pattern.captures_iter(text)).filter_map(|tag| tag.get(1).or(tag.get(2)))
}

fn keys_of(path: &str) -> Vec<&str> {
    KEY.iter().flat_map(|pattern| pattern.find_iter(path)).map(|key| key.as_str().trim_matches(['"', '\''])).collect()
}

/// The names that a template has bound so far, innermost last, each with its value where that is known.
#[derive(Default)]
struct Locals<'a> {
    names: Vec<(&'a str, Option<&'a Value>)>,
    /// How many names were bound when each open loop began.
    loops: Vec<usize>,
}

impl<'a> Locals<'a> {
    fn get(&self, name: &str) -> Option<Option<&'a Value>> {
        self.names.iter().rfind(|(bound, _)| *bound == name).map(|(_, value)| *value)
    }

    fn take_in(&mut self, tag: &'a str, view: &'a Value) {
        let tag = tag.trim_matches(|c: char| c == '-' || c.is_whitespace());
        if tag == "endfor" {
            self.names.truncate(self.loops.pop().unwrap_or(usize::MAX));
        }
        let binding = BINDING.as_ref().and_then(|pattern| pattern.captures(tag));
        let Some(binding) = binding.filter(|binding| tag.starts_with(&binding[0])) else { return };
        let keys = binding.get(4).map(|path| keys_of(path.as_str())).unwrap_or_default();
        let value = keys
            .split_first()
            .and_then(|(root, rest)| follow(self.get(root).unwrap_or(view.get(root))?, rest).ok().flatten());
        let value = if &binding[1] == "for" {
            self.loops.push(self.names.len());
            value.and_then(|list| list.get(0))
        } else {
            value
        };
        self.names.extend([2, 3].into_iter().filter_map(|group| Some((binding.get(group)?.as_str(), value))));
    }
}

/// `view` holds every name that the override `name` may use.
pub fn misspelt(
    source: &Rc<Source>,
    free: &HashSet<String>,
    overrides: &BTreeMap<String, Rc<Source>>,
    view: &Value,
) -> Vec<Diagnostic> {
    let (Some(paths), Some(bindings)) = (&*PATH, &*BINDING) else { return Vec::new() };
    // A template may use what one that includes it has bound.
    let includers = overrides.values().filter(|other| !Rc::ptr_eq(other, source) && other.text.contains("include"));
    let inherited: Vec<&str> = includers
        .flat_map(|other| tags(&other.text))
        .flat_map(|tag| bindings.captures_iter(tag.as_str()))
        .flat_map(|binding| [2, 3].map(|group| binding.get(group).map_or("", |name| name.as_str())))
        .collect();
    let mut locals = Locals::default();
    let mut found = Vec::new();
    for tag in tags(&source.text) {
        for path in paths.captures_iter(tag.as_str()).filter_map(|path| path.get(1)) {
            let before = tag.as_str()[..path.start()].trim_end();
            let after = tag.as_str()[path.end()..].trim_start();
            let keys = keys_of(path.as_str());
            let is_name = (!before.ends_with('.') || before.ends_with("..."))
                && !before.ends_with('|')
                && !after.starts_with('(');
            let is_assigned = after.starts_with('=') && !after.starts_with("==");
            if !is_name
                || is_assigned
                || keys[0] == "__tera_context"
                || may_be_absent(path.as_str(), after, &source.text)
            {
                continue;
            }
            let outcome = match locals.get(keys[0]) {
                Some(Some(value)) => follow(value, &keys[1..]),
                None if view.get(keys[0]).is_some() && free.contains(keys[0]) => follow(view, &keys),
                None if free.contains(keys[0]) && !inherited.contains(&keys[0]) => {
                    let roots = view.as_object().into_iter().flatten().map(|(root, _)| root.as_str());
                    let known = roots.chain(locals.names.iter().map(|(name, _)| *name));
                    Err((keys[0].to_owned(), suggest(keys[0], known)))
                }
                _ => continue,
            };
            if let Err((key, help)) = outcome {
                let place = source.span(tag.start() + path.start()..tag.start() + path.end());
                let within = if keys.len() > 1 { format!(" in `{}`", path.as_str()) } else { String::new() };
                found.push(Diagnostic::error(format!("templates have no `{key}`{within}")).at(&place).help(help));
            }
        }
        locals.take_in(tag.as_str(), view);
    }
    found
}

/// A missing name is accepted only under `params.vars`, and only if the template tests for it or gives a default.
fn may_be_absent(path: &str, after: &str, template: &str) -> bool {
    let tests = ["is defined", "is not defined", "is undefined", "| default", "|default"];
    path.starts_with("params.vars")
        && (path.contains('?')
            || tests.iter().any(|test| after.starts_with(test) || template.contains(&format!("{path} {test}"))))
}

/// The value at `keys`, `None` where the view cannot tell, or the key that is missing and advice.
fn follow<'v>(mut value: &'v Value, keys: &[&str]) -> Result<Option<&'v Value>, (String, String)> {
    for key in keys {
        value = match value {
            Value::Object(entries) => entries
                .get(*key)
                .ok_or_else(|| ((*key).to_owned(), suggest(key, entries.keys().map(String::as_str))))?,
            Value::Array(items) if key.parse::<usize>().is_ok() => match items.first() {
                Some(item) => item,
                None => return Ok(None),
            },
            Value::String(_) if key.parse::<usize>().is_ok() => return Ok(None),
            Value::Null => return Ok(None),
            _ => return Err(((*key).to_owned(), "what comes before it has no fields".to_owned())),
        };
    }
    Ok(Some(value))
}
