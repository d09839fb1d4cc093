//! A Heat environment's `resource_registry`. Magnum switches parts of its stack off there, and kubekiln by parameters.

use super::validate::field_named;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::common_rules::IGNORED_SETTING;
use crate::document::Node;
use crate::params::ROOT;

/// The end of a resource type of Magnum's, its parameter, and that parameter's values for off and for on.
const SWITCHES: [(&str, &str, [&str; 2]); 7] = [
    ("::LBaaS::FloatingIP", "master_lb_floating_ip_enabled", ["false", "true"]),
    ("::Neutron::FloatingIP", "floating_ip_enabled", ["false", "true"]),
    ("::LBaaS::LoadBalancer", "master_lb_enabled", ["false", "true"]),
    ("::Etcd::Volume", "etcd_volume_size", ["0", "GIGABYTES"]),
    ("::Cinder::Volume", "boot_volume_size", ["0", "GIGABYTES"]),
    ("::Neutron::Net", "fixed_network", ["NETWORK", "null"]),
    ("::Neutron::Subnet", "fixed_subnet", ["SUBNET", "null"]),
];

/// `values` are the parameters that the same file sets.
pub fn ignored(environment: &Node, values: &Node) -> Vec<Diagnostic> {
    let is_set =
        |name: &str| values.entries().any(|(key, _)| field_named(&ROOT, key).is_some_and(|it| it.name == name));
    let mut found = Vec::new();
    let mut named = Vec::new();
    let mut has_switch = false;
    let entries = || environment.get("resource_registry").into_iter().flat_map(Node::entries);
    for (kind, entry) in entries() {
        let Some((_, parameter, [off, on])) = SWITCHES.iter().find(|(end, ..)| kind.ends_with(end)) else { continue };
        has_switch = true;
        if is_set(parameter) || named.contains(parameter) {
            continue;
        }
        named.push(parameter);
        let value = if entry.node.text() == Some("OS::Heat::None") { off } else { on };
        found.push(warning(entry.key.span()).help(format!("for what this entry does, set `{parameter}: {value}`")));
    }
    // The rest of such a file only supports its switches.
    if let Some((_, entry)) = entries().next().filter(|_| !has_switch) {
        let help = "pass this file to `openstack stack create` too, or change the Heat templates with --templates";
        found.push(warning(entry.key.span()).help(help));
    }
    found
}

fn warning(place: Option<&crate::source::Span>) -> Diagnostic {
    Diagnostic::warning("kubekiln does not read `resource_registry`").rule(IGNORED_SETTING).at(place)
}
