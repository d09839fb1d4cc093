//! The parts of the template view that the components give. docs/configure/templates.md lists every name.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

use crate::components::addons::{self, Client, client};
use crate::components::download::{Download, downloads};
use crate::components::model::{Facts, Health, Image, Part, Setup};
use crate::components::{Name, containerd};
use crate::kubernetes::flags;
use crate::layout::LOOPBACK;
use crate::params::{Environment, Role};
use crate::resolve::{Addressing, Endpoint, Link, MachineView, NodeView, Registry, Resolver, Route};

type ByComponent<T> = IndexMap<&'static str, T>;

/// `machine` in templates.
#[derive(Serialize)]
pub struct WholeMachine<'a> {
    #[serde(flatten)]
    resolved: &'a MachineView,
    flags: ByComponent<Vec<String>>,
    default_flags: ByComponent<Vec<String>>,
    env: ByComponent<Environment>,
    images: IndexMap<&'static str, Image>,
    probes: ByComponent<Probe>,
    certificate_steps: Vec<String>,
    /// Empty unless `containerd_config` moves containerd's socket.
    moved_socket: &'a str,
    client: Client,
    addons: addons::Needs,
    downloads: Vec<Download>,
}

/// `node` in templates.
#[derive(Serialize)]
pub struct WholeNode {
    #[serde(flatten)]
    pub resolved: NodeView,
    flags: BTreeMap<&'static str, Vec<String>>,
}

#[derive(Default, Serialize)]
struct Probe {
    /// Empty for the node's own address.
    host: String,
    /// 0 for no probe.
    port: u16,
    /// Empty for a probe that only connects.
    path: &'static str,
    https: bool,
}

impl Setup<'_> {
    pub fn machine_view(&self) -> WholeMachine<'_> {
        let facts = &self.facts;
        let images = self.parts.iter().flat_map(|part| (part.name.component().images)(facts));
        let pods = self.running().filter(|part| part.name.component().files.iter().any(|file| file.is_pod));
        let has_shared_flags = |part: &&Part| {
            let component = part.name.component();
            component.flags.is_some() && !component.has_node_flags
        };
        WholeMachine {
            resolved: &facts.machine,
            flags: self.parts.iter().filter(has_shared_flags).map(|part| self.flags(part, None)).collect(),
            default_flags: self.parts.iter().filter_map(|part| default_flags(part, facts)).collect(),
            env: Name::ALL.iter().filter_map(|name| Some((name.key(), self.environment(*name)?))).collect(),
            images: images.map(|image| (image.key, image)).collect(),
            probes: pods.map(|part| (part.name.key(), self.probe(part))).collect(),
            certificate_steps: self.certificate_steps(),
            moved_socket: containerd::moved_socket(facts).unwrap_or_default(),
            client: client(facts),
            addons: addons::needs(facts),
            downloads: downloads(facts),
        }
    }

    pub fn node_view(&self, node: NodeView) -> WholeNode {
        let flags = self.with_node_flags.iter().map(|name| self.flags(self.part(*name), Some(&node)));
        WholeNode { flags: flags.collect(), resolved: node }
    }

    fn flags(&self, part: &Part, node: Option<&NodeView>) -> (&'static str, Vec<String>) {
        let node = node.map(|node| (self.facts.resolver, node));
        (part.name.key(), part.line.as_ref().map(|line| line.words(node)).unwrap_or_default())
    }

    /// For the first of the component's ports that has a health check.
    fn probe(&self, part: &Part) -> Probe {
        let Some((port, health)) = part.ports.iter().find_map(|port| Some((port, port.health?))) else {
            return Probe::default();
        };
        let (path, https) = match health {
            Health::Connect => ("", false),
            Health::Http(path) => (path, false),
            Health::Https(path) => (path, true),
        };
        // The oldest kubelets cannot be told which host to connect to.
        let default_host = if self.facts.cluster.classic && path.is_empty() { "" } else { LOOPBACK };
        let host = port.address.map_or_else(|| default_host.to_owned(), |address| address.to_string());
        Probe { host, port: port.number, path, https }
    }
}

fn default_flags(part: &Part, facts: &Facts) -> Option<(&'static str, Vec<String>)> {
    let declared = part.name.component().default_flags;
    let is_open = |flag| {
        flags::accepts(part.name.key(), flag, facts.version().minor)
            && part.line.as_ref().is_some_and(|line| line.get(flag).is_none() && !line.is_users(flag))
    };
    let words = declared.iter().filter(|(flag, _)| is_open(flag)).map(|(flag, value)| format!("--{flag}={value}"));
    (!declared.is_empty()).then(|| (part.name.key(), words.collect()))
}

/// Every name that a template may use, with one item in each list of records. `item` is null, since it varies.
pub fn whole_view(resolver: &Resolver) -> Value {
    let model = resolver.params.role_model(Role::Master);
    let mut setup = Setup::new(resolver, &model.profile);
    setup.facts.machine.registries = vec![Registry { endpoints: vec![Endpoint::default()], ..Registry::default() }];
    let probes = setup.parts.iter().map(|part| (part.name.key(), Probe::default())).collect();
    let family = Addressing { routes: vec![Route::default()], ..Addressing::default() };
    let link = Link { ipv4: family.clone(), ipv6: family, ..Link::default() };
    let node = NodeView { links: vec![link], ..resolver.node_view(model) };
    serde_json::json!({
        "params": resolver.parameters(),
        "cluster": resolver.cluster,
        "machine": WholeMachine { downloads: vec![Download::default()], probes, ..setup.machine_view() },
        "node": setup.node_view(node),
        "registration": resolver.registration(model),
        "secrets": resolver.secrets_view(Role::Master),
        "item": null,
    })
}
