//! The golden tree: what nodes get, decoded, with what a role or a pool shares stored once. docs/review.md has the layout.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::listing::{access, listing};
use super::{Masking, Snapshot, Subject};
use crate::format::{Carriage, cloud_config};
use crate::heat;
use crate::node::{File, NodeConfig, System, parse_owner};
use crate::params::{Params, Role};
use crate::pipeline::{Rendered, RenderedCluster};
use crate::secrecy;
use crate::text::yaml;

/// Contents by path.
pub type Tree = BTreeMap<String, Vec<u8>>;

const PARAMETERS: &str = "parameters.yaml";
const STACK: &str = "stack/";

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

fn document(data: &impl Serialize) -> Vec<u8> {
    yaml::document(&serde_json::to_value(data).unwrap_or_default()).into_bytes()
}

/// The tree with the parameters in it, and those of each node apart.
fn begin(params: &Params) -> (Tree, BTreeMap<String, BTreeMap<String, String>>) {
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
        store(&mut tree, &folder, index_name, &shared, of_role.unwrap_or(&nothing), Index::default());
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
        index.files.insert(file.path.clone(), access(file) + if file.provenance.secret { " secret" } else { "" });
    }
    index.without =
        base.files.iter().filter(|file| config.file(&file.path).is_none()).map(|file| file.path.clone()).collect();
    index.system =
        Some(Rc::clone(&config.system)).filter(|system| !Rc::ptr_eq(system, &base.system) && *system != base.system);
    tree.insert(format!("{folder}/{index_name}.yaml"), document(&index));
}

/// Fragments are stored decoded, so that no compressed bytes are compared.
pub fn of_stack(params: &Params, outputs: Vec<heat::Output>) -> Tree {
    let (mut tree, _) = begin(params);
    // A fragment shows what a hosted file holds.
    let outputs = outputs.into_iter().filter(|output| !output.path.starts_with(heat::HOSTED_FOLDER));
    for heat::Output { path, text, content } in outputs {
        let (path, text) = match content {
            Some(content) if path.ends_with(".ign") => (path + ".txt", listing(&content, Masking::Off)),
            Some(content) => (
                path,
                content.files.iter().fold(cloud_config::HEAD.to_owned(), |text, file| {
                    text + &cloud_config::entry(file, Carriage::Readable)
                }),
            ),
            None => (path, text),
        };
        tree.insert(format!("{STACK}{path}"), text.into_bytes());
    }
    tree
}

/// `name` is the tree's folder, for errors. A file that an index lists and the tree lacks is taken as absent.
pub fn snapshot(tree: &Tree, name: &str) -> Result<Snapshot> {
    let damaged = |path: &str| format!("{name}/{path} is damaged; restore it, or run `kubekiln golden update`");
    let mut snapshot = Snapshot::default();
    if let Some(bytes) = tree.get(PARAMETERS) {
        snapshot.parameters = parse(bytes).with_context(|| damaged(PARAMETERS))?;
    }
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
        snapshot.machines.insert(node.to_owned(), Subject { config, of_role, pool: index.pool, is_stack: false });
        snapshot
            .parameters
            .extend(index.parameters.into_iter().map(|(key, value)| (format!("nodes.{node}.{key}"), value)));
    }
    let of_stack: Vec<_> = tree
        .iter()
        .filter_map(|(path, bytes)| Some(Rc::new(File::new(path.strip_prefix(STACK)?, bytes.clone(), 0o644))))
        .collect();
    if !of_stack.is_empty() {
        snapshot.machines.insert(
            "the stack".to_owned(),
            Subject { config: NodeConfig::new(of_stack, Rc::default()), is_stack: true, ..Subject::default() },
        );
    }
    Ok(snapshot)
}

pub(super) fn parse<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let text = crate::source::decode_text(bytes)?;
    // serde_yaml has no bound on what aliases expand to, and this parser has.
    if text.contains('*') {
        crate::document::parse_yaml(&crate::source::Source::new("", text.as_str()))
            .map_err(|error| anyhow::anyhow!(error.message))?;
    }
    Ok(serde_yaml::from_str(&text)?)
}

fn load(tree: &Tree, folder: &str, index: &Index, base: &NodeConfig) -> NodeConfig {
    let own = index.files.iter().filter_map(|(path, access)| {
        let mut words = access.split(' ');
        let mode = words.next().and_then(|mode| u32::from_str_radix(mode, 8).ok()).unwrap_or_default();
        let mut file = File::new(path, tree.get(&format!("{folder}/files{path}"))?.clone(), mode);
        file.owner = words.next().filter(|word| word.contains(':')).and_then(parse_owner);
        file.provenance.secret = access.ends_with(" secret");
        Some(Rc::new(file))
    });
    let inherited =
        base.files.iter().filter(|file| !index.files.contains_key(&file.path) && !index.without.contains(&file.path));
    NodeConfig::new(
        inherited.cloned().chain(own).collect(),
        index.system.clone().unwrap_or_else(|| Rc::clone(&base.system)),
    )
}
