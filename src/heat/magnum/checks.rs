//! Refuses what a stack can have and a driver cannot.

use super::tables::is_made_by_driver;
use crate::diagnostic::common_rules::STACK_TEMPLATE;
use crate::diagnostic::{Diagnostic, Diagnostics, Refused, rules};
use crate::heat::conditions::Condition;
use crate::heat::parameter::{Given, Parameter};
use crate::heat::{Built, TOP_TEMPLATE};
use crate::node::Claim;
use crate::params::Params;
use crate::secret_scan::WAIVER;

rules! {
    /// A Magnum driver leaves out a proxy's password.
    DROPPED_SECRET = ("dropped-secret", Heat, Warning);
}

pub(in crate::heat) fn check(
    params: &Params,
    built: &Built,
    parameters: &[Parameter],
    diagnostics: &mut Diagnostics,
) -> Result<(), Refused> {
    let cluster = &params.cluster;
    for secret in built.secrets.iter().filter(|secret| !is_made_by_driver(params, secret)) {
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
            warning.rule(DROPPED_SECRET).at(params.place(&parameter.name)).help("set it on the cluster template"),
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
    diagnostics.extend(outdated_override(built));
    diagnostics.stop_on_error()
}

/// A copy of an earlier release's template would render, and fail in the middle of an upgrade.
fn outdated_override(built: &Built) -> Option<Diagnostic> {
    let has = |path: &str, text: &str| built.outputs.iter().any(|it| it.path == path && it.text.contains(text));
    let (name, harm) = match () {
        () if has(TOP_TEMPLATE, "equals: [{get_param: number_of_masters}, 1]") => {
            (TOP_TEMPLATE, "give a single master's API another address")
        }
        () if !has("kubemaster.yaml", "has_server") => ("kubenode.yaml", "not be able to replace a master"),
        () => return None,
    };
    let error = Diagnostic::error(format!("with your override of heat/{name}, an upgrade would {harm}"));
    Some(error.rule(STACK_TEMPLATE).help("export that template again, and make your change in the new copy"))
}
