//! What a reviewer sees: golden trees, decoded user data, and the differences between two of either.

mod build;
mod compare;
mod cover;
mod founders;
pub mod golden;
pub mod leaked;
mod listing;
mod mask;
mod objects;
pub mod report;
mod running;
mod stack;
pub mod stack_nodes;
mod stack_resources;

use std::collections::BTreeMap;

pub use build::{Build, Builds};
pub use compare::{Comparison, compare, compare_steps};
pub use cover::Cover;
pub use listing::listing;
pub use mask::Masking;

use crate::node::NodeConfig;

/// One side of a comparison.
#[derive(Default)]
pub struct Snapshot {
    pub parameters: BTreeMap<String, String>,
    pub machines: BTreeMap<String, Subject>,
    /// What the nodes of each pool have in common.
    pub pools: BTreeMap<String, NodeConfig>,
}

#[derive(Default)]
pub struct Subject {
    pub config: NodeConfig,
    /// What it has in common with its role.
    pub of_role: NodeConfig,
    pub pool: Option<String>,
    /// It stands for the templates of a Heat stack, not for a node.
    pub is_stack: bool,
}

impl Snapshot {
    /// What a machine that `other` lacks is shown against: its pool, or its role if `other` lacks the pool too.
    fn baseline<'a>(&'a self, subject: &'a Subject, other: &Self) -> &'a NodeConfig {
        let pool = subject.pool.as_ref().filter(|pool| other.pools.contains_key(*pool));
        pool.and_then(|pool| self.pools.get(pool)).unwrap_or(&subject.of_role)
    }

    pub fn of_user_data(config: NodeConfig) -> Self {
        Self {
            machines: BTreeMap::from([(String::new(), Subject { config, ..Subject::default() })]),
            ..Self::default()
        }
    }
}
