//! Reads a rendered manifest for what its pod mounts.

use crate::document::Node;
use crate::layout::is_within;
use crate::resolve::Resolver;

/// Where a document has its pod: a Pod, or a DaemonSet.
const SPEC_PATHS: [&[&str]; 2] = [&["spec"], &["spec", "template", "spec"]];

/// The first pod in a manifest.
pub struct RenderedPod<'a> {
    /// Which of the documents it is in, and the keys that lead to its spec there.
    pub document: usize,
    pub keys: &'static [&'static str],
    pub spec: &'a Node,
    pub container: &'a Node,
}

pub struct Mount {
    pub path: String,
    /// `None` for a volume that is no `hostPath`.
    pub on_host: Option<String>,
    pub is_writable: bool,
}

impl<'a> RenderedPod<'a> {
    pub fn find(documents: impl Iterator<Item = &'a Node>) -> Option<Self> {
        documents.enumerate().find_map(|(document, root)| {
            SPEC_PATHS.into_iter().find_map(|keys| {
                let spec = keys.iter().try_fold(root, |node, key| node.get(key))?;
                let container = spec.items_of("containers").first().filter(|first| first.as_map().is_some())?;
                Some(Self { document, keys, spec, container })
            })
        })
    }

    pub fn mounts(&self, resolver: &Resolver) -> Vec<Mount> {
        let given = |path: &str| resolver.with_given_paths(path.trim_end_matches('/'));
        let mount = |mount: &Node| {
            let mut volumes = self.spec.items_of("volumes").iter();
            let volume = volumes.find(|volume| volume.text_of("name") == mount.text_of("name"));
            let on_host = volume.and_then(|volume| volume.get("hostPath")?.text_of("path"));
            Some(Mount {
                path: given(mount.text_of("mountPath")?),
                on_host: on_host.filter(|_| mount.get("subPath").is_none()).map(given),
                is_writable: mount.text_of("readOnly") != Some("true"),
            })
        };
        self.container.items_of("volumeMounts").iter().filter_map(mount).collect()
    }
}

/// The mount through which a pod sees `path`.
pub fn innermost<'m>(mounts: &'m [Mount], path: &str) -> Option<&'m Mount> {
    mounts.iter().filter(|mount| is_within(path, &mount.path)).max_by_key(|mount| mount.path.len())
}
