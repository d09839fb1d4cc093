//! The machines, each with the settings of the cluster, its role and itself laid over each other.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::net::IpAddr;
use std::rc::Rc;

use super::convert::Converter;
use crate::diagnostic::{Diagnostic, Refused};
use crate::document::{Entries, Entry, Node, Origin};
use crate::limits;
use crate::node::File;
use crate::params::declared::cluster::Cluster;
use crate::params::declared::machine::{Host, Identity, Settings};
use crate::params::declared::values::Role;
use crate::params::shape::Field;
use crate::source::Span;

/// The settings that any number of machines share.
pub struct Profile {
    pub role: Role,
    pub settings: Settings,
    pub files: Vec<Rc<File>>,
    /// The same profile in [`crate::params::Params::decoy`].
    pub decoy: OnceCell<Rc<Profile>>,
    pub(in crate::params) tree: Node,
}

impl Profile {
    pub fn place(&self, path: &[&str]) -> Option<&Span> {
        self.tree.place(path)
    }
}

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
    pub(in crate::params) own: Node,
    pub(in crate::params) host_tree: Node,
}

impl Machine {
    /// Whether the config is for one machine, as opposed to any number.
    pub fn is_one(&self) -> bool {
        !self.ips.is_empty() || self.mac.is_some()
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
    profiles: HashMap<(Role, String), Rc<Profile>>,
    ipv6_first: bool,
    /// About what the nodes' own copies of settings take up.
    copied_bytes: usize,
}

pub fn listed(tree: &Node) -> impl Iterator<Item = (&String, &Entry)> {
    tree.get("nodes").into_iter().flat_map(Node::entries).filter(|(_, entry)| !entry.node.is_null())
}

pub fn read(
    tree: &Node,
    cluster: &Cluster,
    converter: &mut Converter,
) -> Result<([Machine; 2], Vec<Machine>), Refused> {
    let mut builder = Builder {
        converter,
        settings: FieldGroup { fields: Settings::fields() },
        host: FieldGroup { fields: Host::fields() },
        identity: Identity::fields(),
        profiles: HashMap::new(),
        copied_bytes: 0,
        ipv6_first: matches!(cluster.service_cidr.first(), Some(ipnet::IpNet::V6(_))),
    };
    // The operating system follows from the cluster's version, so a role's version cannot stand in for it.
    builder.converter.record(Some(tree), &builder.settings.fields[..1])?;
    let models = [builder.role_model(tree, Role::Master)?, builder.role_model(tree, Role::Minion)?];
    if cluster.format.is_stack() {
        return Ok((models, Vec::new()));
    }

    let listed: Vec<_> = listed(tree).collect();
    if listed.len() > limits::NODES {
        let error = Diagnostic::error(format!("{} nodes are over the limit of {}", listed.len(), limits::NODES));
        let help = "a minion with no `ip` and no `mac` serves any number of machines";
        return Err(builder.converter.diagnostics.refuse(error.at(tree.key_place(&["nodes"])).help(help)));
    }
    if listed.is_empty() {
        let ips = cluster.api_address.iter().filter_map(|address| address.parse().ok()).collect();
        let master = Machine { ips, place: tree.place(&["api_address"]).cloned(), ..models[0].clone() };
        let machines = vec![master, models[1].clone()];
        return Ok((models, machines));
    }
    let mut machines = Vec::with_capacity(listed.len());
    for (name, entry) in listed {
        // A machine that cannot be read has been reported. The others are still checked.
        machines.extend(builder.machine(name, &entry.node, entry.key.span(), &models));
        if builder.copied_bytes > limits::NODE_SETTINGS_BYTES {
            let limit = limits::in_mib(limits::NODE_SETTINGS_BYTES);
            let error = Diagnostic::error(format!("the nodes' own settings are over the limit of {limit}"));
            let help = "a node with settings of its own has a copy of all that it inherits; move them to its role";
            return Err(builder.converter.diagnostics.refuse(error.at(entry.key.span()).help(help)));
        }
    }
    Ok((models, machines))
}

impl Builder<'_, '_> {
    fn role_model(&mut self, tree: &Node, role: Role) -> Result<Machine, Refused> {
        let nothing = Node::map(Entries::new(), Origin::Default);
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
            profile: self.profile(role, settings_tree)?,
            place: None,
            own: nothing,
            host_tree,
        })
    }

    fn profile(&mut self, role: Role, tree: Node) -> Result<Rc<Profile>, Refused> {
        self.copied_bytes += weight(&tree);
        let settings = self.converter.typed(&tree, &self.settings.fields)?;
        let files = self.converter.attachments(&settings, &tree);
        self.copied_bytes += files.iter().map(|file| file.content.len()).sum::<usize>();
        Ok(Rc::new(Profile { role, settings, files, decoy: OnceCell::new(), tree }))
    }

    fn machine(
        &mut self,
        name: &str,
        own: &Node,
        place: Option<&Span>,
        models: &[Machine; 2],
    ) -> Result<Machine, Refused> {
        let Identity { role, mut ip, mac } = self.converter.typed(own, &self.identity)?;
        ip.sort_by_key(|address| address.is_ipv6() != self.ipv6_first);
        let mut machine = Machine {
            name: name.to_owned(),
            ips: ip,
            mac,
            place: place.cloned(),
            own: own.clone(),
            ..models[role as usize].clone()
        };
        if let Some(tree) = self.host.refined(&machine.host_tree, own) {
            self.copied_bytes += weight(&tree);
            machine.host = Rc::new(self.converter.typed(&tree, &self.host.fields)?);
            machine.host_tree = tree;
        }
        if let Some(tree) = self.settings.refined(&machine.profile.tree, own) {
            let key = (role, fingerprint(&self.settings.part_of(own)));
            machine.profile = match self.profiles.get(&key) {
                Some(profile) => Rc::clone(profile),
                None => self.profile(role, tree)?,
            };
            self.profiles.insert(key, Rc::clone(&machine.profile));
        }
        Ok(machine)
    }
}

/// About how many bytes a copy of `node` takes.
fn weight(node: &Node) -> usize {
    let entries = node.entries().map(|(key, entry)| key.len() + weight(&entry.node));
    size_of::<Entry>() + node.text().map_or(0, str::len) + node.items().iter().map(weight).chain(entries).sum::<usize>()
}

/// Equal for settings that mean the same. A path means something else in another folder.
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
