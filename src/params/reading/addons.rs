//! Users' add-on manifests: found, read and checked.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail};

use super::convert::{Converter, Secrets, path_in};
use crate::diagnostic::Diagnostic;
use crate::document::{Node, parse_yaml};
use crate::kubernetes::apis;
use crate::node::{File, Maker, Provenance};
use crate::secrecy;
use crate::source::{Source, decode_text};
use crate::text::secrets::{PLACEHOLDER, conceal};

const DIRECTORY: &str = "/etc/kubernetes/addons/user";

pub struct Manifest {
    pub file: Rc<File>,
    /// The documents that others may depend on.
    pub early: Vec<EarlyDocument>,
    /// The images of its containers.
    pub images: Vec<String>,
}

pub struct EarlyDocument {
    pub is_namespace: bool,
    pub name: String,
    pub first_line: usize,
    pub last_line: usize,
}

impl Converter<'_> {
    pub fn manifests(&mut self, named: &[Node], minor: u32) -> Vec<Manifest> {
        let mut manifests = Vec::new();
        for entry in named {
            let read: Vec<_> = match manifest_paths(&path_in(entry)) {
                Ok(paths) => paths.iter().map(|(path, name)| self.manifest(path, name, entry, minor)).collect(),
                Err(error) => vec![Err(error)],
            };
            for manifest in read {
                match manifest {
                    Ok(manifest) => manifests.extend(manifest),
                    Err(error) => {
                        let error = Diagnostic::error(format!("{error:#}")).at(entry.span());
                        self.diagnostics.push(error.help("name a manifest or a folder of them, relative to this file"));
                    }
                }
            }
        }
        manifests
    }

    fn manifest(&mut self, path: &Path, name: &str, entry: &Node, minor: u32) -> Result<Option<Manifest>> {
        let bytes = self.reader.read(path.to_owned())?;
        let text = decode_text(&bytes).with_context(|| format!("cannot read {}", path.display()))?;
        let source = Source::new(path.display().to_string(), text);
        let parsed = match parse_yaml(&source) {
            Ok(parsed) if parsed.documents.is_empty() => bail!("{} holds no manifest", path.display()),
            Ok(parsed) => parsed,
            Err(error) => {
                self.diagnostics.push(*error);
                return Ok(None);
            }
        };
        self.diagnostics.extend(parsed.repeated.iter().map(|key| key.diagnostic()));

        let mut early = Vec::new();
        let mut reviewable = String::new();
        let mut secret = false;
        for (document, range) in &parsed.documents {
            let is_list =
                document.text_of("kind").is_some_and(|kind| kind.ends_with("List")) && document.get("items").is_some();
            let objects = if is_list { document.items_of("items") } else { std::slice::from_ref(document) };
            let first_line = document.span().map_or(1, |span| span.line());
            let last_line = source.span(range.end.saturating_sub(1)..range.end).line();
            for object in objects {
                self.diagnostics.extend(faults(object, minor));
                // Any object's data is kept out of messages, in case it is a Secret with a misspelt `kind`.
                ["data", "stringData"].into_iter().filter_map(|key| object.get(key)).for_each(Node::hide);
                if let Some(kind @ ("Namespace" | "CustomResourceDefinition")) = object.text_of("kind") {
                    let name = name_of(object).unwrap_or_default().to_owned();
                    early.push(EarlyDocument { is_namespace: kind == "Namespace", name, first_line, last_line });
                }
            }
            if objects.iter().any(|object| object.text_of("kind") == Some("Secret")) {
                secret = true;
                document.hide();
                for object in objects {
                    let kind = object.text_of("kind").unwrap_or_default();
                    let name = name_of(object).unwrap_or_default();
                    let _ = writeln!(reviewable, "---\n# {kind} {name}: {PLACEHOLDER}");
                }
            } else {
                reviewable += &source.text[range.clone()];
            }
        }
        source.mark_vetted();
        let mut images = Vec::new();
        parsed.documents.iter().for_each(|(document, _)| container_images(document, &mut images));

        // The node cuts documents out by line, so only UTF-8 with the same line numbers is copied as it is.
        let is_usable = std::str::from_utf8(&bytes)
            .is_ok_and(|text| !text.contains('\0') && text.lines().count() == source.text.lines().count());
        let content = match self.secrets {
            Secrets::Concealed if secret => conceal(&reviewable).into_bytes(),
            _ if is_usable => bytes.to_vec(),
            _ => source.text.clone().into_bytes(),
        };
        let provenance =
            Provenance { place: entry.span().cloned(), maker: Maker::UserAddon, secret, ..Provenance::default() };
        let mut file = File {
            provenance,
            ..File::new(format!("{DIRECTORY}/{name}"), content, if secret { 0o600 } else { 0o644 })
        };
        if !secret {
            secrecy::infer(&mut file);
        }
        Ok(Some(Manifest { file: Rc::new(file), early, images }))
    }
}

