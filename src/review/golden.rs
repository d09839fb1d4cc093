//! The golden tree: what nodes get, decoded, with what a role or a pool shares stored once. docs/operate/review.md has the layout.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::listing::access;
use super::stored::{document, parse};
use super::{Kind, Parameters, Snapshot, Subject};
use crate::node::{File, NodeConfig, System, parse_owner};
use crate::params::{Params, Role};
use crate::pipeline::{Rendered, RenderedCluster};
use crate::secrecy;
use crate::secret_scan::PLACEHOLDER;

/// Contents by path.
pub type Tree = BTreeMap<String, Vec<u8>>;

/// The folder that has the templates of a stack.
pub const STACK_FOLDER: &str = "stack/";
const PARAMETERS: &str = "parameters.yaml";
/// Ends an index's entry for a file that is or holds a secret.
const SECRET: &str = " secret";

/// `role.yaml`, `pool.yaml` or `node.yaml`. A pool's holds only what differs from its role's, and a node's only what
/// differs from its pool's or its role's.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Index {
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<Role>,
    /// A node has this in place of `role`, so a kubekiln that knows no pools refuses the tree and cannot misread it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pool: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    parameters: BTreeMap<String, String>,
    /// Each file's mode, its owner unless that is root, and `secret` if it is or holds one, with placeholders in its place.
    files: BTreeMap<String, String>,
    /// The inherited files that this one lacks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    without: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system: Option<Rc<System>>,
}

/// The tree with the parameters in it, and those of each node apart.
pub(super) fn begin(params: &Params) -> (Tree, BTreeMap<String, BTreeMap<String, String>>) {
    let mut of_cluster = BTreeMap::new();
    let mut of_nodes = BTreeMap::<String, BTreeMap<_, _>>::new();
    for setting in params.settings() {
        match setting.path.as_slice() {
            [nodes, name, key @ ..] if nodes == "nodes" => {
                of_nodes.entry(name.clone()).or_default().insert(key.join("."), setting.value)
            }
            _ => of_cluster.insert(setting.key(), setting.value),
        };
    }
    let attributes = b"# The files are compared byte for byte, so git must not convert their line ends.\n* -text\n";
    (
        Tree::from([
            (".gitattributes".to_owned(), attributes.to_vec()),
            (PARAMETERS.to_owned(), document(&of_cluster)),
        ]),
        of_nodes,
    )
}

pub fn of_cluster(params: &Params, cluster: &RenderedCluster) -> Tree {
    let (mut tree, mut parameters) = begin(params);
    // If any node marks a role's file as secret, the role's copy is not stored either.
    let secrets =
        cluster.nodes.iter().flat_map(|node| &node.machine.profile.files).filter(|file| file.provenance.secret);
    let secrets: BTreeSet<&String> = secrets.map(|file| &file.path).collect();
    let nothing = NodeConfig::default();
    let mut groups = BTreeMap::new();
    for (model, shared) in &cluster.groups {
        if model.pool().is_none() && cluster.nodes.iter().all(|node| node.machine.role != model.role) {
            continue;
        }
        let mut shared = shared.clone();
        shared.files.retain(|file| file.provenance.secret || !secrets.contains(&file.path));
        let folder = group_folder(model.role, model.pool());
        let of_role = model.pool().and_then(|_| groups.get(&group_folder(model.role, None)));
        let index_name = if of_role.is_some() { "pool" } else { "role" };
        store_group(&mut tree, &folder, index_name, &shared, of_role.unwrap_or(&nothing));
        groups.insert(folder, shared);
    }
    for Rendered { machine, config, .. } in &cluster.nodes {
        let index = Index {
            role: machine.pool().is_none().then_some(machine.role),
            pool: machine.pool().map(str::to_owned),
            parameters: parameters.remove(&machine.name).unwrap_or_default(),
            ..Index::default()
        };
        let base = groups.get(&group_folder(machine.role, machine.pool())).unwrap_or(&nothing);
        store(&mut tree, &format!("nodes/{}", machine.name), "node", config, base, index);
    }
    tree
}

