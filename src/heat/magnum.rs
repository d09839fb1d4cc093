//! Packs a stack's templates as an out-of-tree Magnum driver.

use tera::Context;

use super::Output;
use super::conditions::Condition;
use super::parameters::{Given, Parameter};
use super::update::COMPARED_SETTINGS;
use super::user_data::RoleUserData;
use crate::diagnostic::{Diagnostic, Diagnostics, Refused};
use crate::node::Claim;
use crate::params::{NetworkDriver, Os, Params};
use crate::render::Templates;
use crate::text::digest;
use crate::text::secrets::WAIVER;

pub fn driver(
    params: &Params,
    stack: Vec<Output>,
    roles: &[RoleUserData],
    parameters: &[Parameter],
    diagnostics: &mut Diagnostics,
) -> Result<Vec<Output>, Refused> {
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
    diagnostics.stop_on_error()?;

    let module = format!("kubekiln_{}", cluster.cluster_name.replace('-', "_"));
    let mut context = Context::new();
    context.insert("module", &module);
    context
        .insert("distro", &if cluster.os == Os::ContainerLinux { "coreos".to_owned() } else { cluster.os.to_string() });
    context.insert("brings_network", &(cluster.network_driver == NetworkDriver::None));
    let names = parameters.iter().map(|parameter| parameter.name.as_str());
    context.insert("declared", &names.filter(|name| !COMPARED_SETTINGS.contains(name)).collect::<Vec<_>>());
    // pip replaces an installed package only if its version differs.
    context.insert(
        "build",
        &digest(stack.iter().flat_map(|output| output.text.bytes()).collect::<Vec<_>>().as_slice(), 8),
    );
    let render = |(template, path): (&str, String)| {
        Ok(Output::new(path, Templates::of_folder("magnum")?.render(&format!("magnum/{template}"), &context)?))
    };
    let package = [
        ("pyproject.toml", "pyproject.toml".to_owned()),
        ("init.py", format!("{module}/__init__.py")),
        ("driver.py", format!("{module}/driver.py")),
    ];
    let package: Result<Vec<Output>, Box<Diagnostic>> = package.into_iter().map(render).collect();
    let templates =
        stack.into_iter().map(|output| Output { path: format!("{module}/templates/{}", output.path), ..output });
    Ok(package.map_err(|error| diagnostics.refuse(*error))?.into_iter().chain(templates).collect())
}
