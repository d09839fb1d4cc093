//! A Heat stack, and a Magnum driver around it, from the same templates that bare metal uses.

mod constraints;
mod hidden;
mod late;
mod magnum;
mod parameters;
mod payload;
pub mod update;
mod user_data;
mod wiring;

use serde_json::json;

use crate::diagnostic::{Diagnostics, Refused};
use crate::kubernetes::{NEWEST_KNOWN_MINOR, Version};
use crate::node::NodeConfig;
use crate::params::{Params, Role, Target};
use crate::pipeline::Job;
use crate::text::yaml;
use late::{ALL_SET, LateValues};
use parameters::Given;
use user_data::RoleUserData;

pub const SECRETS_FILE: &str = "secrets-environment.yaml";

pub struct Output {
    pub path: String,
    pub text: String,
    /// For a fragment, what it holds, with placeholders and nothing encoded.
    pub content: Option<NodeConfig>,
}

impl Output {
    fn new(path: impl Into<String>, text: String) -> Self {
        Self { path: path.into(), text, content: None }
    }
}

/// `at_version` gives the same parameters for another Kubernetes version, if they pass the checks there.
/// Without `revealed`, there is no [`SECRETS_FILE`].
pub fn build(
    concealed: Job,
    revealed: Option<Job>,
    at_version: &dyn Fn(&Version) -> Option<Params>,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<Output>, Refused> {
    let params = concealed.params;
    let late = LateValues::of(params);
    let roles = Role::ALL.map(|role| RoleUserData::new(concealed, revealed, role, &late, diagnostics));
    diagnostics.stop_on_error()?;

    let used: Vec<&str> = roles.iter().flat_map(RoleUserData::used_names).collect();
    let minors = fitting_minors(concealed, &late, &roles, at_version);
    let limits = constraints::Limits { params, registry_scheme: &late.registry_scheme, minors: &minors };
    let builder = parameters::Builder { limits, revealed: revealed.map(|job| job.params), late: &late, used: &used };
    let parameters = builder.all(roles.iter().flat_map(|role| &role.hidden.all));
    let mut outputs =
        wiring::templates(params, &late, &roles, &parameters).map_err(|error| diagnostics.refuse(*error))?;
    if params.cluster.format == Target::Magnum {
        return magnum::driver(params, outputs, &roles, &parameters, diagnostics);
    }

    let environment =
        |comment: &str, values| format!("# {comment}\n{}", yaml::document(&json!({"parameters": values})));
    let open =
        parameters::environment(
            &parameters,
            |given| if let Given::Openly(value) = given { Some(value.clone()) } else { None },
        );
    let secret = parameters::environment(&parameters, |given| {
        if let Given::Secretly(Some(value)) = given { Some(value.as_str().into()) } else { None }
    });
    outputs.push(Output::new(
        "environment.yaml",
        environment("Your values. kubecluster.yaml says which may be changed.", open),
    ));
    if revealed.is_some() {
        outputs.push(Output::new(SECRETS_FILE, environment("Whoever reads this file controls the cluster.", secret)));
    }
    Ok(outputs)
}

/// The run of minors around the rendered one for which kubekiln would render the very same files.
fn fitting_minors(
    job: Job,
    late: &LateValues,
    roles: &[RoleUserData],
    at_version: &dyn Fn(&Version) -> Option<Params>,
) -> Vec<u32> {
    let version = &job.params.role_model(Role::Master).profile.settings.kube_version;
    let fits = |minor: &u32| {
        let Some(params) =
            at_version(&version.with_minor(*minor)).filter(|params| params.generation() == job.params.generation())
        else {
            return false;
        };
        let job = Job { params: &params, ..job };
        let mut faults = Diagnostics::default();
        let is_same = roles
            .iter()
            .all(|role| user_data::render(job, role.role, &late.tokens(ALL_SET), &mut faults) == *role.all_set());
        for role in Role::ALL.into_iter().filter(|_| is_same) {
            let direct = user_data::render(job, role, &LateValues::of(&params).samples(ALL_SET), &mut faults);
            faults.extend(job.linter().check_rendered(params.role_model(role), &direct));
        }
        is_same && faults.errors() == 0
    };
    let mut minors: Vec<u32> = (0..version.minor).rev().take_while(fits).collect();
    minors.reverse();
    minors.push(version.minor);
    minors.extend((version.minor + 1..=NEWEST_KNOWN_MINOR).take_while(fits));
    minors
}
