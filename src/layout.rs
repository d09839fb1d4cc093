//! The paths and ports of a node that more than one part of kubekiln has to know.

pub const UNIT_DIRECTORY: &str = "/etc/systemd/system/";
pub const POD_DIRECTORY: &str = "/etc/kubernetes/manifests/";
pub const API_MANIFEST: &str = "/etc/kubernetes/manifests/kube-apiserver.yaml";
pub const ADDON_DIRECTORY: &str = "/etc/kubernetes/addons/";
pub const USER_ADDON_DIRECTORY: &str = "/etc/kubernetes/addons/user/";
/// The user's add-ons that have `apply: once`.
pub const ONCE_ADDON_DIRECTORY: &str = "/etc/kubernetes/addons/once/";
pub const PROXY_ADDON: &str = "/etc/kubernetes/addons/kube-proxy.yaml";
pub const KUBECONFIG_DIRECTORY: &str = "/etc/kubernetes/config/";
pub const SCRIPT_DIRECTORY: &str = "/opt/kubekiln/bin/";
/// The files that come from the secrets bundle.
pub const PKI_DIRECTORY: &str = "/etc/kubekiln/pki/";
/// From the first rotation on, the keys that sign service account tokens. A minion's kubelet restarts when they change.
pub const TOKEN_SIGNERS: &str = "/etc/kubekiln/pki/token-signers";
/// What a minion may join as, and on a second line the proof of that.
pub const TICKET: &str = "/etc/kubekiln/ticket";
pub const CERTIFICATE_PLAN: &str = "/etc/kubekiln/certificates.plan";
pub const NETWORKD_DIRECTORY: &str = "/etc/systemd/network/";

pub const HOSTNAME: &str = "/etc/hostname";
pub const SCRIPT_LIBRARY: &str = "/opt/kubekiln/lib.sh";
/// The settings that a node was provisioned with.
pub const PROVISIONED: &str = "/etc/kubekiln/provisioned";
pub const NODE_ENV: &str = "/etc/kubekiln/node.env";
pub const CLUSTER_ENV: &str = "/etc/kubekiln/cluster.env";
pub const PROXY_ENV: &str = "/etc/kubekiln/proxy.env";
pub const REGISTRATION_ENV: &str = "/etc/kubekiln/registration.env";
pub const ANNOTATIONS: &str = "/etc/kubekiln/annotations.json";
pub const HEAT_PARAMS: &str = "/etc/sysconfig/heat-params";
pub const ADDON_PLAN: &str = "/etc/kubekiln/addons.plan";
pub const KUBELET_CONFIG: &str = "/etc/kubernetes/kubelet.yaml";
pub const CONTAINERD_CONFIG: &str = "/etc/containerd/config.toml";
pub const AUDIT_POLICY: &str = "/etc/kubernetes/config/kubekiln-audit-policy.yaml";
pub const CLOUD_UNIT: &str = "/etc/systemd/system/kubekiln-cloud.service";
pub const ETCD_JOIN: &str = "/opt/kubekiln/bin/etcd-join";
pub const ETCD_DATA: &str = "/var/lib/etcd";
/// How the name of each NetworkManager profile of kubekiln's begins.
pub const OWN_PROFILES: &str = "/etc/NetworkManager/system-connections/kubekiln-";
pub const CNI_NETWORKS: &str = "/etc/cni/net.d";
pub const OWN_SETTINGS_DIRECTORY: &str = "/etc/kubekiln/";
pub const CLOUD_ENV: &str = "/etc/kubekiln/cloud.env";
pub const DOWNLOADS: &str = "/etc/kubekiln/downloads";
pub const ETCD_BACKUP_ENV: &str = "/etc/kubekiln/etcd-backup.env";
pub const SIGNAL_ENV: &str = "/etc/kubekiln/signal.env";
pub const ETCD_MANIFEST: &str = "/etc/kubernetes/manifests/etcd.yaml";
pub const ETCD_DROPIN: &str = "/etc/systemd/system/etcd-member.service.d/10-kubekiln.conf";
pub const KUBELET_SERVICE: &str = "/etc/systemd/system/kubelet.service";
pub const KUBECTL: &str = "/opt/bin/kubectl";
pub const KUBELET_PROGRAM: &str = "/opt/bin/kubelet";
pub const CNI_PLUGINS: &str = "/opt/cni/bin";
pub const OWN_PROGRAM_DIRECTORY: &str = "/opt/kubekiln/";
pub const DISK_SCRIPT: &str = "/opt/kubekiln/bin/disk";
pub const ETCD_TOOLS: &str = "/opt/kubekiln/etcd-tools.sh";
pub const CONTAINERD_SOCKET: &str = "/run/containerd/containerd.sock";
pub const KUBELET_DATA: &str = "/var/lib/kubelet";
pub const REGISTRY_LOGINS: &str = "/var/lib/kubelet/config.json";
pub const KUBELET_KUBECONFIG: &str = "/var/lib/kubelet/kubeconfig";
pub const KUBELET_PKI: &str = "/var/lib/kubelet/pki";
/// The Cinder volume of a stack's master. The node gives it this label when it formats it.
pub const ETCD_VOLUME: &str = "/dev/disk/by-label/etcd-data";

