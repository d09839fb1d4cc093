//! The parameters that can be set for the cluster, a role, a pool or a node.

use std::net::IpAddr;
use std::rc::Rc;

use indexmap::IndexMap;
use ipnet::IpNet;
use serde_json::Value;
use strum::VariantNames;

use super::disks::{Mount, Swap};
use super::extensions::Extension;
use super::links::{Bond, ExtraNetwork, Route};
use super::updates;
use super::values::{Role, Secret};
use crate::kubernetes::{Program, Version};
use crate::layout::ETCD_DATA;
use crate::params::rules::*;
use crate::params::shape::*;

/// Null takes a flag away.
pub type Flags = IndexMap<String, Option<FlagValue>>;

#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
#[serde(untagged)]
pub enum FlagValue {
    Once(String),
    Repeated(Vec<String>),
}

impl FlagValue {
    pub fn all(&self) -> &[String] {
        match self {
            Self::Once(value) => std::slice::from_ref(value),
            Self::Repeated(values) => values,
        }
    }
}

fn flags() -> Shape {
    map(&FLAG, text(&FLAG_VALUE).or_list().or_secret().optional())
}

pub type Environment = IndexMap<String, String>;

fn environment() -> Shape {
    map(&VARIABLE, text(&FLAG_VALUE).or_secret())
}

/// By their path, which is the same in the pod as on the host.
pub type Volumes = IndexMap<String, VolumeSpec>;

fn volumes() -> Shape {
    map(&PATH, record(VolumeSpec::fields()))
}

