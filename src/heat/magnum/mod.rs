//! Packs a stack's templates as an out-of-tree Magnum driver.

mod checks;
mod tables;
mod variants;

pub(super) use checks::check;

use super::parameter::Parameter;
use super::user_data::Earlier;
use super::{HOSTED_FOLDER, Output, stack};
use crate::diagnostic::{Diagnostics, Refused};
use crate::params::{FileCache, Layers};
use crate::pipeline::Job;
use crate::render::Templates;
use crate::text::digest;

const MODULES: [&str; 21] = [
    "authorities",
    "change",
    "choices",
    "cloud",
    "credential",
    "deletion",
    "driver",
    "errors",
    "etcd",
    "heat",
    "keys",
    "kubernetes",
    "labels",
    "plan",
    "poller",
    "progress",
    "registration",
    "rendered",
    "stacks",
    "trusts",
    "upgrade",
];

pub fn driver(
    job: Job,
    layers: &Layers,
    reader: &mut FileCache,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<Output>, Refused> {
    let mut earlier = Earlier::default();
    let usual = stack(job, layers, reader, Parameter::open_to_driver, &mut earlier, diagnostics)?;
    let mut context = tables::context(job.params, &usual.secrets);
    let (mut files, variants) = variants::all(job, layers, reader, usual, &mut earlier, diagnostics);
    diagnostics.stop_on_error()?;
    let module = format!("kubekiln_{}", job.params.cluster.cluster_name.replace('-', "_"));
    context.insert("module", &module);
    context.insert("variants", &variants);

    let templates = Templates::of_folder("magnum").map_err(|error| diagnostics.refuse(*error))?;
    let mut render = |name: &str, context: &tera::Context| {
        templates.render(&format!("magnum/{name}"), context).map_err(|error| diagnostics.refuse(*error))
    };
    files.push(Output::new("__init__.py", render("init.py", &context)?));
    for name in MODULES.map(|name| format!("{name}.py")) {
        files.push(Output::new(&name, render(&name, &context)?));
    }
    // pip replaces an installed package only if its version differs.
    context.insert("build", &digest(&files.iter().flat_map(|file| file.text.bytes()).collect::<Vec<_>>(), 8));
    let project = Output::new("pyproject.toml", render("pyproject.toml", &context)?);
    let place = |file: Output| match file.path.starts_with(HOSTED_FOLDER) {
        true => file,
        false => Output { path: format!("{module}/{}", file.path), ..file },
    };
    Ok([project].into_iter().chain(files.into_iter().map(place)).collect())
}
