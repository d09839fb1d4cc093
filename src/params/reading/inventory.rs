//! The machines, each with the settings of the cluster, its role, its pool and itself laid over each other.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;
use std::rc::Rc;

use indexmap::IndexMap;

use super::convert::Converter;
use super::profile::{Profile, Profiles, weight};
use crate::diagnostic::{Diagnostic, Refused, closest};
use crate::document::{Entries, Entry, Node, Origin};
use crate::limits;
use crate::params::declared::cluster::Cluster;
use crate::params::declared::machine::{Host, Identity, Network, Settings};
use crate::params::declared::stack::PoolServers;
use crate::params::declared::values::Role;
use crate::params::shape::Field;
use crate::source::Span;

#[derive(Clone)]
pub struct Machine {
    pub name: String,
    pub role: Role,
    /// The address of the cluster's primary family comes first.
    pub ips: Vec<IpAddr>,
    pub mac: Option<String>,
    pub host: Rc<Host>,
    pub profile: Rc<Profile>,
    pub place: Option<Span>,
    pub own: Node,
    pub host_tree: Node,
}

impl Machine {
    /// Whether the config is for one machine, as opposed to any number.
    pub fn is_one(&self) -> bool {
        !self.ips.is_empty() || self.mac.is_some()
    }

    /// Whether its parameters show that no cloud hands it its config.
    pub fn is_bare_metal(&self) -> bool {
        self.mac.is_some() || self.profile.settings.install_disk.is_some()
    }

    pub fn pool(&self) -> Option<&str> {
        self.profile.pool.as_deref()
    }

    /// Whether it is an entry of `nodes`.
    pub fn is_listed(&self) -> bool {
        self.own.span().is_some()
    }

    /// Whether this stands for a pool that lists no nodes.
    pub fn is_whole_pool(&self) -> bool {
        self.pool().is_some() && !self.is_listed()
    }

    pub fn with_profile(&self, profile: &Rc<Profile>) -> Self {
        Self { profile: Rc::clone(profile), ..self.clone() }
    }
}

struct FieldGroup {
    fields: Vec<Field>,
}

impl FieldGroup {
    fn part_of(&self, node: &Node) -> Node {
        node.select(|key| self.fields.iter().any(|field| field.name == key))
    }

    /// `base` with this group's part of `over`, or `None` if `over` has none.
    fn refined(&self, base: &Node, over: &Node) -> Option<Node> {
        let own = self.part_of(over);
        own.entries().next()?;
        let mut tree = base.clone();
        tree.overlay(&own);
        Some(tree)
    }
}

struct Builder<'c, 'a> {
    converter: &'c mut Converter<'a>,
    settings: FieldGroup,
    host: FieldGroup,
    identity: Vec<Field>,
    profiles: Profiles,
    /// By the profile that they refine, and the fingerprint of what they change.
    of_nodes: HashMap<(*const Profile, String), Rc<Profile>>,
    ipv6_first: bool,
    /// About what the nodes' own copies of [`Host`] take up.
    copied_bytes: usize,
}

pub struct Machines {
    pub role_models: [Machine; 2],
    pub pool_models: Vec<Machine>,
    pub machines: Vec<Machine>,
}

/// The label `node-role.kubernetes.io/NAME` of a pool with one of these names would pass its minions off as masters.
const NOT_FOR_POOLS: [&str; 2] = ["master", "control-plane"];

fn entries<'t>(tree: &'t Node, key: &str) -> impl Iterator<Item = (&'t String, &'t Entry)> + use<'t> {
    tree.get(key).into_iter().flat_map(Node::entries).filter(|(_, entry)| !entry.node.is_null())
}

pub fn listed(tree: &Node) -> impl Iterator<Item = (&String, &Entry)> {
    entries(tree, "nodes")
}

/// Each has its `count`.
pub fn pool_servers(tree: &Node, converter: &mut Converter) -> Result<IndexMap<String, PoolServers>, Refused> {
    let fields = PoolServers::fields();
    let mut listed_in = HashMap::<&str, u32>::new();
    for pool in listed(tree).filter_map(|(_, entry)| entry.node.text_of("pool")) {
        *listed_in.entry(pool).or_default() += 1;
    }
    let read = |(name, entry): (&String, &Entry)| {
        let mut servers: PoolServers = converter.typed(&entry.node, &fields)?;
        servers.count.get_or_insert(listed_in.get(name.as_str()).copied().unwrap_or(1));
        Ok((name.clone(), servers))
    };
    entries(tree, "pools").map(read).collect()
}

