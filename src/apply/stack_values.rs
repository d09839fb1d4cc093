//! Reads the values that Heat filled in back from a node's files. The nodes of 0.1.0 have them in the same places.

use std::net::IpAddr;

use super::survey::Survey;
use crate::change::record::LEDGERS;
use crate::layout::{
    API_MANIFEST, CERTIFICATE_PLAN, CLOUD_ENV, CLUSTER_ENV, DOWNLOADS, ETCD_DROPIN, ETCD_MANIFEST, HEAT_PARAMS,
    KUBELET_SERVICE, LATE_DEFAULTS, NODE_ENV, PROXY_ENV, SIGNAL_ENV, port,
};
use crate::params::Secrets;
use crate::text::joined;

const SIGNAL_UNIT: &str = "/etc/systemd/system/kubekiln-signal.service";
const SERVICE_ACCOUNT_KEY: &str = "/etc/kubekiln/pki/service-account.key";
const ENCRYPTION_KEY: &str = "/etc/kubekiln/pki/encryption.key";
const DOCKER_REGISTRY: &str = "/etc/systemd/system/docker.service.d/30-kubekiln-registry.conf";
const ETCD: [&str; 2] = [ETCD_MANIFEST, ETCD_DROPIN];
const TRUSTING_PODS: [&str; 2] = [API_MANIFEST, "/etc/kubernetes/manifests/kube-proxy.yaml"];
/// The probe names those of these whose registry is insecure.
const REGISTRY_FILE: (&str, &str) = ("/etc/containerd/certs.d/", "/hosts.toml");

const VARIABLE_FILES: [&str; 6] = [NODE_ENV, CLUSTER_ENV, SIGNAL_ENV, HEAT_PARAMS, CLOUD_ENV, PROXY_ENV];
/// The variables that are not a late value's name in upper case.
const VARIABLES: [(&str, &str); 4] = [
    ("wait_condition_timeout", "WAIT_SECONDS"),
    ("application_credential_id", "CREDENTIAL_ID"),
    ("application_credential_secret", "CREDENTIAL_SECRET"),
    ("openstack_region", "REGION"),
];

/// The files to ask for, besides those that every survey has.
pub fn paths(secrets: Secrets) -> impl Iterator<Item = &'static str> {
    let open = [LATE_DEFAULTS, CLUSTER_ENV, CERTIFICATE_PLAN, DOWNLOADS, SIGNAL_UNIT, KUBELET_SERVICE, DOCKER_REGISTRY];
    let secret = [SIGNAL_ENV, HEAT_PARAMS, CLOUD_ENV, PROXY_ENV, SERVICE_ACCOUNT_KEY, ENCRYPTION_KEY];
    let secret = secret.into_iter().filter(move |_| secrets == Secrets::Read);
    open.into_iter().chain(ETCD).chain(TRUSTING_PODS).chain(secret)
}

/// Whether the node's config has the file at `path`, be it there or not.
fn owns(node: &Survey, path: &str) -> bool {
    LEDGERS.iter().flat_map(|ledger| node.file(ledger).lines()).any(|line| line == path)
}

pub fn is_of_stack(node: &Survey) -> bool {
    !node.file(SIGNAL_UNIT).is_empty()
}

pub struct Master {
    pub name: String,
    pub address: IpAddr,
    scheme: String,
}

impl Master {
    pub fn sibling(&self, name: &str, address: IpAddr) -> Self {
        Self { name: name.to_owned(), address, scheme: self.scheme.clone() }
    }
}

/// Those that this master has been told of, in the order of their indexes.
pub fn masters(master: &Survey) -> Option<Vec<Master>> {
    let members = ETCD.iter().find_map(|path| word_after(master.file(path), "--initial-cluster="))?;
    let parse = |member: &str| {
        let (name, url) = member.split_once('=')?;
        let (scheme, host) = url.split_once("://")?;
        let address = host.rsplit_once(':')?.0.parse().ok()?;
        Some(Master { name: name.to_owned(), address, scheme: scheme.to_owned() })
    };
    members.split(',').map(parse).collect()
}

/// What follows `start`, up to a blank or a quotation mark.
fn word_after<'t>(text: &'t str, start: &str) -> Option<&'t str> {
    text.split_once(start)?.1.split(|c: char| c.is_whitespace() || c == '"').next()
}

/// The reverse of the filter `env`.
fn unquoted(value: &str) -> String {
    let mut characters = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(value).chars();
    std::iter::from_fn(|| characters.next().and_then(|c| if c == '\\' { characters.next() } else { Some(c) })).collect()
}

pub struct Values<'a> {
    pub node: &'a Survey,
    pub first_master: &'a Survey,
    pub masters: &'a [Master],
    pub secrets: Secrets,
}

