//! Packs a stack's templates as an out-of-tree Magnum driver.

mod values;
mod variants;

use tera::Context;

use super::conditions::Condition;
use super::parameters::{Given, Parameter};
use super::user_data::RoleUserData;
use super::{HOSTED_FOLDER, Output};
use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::node::Claim;
use crate::params::{Layers, NetworkDriver, Os, Params, Reader, Role};
use crate::pipeline::Job;
use crate::render::Templates;
use crate::resolve::IMAGE_SOURCES;
use crate::text::digest;
use crate::text::secrets::WAIVER;
pub use values::{default_of, parameters};

const MODULES: [&str; 6] = ["authorities", "deletion", "driver", "labels", "rendered", "stacks"];

/// Refuses what a stack can have and a driver cannot.
pub fn check(
    params: &Params,
    roles: &[RoleUserData],
    parameters: &[Parameter],
    diagnostics: &mut Diagnostics,
) -> Result<(), Refused> {
    let cluster = &params.cluster;
    for secret in roles.iter().flat_map(|role| &role.hidden.all) {
        let provenance = &secret.file.provenance;
        let verb = if provenance.claim == Claim::Inferred { "holds" } else { "is" };
        let error = Diagnostic::error(format!("{} {verb} a secret, and a Magnum driver holds none", secret.file.path));
        let mut help = "every cluster of the driver would share it; remove it, or use the format `heat`".to_owned();
        if provenance.claim == Claim::Inferred && provenance.template.is_none() {
            help += &format!("; if it is no secret, add the comment `{WAIVER}` to its line");
        }
        diagnostics.push(error.at(provenance.place.as_ref()).help(help));
    }
    for parameter in parameters.iter().filter(|parameter| {
        Condition::Proxy.parameters().contains(&parameter.name.as_str())
            && matches!(parameter.given, Given::Secretly(_))
    }) {
        let warning = Diagnostic::warning(format!("the driver leaves out `{}`, which is a secret", parameter.name));
        diagnostics.push(
            warning.rule("dropped-secret").at(params.place(&parameter.name)).help("set it on the cluster template"),
        );
    }
    let port = if cluster.tls_disabled { 8080 } else { 6443 };
    if cluster.kubernetes_port != port {
        let error = Diagnostic::error(format!("Magnum tells its users that this API is on port {port}"));
        diagnostics.push(
            error
                .at(params.place("kubernetes_port"))
                .at(params.place("tls_disabled"))
                .help(format!("set `kubernetes_port: {port}`")),
        );
    }
    diagnostics.stop_on_error()
}

/// `stack` is that of a cluster with no labels.
pub fn driver(
    job: Job,
    layers: &Layers,
    reader: &mut Reader,
    stack: Vec<Output>,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<Output>, Refused> {
    let params = job.params;
    let cluster = &params.cluster;
    let (mut files, variants) = variants::all(job, layers, reader, stack, diagnostics);

    let module = format!("kubekiln_{}", cluster.cluster_name.replace('-', "_"));
    let mut context = Context::new();
    context.insert("module", &module);
    context
        .insert("distro", &if cluster.os == Os::ContainerLinux { "coreos".to_owned() } else { cluster.os.to_string() });
    context.insert("brings_network", &(cluster.network_driver == NetworkDriver::None));
    context.insert("minors_behind", &params.role_model(Role::Minion).profile.settings.kube_version.allowed_lag());
    context.insert("cloud_provider", &params.has_cloud_provider());
    context.insert("cinder_csi", &cluster.cinder_csi);
    context.insert("etcd_volume", &(params.cloud.etcd_volume_size > 0));
    context.insert("image_sources", &IMAGE_SOURCES.map(|(_, name)| name));
    context.insert("variants", &variants);

    let templates = Templates::of_folder("magnum").map_err(|error| diagnostics.refuse(*error))?;
    let mut render = |name: &str, context: &Context| {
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
