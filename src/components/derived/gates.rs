//! Gives each program the feature gates that it knows.

use crate::components::model::CommandLine;
use crate::kubernetes::{Program, gates};
use crate::params::Settings;
use crate::text::joined;

const FLAG: &str = "feature-gates";

/// `line` has the user's flags in it, and `own` is what kubekiln had set before them.
///
/// The user's flag and `kubelet_config` go over `feature_gates`, and that over kubekiln's own.
pub fn add(program: Program, settings: &Settings, own: &str, line: &mut CommandLine) {
    if settings.feature_gates.is_empty() && own.is_empty() {
        return;
    }
    let given = settings.extra_args.of(program.key()).iter().rfind(|(name, _)| name.replace('_', "-") == FLAG);
    let is_removed = given.is_some_and(|(_, value)| value.is_none());
    let given = given.and_then(|(_, value)| value.as_ref()).map(|value| value.all().join(",")).unwrap_or_default();
    let release = settings.kube_version.release();
    let is_in_file =
        |name: &str| program == Program::Kubelet && !settings.kubelet_config["featureGates"][name].is_null();
    let wanted = settings.feature_gates.iter().filter(|(name, _)| gates::may_have(program, release, name));
    let wanted = wanted.filter(|(name, _)| !is_in_file(name)).map(|(name, is_on)| format!("{name}={is_on}"));
    let own = own.split(',').filter(|item| !item.is_empty() && !is_removed).map(str::to_owned);
    // A program takes `kube:` before all of its gates, or before none.
    let prefix = if given.contains("kube:") { "kube:" } else { "" };
    let added = own.chain(wanted).map(|item| format!("{prefix}{item}"));
    let all: Vec<String> = added.chain(given.split(',').filter(|item| !item.is_empty()).map(str::to_owned)).collect();
    let name = |item: &'_ String| item.split('=').next().unwrap_or_default().trim().to_owned();
    let last = all.iter().enumerate().filter(|(at, item)| all[at + 1..].iter().all(|later| name(later) != name(item)));
    let value = joined(last.map(|(_, item)| item), ",");
    if !value.is_empty() {
        line.replace(FLAG, value);
    }
}
