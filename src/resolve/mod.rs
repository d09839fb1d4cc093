//! From parameters to what templates see: the derived values of a cluster, a profile and a node.

mod credentials;
mod late;
mod links;
mod modules;
mod registries;
mod view;

use std::net::IpAddr;

use serde_json::{Map, Value};

pub use late::{HAS_OCTAVIA, IMAGE_SOURCES, Late, MINION_LABELS, OCTAVIA_PROVIDER, StackValue, TAINTS_FLAG};
pub use links::{Addressing, Link, Route};
pub use view::*;

use crate::kubernetes::Version;
use crate::layout::{LOOPBACK, port};
use crate::params::{Machine, NetworkDriver, Os, Params, Profile, Role, nth_address};
use crate::secrets::Bundle;
use crate::text::{digest, joined};

pub const POOL_LABEL: &str = "node.kubernetes.io/pool";
const MAGNUM_MASTER_LABELS: &str = "magnum.openstack.org/nodegroup=default-master,magnum.openstack.org/role=master";

pub struct Resolver<'a> {
    pub params: &'a Params,
    bundle: &'a Bundle,
    late: &'a Late,
    pub masters: Vec<&'a Machine>,
    pub cluster: ClusterView,
    /// For [`Params::decoy`].
    pub decoy: Option<Box<Resolver<'a>>>,
}

impl<'a> Resolver<'a> {
    pub fn new(params: &'a Params, bundle: &'a Bundle, late: &'a Late) -> Self {
        let decoy = params.decoy.as_ref().map(|decoy| Box::new(Self::new(decoy, bundle, late)));
        let mut resolver =
            Self { params, bundle, late, masters: params.masters().collect(), cluster: ClusterView::default(), decoy };
        resolver.cluster = resolver.cluster_view();
        resolver
    }

    pub fn late_or(&self, name: &str, known: impl FnOnce() -> String) -> String {
        self.late.get(name).cloned().unwrap_or_else(known)
    }

    /// In a stack, the stand-in for `value`. Elsewhere, what the inventory says.
    pub fn of_stack_or(&self, value: StackValue, known: impl FnOnce() -> String) -> String {
        self.late_or(value.name(), known)
    }

    /// A parameter that may be late, as text; empty if unset.
    pub fn text(&self, name: &str) -> String {
        self.late_or(name, || as_text(self.params.public.get(name).unwrap_or(&Value::Null)))
    }

    /// Where nodes get the images that upstream has at `home`.
    pub fn image_source(&self, home: &str) -> String {
        let late = IMAGE_SOURCES.iter().find(|(known, _)| *known == home).and_then(|(_, name)| self.late.get(name));
        late.or(self.params.cluster.image_repository.as_ref()).map_or(home, String::as_str).to_owned()
    }

    /// `path` with the parameters' own value where it begins with the stand-in of a late folder.
    pub fn with_given_paths(&self, path: &str) -> String {
        let cluster = &self.params.cluster;
        let folders = [("kube_certs_path", &cluster.kube_certs_path), ("host_certs_path", &cluster.host_certs_path)];
        let given = |(name, folder): (&str, &String)| Some(format!("{folder}{}", path.strip_prefix(&self.text(name))?));
        folders.into_iter().find_map(given).unwrap_or_else(|| path.to_owned())
    }

    /// The `params` of templates. What is unset is empty, so that only a misspelt name is undefined.
    pub fn parameters(&self) -> Map<String, Value> {
        fn filled(value: &Value) -> Value {
            match value {
                Value::Null => "".into(),
                Value::Object(entries) => entries.iter().map(|(key, value)| (key.clone(), filled(value))).collect(),
                other => other.clone(),
            }
        }
        let is_secret = |name: &str| {
            crate::params::ROOT
                .field(name)
                .is_some_and(|field| matches!(field.shape.kind, crate::params::shape::Kind::Secret(_)))
        };
        let holds_secrets = |name: &str| ["registries", "etcd_backup"].contains(&name);
        let shown = self.params.public.iter().filter(|(name, _)| !is_secret(name) && !holds_secrets(name));
        let value = |name: &str, value: &Value| match self.late.get(name) {
            Some(late) if value.is_array() => Some(late.as_str()).filter(|late| !late.is_empty()).into_iter().collect(),
            Some(late) => late.as_str().into(),
            None => filled(value),
        };
        shown.map(|(name, given)| (name.clone(), value(name, given))).collect()
    }

    pub fn url(&self, host: &str, port: u16) -> String {
        let scheme = if self.params.cluster.tls_disabled { "http" } else { "https" };
        if host.contains(':') { format!("{scheme}://[{host}]:{port}") } else { format!("{scheme}://{host}:{port}") }
    }

    pub fn public_api(&self) -> String {
        self.url(&self.text("api_public_address"), self.params.cluster.kubernetes_port)
    }

    fn master_addresses(&self) -> Vec<String> {
        let listed: Vec<String> =
            self.masters.iter().filter_map(|master| master.ips.first()).map(IpAddr::to_string).collect();
        // With no master in `nodes`, the minions join one that is rendered elsewhere, at `api_address`.
        if listed.is_empty() { vec![self.text("api_address")] } else { listed }
    }

