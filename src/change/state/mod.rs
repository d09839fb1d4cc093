//! The settings that hold a cluster's state, so that a sound new value can still be a fatal change.

use crate::node::NodeConfig;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Finding {
    pub setting: String,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    Refused(String),
    ResetsKubelet(Vec<String>),
    NeedsReboot,
    Note(String),
    Irreversible(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Guard {
    pub setting: String,
    pub files: Vec<String>,
    pub extract: String,
    pub allowed: String,
}

pub fn files(_wanted: &NodeConfig) -> Vec<String> {
    Vec::new()
}

pub fn judge(_old: &NodeConfig, _new: &NodeConfig) -> Vec<Finding> {
    Vec::new()
}

pub fn guards(_new: &NodeConfig) -> Vec<Guard> {
    Vec::new()
}
