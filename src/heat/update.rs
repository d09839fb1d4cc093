//! What a stack update does when a parameter changes. The templates and the review both follow this table.

use serde_json::Value;

use super::pools;
use crate::layout::PKI_DIRECTORY;
use crate::resolve::as_text;
use crate::secrets::{Bundle, Key};

/// Heat finds an immutable number that `--parameter` once gave as text different from itself, and refuses every later
/// update. A nested template gets its values parsed, so this one is immutable there instead. That is not safe for a
/// parameter that a condition reads: after the failed update, Heat's legacy engine forgets the conditional resource.
pub const IMMUTABLE_WHEN_NESTED: &str = "wait_condition_timeout";

/// Settings that are stack parameters only so that Heat compares them in an update.
pub const COMPARED_SETTINGS: [&str; 3] = ["os", "certificates", "dns_service_ip"];

/// Heat compares only the parameters that both templates have, so it would not refuse these on a stack from before them.
pub const UNKNOWN_TO_OLDER_STACKS: [&str; 6] = [
    "boot_volume_size",
    "etcd_volume_size",
    "nodes_affinity_policy",
    "config_drive",
    "master_lb_floating_ip_enabled",
    "octavia_provider",
];

/// Whether one of those has another value than its default.
pub fn is_in_use(value: &Value) -> bool {
    !["", "0", "false", "none"].contains(&as_text(value).as_str())
}

/// A parameter that every stack has had and none has used, and its value, which was empty in those older stacks. It is
/// immutable in templates that use any of [`UNKNOWN_TO_OLDER_STACKS`], so that Heat refuses them there.
pub const GENERATION: (&str, &str) = ("discovery_url", "unused");

/// In rising order of consequence.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Nothing,
    NewServersOnly,
    InPlace,
    MinionsAdded,
    MinionsRemoved,
    /// Only the templates of kubekiln 0.1.0 allow this.
    Unsafe,
    Refused,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Nothing => "nothing",
            Self::NewServersOnly => "new servers only",
            Self::InPlace => "changed in place",
            Self::MinionsAdded => "minions added",
            Self::MinionsRemoved => "minions removed",
            Self::Unsafe => "unsafe",
            Self::Refused => "refused",
        }
    }
}

/// Why an existing stack cannot take another value for this parameter, if it cannot.
pub fn refusal(parameter: &str) -> Option<&'static str> {
    if let Some((_, setting)) = pools::setting_of(parameter) {
        let is_fixed = pools::INHERITED.iter().any(|(inherited, _)| *inherited == setting);
        return is_fixed.then_some("every server of the pool would be rebuilt, resized or replaced at once; add a new pool, and then remove this one");
    }
    Some(match parameter {
        // OS::Nova::Server can ignore new user data, but it has no such policy for these properties.
        "server_image" => "every server would be rebuilt, and etcd lost; upload the new image under the old name",
        "master_flavor" => "every master would be resized at once",
        "minion_flavor" => "every minion would be resized at once; add a pool with the new flavor",
        "ssh_key_name" | "availability_zone" | "nodes_affinity_policy" | "config_drive" => {
            "every server would be replaced, and etcd lost"
        }
        "boot_volume_size" | "boot_volume_type" | "zonal_volumes" => {
            "running servers would be replaced, or have their volumes changed"
        }
        "etcd_volume_size" | "etcd_volume_type" => {
            "Heat would detach, move or replace the volumes that hold etcd's data"
        }
        "octavia_provider" => "the load balancer would be replaced, and the API's address with it",
        "os" => "new servers would get the stack's image with another system's user data",
        "number_of_masters" => "every master holds the list of etcd's members",
        "master_lb_enabled" | "floating_ip_enabled" | "master_lb_floating_ip_enabled" => {
            "the API would get an address that its certificate lacks"
        }
        "external_network" => "every floating IP would be replaced, the API's too",
        "fixed_network" | "fixed_subnet" | "fixed_network_cidr" => "every server's port would be replaced",
        "wait_condition_timeout" => "Heat would forget the signals of the running nodes, which send no more",
        "node_name_prefix" => "running nodes and etcd's members cannot be renamed",
        "kubernetes_port" | "tls_disabled" => "new servers would not reach the running API",
        "portal_network_cidr" | "dns_cluster_domain" | "dns_service_ip" => {
            "pods on new servers would not find the cluster's Services"
        }
        "flannel_network_cidr" | "flannel_network_subnetlen" | "flannel_backend" | "network_driver" => {
            "new servers would not join the running pod network"
        }
        "certificates" | "cluster_uuid" => "new servers would get certificates that the cluster does not trust",
        _ => return None,
    })
}

/// Whether this secret file is a CA or a key that every master must have alike. A renewed token or leaf may differ.
pub fn is_shared_by_masters(path: &str) -> bool {
    let endings = ["ca.pem", "ca-key.pem", "service-account.key", "encryption.key"];
    path.strip_prefix("/etc/kubekiln/pki/").is_some_and(|name| endings.iter().any(|ending| name.ends_with(ending)))
}

/// Whether this file's key has ever been rotated. The stack must then take a new value, or new servers could not join.
pub fn is_rotated(path: &str, bundle: &Bundle) -> bool {
    path.strip_prefix(PKI_DIRECTORY).and_then(Key::of_file).is_some_and(|key| bundle.rotation(key).has_ever_begun())
}

/// What another value does, for a parameter that is not refused and does not count minions.
pub fn effect(parameter: &str) -> (Verdict, &'static str) {
    match parameter {
        "api_allowed_cidr" => {
            (Verdict::InPlace, "the masters' security group and any load balancer get the new ranges")
        }
        "ssh_allowed_cidr" | "node_port_allowed_cidr" => (Verdict::InPlace, "a security group gets new rules"),
        "dns_nameserver" => (Verdict::InPlace, "the subnet is updated, and servers see it at their next DHCP lease"),
        "discovery_url" => (Verdict::Nothing, "no server or network uses it"),
        "cloud_provider" => (
            Verdict::NewServersOnly,
            "run `kubekiln apply` before adding a minion, which never gets ready if it expects a controller that the masters lack",
        ),
        "kube_version" => {
            (Verdict::NewServersOnly, "the masters keep their version, and a minion's minor must not be above theirs")
        }
        _ => (Verdict::NewServersOnly, "running servers keep their user data"),
    }
}
