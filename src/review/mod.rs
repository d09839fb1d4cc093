//! What a reviewer sees: golden trees, decoded user data, and the differences between two of either.

mod compare;
mod cover;
pub mod golden;
pub mod leaked;
mod listing;
mod mask;
pub mod report;
mod stack;
mod writer;

use std::collections::BTreeMap;

pub use compare::{Comparison, compare};
pub use cover::Cover;
pub use listing::listing;
pub use mask::Masking;
pub use writer::{Writer, Writers};

use crate::node::NodeConfig;

/// One side of a comparison.
#[derive(Default)]
pub struct Snapshot {
    pub parameters: BTreeMap<String, String>,
    pub machines: BTreeMap<String, Subject>,
}

#[derive(Default)]
pub struct Subject {
    pub config: NodeConfig,
    /// What it has in common with its role. A machine that is added or removed is shown against this.
    pub of_role: NodeConfig,
    /// It stands for the templates of a Heat stack, not for a node.
    pub is_stack: bool,
}

impl Snapshot {
    pub fn of_user_data(config: NodeConfig) -> Self {
        Self {
            machines: BTreeMap::from([(String::new(), Subject { config, ..Subject::default() })]),
            ..Self::default()
        }
    }
}