pub fn read(tree: &Node, cluster: &Cluster, converter: &mut Converter) -> Result<Machines, Refused> {
    let mut builder = Builder {
        profiles: Profiles::new(tree, cluster, converter),
        converter,
        settings: FieldGroup { fields: Settings::fields() },
        host: FieldGroup { fields: Host::fields() },
        identity: Identity::fields(),
        of_nodes: HashMap::new(),
        copied_bytes: 0,
        ipv6_first: matches!(cluster.service_cidr.first(), Some(ipnet::IpNet::V6(_))),
    };
    // `kube_version` is required at the top level even if each role has its own, because `os` is derived from it.
    builder.converter.record(Some(tree), &builder.settings.fields[..1])?;
    let role_models = [builder.role_model(tree, Role::Master)?, builder.role_model(tree, Role::Minion)?];
    let mut inventory = Machines { role_models, pool_models: Vec::new(), machines: Vec::new() };
    for (name, entry) in entries(tree, "pools") {
        inventory.pool_models.push(builder.pool_model(name, entry, &inventory.role_models[Role::Minion as usize])?);
        builder.check_copies(entry)?;
    }
    if cluster.format.is_stack() {
        return Ok(inventory);
    }

    let listed: Vec<_> = listed(tree).collect();
    if listed.len() > limits::NODES {
        let error = Diagnostic::error(format!("{} nodes are over the limit of {}", listed.len(), limits::NODES));
        let help = "a minion with no `ip` and no `mac` serves any number of machines";
        return Err(builder.converter.diagnostics.refuse(error.at(tree.key_place(&["nodes"])).help(help)));
    }
    let mut machines = Vec::with_capacity(listed.len());
    if listed.is_empty() {
        let [master, minion] = inventory.role_models.clone();
        let ips = cluster.api_address.iter().filter_map(|address| address.parse().ok()).collect();
        machines = vec![Machine { ips, place: tree.place(&["api_address"]).cloned(), ..master }, minion];
    }
    for (name, entry) in &listed {
        // A machine that cannot be read has been reported. The others are still checked.
        machines.extend(builder.machine(name, &entry.node, entry.key.span(), &inventory));
        builder.check_copies(entry)?;
    }
    let with_nodes: HashSet<&str> = listed.iter().filter_map(|(_, entry)| entry.node.text_of("pool")).collect();
    for pool in inventory.pool_models.iter().filter(|pool| !with_nodes.contains(pool.name.as_str())) {
        if let Some(node) = machines.iter().find(|node| node.name == pool.name) {
            let name = &pool.name;
            let error =
                Diagnostic::error(format!("the pool `{name}` has no nodes, so its config takes the name of a node"));
            let error = error.at(pool.place.as_ref()).also(node.place.as_ref(), "the node");
            builder.converter.diagnostics.push(error.help(format!("rename one, or give the node `pool: {name}`")));
        }
        machines.push(pool.clone());
    }
    Ok(Machines { machines, ..inventory })
}

impl Builder<'_, '_> {
    fn role_model(&mut self, tree: &Node, role: Role) -> Result<Machine, Refused> {
        let nothing = Node::map(Entries::default(), Origin::Default);
        let of_role = tree.get("roles").and_then(|roles| roles.get(&role.to_string())).unwrap_or(&nothing);
        let merged =
            |group: &FieldGroup| group.refined(&group.part_of(tree), of_role).unwrap_or_else(|| group.part_of(tree));
        let settings_tree = merged(&self.settings);
        let host_tree = merged(&self.host);
        Ok(Machine {
            name: role.to_string(),
            role,
            ips: Vec::new(),
            mac: None,
            host: Rc::new(self.converter.typed(&host_tree, &self.host.fields)?),
            profile: Rc::new(self.profiles.of_role(role, settings_tree, self.converter)?),
            place: None,
            own: nothing,
            host_tree,
        })
    }

    fn pool_model(&mut self, name: &str, entry: &Entry, minion: &Machine) -> Result<Machine, Refused> {
        if NOT_FOR_POOLS.contains(&name) {
            let error = Diagnostic::error(format!("a pool of minions cannot be named `{name}`")).at(entry.key.span());
            return Err(self.converter.diagnostics.refuse(error.help("settings for masters go under `roles.master`")));
        }
        let profile = Rc::new(self.profiles.of_pool(
            name,
            &minion.profile,
            &self.settings.part_of(&entry.node),
            self.converter,
        )?);
        let mut model = Machine { name: name.to_owned(), profile, place: entry.key.span().cloned(), ..minion.clone() };
        self.refine_host(&mut model, &entry.node)?;
        Ok(model)
    }

    fn refine_host(&mut self, machine: &mut Machine, over: &Node) -> Result<(), Refused> {
        if let Some(tree) = self.host.refined(&machine.host_tree, over) {
            self.copied_bytes += weight(&tree, size_of::<Entry>());
            machine.host = Rc::new(self.converter.typed(&tree, &self.host.fields)?);
            machine.host_tree = tree;
        }
        Ok(())
    }

