//! Users' add-ons: from the entries of `addons.manifests` to the files that the masters get.

mod kustomization;
mod kustomize;
mod manifest;
mod objects;
mod schema;
mod withheld;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail};

pub use objects::of as objects_of;
pub use withheld::withhold_secrets;

use super::convert::{Converter, path_in};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::common_rules::ADDON;
use crate::document::Node;
use crate::layout::{ONCE_ADDON_DIRECTORY, USER_ADDON_DIRECTORY};
use crate::node::{File, Maker, Provenance};
use crate::params::Cluster;
use crate::params::declared::addons::{Addon, Apply};
use crate::source::read_bytes;
use crate::{secrecy, secret_scan};

/// The oldest kubectl that is known to list a manifest's objects, which all but a plain file needs.
const FIRST_TO_LIST_OBJECTS: u32 = 9;

/// What the masters apply in one step.
pub struct Manifest {
    pub form: Form,
    /// Where the masters have it. A kustomization's is a folder.
    pub path: String,
    pub files: Vec<Rc<File>>,
    pub apply: Apply,
    pub namespace: Option<String>,
    /// The documents that others may depend on.
    pub early: Vec<EarlyDocument>,
    /// The images of its containers.
    pub images: Vec<String>,
}

pub enum Form {
    File,
    Kustomization,
    /// Its one file holds the digest and `source`, which is what the masters ask for.
    Url {
        source: String,
        upstream: String,
    },
}

pub struct EarlyDocument {
    pub is_namespace: bool,
    pub name: String,
    pub first_line: usize,
    pub last_line: usize,
}

impl Manifest {
    /// Whether the masters can pass the file to `apply` as it is.
    pub fn is_plain(&self) -> bool {
        matches!(self.form, Form::File) && self.apply == Apply::Always && self.namespace.is_none()
    }
}

/// One entry of `addons.manifests`, and the cluster that it is for.
#[derive(Clone, Copy)]
struct Entry<'a> {
    given: &'a Addon,
    node: &'a Node,
    cluster: &'a Cluster,
    api: Api,
}

/// What decides which objects the masters' API takes.
#[derive(Clone, Copy)]
pub struct Api {
    /// The release of the newest master.
    pub minor: u32,
    /// Whether the user has set the size of etcd's largest request.
    pub has_own_size_limit: bool,
}

impl Entry<'_> {
    fn path_on_masters(&self, name: &str) -> String {
        match self.given.apply {
            Apply::Always => format!("{USER_ADDON_DIRECTORY}{name}"),
            Apply::Once => format!("{ONCE_ADDON_DIRECTORY}{name}"),
        }
    }

    fn manifest(&self, form: Form, path: String, files: Vec<Rc<File>>) -> Manifest {
        let Addon { apply, namespace, .. } = self.given.clone();
        Manifest { form, path, files, apply, namespace, early: Vec::new(), images: Vec::new() }
    }

    fn file(&self, path: String, content: Vec<u8>, secret: bool) -> Rc<File> {
        let place = self.node.span().cloned();
        let provenance = Provenance { place, maker: Maker::UserAddon, secret, ..Provenance::default() };
        let mut file = File { provenance, ..File::new(path, content, if secret { 0o600 } else { 0o644 }) };
        if !secret {
            secrecy::infer(&mut file);
        }
        Rc::new(file)
    }

    /// The release of the masters' kubectl, unless the user has brought another client.
    fn client_minor(&self) -> Option<u32> {
        let client = &self.cluster.addons.kubectl;
        (client.image.is_none() && client.command.is_empty()).then_some(self.api.minor)
    }

    fn fault(&self) -> Option<Diagnostic> {
        let Addon { path, url, sha256, namespace, apply } = self.given;
        let refusal = |message: &str, key: &str, help: &str| {
            Some(Diagnostic::error(message).at(self.node.place(&[key]).or(self.node.span())).help(help))
        };
        let digest_help = "add `sha256`, as `curl -L URL | sha256sum` prints it";
        match (path, url, sha256) {
            (None, None, _) => refusal("this add-on has neither `path` nor `url`", "path", "add one of them"),
            (Some(_), Some(_), _) => refusal("this add-on has both `path` and `url`", "url", "keep one"),
            (Some(_), _, Some(_)) => refusal("`sha256` is only for a `url`", "sha256", "remove it"),
            (Some(path), ..) if path.starts_with("https://") || path.starts_with("http://") => {
                refusal("this is a URL, not a path", "path", "write `{url: URL, sha256: DIGEST}`")
            }
            (_, Some(url), _) if !secret_scan::find(url).is_empty() => {
                self.node.hide();
                let help = "every user of a master can read it: serve the file without a login, or use `path`";
                refusal("this URL holds a password or token", "url", help)
            }
            (_, Some(_), None) => refusal("the masters apply a `url` only if they know its digest", "url", digest_help),
            _ if self.client_minor().is_some_and(|minor| minor < FIRST_TO_LIST_OBJECTS) => {
                let used =
                    [("url", url.is_some()), ("namespace", namespace.is_some()), ("apply", *apply == Apply::Once)];
                let (key, _) = used.into_iter().find(|(_, is_used)| *is_used)?;
                let message = format!("an add-on's `{key}` needs the kubectl of v1.{FIRST_TO_LIST_OBJECTS} or later");
                refusal(&message, key, "remove it, or name a newer client in `addons.kubectl`")
            }
            _ => None,
        }
    }
}

