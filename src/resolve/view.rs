//! The values that templates see. Users' overrides depend on every name here; docs/configure/templates.md lists them.

use indexmap::IndexMap;
use serde::Serialize;

use super::Link;
use crate::kubernetes::Version;
use crate::params::Role;

#[derive(Default, Serialize)]
pub struct ClusterView {
    pub classic: bool,
    pub fedora: bool,
    pub in_stack: bool,
    pub tls: bool,
    pub magnum: bool,
    pub flannel: bool,
    pub proxy: bool,
    pub pools: bool,
    pub openstack: bool,
    pub openstack_trust: bool,
    pub cloud_controller: bool,
    pub kubeadm: bool,
    pub cloud_name: String,
    pub has_octavia: String,
    pub no_proxy: String,
    pub api_endpoint: String,
    pub api_names: String,
    pub etcd_endpoints: String,
    pub families: Vec<u8>,
    pub pod_cidr_ipv4: String,
    pub pod_cidr_ipv6: String,
    pub insecure_registry: InsecureRegistry,
    pub reboot_window: Window,
}

#[derive(Default, Serialize)]
pub struct InsecureRegistry {
    pub host: String,
    pub http: bool,
    pub https: bool,
}

#[derive(Default, Serialize)]
pub struct Window {
    pub day: String,
    pub time: String,
}

#[derive(Serialize)]
pub struct MachineView {
    pub role: Role,
    pub pool: String,
    pub master: bool,
    pub bootstraps: bool,
    pub kube_version: String,
    pub has: Features,
    pub api_server: String,
    pub commands: Commands,
    pub registries: Vec<Registry>,
    pub given: Vec<&'static str>,
    pub sysctls: IndexMap<String, String>,
    pub kernel_modules: Vec<String>,
    pub node_subnet: Vec<String>,
    pub ntp_servers: Vec<String>,
    pub swap: bool,
    pub pods_swap: bool,
    pub first_boot_digest: String,
    pub fixed_digest: String,
    pub kernel_arguments: Vec<String>,
}

/// Templates ask for these instead of comparing versions, since the version may be late.
#[derive(Serialize)]
pub struct Features {
    pub taints: bool,
    pub rbac: bool,
    pub apps_v1: bool,
    pub aggregation: bool,
    pub split_hyperkube: bool,
    pub node_swap: bool,
    pub admission_policies: bool,
}

impl Features {
    pub(super) fn of(version: &Version) -> Self {
        Self {
            taints: version.has_taints(),
            rbac: version.has_stable_rbac(),
            apps_v1: version.has_stable_apps_api(),
            aggregation: version.has_aggregation(),
            split_hyperkube: version.has_split_hyperkube(),
            node_swap: version.has_node_swap(),
            admission_policies: version.has_admission_policies(),
        }
    }
}

#[derive(Serialize)]
pub struct Commands {
    pub apiserver: Vec<String>,
    pub controller_manager: Vec<String>,
    pub scheduler: Vec<String>,
    pub proxy: Vec<String>,
}

impl Commands {
    pub(super) fn of(version: &Version, is_classic: bool) -> Self {
        let command = |name: &str| {
            let program = if version.has_long_hyperkube_names() { format!("kube-{name}") } else { name.to_owned() };
            is_classic.then(|| "/hyperkube".to_owned()).into_iter().chain([program]).collect()
        };
        Self {
            apiserver: command("apiserver"),
            controller_manager: command("controller-manager"),
            scheduler: command("scheduler"),
            proxy: command("proxy"),
        }
    }
}

#[derive(Clone, Default, Serialize)]
pub struct Registry {
    pub host: String,
    pub server: String,
    /// The mirrors, then the registry itself.
    pub endpoints: Vec<Endpoint>,
    pub ca: String,
    pub has_login: bool,
}

#[derive(Clone, Default, Serialize)]
pub struct Endpoint {
    pub url: String,
    pub is_mirror: bool,
    pub skip_verify: bool,
    /// Whether the URL has the API's `/v2` in it, so that containerd must not add one.
    pub has_api_path: bool,
    /// The keys of `registries` whose CA it gets, and as a mirror whose login. Either may be empty.
    pub ca_of: String,
    pub login_of: String,
}

#[derive(Serialize)]
pub struct NodeView {
    pub name: String,
    pub ip: String,
    pub ips: String,
    pub interface: String,
    pub links: Vec<Link>,
    pub annotations: IndexMap<String, String>,
}

#[derive(Serialize)]
pub struct Registration {
    pub flags: Vec<String>,
}

#[derive(Serialize)]
pub struct SecretsView {
    pub http_proxy: String,
    pub https_proxy: String,
    pub trustee_password: String,
    pub trust_id: String,
    pub application_credential_secret: String,
    pub bootstrap_token_id: String,
    pub bootstrap_token_secret: String,
    /// `user:password` in base64, by registry.
    pub registry_logins: IndexMap<String, String>,
    pub wait_url: String,
    pub wait_token: String,
    pub roster_login: String,
}