parameters! {
    /// What many nodes have in common, so that they can share their files. What can be large is shared with nodes
    /// that set something else.
    pub struct Settings {
        /// The Kubernetes release: v1.5 to v1.18, or v1.29 and later. A build suffix such as `_coreos.0` is part of it.
        kube_version: Version = text(&VERSION).required().late(updates::NEW_VERSION),
        /// The processor architecture.
        arch: String = choice(&["amd64", "arm64"]).default("amd64").current(),
        /// Flags to add or replace, by component. A list repeats a flag, and null removes one of kubekiln's.
        extra_args: Rc<ExtraArgs> = record(ExtraArgs::fields()).guarded(),
        /// Environment variables, by component.
        extra_env: Rc<ExtraEnv> = record(ExtraEnv::fields()).guarded(),
        /// Feature gates, each set on every Kubernetes component that has it.
        feature_gates: IndexMap<String, bool> = map(&GATE, boolean()),
        /// Paths of the host to mount in a component's pod, besides those that its flags name.
        extra_volumes: Rc<ExtraVolumes> = record(ExtraVolumes::fields()),
        /// Merged into the KubeletConfiguration. Any text in it may be secret.
        kubelet_config: Rc<Value> = free().guarded().current(),
        /// Merged into containerd's configuration, which has version 2. Any text in it may be secret.
        containerd_config: Rc<Value> = free().guarded().current(),
        /// Your own files, by path.
        files: IndexMap<String, FileSpec> = map(&PATH, record(FileSpec::fields()).shorthand("content")),
        /// Your own systemd units, and changes to others, by name.
        units: IndexMap<String, UnitSpec> = map(&UNIT, record(UnitSpec::fields())),
        /// Who may log in as `core`.
        ssh_authorized_keys: Rc<Vec<String>> = list(text(&SSH_KEY)),
        /// More accounts, by name.
        users: Rc<IndexMap<String, UserSpec>> = map(&ACCOUNT, record(UserSpec::fields())),
        /// Kernel parameters, by name.
        sysctls: Rc<IndexMap<String, String>> = map(&SYSCTL, text(&LINE)).guarded(),
        /// Kernel modules to load at each boot, besides those that Kubernetes and `sysctls` need.
        kernel_modules: Vec<String> = list(text(&MODULE)),
        /// Added to the kernel's command line. Needs Ignition.
        kernel_arguments: Vec<String> = list(text(&KERNEL_ARGUMENT).or_secret()).guarded().current(),
        /// The ranges from which a minion with no `ip` takes its address. Unset, it is that of its route to the API.
        node_subnet: Vec<IpNet> = list(text(&CIDR)),
        /// Time servers, in place of the system's own.
        ntp_servers: Vec<String> = list(text(&HOST)),
        /// The disk that `netboot` installs to. Unset, the node runs from memory.
        install_disk: Option<String> = text(&DEVICE),
        /// Disks, by the folder that each is mounted on.
        mounts: IndexMap<String, Mount> = map(&DIRECTORY, record(Mount::fields()).shorthand("device")),
        /// Swap, on one of a device, a file and zram. Unset, the node has none.
        swap: Option<Swap> = record(Swap::fields()).optional(),
        /// Flatcar's system extensions, by name.
        system_extensions: IndexMap<String, Extension> = map(&WORD, record(Extension::fields())),
        /// Ignition 3.3 settings that kubekiln does not model, such as disks, RAID and filesystems.
        ignition: Rc<Value> = super::ignition::shape().optional().guarded().current(),
    }

    /// What often differs from node to node.
    pub struct Host {
        /// Labels of the Node.
        labels: IndexMap<String, String> = map(&LABEL_KEY, text(&LABEL_VALUE)),
        /// Taints of the Node.
        taints: Vec<String> = list(text(&TAINT)),
        /// Annotations of the Node.
        annotations: IndexMap<String, String> = map(&ANNOTATION_KEY, text(&TEXT)),
        /// The link that carries the node's `ip`. Unset, the system uses DHCP.
        network: Option<Network> = record(Network::fields()).optional(),
        /// Links besides `network`, by a name of your choice. None of them gets the default route.
        networks: IndexMap<String, ExtraNetwork> = map(&NAME, record(ExtraNetwork::fields())),
    }

    pub struct Identity {
        /// What the node runs. Every node needs this or `pool`.
        role: Option<Role> = choice(Role::VARIANTS),
        /// The pool that this minion takes its settings from.
        pool: Option<String> = text(&NAME),
        /// The node's address, or one of each family. A minion without one finds it at boot.
        ip: Vec<IpAddr> = list(text(&IP)),
        /// The MAC address that `netboot` and `network` know the machine by.
        mac: Option<String> = text(&MAC),
    }

    pub struct ExtraArgs {
        /// The kubelet's.
        kubelet: Flags = flags(),
        /// The API server's.
        apiserver: Flags = flags(),
        /// The controller manager's.
        controller_manager: Flags = flags(),
        /// The scheduler's.
        scheduler: Flags = flags(),
        /// kube-proxy's. On the current stack it is one DaemonSet, so the masters' setting holds for every node.
        proxy: Flags = flags(),
        /// etcd's.
        etcd: Flags = flags(),
    }

    pub struct ExtraEnv {
        /// The kubelet's, on the current stack.
        kubelet: Environment = environment(),
        /// The API server's.
        apiserver: Environment = environment(),
        /// The controller manager's.
        controller_manager: Environment = environment(),
        /// The scheduler's.
        scheduler: Environment = environment(),
        /// kube-proxy's. On the current stack it is one DaemonSet, so the masters' setting holds for every node.
        proxy: Environment = environment(),
        /// etcd's.
        etcd: Environment = environment(),
    }

    pub struct ExtraVolumes {
        /// The API server's.
        apiserver: Volumes = volumes(),
        /// The controller manager's.
        controller_manager: Volumes = volumes(),
        /// The scheduler's.
        scheduler: Volumes = volumes(),
        /// kube-proxy's. On the current stack it is one DaemonSet, so the masters' setting holds for every node.
        proxy: Volumes = volumes(),
        /// etcd's. On Container Linux it is no pod, and takes none.
        etcd: Volumes = volumes(),
    }

    pub struct VolumeSpec {
        /// Keep the pod from writing there.
        read_only: bool = boolean().default("true"),
    }

    pub struct FileSpec {
        /// The text itself. `{file: PATH}` or `{env: NAME}` reads it as a secret.
        content: Option<Secret> = content(),
        /// A file to copy byte for byte, relative to the file that names it.
        source: Option<String> = text(&LINE),
        /// Its permissions. A mode that shuts out other users makes the file a secret.
        mode: Option<String> = text(&MODE).derived("0600 for a secret, else 0644").also("permissions"),
        /// Its owner, if not root.
        owner: Option<String> = text(&OWNER),
        /// Keep the content out of golden trees, reports and Heat templates. Unset, its mode, name and text decide; `false` publishes what only looks secret.
        secret: Option<bool> = boolean(),
    }

    pub struct UnitSpec {
        /// The unit file. Leave it out to change a unit that the system or kubekiln has.
        content: Option<Secret> = content(),
        /// A file that holds it, relative to the file that names it.
        source: Option<String> = text(&LINE),
        /// Start the unit at every boot.
        enabled: Option<bool> = boolean(),
        /// Never let the unit start.
        mask: Option<bool> = boolean(),
        /// Treat the unit file and its drop-ins as secrets.
        secret: Option<bool> = boolean(),
        /// Drop-ins, by name: the text, or a map.
        dropins: IndexMap<String, DropinSpec> = map(&DROPIN, record(DropinSpec::fields()).shorthand("content")).also("drop_ins"),
    }

    pub struct DropinSpec {
        /// The drop-in's text.
        content: Option<Secret> = content(),
        /// A file that holds it.
        source: Option<String> = text(&LINE),
        /// Treat it as a secret.
        secret: Option<bool> = boolean(),
    }

    pub struct UserSpec {
        /// Who may log in as this user.
        ssh_authorized_keys: Vec<String> = list(text(&SSH_KEY)),
        /// Existing groups to join, such as `sudo`.
        groups: Vec<String> = list(text(&ACCOUNT)),
        /// The login shell.
        shell: Option<String> = text(&DIRECTORY),
        /// For logging in at the console.
        password_hash: Option<Secret> = secret(&PASSWORD_HASH),
    }

    pub struct Network {
        /// The interface. Unset, it is the one with the node's `mac`.
        interface: Option<String> = text(&INTERFACE),
        /// The subnets that the node's addresses are in. With these the addresses are static; without, they come from DHCP.
        subnet: Vec<IpNet> = list(text(&CIDR)),
        /// The default router, at most one of each family.
        gateway: Vec<IpAddr> = list(text(&IP)),
        /// Name servers.
        dns: Vec<IpAddr> = list(text(&IP)),
        /// The domains in which the node and its pods look for a short name.
        search: Vec<String> = list(text(&DOMAIN)),
        /// The largest packet.
        mtu: Option<u32> = integer(1280..=65535),
        /// Joins several interfaces as `bond0`.
        bond: Option<Bond> = record(Bond::fields()).optional(),
        /// Puts the addresses on this tagged VLAN of the interface or bond.
        vlan: Option<u16> = integer(1..=4094),
        /// Routes besides the default one.
        routes: Vec<Route> = list(record(Route::fields())),
    }
}