impl Values<'_> {
    /// A value that the node has lost, and that neither the parameters nor a sample can stand in for.
    pub fn missing(&self) -> Option<&'static str> {
        let keys = [("service_account_key", SERVICE_ACCOUNT_KEY), ("encryption_key", ENCRYPTION_KEY)];
        // With a bundle, the keys are not late.
        let has_own_keys = self.owns(HEAT_PARAMS) && self.secrets == Secrets::Read;
        let keys = keys.into_iter().filter(|(_, path)| has_own_keys && self.owns(path)).map(|(name, _)| name);
        let mut needed = ["node_name", "node_ip", "api_address"].into_iter().chain(keys);
        needed.find(|name| self.get(name).is_none_or(|value| value.is_empty()))
    }

    /// `None` if the node has no use for the value, or its file was not read. An unset one is empty.
    pub fn get(&self, name: &str) -> Option<String> {
        let of_masters = |text: &dyn Fn(&Master) -> String| Some(joined(self.masters.iter().map(text), ","));
        let url = |master: &Master, port| format!("{}://{}:{port}", master.scheme, master.address);
        let word = |path: &str, start: &str| word_after(self.node.file(path), start).map(str::to_owned);
        match name {
            "master_count" => Some(self.masters.len().to_string()),
            "master_addresses" => of_masters(&|master| master.address.to_string()),
            "etcd_members" => of_masters(&|master| format!("{}={}", master.name, url(master, port::ETCD_PEER))),
            "etcd_endpoints" => of_masters(&|master| url(master, port::ETCD_CLIENT)),
            "node_name_prefix" => Some(self.masters.first()?.name.rsplit_once("-master-")?.0.to_owned()),
            "api_public_address" => self.public_address().or_else(|| self.get("api_address")),
            "service_account_key" => self.key(SERVICE_ACCOUNT_KEY),
            "encryption_key" => self.key(ENCRYPTION_KEY),
            "wait_url" | "wait_token" | "roster_login" => self.variable(name).or(Some(String::new())),
            "kube_version" => word(KUBELET_SERVICE, "KUBELET_IMAGE_TAG=")
                .or_else(|| Some(word(DOWNLOADS, "kubelet kubelet-")?.rsplit_once('-')?.0.to_owned())),
            "hyperkube_image_repo" => word(KUBELET_SERVICE, "KUBELET_IMAGE_URL=docker://"),
            "host_certs_path" => TRUSTING_PODS.iter().find_map(|path| word(path, "host-certs, hostPath: {path: \"")),
            "insecure_registry_url" => self.insecure_registry(),
            "http_proxy" | "https_proxy" | "no_proxy" if !self.owns(PROXY_ENV) => {
                (name != "no_proxy").then(String::new)
            }
            // Only secret files say which it is, and they are not compared either.
            "http_proxy" if self.secrets == Secrets::Concealed => Some("http://unread.invalid".to_owned()),
            "fixed_network_cidr" => self.end_of_no_proxy().map(|(range, _)| range),
            "no_proxy" => self.end_of_no_proxy().map(|(_, own)| own),
            _ => self.variable(name),
        }
    }

    fn owns(&self, path: &str) -> bool {
        owns(self.node, path)
    }

    fn variable(&self, name: &str) -> Option<String> {
        let own_name = VARIABLES.iter().find(|(late, _)| *late == name).map(|(_, variable)| (*variable).to_owned());
        let start = format!("{}=", own_name.unwrap_or_else(|| name.to_uppercase()));
        let mut lines = VARIABLE_FILES.iter().flat_map(|path| self.node.file(path).lines());
        lines.find_map(|line| line.strip_prefix(&start)).map(unquoted)
    }

    /// All masters have the same, so one that has lost its key gets it back.
    fn key(&self, path: &str) -> Option<String> {
        let holders = [self.node, self.first_master].into_iter().filter(|_| self.node.is_master());
        holders.map(|survey| survey.file(path).trim_end()).find(|key| !key.is_empty()).map(str::to_owned)
    }

    /// Among the names of the API's certificate, it follows the API's own address.
    fn public_address(&self) -> Option<String> {
        let names = word_after(self.first_master.file(CERTIFICATE_PLAN), &format!(",{},", self.get("api_address")?))?;
        names.split(',').next().map(str::to_owned)
    }

    /// The nodes' range and the parameter `no_proxy`, which follow the API's and the masters' addresses.
    fn end_of_no_proxy(&self) -> Option<(String, String)> {
        let (list, api) = (self.variable("no_proxy")?, self.get("api_address")?);
        // The node may not know of the newest masters yet.
        let (_, end) = (1..=self.masters.len()).rev().find_map(|count| {
            list.split_once(&format!(",{api},{},", joined(self.masters[..count].iter().map(|it| it.address), ",")))
        })?;
        let (range, own) = end.split_once(',').unwrap_or((end, ""));
        Some((range.to_owned(), own.to_owned()))
    }

    fn insecure_registry(&self) -> Option<String> {
        let (start, end) = REGISTRY_FILE;
        let of_containerd = self.node.insecure.iter().filter(|path| self.owns(path));
        let of_containerd = of_containerd.filter_map(|path| path.strip_prefix(start)?.strip_suffix(end)).min();
        let of_docker = word_after(self.node.file(DOCKER_REGISTRY), "--insecure-registry=");
        Some(of_containerd.or(of_docker).unwrap_or_default().to_owned())
    }
}