/// What the classic kubelet's container has of the host, besides `kube_certs_path`.
#[rustfmt::skip]
pub const CLASSIC_KUBELET_SEES: [&str; 10] = [
    "/etc/kubernetes", "/etc/ssl/certs", "/etc/cni/net.d", "/opt/cni/bin", "/run", "/var/run", "/var/lib/cni",
    "/var/lib/docker", "/var/lib/kubelet", "/var/log",
];

/// What the update script may remove. A node's own files have a list of their own, so that a role can share the other.
pub const OWNED_BY_ROLE: &str = "/etc/kubekiln/owned";
pub const OWNED_BY_NODE: &str = "/etc/kubekiln/owned-here";

/// What the parameters said of the late values, when the user data of a stack's node was rendered.
pub const LATE_DEFAULTS: &str = "/opt/kubekiln/late-defaults";

pub const LOOPBACK: &str = "127.0.0.1";

/// Each port as it is unless a flag moves it. The API's is the parameter `kubernetes_port`.
pub mod port {
    pub const SSH: u16 = 22;
    pub const ETCD_CLIENT: u16 = 2379;
    pub const ETCD_PEER: u16 = 2380;
    pub const ETCD_METRICS: u16 = 2381;
    pub const FLANNEL_UDP: u16 = 8285;
    pub const FLANNEL_VXLAN: u16 = 8472;
    pub const KUBELET_HEALTH: u16 = 10248;
    pub const PROXY_METRICS: u16 = 10249;
    pub const KUBELET: u16 = 10250;
    pub const CLASSIC_SCHEDULER: u16 = 10251;
    pub const CLASSIC_CONTROLLER_MANAGER: u16 = 10252;
    pub const PROXY_HEALTH: u16 = 10256;
    pub const CONTROLLER_MANAGER: u16 = 10257;
    pub const CLOUD_CONTROLLER: u16 = 10258;
    pub const SCHEDULER: u16 = 10259;

    /// The TCP ports that a master of either stack may use.
    #[rustfmt::skip]
    pub const ON_MASTERS: [u16; 12] = [
        SSH, ETCD_CLIENT, ETCD_PEER, ETCD_METRICS, KUBELET_HEALTH, PROXY_METRICS, KUBELET, CLASSIC_SCHEDULER,
        CLASSIC_CONTROLLER_MANAGER, PROXY_HEALTH, CONTROLLER_MANAGER, SCHEDULER,
    ];
}

/// Folders that hold the files of many programs. Naming one says nothing about a particular file in it.
#[rustfmt::skip]
const SHARED_FOLDERS: [&str; 29] = [
    "", "/bin", "/dev", "/etc", "/etc/default", "/etc/kubekiln", "/etc/kubernetes", "/etc/pki", "/etc/ssl", "/etc/sysconfig",
    "/etc/systemd", "/etc/systemd/system", "/home", "/lib", "/mnt", "/opt", "/opt/bin", "/proc", "/run", "/sbin", "/srv", "/sys",
    "/usr", "/usr/bin", "/usr/local", "/usr/local/bin", "/var", "/var/lib", "/var/run",
];

pub fn is_shared_folder(path: &str) -> bool {
    SHARED_FOLDERS.contains(&path.trim_end_matches('/'))
}

/// How the name of each unit that prepares a disk of `mounts` begins.
pub const DISK_UNIT_START: &str = "kubekiln-disk-";
pub const SWAP_UNIT: &str = "kubekiln-swap.service";

pub fn mount_unit(real_path: &str) -> String {
    format!("{}.mount", crate::text::escape::systemd_path(real_path))
}

/// The unit that prepares the disk of a mount unit.
pub fn disk_unit(mount_unit: &str) -> String {
    format!("{DISK_UNIT_START}{}.service", mount_unit.strip_suffix(".mount").unwrap_or(mount_unit))
}

/// Whether `path` is `folder` or lies below it.
pub fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder.trim_end_matches('/')).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The folder that holds `path`, with no slash at its end.
pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The last part of `path` without its extension.
pub fn stem_of(path: &str) -> &str {
    std::path::Path::new(path).file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
}

/// The absolute path that `path` means to a program in `folder`, without `.`, `..` and doubled slashes.
pub fn resolved(folder: &str, path: &str) -> String {
    let start = if path.starts_with('/') { "" } else { folder };
    let mut parts = Vec::new();
    for part in start.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("/{}", parts.join("/"))
}

/// What the system or a pod's own image has, and kubekiln neither writes nor mounts.
#[rustfmt::skip]
const SYSTEM_PATHS: [&str; 23] = [
    "/bin", "/dev", "/lib", "/lib64", "/oem", "/proc", "/sbin", "/sys", "/usr", "/etc/hosts", "/etc/machine-id", "/etc/os-release",
    "/etc/resolv.conf", "/etc/ssl/certs/ca-bundle.crt", "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/ca-trust/extracted",
    "/etc/pki/tls/certs/ca-bundle.crt", "/etc/kube-proxy/kubeconfig", "/run/NetworkManager", "/run/systemd", "/run/secrets",
    "/var/run/secrets", "/var/run/docker.sock",
];

pub fn is_system_path(path: &str) -> bool {
    SYSTEM_PATHS.iter().any(|system| is_within(path, system))
}
