//! A Heat stack, and a Magnum driver around it, from the same templates that bare metal uses.

mod conditions;
mod constraints;
mod declared;
mod defaults;
mod driver_values;
mod filling;
mod group;
mod hidden;
mod late;
mod magnum;
mod minors;
mod nested;
mod overrides;
mod packing;
mod parameter;
mod parameters;
mod payload;
pub mod pools;
mod renders;
pub mod restrictions;
mod running;
mod substitutes;
pub mod update;
mod user_data;

use serde_json::json;

pub use crate::checks::heat_templates::TOP_TEMPLATE;
pub use conditions::{Condition, Variant, every_variant};
pub use declared::Declared;
pub use late::{names as late_names, placeholder, str_replace, token};
pub use overrides::landing_of;
pub use packing::{HOSTED_FOLDER, hosted_url};
pub use running::Kept;

use crate::checks;
use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::node::NodeConfig;
use crate::params::{FileCache, Layers, Secrets};
use crate::pipeline::Job;
use crate::text::yaml;
use hidden::SecretFile;
use late::LateValues;
use parameter::{Given, Parameter};
use user_data::Earlier;

pub const ENVIRONMENT_FILE: &str = "environment.yaml";
pub const SECRETS_FILE: &str = "secrets-environment.yaml";

#[derive(Clone)]
pub struct Output {
    pub path: String,
    pub text: String,
    /// For a fragment, what it holds, with tokens for the late values and nothing encoded.
    pub content: Option<NodeConfig>,
}

impl Output {
    fn new(path: impl Into<String>, text: String) -> Self {
        Self { path: path.into(), text, content: None }
    }
}

/// `layers` and `reader` are what `job`'s parameters were made from. Unless those have their secrets read, there is no
/// [`SECRETS_FILE`].
pub fn build(
    job: Job,
    layers: &Layers,
    reader: &mut FileCache,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<Output>, Refused> {
    if job.params.is_driver() {
        return magnum::driver(job, layers, reader, diagnostics);
    }
    Ok(stack(job, layers, reader, |_| {}, &mut Earlier::default(), diagnostics)?.outputs)
}

/// The same stack, which also accepts the changes that only `apply --stack` may make.
pub fn build_for_apply(
    job: Job,
    layers: &Layers,
    reader: &mut FileCache,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<Output>, Refused> {
    Ok(stack(job, layers, reader, Parameter::open_to_apply, &mut Earlier::default(), diagnostics)?.outputs)
}

struct Built {
    outputs: Vec<Output>,
    /// Those that its `kube_version` may have.
    minors: Vec<u32>,
    secrets: Vec<SecretFile>,
}

/// A driver's stack has no environment files.
fn stack(
    job: Job,
    layers: &Layers,
    reader: &mut FileCache,
    adjust: fn(&mut Parameter),
    earlier: &mut Earlier,
    diagnostics: &mut Diagnostics,
) -> Result<Built, Refused> {
    if let Some(error) = user_data::hopeless(job.params) {
        return Err(diagnostics.refuse(error));
    }
    // The templates are rendered from these, so they cannot hold a secret.
    let Some(params) = &checks::parameters::load_concealed(layers, reader) else {
        return Err(diagnostics.refuse(Diagnostic::error("the parameters cannot be read a second time")));
    };
    let concealed = Job { params, bundle: &job.bundle.concealed_alike(), ..job };
    let revealed = Some(job).filter(|job| job.params.secrets == Secrets::Read && !params.is_driver());
    let late = LateValues::of(params);
    let roles = user_data::of_groups(concealed, revealed, &late, earlier, diagnostics)?;

    let used: Vec<&str> = roles.values().flat_map(|role| &role.used_names).map(String::as_str).collect();
    let minors = minors::fitting(concealed, layers, reader, &late, &roles);
    let limits = constraints::Limits { params, registry_scheme: late.registry_scheme, minors: &minors };
    let builder = parameters::Builder {
        limits,
        revealed: revealed.map(|job| job.params),
        late: &late,
        used: &used,
        bundle: job.bundle,
    };
    let secrets: Vec<_> = roles.values().flat_map(|role| &role.secrets).cloned().collect();
    let mut parameters = builder.all(secrets.iter());
    parameters.iter_mut().for_each(adjust);
    let templates = job.templates.of_stack(&overrides::view(params), diagnostics)?;
    let outputs = filling::templates(&templates, params, &late, &roles, &parameters);
    let mut outputs = outputs.map_err(|error| diagnostics.refuse(*error))?;
    overrides::complete(&templates, params, &parameters, &mut outputs, diagnostics)?;
    // A driver sends Heat one pool at a time.
    diagnostics.extend(pools::too_many(params, &outputs).filter(|_| !params.is_driver()));
    outputs.extend(roles.values().filter_map(|role| role.hosted.clone()));
    if params.is_driver() {
        let built = Built { outputs, minors, secrets };
        magnum::check(params, &built, &parameters, diagnostics)?;
        return Ok(built);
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
        ENVIRONMENT_FILE,
        environment("Your values. kubecluster.yaml says which may be changed.", open) + &restrictions::section(),
    ));
    if revealed.is_some() {
        outputs.push(Output::new(SECRETS_FILE, environment("Whoever reads this file controls the cluster.", secret)));
    }
    Ok(Built { outputs, minors, secrets })
}
