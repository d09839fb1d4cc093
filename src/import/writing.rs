//! The draft as a short file of parameters, with comments and with no secret.

use serde_json::{Value, json};

use super::draft::Draft;
use crate::diagnostic::{Diagnostic, printable};
use crate::document::Node;
use crate::params::ROOT;
use crate::params::shape::{Field, Kind, Shape};
use crate::text::{joined, yaml};
use crate::{secrecy, secret_scan};

/// These come first, and the others in the order of the reference.
const FIRST: [&str; 3] = ["cluster_name", "os", "kube_version"];

pub fn parameters(draft: &mut Draft) -> String {
    let tree = draft.tree.clone();
    let mut fields: Vec<&Field> = ROOT.fields().iter().collect();
    fields.sort_by_key(|field| !FIRST.contains(&field.name));
    let mut paragraphs = Vec::new();
    for field in fields {
        let Some(node) = tree.get(field.name).filter(|node| !is_default(node, &field.shape)) else { continue };
        let value = data(draft, &mut vec![field.name], node, &field.shape);
        let comment = draft.comments.get(field.name).map_or_else(|| summary(field), |comment| (*comment).to_owned());
        paragraphs.push(format!("# {comment}\n{}", yaml::document(&json!({field.name: value}))));
    }
    if draft.get(&["ssh_authorized_keys"]).is_none() {
        paragraphs.push(
            "# Who may log in as `core`. Add your public key: `apply` needs it too.\nssh_authorized_keys: []\n"
                .to_owned(),
        );
    }
    let lists = [
        ("Not imported", draft.left_over.iter().map(line).collect()),
        ("Done kubekiln's way", Vec::from_iter(draft.differences.iter().cloned())),
    ];
    for (title, lines) in lists.into_iter().filter(|(_, lines)| !lines.is_empty()) {
        let comment =
            |line: &String| format!("# - {}\n", printable(&secret_scan::conceal(line)).replace(is_line_end, " "));
        paragraphs.push(format!("# {title}:\n{}", joined(lines.iter().map(comment), "")));
    }
    paragraphs.join("\n")
}

fn is_line_end(character: char) -> bool {
    character.is_whitespace() && character != ' '
}

fn line(finding: &Diagnostic) -> String {
    let place = finding.place.as_ref().map(|place| format!("{}:{}: ", place.source.name, place.line()));
    let help = finding.help.as_ref().map(|help| format!("; {help}"));
    format!("{}{}{}", place.unwrap_or_default(), finding.message, help.unwrap_or_default())
}

/// The first sentence of its description.
fn summary(field: &Field) -> String {
    let description = field.description();
    description.split_inclusive(". ").next().unwrap_or_default().trim_end().to_owned()
}

fn is_default(node: &Node, shape: &Shape) -> bool {
    let only = if let [only] = node.items() { only } else { node };
    shape.default.is_some() && shape.default == only.text()
}

/// `path` ends in the value's own name.
fn data<'a>(draft: &mut Draft, path: &mut Vec<&'a str>, node: &'a Node, shape: &Shape) -> Value {
    let mut value = match (&shape.kind, node.items()) {
        (Kind::Bool | Kind::Integer(_) | Kind::Free, _) => node.to_json(),
        _ if node.is_null() || node.is_reference() && shape.takes_secret => node.to_json(),
        (Kind::Secret(_), [reference]) => reference.to_json(),
        // One range or address needs no brackets.
        (Kind::List(_), [only]) if path.last().is_some_and(|name| *name == "ip" || name.ends_with("_cidr")) => {
            only.text().into()
        }
        _ if node.text().is_some() => node.text().into(),
        (_, items) if node.as_map().is_none() => {
            items.iter().map(|item| data(draft, path, item, shape.inner("").unwrap_or(shape))).collect()
        }
        _ => {
            let mut entries = serde_json::Map::new();
            for (key, entry) in node.entries() {
                path.push(key);
                entries.insert(key.clone(), data(draft, path, &entry.node, shape.inner(key).unwrap_or(shape)));
                path.pop();
            }
            entries.into()
        }
    };
    if shape.guarded {
        let covered = secrecy::covered(path.last().unwrap_or(&""), &value, &|_| secret_scan::PLACEHOLDER.to_owned());
        move_secrets(draft, &path.join("."), &mut value, &covered);
    }
    value
}

/// Each text that `covered` hides goes to a file.
fn move_secrets(draft: &mut Draft, name: &str, value: &mut Value, covered: &Value) {
    match value {
        _ if value == covered => {}
        Value::Object(entries) if entries.len() == 1 && entries.contains_key("file") => {}
        Value::Object(entries) => {
            entries
                .iter_mut()
                .for_each(|(key, inner)| move_secrets(draft, &format!("{name}.{key}"), inner, &covered[key]));
        }
        Value::Array(items) => {
            items.iter_mut().enumerate().for_each(|(index, item)| move_secrets(draft, name, item, &covered[index]));
        }
        Value::String(text) => *value = json!({"file": draft.attach(name, text.as_bytes(), true)}),
        _ => {}
    }
}