    fn cluster_view(&self) -> ClusterView {
        let cluster = &self.params.cluster;
        let range_of = |is_ipv6| {
            cluster
                .pod_cidr
                .iter()
                .find(|range| range.addr().is_ipv6() == is_ipv6)
                .map(ToString::to_string)
                .unwrap_or_default()
        };
        let own_names =
            ["kubernetes", "kubernetes.default", "kubernetes.default.svc", "localhost", "127.0.0.1"].map(String::from);
        let is_replaced = cluster.format.is_stack() && self.params.place("api_public_address").is_some();
        let given_public_name = cluster.api_public_address.as_ref().filter(|_| is_replaced);
        let api_names = own_names
            .into_iter()
            .chain([format!("kubernetes.default.svc.{}", cluster.cluster_domain)])
            .chain(
                cluster
                    .service_cidr
                    .iter()
                    .filter_map(|range| nth_address(*range, 1))
                    .map(|address| address.to_string()),
            )
            .chain([self.text("api_address"), self.text("api_public_address")])
            // In a stack, `api_public_address` above is the stack's own address.
            .chain(given_public_name.cloned())
            .chain(cluster.api_extra_names.iter().cloned());
        let secrets = self.secrets_view(Role::Minion);
        ClusterView {
            classic: self.params.is_classic(),
            fedora: cluster.os == Os::FedoraCoreos,
            in_stack: cluster.format.is_stack(),
            tls: !cluster.tls_disabled,
            magnum: self.params.uses_magnum(),
            flannel: cluster.network_driver == NetworkDriver::Flannel,
            proxy: !(secrets.http_proxy.is_empty() && secrets.https_proxy.is_empty()),
            pools: !self.params.pool_models.is_empty(),
            openstack: self.params.has_cloud_provider(),
            openstack_trust: self.params.cloud_provider_uses_trust(),
            cloud_controller: self.params.has_cloud_controller(),
            kubeadm: cluster.kubeadm.is_some(),
            cloud_name: self.cloud_name(),
            has_octavia: self.late_or(HAS_OCTAVIA, || "true".to_owned()),
            no_proxy: self.no_proxy(),
            api_endpoint: self.url(&self.text("api_address"), cluster.kubernetes_port),
            api_names: joined(api_names, ","),
            etcd_endpoints: self.of_stack_or(StackValue::EtcdEndpoints, || {
                joined(self.master_addresses().iter().map(|host| self.url(host, port::ETCD_CLIENT)), ",")
            }),
            families: cluster.service_cidr.iter().map(|range| if range.addr().is_ipv6() { 6 } else { 4 }).collect(),
            pod_cidr_ipv4: range_of(false),
            pod_cidr_ipv6: range_of(true),
            insecure_registry: self.insecure_registry(),
            reboot_window: cluster
                .reboot_window
                .as_ref()
                .and_then(|window| window.split_once(' '))
                .map_or_else(Window::default, |(day, time)| Window { day: day.to_owned(), time: time.to_owned() }),
        }
    }

    /// What marks the cluster's load balancers and volumes in a project. Magnum finds them by its own ID.
    fn cloud_name(&self) -> String {
        if self.params.uses_magnum() || self.params.is_driver() {
            return self.text("cluster_uuid");
        }
        self.of_stack_or(StackValue::NodeNamePrefix, || self.params.cluster.cluster_name.clone())
    }

    /// Minions' own addresses are left out, so that adding one changes no other node.
    fn no_proxy(&self) -> String {
        let cluster = &self.params.cluster;
        let networks = self
            .masters
            .iter()
            .copied()
            .chain(self.params.groups())
            .filter_map(|machine| machine.host.network.as_ref());
        let of_nodes = self.params.groups().flat_map(|model| &model.profile.settings.node_subnet);
        let subnets = networks.flat_map(|network| &network.subnet).chain(of_nodes);
        let ranges: indexmap::IndexSet<_> = subnets.chain(&cluster.pod_cidr).chain(&cluster.service_cidr).collect();
        let entries =
            ["localhost,127.0.0.1,::1,.svc".to_owned(), format!(".{}", cluster.cluster_domain), joined(ranges, ",")]
                .into_iter()
                // Old Go and curl take no ranges, so the addresses that matter are also spelt out.
                .chain([
                    self.text("api_address"),
                    self.of_stack_or(StackValue::MasterAddresses, || self.master_addresses().join(",")),
                    self.text("fixed_network_cidr"),
                    self.text("no_proxy"),
                ]);
        joined(entries.filter(|entry| !entry.is_empty()), ",")
    }

