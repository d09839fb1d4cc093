//! The paths that the user's settings send a program to.

use serde_json::Value;

pub use crate::kubernetes::paths::Access;

use super::Facts;
use crate::document::{Node, parse_yaml};
use crate::layout::resolved;
use crate::node::File;
use crate::secret_scan::PLACEHOLDER;
use crate::source::{Source, Span};

#[derive(Clone)]
pub struct Need {
    /// Absolute, as the program sees it.
    pub path: String,
    pub access: Access,
    pub is_folder: bool,
    /// What names it, as a message says that: a flag, a field, or a line of a file.
    pub named_by: String,
    pub place: Option<Span>,
    /// A secret file names it. A review cannot see that, so it gets no mount and no message quotes it.
    pub is_from_secret: bool,
}

impl Need {
    /// A relative `path` starts from `folder`. `None` if it is empty, or a secret that was not read.
    pub fn new(path: &str, folder: &str, access: Access, named_by: String, place: Option<&Span>) -> Option<Self> {
        let path = path.strip_prefix("unix://").unwrap_or(path);
        // An abstract socket has no file.
        let is_path = !path.is_empty() && !path.contains(PLACEHOLDER) && !path.contains("://") && !path.contains("/@");
        is_path.then(|| Self {
            path: resolved(folder, path),
            access,
            is_folder: false,
            named_by,
            place: place.cloned(),
            is_from_secret: false,
        })
    }
}

impl Facts<'_> {
    /// The value at `keys` in the user's settings, which begin with `kubelet_config` or `containerd_config`.
    pub fn setting(&self, keys: &[&str]) -> &Value {
        let settings = &self.profile.settings;
        let root = if keys[0] == "kubelet_config" { &settings.kubelet_config } else { &settings.containerd_config };
        keys[1..].iter().fold(root, |value, key| &value[*key])
    }

    /// The path in the setting at `keys`, if there is one.
    pub fn need(&self, keys: &[&str], folder: &str, access: Access) -> Option<Need> {
        let named_by = format!("`{}`", keys.last()?);
        Need::new(self.setting(keys).as_str()?, folder, access, named_by, self.profile.place(keys))
    }
}

/// The first document of a file in YAML or JSON, if it is a map.
pub fn settings_in(file: &File) -> Option<Node> {
    let documents = parse_yaml(&Source::new("", file.text()?)).ok()?.documents;
    documents.into_iter().next().map(|(root, _)| root).filter(|root| root.as_map().is_some())
}
