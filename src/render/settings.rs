//! Lays `kubelet_config`, `containerd_config` and the like over what the templates gave.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::components::kubelet_settings;
use crate::components::model::Facts;
use crate::diagnostic::Diagnostic;
use crate::document::parse_yaml;
use crate::node::{System, UnitState, User};
use crate::params::Profile;
use crate::source::Source;
use crate::text::{overlay_json, yaml};

/// `text`, with the settings that the parameters have for that template merged in.
pub fn merged(template: &str, text: String, facts: &Facts) -> Result<String, Box<Diagnostic>> {
    let profile = &facts.profile;
    let settings = &profile.settings;
    let (key, outcome) = match template {
        "current/kubelet.yaml" => {
            ("kubelet_config", merge_yaml(text, [&kubelet_settings(facts), &settings.kubelet_config]))
        }
        "current/containerd.toml" if !settings.containerd_config.is_null() => {
            ("containerd_config", merge_toml(&text, &settings.containerd_config))
        }
        _ => return Ok(text),
    };
    outcome.map_err(|reason| {
        Box::new(Diagnostic::error(format!("cannot merge `{key}` into {template}: {reason}")).at(profile.place(&[key])))
    })
}

fn merge_yaml(text: String, layers: [&Value; 2]) -> Result<String, String> {
    if layers.iter().all(|layer| layer.is_null()) {
        return Ok(text);
    }
    let parsed = parse_yaml(&Source::new("", text)).map_err(|error| error.message)?;
    let mut data = parsed.documents.first().map(|(root, _)| root.to_json()).unwrap_or_default();
    layers.into_iter().filter(|layer| !layer.is_null()).for_each(|layer| overlay_json(&mut data, layer));
    Ok(yaml::document(&data))
}

fn merge_toml(text: &str, settings: &Value) -> Result<String, String> {
    let mut data: Value = toml::from_str(text).map_err(|error| error.message().to_owned())?;
    overlay_json(&mut data, settings);
    toml::to_string(&data).map_err(|error| error.to_string())
}

/// All that is not a file. `units` holds those that kubekiln enables.
pub fn system(profile: &Profile, mut units: BTreeMap<String, UnitState>) -> System {
    let settings = &profile.settings;
    for (name, unit) in &settings.units {
        units.extend(UnitState::from_switches(unit.mask, unit.enabled).map(|state| (name.clone(), state)));
    }

    let mut users = BTreeMap::<String, User>::new();
    for (name, spec) in &settings.users {
        let password_hash = spec.password_hash.as_ref().map(|hash| hash.expose().to_owned());
        let user = User {
            ssh_authorized_keys: spec.ssh_authorized_keys.clone(),
            groups: spec.groups.clone(),
            shell: spec.shell.clone(),
            password_hash,
        };
        users.insert(name.clone(), user);
    }
    if !settings.ssh_authorized_keys.is_empty() {
        users
            .entry("core".to_owned())
            .or_default()
            .ssh_authorized_keys
            .extend_from_slice(&settings.ssh_authorized_keys);
    }
    // Ignition refuses a key, a group or an argument that is given twice.
    let once = |items: &[String]| items.iter().cloned().collect::<indexmap::IndexSet<_>>().into_iter().collect();
    for user in users.values_mut() {
        (user.ssh_authorized_keys, user.groups) = (once(&user.ssh_authorized_keys), once(&user.groups));
    }

    let mut other = settings.ignition.clone();
    crate::text::prune_json(&mut other);
    System {
        units,
        users,
        kernel_arguments: once(&settings.kernel_arguments),
        other: other.as_object().cloned().unwrap_or_default(),
    }
}
