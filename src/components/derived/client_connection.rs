//! With `--config`, the scheduler and kube-proxy ignore `--kubeconfig`. So the user's file gets that setting.

use std::rc::Rc;

use serde_json::json;

use crate::components::Name;
use crate::components::model::{Setup, settings_in};
use crate::node::File;
use crate::text::{escape, overlay_json, yaml};

const KEY: &str = "clientConnection";

/// Completes those of the user's `files` that name no kubeconfig.
pub fn connect(setup: &Setup, files: &mut [Rc<File>]) {
    for part in [Name::Scheduler, Name::Proxy].map(|name| setup.part(name)) {
        let Some(line) = part.line.as_ref().filter(|line| part.runs && line.get("master").is_none()) else { continue };
        let Some((path, kubeconfig)) = line.text("config").zip(line.get("kubeconfig")) else { continue };
        for file in files.iter_mut().filter(|file| file.path == path) {
            if let Some(content) = connected(file, &line.value(kubeconfig, None)) {
                Rc::make_mut(file).content = content.into_bytes();
            }
        }
    }
}

fn connected(file: &File, kubeconfig: &str) -> Option<String> {
    let settings = settings_in(file)?;
    if settings.get(KEY).and_then(|client| client.text_of("kubeconfig")).is_some_and(|named| !named.is_empty()) {
        return None;
    }
    // A line at the end keeps the user's comments, and the line numbers in findings.
    let extended = format!("{}\n{KEY}: {{kubeconfig: {}}}\n", file.text()?.trim_end(), escape::yaml(kubeconfig));
    let has_key = |file: &File| settings_in(file).is_some_and(|it| it.as_map().is_some_and(|it| it.contains_key(KEY)));
    if !has_key(file) && has_key(&File::new("", extended.as_str(), 0)) {
        return Some(extended);
    }
    let mut data = settings.to_json();
    overlay_json(&mut data, &json!({KEY: {"kubeconfig": kubeconfig}}));
    Some(yaml::document(&data))
}