impl Converter<'_> {
    /// `nodes` are the entries of `addons.manifests`.
    pub fn manifests(&mut self, nodes: &[Node], cluster: &Cluster, api: Api) -> Vec<Manifest> {
        let mut manifests = Vec::new();
        let mut names = Names::default();
        for (given, node) in cluster.addons.manifests.iter().zip(nodes) {
            let entry = Entry { given, node, cluster, api };
            if let Some(fault) = entry.fault() {
                // A key that the entry seems to lack may have been given, and refused.
                let is_echo = given.path.is_none() && self.broken.contains("manifests");
                self.diagnostics.extend((!is_echo).then_some(fault));
            } else if let (Some(url), Some(sha256)) = (&given.url, &given.sha256) {
                manifests.push(download(entry, url, sha256, &mut names));
            } else if let Some(path) = node.get("path") {
                manifests.extend(self.local(entry, &path_in(path), &mut names));
            }
        }
        manifests
    }

    fn local(&mut self, entry: Entry, path: &Path, names: &mut Names) -> Vec<Manifest> {
        let mut read = Vec::new();
        let mut bases = HashSet::new();
        let found = find(path).unwrap_or_else(|error| {
            self.unreadable(entry, &error);
            Vec::new()
        });
        for Found { path, name, is_kustomization } in found {
            let manifest = if is_kustomization {
                let folder = names.unused(entry.path_on_masters(&name), "");
                self.kustomization(entry, &path, &folder, &mut bases)
            } else {
                names.take(entry.path_on_masters(&name));
                self.plain_file(entry, &path, entry.path_on_masters(&name))
            };
            match manifest {
                Ok(manifest) => read.extend(manifest.map(|manifest| (path, manifest))),
                Err(error) => self.unreadable(entry, &error),
            }
        }
        // A base arrives through its overlay.
        let count = read.len();
        read.retain(|(path, _)| !path.canonicalize().is_ok_and(|path| bases.contains(&path)));
        if count > 0 && read.is_empty() {
            let error = Diagnostic::error(format!("{} holds only parts for other kustomizations", path.display()));
            self.diagnostics.push(error.rule(ADDON).at(entry.node.span()).help("name a kustomization that uses them"));
        }
        read.into_iter().map(|(_, manifest)| manifest).collect()
    }

    fn unreadable(&mut self, entry: Entry, error: &anyhow::Error) {
        let error = Diagnostic::error(format!("{error:#}")).at(entry.node.get("path").and_then(Node::span));
        self.diagnostics.push(error.help("name a manifest or a folder of them, relative to this file"));
    }
}

fn download(entry: Entry, url: &str, sha256: &str, names: &mut Names) -> Manifest {
    let source = match (&entry.cluster.download_mirror, url.strip_prefix("https://")) {
        (Some(mirror), Some(rest)) if !url.starts_with(&format!("{mirror}/")) => format!("{mirror}/{rest}"),
        _ => url.to_owned(),
    };
    let last = url.split('?').next().and_then(|start| start.rsplit('/').find(|part| !part.is_empty()));
    let is_kept = |character: &char| character.is_ascii_alphanumeric() || "-_.".contains(*character);
    let name: String = last.unwrap_or_default().chars().filter(is_kept).take(100).collect();
    let path = names.unused(entry.path_on_masters(&name), ".url");
    let file = entry.file(path.clone(), format!("{sha256} {source}\n").into_bytes(), false);
    entry.manifest(Form::Url { source, upstream: url.to_owned() }, path, vec![file])
}