    /// `last` is the pool or node that was just read.
    fn check_copies(&mut self, last: &Entry) -> Result<(), Refused> {
        if self.copied_bytes + self.profiles.bytes() <= limits::NODE_SETTINGS_BYTES {
            return Ok(());
        }
        let limit = limits::in_mib(limits::NODE_SETTINGS_BYTES);
        let error = Diagnostic::error(format!("the nodes' own settings are over the limit of {limit}"));
        let help = "a node with settings of its own repeats some of what it inherits; move them to its role or a pool";
        Err(self.converter.diagnostics.refuse(error.at(last.key.span()).help(help)))
    }

    /// The model of the role or pool that a node names.
    fn model<'i>(&mut self, own: &Node, identity: &Identity, inventory: &'i Machines) -> Result<&'i Machine, Refused> {
        let pools = &inventory.pool_models;
        let error = match (identity.role, &identity.pool) {
            (Some(role), None) => return Ok(&inventory.role_models[role as usize]),
            (Some(Role::Master), Some(_)) => Diagnostic::error("a master cannot be in a pool")
                .at(own.place(&["pool"]))
                .also(own.place(&["role"]), "the role")
                .help("pools hold minions; settings for masters go under `roles.master`"),
            (_, Some(name)) => match pools.iter().find(|pool| pool.name == *name) {
                Some(pool) => return Ok(pool),
                None if self.converter.broken.contains("pools") => return Err(Refused),
                None => {
                    let meant = closest(name, pools.iter().map(|pool| pool.name.as_str()));
                    let help = meant.map_or(format!("add it, like `pools: {{{name}: {{}}}}`"), |meant| {
                        format!("did you mean `{meant}`?")
                    });
                    Diagnostic::error(format!("there is no pool `{name}`")).at(own.place(&["pool"])).help(help)
                }
            },
            (None, None) if ["role", "pool"].iter().any(|key| self.converter.broken.contains(*key)) => {
                return Err(Refused);
            }
            (None, None) => Diagnostic::error("`role` is required")
                .at(own.span())
                .help("add it, as `master` or `minion`, or name a `pool`"),
        };
        Err(self.converter.diagnostics.refuse(error))
    }

    fn machine(
        &mut self,
        name: &str,
        own: &Node,
        place: Option<&Span>,
        inventory: &Machines,
    ) -> Result<Machine, Refused> {
        let identity = self.converter.typed(own, &self.identity)?;
        let model = self.model(own, &identity, inventory)?;
        let Identity { mut ip, mac, .. } = identity;
        ip.sort_by_key(|address| address.is_ipv6() != self.ipv6_first);
        let mut machine =
            Machine { name: name.to_owned(), ips: ip, mac, place: place.cloned(), own: own.clone(), ..model.clone() };
        self.refine_host(&mut machine, own)?;
        let settings = self.settings.part_of(own);
        if settings.entries().next().is_some() {
            let key = (Rc::as_ptr(&model.profile), fingerprint(&settings));
            machine.profile = match self.of_nodes.get(&key) {
                Some(profile) => Rc::clone(profile),
                None => Rc::new(self.profiles.of_node(&model.profile, &settings, self.converter)?),
            };
            self.of_nodes.insert(key, Rc::clone(&machine.profile));
        }
        Ok(machine)
    }
}

/// Equal for settings that mean the same. It includes each value's folder, because paths are relative to that.
fn fingerprint(node: &Node) -> String {
    match &node.value {
        crate::document::Value::Null => "~".to_owned(),
        crate::document::Value::Scalar { text, plain } => {
            format!("{text:?}{plain}{:?}", node.span().map(|span| &span.source.directory))
        }
        crate::document::Value::List(items) => format!("[{}]", items.iter().map(fingerprint).collect::<String>()),
        crate::document::Value::Map(entries) => {
            format!(
                "{{{}}}",
                entries.iter().map(|(key, entry)| format!("{key:?}{}", fingerprint(&entry.node))).collect::<String>()
            )
        }
    }
}

impl Network {
    pub fn is_static_for(&self, machine: &Machine) -> bool {
        !self.subnet.is_empty() && !machine.ips.is_empty()
    }

    /// Settings that only say where static addresses go leave a machine without one as the system sets it up.
    pub fn applies_to(&self, machine: &Machine) -> bool {
        self.subnet.is_empty()
            || self.is_static_for(machine)
            || self.bond.is_some()
            || self.vlan.is_some()
            || self.mtu.is_some()
            || !self.routes.is_empty()
            || machine.host.networks.values().any(|other| other.vlan.is_some())
    }
}