impl ExtraArgs {
    pub fn of(&self, component: &str) -> &Flags {
        match component {
            "kubelet" => &self.kubelet,
            "apiserver" => &self.apiserver,
            "controller_manager" => &self.controller_manager,
            "scheduler" => &self.scheduler,
            "proxy" => &self.proxy,
            _ => &self.etcd,
        }
    }
}

impl ExtraEnv {
    pub fn of(&self, program: Program) -> &Environment {
        match program {
            Program::Kubelet => &self.kubelet,
            Program::ApiServer => &self.apiserver,
            Program::ControllerManager => &self.controller_manager,
            Program::Scheduler => &self.scheduler,
            Program::Proxy => &self.proxy,
            Program::Etcd => &self.etcd,
        }
    }
}

impl ExtraVolumes {
    pub fn of(&self, component: &str) -> Option<&Volumes> {
        match component {
            "apiserver" => Some(&self.apiserver),
            "controller_manager" => Some(&self.controller_manager),
            "scheduler" => Some(&self.scheduler),
            "proxy" => Some(&self.proxy),
            "etcd" => Some(&self.etcd),
            _ => None,
        }
    }
}

impl Network {
    pub fn subnet_of(&self, address: IpAddr) -> Option<IpNet> {
        self.subnet.iter().copied().find(|subnet| subnet.contains(&address))
    }
}

impl Settings {
    /// Where a master's etcd keeps its data, and its log if that is apart.
    pub fn etcd_folders(&self) -> impl Iterator<Item = &str> {
        let flag = |name: &str| Some(self.extra_args.etcd.get(name)?.as_ref()?.all().last()?.trim_end_matches('/'));
        [flag("data-dir").unwrap_or(ETCD_DATA)].into_iter().chain(flag("wal-dir"))
    }

    pub fn containerd_folder(&self) -> &str {
        self.containerd_config["root"].as_str().unwrap_or("/var/lib/containerd")
    }

    /// The items of a list in `ignition.storage`.
    pub fn ignition_storage(&self, list: &str) -> &[serde_json::Value] {
        self.ignition["storage"][list].as_array().map_or(&[], Vec::as_slice)
    }

    /// The paths of the files, folders and links in `ignition`.
    pub fn ignition_paths(&self) -> impl Iterator<Item = &str> {
        let entries = ["files", "directories", "links"].into_iter().flat_map(|list| self.ignition_storage(list));
        entries.filter_map(|entry| entry["path"].as_str())
    }
}