/// The paths that add-ons have on the masters. Many projects call theirs `install.yaml` or `production`.
#[derive(Default)]
struct Names {
    taken: BTreeSet<String>,
    /// The number that each start and end has reached.
    numbers: HashMap<(String, String), usize>,
}

impl Names {
    fn take(&mut self, path: String) {
        self.taken.insert(path);
    }

    fn unused(&mut self, start: String, end: &str) -> String {
        let is_taken = |path: &str| {
            let folder = format!("{path}/");
            self.taken.contains(path)
                || self.taken.range(folder.clone()..).next().is_some_and(|it| it.starts_with(&folder))
        };
        let number = self.numbers.entry((start.clone(), end.to_owned())).or_insert(1);
        let mut path = format!("{start}{end}");
        while is_taken(&path) {
            *number += 1;
            path = format!("{start}-{number}{end}");
        }
        self.take(path.clone());
        path
    }
}

struct Found {
    path: PathBuf,
    /// Its path on the masters, below the folder of users' add-ons.
    name: String,
    is_kustomization: bool,
}

/// Flux has a kind of the same name, and a file of those is an ordinary manifest.
fn is_kustomization(file: &Path) -> bool {
    let is_of_flux = |line: &str| line.starts_with("apiVersion:") && line.contains("toolkit.fluxcd.io/");
    file.is_file() && !read_bytes(file).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).lines().any(is_of_flux))
}

/// The manifests and kustomize folders at or below `path`, in order.
fn find(path: &Path) -> Result<Vec<Found>> {
    let names_kustomization = path.file_name().is_some_and(|name| kustomize::FILE_NAMES.iter().any(|it| name == *it));
    let path = match path.parent().filter(|_| names_kustomization && is_kustomization(path)) {
        Some(folder) if folder.as_os_str().is_empty() => Path::new("."),
        Some(folder) => folder,
        None => path,
    };
    // `.` and `..` have no name of their own, and the folder's real name may differ from checkout to checkout.
    let name = path.file_name().map_or("manifests".into(), |name| name.to_string_lossy());
    let mut found = Vec::new();
    collect(path, name.into_owned(), 0, &mut found)?;
    if found.is_empty() {
        bail!("{} holds no .yaml, .yml or .json file", path.display());
    }
    Ok(found)
}

/// A chart's folder, its archive, or a part of it that only Helm can read. Its `crds` are plain manifests.
fn is_of_helm_chart(path: &Path, depth: usize) -> bool {
    let is_chart = |folder: &Path| folder.join("Chart.yaml").is_file();
    let is_part = |part: &Path| {
        part.file_name().is_some_and(|name| ["Chart.yaml", "values.yaml", "templates"].iter().any(|it| name == *it))
            && part.parent().is_some_and(is_chart)
    };
    let has_kustomization = || kustomize::FILE_NAMES.iter().any(|name| is_kustomization(&path.join(name)));
    let is_archive = path.extension().is_some_and(|extension| extension == "tgz");
    (is_chart(path) && !has_kustomization()) || (depth == 0 && (is_archive || path.ancestors().any(is_part)))
}

fn collect(path: &Path, name: String, depth: usize, found: &mut Vec<Found>) -> Result<()> {
    if name.contains(char::is_control) {
        bail!("{path:?} has a control character in its name");
    }
    if is_of_helm_chart(path, depth) {
        bail!("{} is a Helm chart, and the masters have no Helm: use what `helm template` prints", path.display());
    }
    if !path.is_dir() {
        let is_manifest = path
            .extension()
            .is_some_and(|extension| ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known)));
        if depth == 0 || is_manifest {
            found.push(Found { path: path.to_owned(), name, is_kustomization: false });
        }
        return Ok(());
    }
    if kustomize::FILE_NAMES.iter().any(|name| is_kustomization(&path.join(name))) {
        found.push(Found { path: path.to_owned(), name, is_kustomization: true });
        return Ok(());
    }
    if depth > 16 {
        bail!("{} is more than 16 folders deep; is it a link to its own parent?", path.display());
    }
    let listing = std::fs::read_dir(path)
        .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect::<Result<Vec<_>, _>>());
    let mut children = listing.with_context(|| format!("cannot list {}", path.display()))?;
    children.sort();
    for child in children.iter().filter(|child| !child.as_encoded_bytes().starts_with(b".")) {
        collect(&path.join(child), format!("{name}/{}", child.to_string_lossy()), depth + 1, found)?;
    }
    Ok(())
}