fn group_folder(role: Role, pool: Option<&str>) -> String {
    pool.map_or_else(|| format!("roles/{role}"), |pool| format!("pools/{pool}"))
}

/// The name and the bytes of each `FOLDER/NAME/INDEX` in the tree, with its path.
fn indexes<'t>(tree: &'t Tree, folder: &'t str, index: &'t str) -> impl Iterator<Item = (&'t str, &'t str, &'t [u8])> {
    tree.iter().filter_map(move |(path, bytes)| {
        let name = path.strip_prefix(folder)?.strip_suffix(index).filter(|name| !name.contains('/'))?;
        Some((name, path.as_str(), bytes.as_slice()))
    })
}

fn store(tree: &mut Tree, folder: &str, index_name: &str, config: &NodeConfig, base: &NodeConfig, mut index: Index) {
    for file in config.files.iter().filter(|file| base.file(&file.path) != Some(file)) {
        tree.insert(format!("{folder}/files{}", file.path), secrecy::for_review(file).content.clone());
        index.files.insert(file.path.clone(), access(file) + if file.provenance.secret { SECRET } else { "" });
    }
    index.without =
        base.files.iter().filter(|file| config.file(&file.path).is_none()).map(|file| file.path.clone()).collect();
    index.system =
        Some(Rc::clone(&config.system)).filter(|system| !Rc::ptr_eq(system, &base.system) && *system != base.system);
    tree.insert(format!("{folder}/{index_name}.yaml"), document(&index));
}

pub(super) fn store_group(tree: &mut Tree, folder: &str, index_name: &str, config: &NodeConfig, base: &NodeConfig) {
    store(tree, folder, index_name, config, base, Index::default());
}

/// The cluster's, without those of single nodes.
pub fn parameters(tree: &Tree) -> Result<Parameters> {
    tree.get(PARAMETERS).map_or(Ok(Parameters::new()), |bytes| parse(bytes))
}

/// What the indexes have placeholders for.
#[derive(Default)]
pub struct Concealed {
    /// By its path in the tree, each file's path on the nodes.
    pub files: BTreeMap<String, String>,
    pub parameters: Vec<String>,
}

pub fn concealed(tree: &Tree) -> Concealed {
    let mut concealed = Concealed::default();
    let mut settings = parameters(tree).unwrap_or_default();
    for (folder, index) in [("roles/", "/role.yaml"), ("pools/", "/pool.yaml"), ("nodes/", "/node.yaml")] {
        // Few of a fleet's nodes have a secret of their own, so most indexes need no parsing.
        let may_have_one = |(.., bytes): &(&str, &str, &[u8])| String::from_utf8_lossy(bytes).contains("secret");
        for (name, _, bytes) in indexes(tree, folder, index).filter(may_have_one) {
            let index: Index = parse(bytes).unwrap_or_default();
            let secrets = index.files.into_iter().filter(|(_, access)| access.ends_with(SECRET));
            concealed.files.extend(secrets.map(|(path, _)| (format!("{folder}{name}/files{path}"), path)));
            settings.extend(scoped(name, index.parameters));
        }
    }
    concealed
        .parameters
        .extend(settings.into_iter().filter(|(_, value)| value.contains(PLACEHOLDER)).map(|(name, _)| name));
    concealed
}

fn scoped(node: &str, parameters: Parameters) -> impl Iterator<Item = (String, String)> {
    parameters.into_iter().map(move |(key, value)| (format!("nodes.{node}.{key}"), value))
}

