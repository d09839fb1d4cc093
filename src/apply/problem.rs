//! Something that is wrong with a node or the cluster, and its fix.

use serde::Serialize;

#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Problem {
    pub cause: String,
    pub fix: String,
    pub log: Vec<String>,
    /// The node does not do what its config says, so `apply` counts this as drift.
    #[serde(skip)]
    pub is_drift: bool,
}

impl Problem {
    pub fn new(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { cause: cause.into(), fix: fix.into(), ..Self::default() }
    }

    pub fn with_log(self, log: Vec<String>) -> Self {
        Self { log, ..self }
    }
}
