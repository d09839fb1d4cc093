//! Other people's names for our parameters and values.

use crate::params::shape::Field;

/// These hold for every field of the name. An alias of a common word, such as `mode`, goes on its field: `Shape::also`.
const KEYS: &[(&str, &str)] = &[
    ("portal_network_cidr", "service_cidr"),
    ("service_cluster_ip_range", "service_cidr"),
    ("flannel_network_cidr", "pod_cidr"),
    ("pods_network_cidr", "pod_cidr"),
    ("fixed_subnet_cidr", "fixed_network_cidr"),
    ("cluster_subnet_cidr", "fixed_network_cidr"),
    ("master_lb_allowed_cidrs", "api_allowed_cidr"),
    ("kube_tag", "kube_version"),
    ("kubernetes_version", "kube_version"),
    ("hyperkube_image", "hyperkube_image_repo"),
    ("container_infra_prefix", "image_repository"),
    ("insecure_registry", "insecure_registry_url"),
    ("kube_api_port", "kubernetes_port"),
    ("kube_master_ip", "api_address"),
    ("kube_api_private_address", "api_address"),
    ("kube_api_public_address", "api_public_address"),
    ("dns_cluster_domain", "cluster_domain"),
    ("kube_service_account_private_key", "service_account_key"),
    ("ssh_public_key", "ssh_authorized_keys"),
    ("api_server", "apiserver"),
    ("kube_apiserver", "apiserver"),
    ("kube_controller_manager", "controller_manager"),
    ("kube_scheduler", "scheduler"),
    ("kube_proxy", "proxy"),
];

const VALUES: [(&str, &str); 9] = [
    ("worker", "minion"),
    ("control-plane", "master"),
    ("controlplane", "master"),
    ("coreos", "container-linux"),
    ("fcos", "fedora-coreos"),
    ("x86-64", "amd64"),
    ("aarch64", "arm64"),
    ("false", "off"),
    ("user-data", "cloud-config"),
];

/// Keys that Magnum's drivers write and kubekiln has no use for. A `*` stands for any start or end.
const MAGNUM_ONLY: &str = "discovery_url etcd_* kube_node_ip kube_node_public_ip cluster_subnet cluster_network* wait_curl \
    username password tenant_name project_id region_name swift_region registry_* trustee_username trustee_domain_id \
    docker_* volume_driver loadbalancing_protocol fixed_network_name private_network_name verify_ca is_cluster_stack \
    master_image minion_image master_role worker_role nodegroup_* *_nodegroup_name octavia_* master_lb_* ingress_* \
    prometheus_* grafana_* calico_* cinder_* keystone_auth_* k8s_keystone_* *_tag *_tags *_enabled *_options *_sha256 \
    cert_manager_api ca_key kube_service_account_key cgroup_driver container_runtime containerd_* boot_volume_* \
    min_node_count max_node_count tiller_* helm_* metrics_* monitoring_* selinux_mode use_podman \
    ostree_* instance_name heapster_* hyperkube_prefix kube_dashboard_* external_network_id post_install_manifest_url";

fn look_up(table: &[(&str, &'static str)], spelling: String) -> String {
    table.iter().find(|(alias, _)| *alias == spelling).map_or(spelling, |(_, name)| (*name).to_owned())
}

/// A key in lower case, with underscores.
pub fn spelling(written: &str) -> String {
    written.trim().to_lowercase().replace('-', "_")
}

/// Our name for a key written in any case, or by an alias.
pub fn key(written: &str) -> String {
    look_up(KEYS, spelling(written))
}

/// Our name for one of a set of choices.
pub fn value(written: &str) -> String {
    look_up(&VALUES, written.trim().to_lowercase().replace('_', "-"))
}

pub fn of_field(field: &Field) -> impl Iterator<Item = &'static str> {
    KEYS.iter().filter(|(_, ours)| *ours == field.name).map(|(alias, _)| *alias).chain(field.shape.alias)
}

pub fn of_value(name: &str) -> impl Iterator<Item = &'static str> {
    VALUES.iter().filter(move |(_, ours)| *ours == name).map(|(alias, _)| *alias)
}

pub fn is_magnum_only(written: &str) -> bool {
    let key = written.to_lowercase();
    MAGNUM_ONLY.split_whitespace().any(|known| match (known.strip_prefix('*'), known.strip_suffix('*')) {
        (Some(end), _) => key.ends_with(end),
        (_, Some(start)) => key.starts_with(start),
        _ => key == known,
    })
}