/// `name` is the tree's folder, for errors. A file that an index lists and the tree lacks is taken as absent.
pub fn snapshot(tree: &Tree, name: &str) -> Result<Snapshot> {
    let damaged = |path: &str| format!("{name}/{path} is damaged; restore it, or run `kubekiln golden update`");
    let parameters = parameters(tree).with_context(|| damaged(PARAMETERS))?;
    let mut snapshot = Snapshot { parameters, ..Snapshot::default() };
    let mut groups = BTreeMap::new();
    for role in Role::ALL {
        let folder = group_folder(role, None);
        let path = format!("{folder}/role.yaml");
        let index =
            tree.get(&path).map(|bytes| parse(bytes)).transpose().with_context(|| damaged(&path))?.unwrap_or_default();
        groups.insert(folder.clone(), load(tree, &folder, &index, &NodeConfig::default()));
    }
    for (pool, path, bytes) in indexes(tree, "pools/", "/pool.yaml") {
        let folder = group_folder(Role::Minion, Some(pool));
        let index = parse(bytes).with_context(|| damaged(path))?;
        let config = load(tree, &folder, &index, &groups[&group_folder(Role::Minion, None)]);
        snapshot.pools.insert(pool.to_owned(), config.clone());
        groups.insert(folder, config);
    }
    for (node, path, bytes) in indexes(tree, "nodes/", "/node.yaml") {
        let index: Index = parse(bytes).with_context(|| damaged(path))?;
        let role = index.role.or(index.pool.as_ref().map(|_| Role::Minion));
        let group = role.and_then(|role| groups.get(&group_folder(role, index.pool.as_deref())));
        let config = load(tree, &format!("nodes/{node}"), &index, group.with_context(|| damaged(path))?);
        let of_role = role.and_then(|role| groups.get(&group_folder(role, None))).cloned().unwrap_or_default();
        snapshot.machines.insert(node.to_owned(), Subject { config, of_role, pool: index.pool, kind: Kind::Node });
        snapshot.parameters.extend(scoped(node, index.parameters));
    }
    snapshot.add_stack(
        tree.iter().filter_map(|(path, bytes)| Some((path.strip_prefix(STACK_FOLDER)?.to_owned(), bytes.clone()))),
    );
    add_servers(&mut snapshot, &groups);
    Ok(snapshot)
}

/// A stack's nodes are not in the tree, so each role and pool stands for its servers.
fn add_servers(snapshot: &mut Snapshot, groups: &BTreeMap<String, NodeConfig>) {
    let Some(stack) = &snapshot.stack else { return };
    // A Magnum driver only makes new clusters.
    let kind = if stack.file("pyproject.toml").is_some() { Kind::Model } else { Kind::Node };
    let of_role = |role| groups[&group_folder(role, None)].clone();
    for role in Role::ALL {
        snapshot
            .machines
            .insert(role.to_string(), Subject { config: of_role(role), of_role: of_role(role), pool: None, kind });
    }
    for (pool, config) in &snapshot.pools {
        let subject =
            Subject { config: config.clone(), of_role: of_role(Role::Minion), pool: Some(pool.clone()), kind };
        snapshot.machines.insert(pool.clone(), subject);
    }
}

fn load(tree: &Tree, folder: &str, index: &Index, base: &NodeConfig) -> NodeConfig {
    let own = index.files.iter().filter_map(|(path, access)| {
        let mut words = access.split(' ');
        let mode = words.next().and_then(|mode| u32::from_str_radix(mode, 8).ok()).unwrap_or_default();
        let mut file = File::new(path, tree.get(&format!("{folder}/files{path}"))?.clone(), mode);
        file.owner = words.next().filter(|word| word.contains(':')).and_then(parse_owner);
        file.provenance.secret = access.ends_with(SECRET);
        Some(Rc::new(file))
    });
    let inherited =
        base.files.iter().filter(|file| !index.files.contains_key(&file.path) && !index.without.contains(&file.path));
    NodeConfig::new(
        inherited.cloned().chain(own).collect(),
        index.system.clone().unwrap_or_else(|| Rc::clone(&base.system)),
    )
}
