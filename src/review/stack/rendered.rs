//! A stack as `render` wrote it, with its secrets in the nodes' files.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{Context, Result, anyhow};
use serde_json::Value;

use super::is_fragment;
use super::nodes::Package;
use super::update::own_name;
use crate::format::{self, packed};
use crate::heat::{self, Condition, ENVIRONMENT_FILE, HOSTED_FOLDER, SECRETS_FILE, str_replace};
use crate::node::{File, NodeConfig};
use crate::resolve::as_text;
use crate::review::golden::Tree;
use crate::review::{Kind, Masking, Parameters, Snapshot, Subject, stored};

/// Whether only a stack or a driver has a file at this path. A node may be named like the top template.
pub fn is_top_file(path: &str) -> bool {
    path == "pyproject.toml" || path.starts_with("fragments/master/")
}

pub fn snapshot(files: &Tree, masking: Masking) -> Result<Snapshot> {
    let mut parameters = environment(files, ENVIRONMENT_FILE)?;
    let late: Vec<&str> = heat::late_names().map(|(name, _)| name).collect();
    let mut of_files = BTreeMap::new();
    for (name, value) in environment(files, SECRETS_FILE)? {
        if late.contains(&name.as_str()) {
            parameters.insert(name, masking.secret(&value));
        } else {
            of_files.insert(heat::placeholder(&name), value);
        }
    }

    let mut package = Package::default();
    for (path, bytes) in files.iter().filter(|(path, _)| *path != SECRETS_FILE && !path.starts_with(HOSTED_FOLDER)) {
        let text = String::from_utf8_lossy(bytes);
        if is_fragment(path) {
            package.fragments.insert(path.clone(), fragment(path, &str_replace(&text, &of_files), files)?);
        } else {
            package.templates.insert(path.clone(), text.into_owned());
        }
    }
    let mut snapshot = Snapshot::default();
    for group in package.groups(Condition::holding(|name| parameters.get(name).is_some_and(|it| !it.is_empty()))) {
        snapshot.machines.insert(group.name, Subject { config: group.config, kind: Kind::Model, ..Subject::default() });
    }
    snapshot.add_stack(package.templates.into_iter().map(|(path, text)| (path, text.into_bytes())));
    Ok(Snapshot {
        parameters: parameters.into_iter().map(|(name, value)| (own_name(&name), value)).collect(),
        ..snapshot
    })
}

fn environment(files: &Tree, name: &str) -> Result<Parameters> {
    // The parser's own message may quote a secret.
    let parsed = files.get(name).map(|bytes| stored::parse::<Value>(bytes).ok().context(format!("{name} is damaged")));
    let parsed = parsed.transpose()?.unwrap_or_default();
    let entries = parsed["parameters"].as_object().into_iter().flatten();
    Ok(entries.map(|(name, value)| (name.clone(), as_text(value))).collect())
}

/// With the files that it has the node fetch.
fn fragment(path: &str, text: &str, files: &Tree) -> Result<NodeConfig> {
    let read = |path: &str, bytes: &[u8]| match format::read(path, bytes) {
        Ok(data) => Ok(data.config),
        Err(error) => Err(anyhow!("{path} is damaged: {}", error.message)),
    };
    let own = read(path, text.as_bytes())?;
    let is_named = |name: &str| {
        text.contains(name) || own.file(packed::SOURCE).and_then(|it| it.text()).is_some_and(|it| it.contains(name))
    };
    let Some((path, bytes)) = files.iter().find(|(path, _)| path.strip_prefix(HOSTED_FOLDER).is_some_and(is_named))
    else {
        return Ok(own);
    };
    let hosted = read(path, bytes)?;
    let mut system = Rc::unwrap_or_clone(hosted.system);
    system.users.extend(own.system.users.clone());
    system.kernel_arguments.extend(own.system.kernel_arguments.clone());
    let others = own.system.other.iter().filter(|(key, _)| *key != "ignition");
    system.other.extend(others.map(|(key, value)| (key.clone(), value.clone())));
    let is_pointer = |file: &Rc<File>| [packed::SOURCE, packed::SCRIPT].contains(&file.path.as_str());
    Ok(NodeConfig::new(
        own.files.into_iter().filter(|it| !is_pointer(it)).chain(hosted.files).collect(),
        Rc::new(system),
    ))
}