    pub fn machine_view(&self, profile: &Profile) -> MachineView {
        let cluster = &self.params.cluster;
        let settings = &profile.settings;
        let version = &settings.kube_version;
        let is_master = profile.role == Role::Master;
        let finds_address = !is_master && !self.cluster.in_stack;
        MachineView {
            role: profile.role,
            pool: profile.pool.clone().unwrap_or_default(),
            master: is_master,
            bootstraps: self.bootstraps(profile),
            kube_version: self.late_or("kube_version", || version.to_string()),
            has: Features::of(version),
            api_server: if is_master {
                self.url(LOOPBACK, cluster.kubernetes_port)
            } else {
                self.cluster.api_endpoint.clone()
            },
            commands: Commands::of(version, self.cluster.classic),
            registries: self.registries(),
            given: self.secret_files(profile.role).into_iter().map(|(name, _)| name).collect(),
            sysctls: (*settings.sysctls).clone(),
            kernel_modules: modules::wanted(settings),
            node_subnet: settings.node_subnet.iter().filter(|_| finds_address).map(ToString::to_string).collect(),
            ntp_servers: settings.ntp_servers.clone(),
            swap: settings.swap.is_some(),
            pods_swap: settings.swap.as_ref().is_some_and(|swap| swap.for_pods),
            first_boot_digest: digest(profile.first_boot_settings().as_bytes(), 16),
            fixed_digest: digest(profile.fixed_settings().as_bytes(), 16),
            kernel_arguments: profile.changeable_kernel_arguments(),
        }
    }

    /// Whether the kubelet gets its certificate from the API, with a ticket.
    fn bootstraps(&self, profile: &Profile) -> bool {
        profile.role == Role::Minion && self.params.uses_tickets()
    }

    pub fn node_view(&self, machine: &Machine) -> NodeView {
        let name = self
            .of_stack_or(StackValue::NodeName, || if machine.is_one() { machine.name.clone() } else { String::new() });
        let ip =
            self.of_stack_or(StackValue::NodeIp, || machine.ips.first().map(IpAddr::to_string).unwrap_or_default());
        let links = links::links(machine);
        NodeView {
            ips: self.of_stack_or(StackValue::NodeIp, || joined(&machine.ips, ",")),
            interface: links.iter().find(|link| link.is_top).map(|link| link.interface.clone()).unwrap_or_default(),
            name,
            ip,
            links,
            annotations: machine.host.annotations.clone(),
        }
    }

    pub fn registration(&self, machine: &Machine) -> Registration {
        let version = &machine.profile.settings.kube_version;
        let is_master = machine.role == Role::Master;
        let mut labels = machine.host.labels.clone();
        let mut taints = machine.host.taints.clone();
        let mut flags = Vec::new();
        if version.restricts_node_labels() {
            labels.entry("node.kubernetes.io/role".to_owned()).or_insert_with(|| machine.role.to_string());
        } else if is_master {
            labels.entry("node-role.kubernetes.io/master".to_owned()).or_default();
        }
        if let Some(pool) = machine.pool() {
            // From this label the masters set the role label, which a newer kubelet may not set itself.
            labels.insert(POOL_LABEL.to_owned(), pool.to_owned());
            if !version.restricts_node_labels() {
                labels.entry(format!("node-role.kubernetes.io/{pool}")).or_default();
            }
        }
        if is_master && !self.params.cluster.schedulable_masters {
            if self.cluster.cloud_controller {
                labels.entry("node.kubernetes.io/exclude-from-external-load-balancers".to_owned()).or_default();
            }
            let role = if self.cluster.classic { "master" } else { "control-plane" };
            let taint = format!("node-role.kubernetes.io/{role}=:NoSchedule");
            if !version.has_taints() {
                flags.push("--register-schedulable=false".to_owned());
            } else if !taints.contains(&taint) {
                taints.push(taint);
            }
        }
        let mut labels: Vec<String> = labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
        if let Some(of_group) = self.late.get(MINION_LABELS) {
            labels.push(if is_master { MAGNUM_MASTER_LABELS } else { of_group }.to_owned());
        }
        if !labels.is_empty() {
            flags.push(format!("--node-labels={}", labels.join(",")));
        }
        if !taints.is_empty() {
            flags.push(format!("--register-with-taints={}", taints.join(",")));
        }
        // A later flag takes the place of the one above, so a driver puts those taints in it too.
        flags.extend(self.late.get(TAINTS_FLAG).filter(|_| !is_master && version.has_taints()).cloned());
        Registration { flags }
    }

    pub fn is_rotating_keys(&self) -> bool {
        !self.bundle.rotations_under_way().is_empty()
    }

    pub fn oldest_master_version(&self) -> &Version {
        let of_role = &self.params.role_model(Role::Master).profile.settings.kube_version;
        self.masters.iter().map(|master| &master.profile.settings.kube_version).min().unwrap_or(of_role)
    }
}

/// The pool that a machine registers with.
pub fn pool_label(machine: &Machine) -> Option<&str> {
    machine.pool().or(machine.host.labels.get(POOL_LABEL).map(String::as_str)).filter(|pool| !pool.is_empty())
}

/// A parameter's value as Magnum would write it.
pub fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => joined(items.iter().map(as_text), ","),
        other => other.to_string(),
    }
}
