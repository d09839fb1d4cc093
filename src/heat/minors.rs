//! Which Kubernetes minors a stack can take as its `kube_version` without being rendered again.

use super::conditions::ALL_SET;
use super::defaults::without_record;
use super::late::LateValues;
use super::user_data::{self, RoleUserData};
use crate::checks;
use crate::diagnostic::Diagnostics;
use crate::kubernetes::NEWEST_KNOWN_MINOR;
use crate::params::{FileCache, Layers, Role};
use crate::pipeline::Job;

/// The run of minors around the rendered one that pass the checks, and for which the very same files are rendered.
pub fn fitting(
    job: Job,
    layers: &Layers,
    reader: &mut FileCache,
    late: &LateValues,
    roles: &[RoleUserData],
) -> Vec<u32> {
    let version = &job.params.role_model(Role::Master).profile.settings.kube_version;
    let mut fits = |minor: &u32| {
        let layers = layers.with("kube_version", &version.with_minor(*minor).to_string());
        checks::parameters::load_concealed(&layers, reader).is_some_and(|params| {
            params.generation() == job.params.generation() && renders_alike(Job { params: &params, ..job }, late, roles)
        })
    };
    let mut minors: Vec<u32> = (0..version.minor).rev().take_while(&mut fits).collect();
    minors.reverse();
    minors.push(version.minor);
    minors.extend((version.minor + 1..=NEWEST_KNOWN_MINOR).take_while(fits));
    minors
}

/// Whether `other` gives the files that `roles` have, and they pass the lint rules at its version.
fn renders_alike(other: Job, late: &LateValues, roles: &[RoleUserData]) -> bool {
    let mut faults = Diagnostics::default();
    let tokens = late.tokens(ALL_SET);
    let differs = |role: &RoleUserData| {
        let config = user_data::render(other, role.group, &tokens, &mut faults);
        without_record(&config) != without_record(role.all_set())
    };
    if roles.iter().any(differs) {
        return false;
    }
    let samples = LateValues::of(other.params).samples(ALL_SET);
    for group in roles.iter().map(|role| role.group) {
        let direct = user_data::render(other, group, &samples, &mut faults);
        faults.extend(other.linter().check_rendered(group.model(other.params), &direct));
    }
    faults.errors() == 0
}
