//! Which Kubernetes minors a stack can take as its `kube_version` without being rendered again.

use super::conditions::ALL_SET;
use super::defaults::without_record;
use super::late::LateValues;
use super::renders::{Renders, render};
use super::user_data::ByGroup;
use crate::checks;
use crate::diagnostic::Diagnostics;
use crate::kubernetes::NEWEST_KNOWN_MINOR;
use crate::params::{FileCache, Layers, Role};
use crate::pipeline::Job;

/// The run of minors around the rendered one that pass the checks, and for which the very same files are rendered.
pub fn fitting(job: Job, layers: &Layers, reader: &mut FileCache, late: &LateValues, roles: &ByGroup) -> Vec<u32> {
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
fn renders_alike(other: Job, late: &LateValues, roles: &ByGroup) -> bool {
    let mut faults = Diagnostics::default();
    let groups = Vec::from_iter(roles.keys().copied());
    // The masters usually differ, and then the others need no render.
    let (masters, others) = groups.split_at(1);
    for groups in [masters, others] {
        let configs = render(other, groups, &late.tokens(ALL_SET), &mut faults);
        if configs.iter().any(|(group, config)| without_record(config) != without_record(&roles[group].all_set)) {
            return false;
        }
    }
    let late = LateValues::of(other.params);
    let mut renders = Renders::new(other, &late, &groups);
    groups.iter().for_each(|group| renders.lint(*group, ALL_SET, &mut faults));
    faults.errors() == 0
}
