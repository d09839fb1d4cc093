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
    match template {
        "current/kubelet.yaml" => Ok(merge_yaml(text, [&kubelet_settings(facts), &settings.kubelet_config])),
        "current/containerd.toml" if !settings.containerd_config.is_null() => {
            merge_toml(&text, &settings.containerd_config).map_err(|reason| {
                let error = Diagnostic::error(format!("cannot merge `containerd_config` into {template}: {reason}"));
                Box::new(error.at(profile.place(&["containerd_config"])))
            })
        }
        _ => Ok(text),
    }
}

fn merge_yaml(text: String, layers: [&Value; 2]) -> String {
    if layers.iter().all(|layer| layer.is_null()) {
        return text;
    }
    // A merge would hide what is wrong with it, which the checks report with its place.
    let Some(parsed) = parse_yaml(&Source::new("", &text)).ok().filter(|it| it.repeated.is_empty()) else {
        return text;
    };
    let mut data = parsed.documents.first().map(|(root, _)| root.to_json()).unwrap_or_default();
    layers.into_iter().filter(|layer| !layer.is_null()).for_each(|layer| overlay_json(&mut data, layer));
    yaml::document(&data)
}

fn merge_toml(text: &str, settings: &Value) -> Result<String, String> {
    let mut data: Value = toml::from_str(text).map_err(|error| error.message().to_owned())?;
    overlay_json(&mut data, settings);
    toml::to_string(&data).map_err(|error| error.to_string())
}

/// All that is not a file. `units` holds those that kubekiln enables.
pub fn system(profile: &Profile, mut units: BTreeMap<String, UnitState>) -> System {
    let settings = &profile.settings;
    for unit in &profile.units {
        units.extend(
            UnitState::from_switches(unit.spec.mask, unit.spec.enabled).map(|state| (unit.name.clone(), state)),
        );
    }

    let mut users = BTreeMap::<String, User>::new();
    for (name, spec) in settings.users.iter() {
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

    let mut other = Value::clone(&settings.ignition);
    crate::text::prune_json(&mut other);
    System {
        units,
        users,
        kernel_arguments: once(&settings.kernel_arguments),
        other: other.as_object().cloned().unwrap_or_default(),
    }
}
