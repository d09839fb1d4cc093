//! What the user has set for the kubelet, by a flag or by a field.

use crate::components::model::{Access, CommandLine, Facts, Need, settings_in};
use crate::layout::{KUBELET_CONFIG, folder_of};
use crate::source::Span;

pub const CONFIG: &str = "kubelet_config";

/// The fields that name a path, each with the flag that goes over it.
const PATHS: [(&[&str], &str, Access); 6] = [
    (&[CONFIG, "authentication", "x509", "clientCAFile"], "client-ca-file", Access::Reads),
    (&[CONFIG, "tlsCertFile"], "tls-cert-file", Access::Reads),
    (&[CONFIG, "tlsPrivateKeyFile"], "tls-private-key-file", Access::Reads),
    (&[CONFIG, "resolvConf"], "resolv-conf", Access::MayRead),
    (&[CONFIG, "containerRuntimeEndpoint"], "container-runtime-endpoint", Access::Connects),
    (&[CONFIG, "imageServiceEndpoint"], "image-service-endpoint", Access::Connects),
];

pub fn reads_own_config(line: &CommandLine) -> bool {
    !line.is_users("config") || line.text("config") == Some(KUBELET_CONFIG)
}

pub fn needs(facts: &Facts, line: &CommandLine) -> Vec<Need> {
    let in_force = PATHS.iter().filter(|(_, flag, _)| line.get(flag).is_none() && reads_own_config(line));
    let fields = in_force.filter_map(|(keys, _, access)| facts.need(keys, folder_of(KUBELET_CONFIG), *access));
    fields.chain(credential_providers(facts, line).into_iter().flatten()).collect()
}

/// The kubelet exits unless each provider's program is there.
fn credential_providers(facts: &Facts, line: &CommandLine) -> Option<Vec<Need>> {
    let folder = line.text("image-credential-provider-bin-dir")?;
    let file = facts.users_file(line.text("image-credential-provider-config")?)?;
    let need = |name| {
        let named_by = format!("a provider in {}", file.path);
        let need = Need::new(name, folder, Access::Reads, named_by, file.provenance.place.as_ref())?;
        Some(Need { is_from_secret: file.is_declared_secret(), ..need })
    };
    Some(
        settings_in(file)?
            .items_of("providers")
            .iter()
            .filter_map(|provider| need(provider.text_of("name")?))
            .collect(),
    )
}

/// What the user has set with a flag, or else with the field of the same meaning, and where.
pub fn setting<'a>(
    facts: &'a Facts,
    line: &'a CommandLine,
    flag: &str,
    field: &str,
) -> Option<(String, Option<&'a Span>)> {
    if line.is_users(flag) && (facts.cluster.classic || line.get(flag).is_some()) {
        return Some((line.items(flag).join(","), line.place(flag)));
    }
    let value = facts.profile.settings.kubelet_config.get(field).filter(|_| reads_own_config(line))?;
    let place = facts.profile.place(&[CONFIG, field]).or(facts.profile.place(&[CONFIG]));
    Some((crate::resolve::as_text(value), place))
}
