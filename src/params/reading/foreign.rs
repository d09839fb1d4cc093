//! The files that `import` reads, and that people may take for parameters.

use std::path::Path;

use super::validate::field_named;
use crate::diagnostic::Diagnostic;
use crate::document::Node;
use crate::params::ROOT;
use crate::source::Source;

/// In the order in which they are imported, since the later ones may have settings for a machine of the table.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Foreign {
    Table,
    Kubeadm,
    UserData,
}

/// As a ConfigMap or a pod of kubeadm's has it, or a document that configures one of its programs.
fn is_kubeadms(root: &Node) -> bool {
    let version = root.text_of("apiVersion").unwrap_or_default();
    let name = root.get("metadata").and_then(|metadata| metadata.text_of("name")).unwrap_or_default();
    match root.text_of("kind").unwrap_or_default() {
        "List" | "PodList" | "ConfigMapList" => root.items_of("items").iter().any(is_kubeadms),
        "ConfigMap" => ["kubeadm-config", "kubelet-config", "kube-proxy"].iter().any(|start| name.starts_with(start)),
        "Pod" => root.place(&["metadata", "labels", "component"]).is_some(),
        _ => ["kubeadm.", "kubelet.config.", "kubeproxy.config."].iter().any(|group| version.starts_with(group)),
    }
}

impl Foreign {
    pub fn by_name(source: &Source) -> Option<Self> {
        let extension = Path::new(&source.name).extension()?;
        ["csv", "tsv"].iter().any(|it| extension.eq_ignore_ascii_case(it)).then_some(Self::Table)
    }

    /// `roots` are the file's YAML documents. No valid file of parameters is any of these.
    pub fn by_content<'a>(source: &Source, mut roots: impl Iterator<Item = &'a Node>) -> Option<Self> {
        roots.find_map(|root| {
            let is_unknown = |key: &String| field_named(&ROOT, key).is_none() && !key.starts_with("x-");
            let has_header = source.text.trim_start().starts_with("#cloud-config");
            let is_user_data = ["write_files", "coreos"].iter().any(|key| root.get(key).is_some())
                || root.place(&["ignition", "version"]).is_some()
                || (has_header
                    && root
                        .entries()
                        .any(|(key, entry)| is_unknown(key) || (key == "users" && !entry.node.items().is_empty())));
            let is_table =
                root.text().is_some() && source.text.lines().filter(|it| it.contains([',', ';', '\t'])).count() > 1;
            let kinds = [
                (is_kubeadms(root), Self::Kubeadm),
                (is_user_data && root.get("kube_version").is_none(), Self::UserData),
                (is_table, Self::Table),
            ];
            kinds.into_iter().find(|(is_it, _)| *is_it).map(|(_, kind)| kind)
        })
    }

    pub(super) fn refusal(self, source: &Source) -> Box<Diagnostic> {
        let what = match self {
            Self::Table => "a table of machines",
            Self::Kubeadm => "kubeadm's configuration",
            Self::UserData => "user data",
        };
        let error = Diagnostic::error(format!("{} is {what}, not a file of parameters", source.name));
        error.help(format!("make parameters of it with `kubekiln import {} --out FOLDER`", source.name)).into()
    }
}
