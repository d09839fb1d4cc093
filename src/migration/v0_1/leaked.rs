//! Conceals the secrets that kubekiln 0.1.0 did not recognise, and so wrote into a golden tree.
//!
//! They are in the repository already, but a report goes to more readers than that.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use serde_json::{Value, json};

use crate::node::{File, System};
use crate::review::Snapshot;
use crate::review::stack::is_alternative;
use crate::secrecy;
use crate::secret_scan::PLACEHOLDER;

pub fn conceal(snapshot: &mut Snapshot) {
    // Nodes share files and systems. Each original is kept, so that its address cannot come to mean another.
    let mut files = HashMap::new();
    let mut systems = HashMap::new();
    for subject in snapshot.machines.values_mut() {
        for config in [&mut subject.config, &mut subject.of_role] {
            for file in &mut config.files {
                let entry = files.entry(Rc::as_ptr(file)).or_insert_with(|| (concealed_file(file), Rc::clone(file)));
                *file = Rc::clone(&entry.0);
            }
            let system = &mut config.system;
            let entry =
                systems.entry(Rc::as_ptr(system)).or_insert_with(|| (concealed_system(system), Rc::clone(system)));
            *system = Rc::clone(&entry.0);
        }
    }
    for file in snapshot.stack.iter_mut().flat_map(|stack| &mut stack.files).filter(|it| is_alternative(&it.path)) {
        *file = concealed_file(file);
    }
    let parameters = &snapshot.parameters;
    let concealed = parameters.iter().map(|(key, value)| (key.clone(), concealed_parameter(key, value, parameters)));
    snapshot.parameters = concealed.collect();
}

fn concealed_file(file: &File) -> Rc<File> {
    let mut file = file.clone();
    if !file.provenance.secret {
        secrecy::infer(&mut file);
    }
    secrecy::for_review(&Rc::new(file))
}

fn concealed(value: &Value) -> Value {
    secrecy::covered("", value, &|_| PLACEHOLDER.to_owned())
}

fn concealed_system(system: &System) -> Rc<System> {
    Rc::new(serde_json::from_value(concealed(&json!(system))).unwrap_or_default())
}

/// A golden tree has its parameters in a flat list, so the structure that the judgement needs is put together again.
fn concealed_parameter(key: &str, value: &str, all: &BTreeMap<String, String>) -> String {
    if value.starts_with('<') {
        return value.to_owned();
    }
    let keys: Vec<&str> = key.split('.').collect();
    let mut data: Value = serde_json::from_str(value).unwrap_or_default();
    let is_list = data.is_array();
    if !is_list {
        data = value.split(", ").collect();
    }
    for (depth, name) in keys.iter().enumerate().rev() {
        data = json!({*name: data});
        if ["contents", "append"].contains(name) {
            let sibling = |name: &str| all.get(&format!("{}.{name}", keys[..depth].join(".")));
            data["path"] = sibling("path").cloned().into();
            data["mode"] = sibling("mode").and_then(|mode| mode.parse::<u32>().ok()).into();
        }
    }
    let data = concealed(&data);
    let items = keys.iter().fold(&data, |data, name| &data[*name]);
    if is_list {
        return items.to_string();
    }
    items.as_array().into_iter().flatten().filter_map(Value::as_str).collect::<Vec<_>>().join(", ")
}
