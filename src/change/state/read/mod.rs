//! Finds a program's settings in a node's files.

mod fields;
mod launch;
mod mounts;
pub mod programs;

use std::collections::BTreeMap;
use std::rc::Rc;

pub use fields::yaml;

use crate::layout::{CLUSTER_ENV, NODE_ENV, PROVISIONED};
use crate::node::{File, NodeConfig};
use crate::secret_scan::PLACEHOLDER;
use mounts::Mount;

#[derive(Default)]
pub struct Settings {
    /// Whether the node has the program at all.
    pub is_present: bool,
    /// By `--flag` or by a field's path with dots. A list has its items, and a map `KEY=VALUE` for each single value.
    pub values: BTreeMap<String, Vec<String>>,
    /// The files whose text is unknown, or does not parse.
    pub unread: Vec<String>,
    /// The files that give `values`.
    pub sources: Vec<Rc<File>>,
    /// The minor of the image, for a pod of Kubernetes.
    pub minor: Option<u32>,
    /// `None` for a program that sees the host's own folders.
    mounts: Option<Vec<Mount>>,
    /// Each path that was looked at, with what was there. One that ends with a slash is a folder.
    inputs: Vec<(String, Vec<Rc<File>>)>,
}

impl Settings {
    pub fn files(&self) -> impl Iterator<Item = &Rc<File>> {
        self.inputs.iter().flat_map(|(_, files)| files)
    }

    /// Whether `config` would give the same settings.
    pub fn is_read_from(&self, config: &NodeConfig) -> bool {
        self.inputs.iter().all(|(path, files)| files_at(config, path) == files.as_slice())
    }

    /// The last value of a setting, unless it is empty.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.values.get(key)?.last().map(String::as_str).filter(|text| !text.is_empty())
    }

    pub fn look_at<'c>(&mut self, config: &'c NodeConfig, path: &str) -> &'c [Rc<File>] {
        let files = files_at(config, path);
        self.inputs.push((path.to_owned(), files.to_vec()));
        files
    }

    /// What `parse` makes of a file that gives settings.
    fn source<'f, T>(&mut self, file: &'f Rc<File>, parse: impl FnOnce(&'f str) -> Option<T>) -> Option<T> {
        self.sources.push(Rc::clone(file));
        let parsed = known_text(file).and_then(parse);
        if parsed.is_none() {
            self.unread.push(file.path.clone());
        }
        parsed
    }

    fn set(&mut self, key: &str, value: &str) {
        self.values.insert(key.to_owned(), vec![value.to_owned()]);
    }
}

/// One program on one side of a change.
pub struct Side<'c> {
    pub config: &'c NodeConfig,
    pub settings: Rc<Settings>,
    /// Whether a setting that seems absent may be in a file that cannot be read.
    pub is_partial: bool,
}

impl<'c> Side<'c> {
    pub fn text(&self, key: &str) -> Option<&str> {
        self.settings.text(key)
    }

    /// The items of a list, whether it is given with commas or by repeating the flag.
    pub fn items(&self, key: &str) -> Vec<&str> {
        let values = self.settings.values.get(key).into_iter().flatten();
        values.flat_map(|value| value.split(',')).map(str::trim).filter(|item| !item.is_empty()).collect()
    }

    pub fn is_classic(&self) -> bool {
        is_classic(self.config)
    }

    /// `kube_certs_path`.
    pub fn certificates_folder(&self) -> &str {
        variable(self.config, CLUSTER_ENV, "KUBE_CERTS_PATH").unwrap_or("/etc/kubernetes/ssl")
    }

    /// `text` with the node's own name or address, where it is just their variable.
    pub fn with_identity<'t>(&'t self, text: &'t str) -> &'t str {
        let name = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
        name.and_then(|name| variable(self.config, NODE_ENV, name)).filter(|value| !value.is_empty()).unwrap_or(text)
    }
}

/// The file at `path`, or the files below it if it ends with a slash.
pub fn files_at<'c>(config: &'c NodeConfig, path: &str) -> &'c [Rc<File>] {
    let rest = &config.files[config.files.partition_point(|file| file.path.as_str() < path)..];
    let is_meant = |file: &&Rc<File>| if path.ends_with('/') { file.path.starts_with(path) } else { file.path == path };
    &rest[..rest.iter().take_while(is_meant).count()]
}

fn is_classic(config: &NodeConfig) -> bool {
    variable(config, PROVISIONED, "os") == Some("container-linux")
}

pub fn known_text(file: &File) -> Option<&str> {
    file.text().filter(|text| text.trim_end() != PLACEHOLDER && !text.starts_with("<unread"))
}

/// A variable in one of kubekiln's own files of them.
pub fn variable<'c>(config: &'c NodeConfig, path: &str, name: &str) -> Option<&'c str> {
    let value = config.file(path)?.text()?.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('='))?;
    Some(value.trim_matches('"'))
}