fn container_images(node: &Node, images: &mut Vec<String>) {
    let containers = node.items_of("containers").iter().chain(node.items_of("initContainers"));
    images.extend(containers.filter_map(|container| container.text_of("image")).map(str::to_owned));
    node.items()
        .iter()
        .chain(node.entries().map(|(_, entry)| &entry.node))
        .for_each(|child| container_images(child, images));
}

fn name_of(object: &Node) -> Option<&str> {
    object.get("metadata")?.text_of("name").filter(|name| !name.is_empty() && !name.contains(char::is_control))
}

fn faults(object: &Node, minor: u32) -> Vec<Diagnostic> {
    if object.as_map().is_none() {
        object.hide();
        let error = Diagnostic::error(format!("a manifest must be a map, not {}", object.kind_name()));
        return vec![error.at(object.span()).help("separate objects with `---`, or put them in a `kind: List`")];
    }
    let api_version = object.text_of("apiVersion");
    let kind = object.text_of("kind");
    let parts = [("apiVersion", api_version), ("kind", kind), ("metadata.name", name_of(object))];
    let lacks = |(part, _): (&str, _)| {
        let error = Diagnostic::error(format!("this document has no `{part}`")).at(object.span());
        error.help("`apply` needs `apiVersion`, `kind` and `metadata.name` in every object")
    };
    let mut faults: Vec<Diagnostic> = parts.into_iter().filter(|(_, value)| value.is_none()).map(lacks).collect();
    let api_version = api_version.unwrap_or_default();
    let kind = kind.unwrap_or_default();
    if let Some(removal) = apis::removal(api_version, kind, minor) {
        let message =
            format!("v1.{minor} does not serve {kind} in {api_version}: it was removed in v1.{}", removal.minor);
        let help = removal
            .successor
            .map_or("this kind has no successor".to_owned(), |successor| format!("use `apiVersion: {successor}`"));
        faults.push(Diagnostic::error(message).at(object.place(&["apiVersion"])).help(help));
    }
    faults
}

/// The manifests at or below `path`, in order, each with its name on the masters.
fn manifest_paths(path: &Path) -> Result<Vec<(PathBuf, String)>> {
    // `.` and `..` have no name of their own, and the folder's real name may differ from checkout to checkout.
    let name = path.file_name().map_or("manifests".into(), |name| name.to_string_lossy());
    let mut found = Vec::new();
    collect(path, name.into_owned(), 0, &mut found)?;
    if found.is_empty() {
        bail!("{} holds no .yaml, .yml or .json file", path.display());
    }
    Ok(found)
}

fn collect(path: &Path, name: String, depth: usize, found: &mut Vec<(PathBuf, String)>) -> Result<()> {
    if name.contains(char::is_control) {
        bail!("{path:?} has a control character in its name");
    }
    if !path.is_dir() {
        let is_manifest = path
            .extension()
            .is_some_and(|extension| ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known)));
        if depth == 0 || is_manifest {
            found.push((path.to_owned(), name));
        }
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
