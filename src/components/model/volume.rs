//! A path of the host that a pod sees.

use super::Facts;
use crate::layout::{CLASSIC_KUBELET_SEES, is_within};

/// A path that is the same in the pod as on the host.
#[derive(Clone)]
pub struct Volume {
    /// A wish. It may be no valid name, and another volume may have it.
    pub name: String,
    pub path: String,
    /// The `type` of its `hostPath`.
    pub kind: Option<&'static str>,
    pub is_writable: bool,
    /// Whether a parameter gives the path, which may then be a late value.
    pub is_configurable: bool,
    /// What the program opens: `path`, or something in it. A pod that has this already needs no more.
    pub needed: String,
}

impl Volume {
    pub fn new(name: &str, path: &str, kind: Option<&'static str>) -> Self {
        Self {
            name: name.to_owned(),
            path: path.to_owned(),
            kind,
            is_writable: false,
            is_configurable: false,
            needed: path.to_owned(),
        }
    }

    /// The classic kubelet looks for a file or socket in its own container, and holds the pod back while it finds none.
    pub fn drop_unverifiable_kind(&mut self, facts: &Facts) {
        let is_hidden = facts.cluster.classic && !CLASSIC_KUBELET_SEES.iter().any(|seen| is_within(&self.path, seen));
        self.kind = self.kind.filter(|kind| !is_hidden || *kind == "DirectoryOrCreate");
    }
}
