//! Where each program gets its settings from, and which source goes over which.

use serde_json::Value;

use super::{Settings, fields};
use crate::layout::{
    CLUSTER_ENV, CONTAINERD_CONFIG, DOWNLOADS, ETCD_DATA, HEAT_PARAMS, PROVISIONED, folder_of, resolved,
};
use crate::node::NodeConfig;
use crate::text::{joined, overlay_json};

/// containerd 2 has split the first of these in three.
pub const CRI_PLUGINS: [&str; 3] = ["grpc.v1.cri", "cri.v1.runtime", "cri.v1.images"];

pub fn etcd(settings: &mut Settings, config: &NodeConfig) {
    let mut environment = settings.add_pod(config, "etcd").unwrap_or_default();
    if !settings.is_present {
        environment = settings.add_unit(config, "etcd-member.service");
        // Container Linux's own unit sets it.
        environment.entry("ETCD_DATA_DIR".to_owned()).or_insert_with(|| ETCD_DATA.to_owned());
    }
    for (name, value) in environment.into_iter().filter(|(_, value)| !value.is_empty()) {
        let Some(flag) = name.strip_prefix("ETCD_") else { continue };
        settings.values.entry(format!("--{}", flag.to_lowercase().replace('_', "-"))).or_insert(vec![value]);
    }
    // With a file, etcd ignores its flags and variables.
    let Some(path) = settings.text("--config-file").map(str::to_owned) else { return };
    settings.values.retain(|key, _| key == "--config-file");
    let Some(Value::Object(entries)) = named_file(settings, config, &path) else { return };
    for (key, value) in &entries {
        let prefix = match key.as_str() {
            "client-transport-security" => "--",
            "peer-transport-security" => "--peer-",
            _ => {
                settings.add_fields(&format!("--{key}"), value);
                continue;
            }
        };
        for (key, value) in value.as_object().into_iter().flatten() {
            let kind = if key.starts_with("allowed-") { "cert-" } else { "" };
            settings.add_fields(&format!("{prefix}{kind}{key}"), value);
        }
    }
}

pub fn api_server(settings: &mut Settings, config: &NodeConfig) {
    settings.add_pod(config, "kube-apiserver");
}

pub fn controller_manager(settings: &mut Settings, config: &NodeConfig) {
    settings.add_pod(config, "kube-controller-manager");
}

pub fn kubelet(settings: &mut Settings, config: &NodeConfig) {
    settings.add_unit(config, "kubelet.service");
    let [path, folder] = ["--config", "--config-dir"].map(|flag| settings.text(flag).map(|path| resolved("", path)));
    let mut merged = path.and_then(|path| named_file(settings, config, &path)).unwrap_or_default();
    let dropins = folder.map_or(&[][..], |folder| settings.look_at(config, &format!("{folder}/")));
    for file in dropins.iter().filter(|file| file.path.ends_with(".conf")) {
        settings.source(file, fields::yaml).inspect(|later| overlay_json(&mut merged, later));
    }
    settings.add_fields("", &merged);
    // As the flag spells it.
    let of_numa_node = |entry: &Value| {
        let limits = entry["limits"].as_object().into_iter().flatten();
        let limits = limits.filter_map(|(resource, size)| Some(format!("{resource}={}", fields::single(size)?)));
        format!("{}:{}", entry["numaNode"], joined(limits, ","))
    };
    if let Some(entries) = merged["reservedMemory"].as_array() {
        settings.set("reservedMemory", &joined(entries.iter().map(of_numa_node), ";"));
    }
}

/// A plugin's fields are under its name without `io.containerd.`, and those of the CRI plugins under `cri`.
pub fn containerd(settings: &mut Settings, config: &NodeConfig) {
    let Some(main) = settings.look_at(config, CONTAINERD_CONFIG).first() else { return };
    settings.is_present = true;
    let Some(mut merged) = settings.source(main, fields::toml) else { return };
    let imports = merged["imports"].as_array().cloned().unwrap_or_default();
    for import in imports.iter().filter_map(Value::as_str) {
        let path = resolved(folder_of(CONTAINERD_CONFIG), import);
        let (start, end) = path.split_once('*').unwrap_or((&path, ""));
        let place = if start == path { path.clone() } else { format!("{}/", folder_of(start)) };
        let files = settings.look_at(config, &place).iter();
        for file in files.filter(|file| file.path.starts_with(start) && file.path.ends_with(end)) {
            settings.source(file, fields::toml).inspect(|later| overlay_json(&mut merged, later));
        }
    }
    let plugins = merged.as_object_mut().and_then(|entries| entries.shift_remove("plugins")).unwrap_or_default();
    settings.add_fields("", &merged);
    for (name, fields) in plugins.as_object().into_iter().flatten() {
        let name = name.trim_start_matches("io.containerd.");
        settings.add_fields(if CRI_PLUGINS.contains(&name) { "cri" } else { name }, fields);
    }
}

pub fn docker(settings: &mut Settings, config: &NodeConfig) {
    // Container Linux runs it whether or not it has settings.
    settings.look_at(config, PROVISIONED);
    settings.is_present = super::is_classic(config);
    if settings.is_present {
        let file = settings.look_at(config, "/etc/docker/daemon.json").first();
        file.and_then(|file| settings.source(file, fields::yaml)).inspect(|fields| settings.add_fields("", fields));
    }
}

pub fn dns_service(settings: &mut Settings, config: &NodeConfig) {
    let Some(file) = settings.look_at(config, "/etc/kubernetes/addons/coredns.yaml").first() else { return };
    settings.is_present = true;
    let objects = settings.source(file, fields::documents).unwrap_or_default();
    let service = objects.iter().find(|object| object["kind"] == "Service" && object["metadata"]["name"] == "kube-dns");
    service.inspect(|service| settings.add_fields("dns_service_ip", &service["spec"]["clusterIP"]));
}

/// The parameters that hold state and that are no program's flag or field.
pub fn node(settings: &mut Settings, config: &NodeConfig) {
    let cluster = settings.variables_in(config, CLUSTER_ENV);
    settings.is_present = !settings.sources.is_empty();
    cluster.get("API_ADDRESS").inspect(|address| settings.set("api_address", address));
    for (variable, name) in [("BESIDE_KUBEADM", "kubeadm"), ("NODE_SUBNET", "node_subnet")] {
        cluster.get(variable).inspect(|value| settings.set(name, value));
    }
    let port = cluster.get("API_SERVER").and_then(|url| url.rsplit(':').next());
    port.inspect(|port| settings.set("kubernetes_port", port));
    let downloads = settings.look_at(config, DOWNLOADS).first();
    let downloads = downloads.and_then(|file| settings.source(file, Some)).unwrap_or_default();
    let kubelet = downloads.lines().find_map(|line| line.strip_prefix("kubelet ")?.split(' ').next());
    kubelet.and_then(|name| name.rsplit('-').next()).inspect(|arch| settings.set("arch", arch));
}

pub fn magnum(settings: &mut Settings, config: &NodeConfig) {
    let variables = settings.variables_in(config, HEAT_PARAMS);
    settings.is_present = !settings.sources.is_empty();
    variables.get("CLUSTER_UUID").inspect(|id| settings.set("cluster_uuid", id));
}

/// A file of settings that a flag names. One that kubekiln does not write counts as unread.
fn named_file(settings: &mut Settings, config: &NodeConfig, path: &str) -> Option<Value> {
    let Some(file) = settings.look_at(config, path).first() else {
        settings.unread.push(path.to_owned());
        return None;
    };
    settings.source(file, fields::yaml)
}
