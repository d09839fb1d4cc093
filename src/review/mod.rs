//! What a reviewer sees: golden trees, decoded user data, and the differences between two of either.

mod access;
pub mod authorship;
mod build;
mod compare;
mod cover;
mod differences;
mod founders;
pub mod golden;
pub mod hidden;
mod hunks;
pub mod listing;
mod mask;
mod objects;
mod parameter_change;
#[cfg(test)]
mod properties;
pub mod report;
mod running;
pub mod stack;
mod stored;

use std::collections::BTreeMap;
use std::rc::Rc;

pub use build::{Build, Builds};
pub use compare::{Comparison, compare, compare_steps};
pub use cover::Cover;
pub use listing::listing;
pub use mask::Masking;

use crate::node::{File, NodeConfig};

/// Values as a review shows them, by their dotted names.
pub type Parameters = BTreeMap<String, String>;

/// One side of a comparison.
#[derive(Default)]
pub struct Snapshot {
    pub parameters: Parameters,
    pub machines: BTreeMap<String, Subject>,
    /// What the nodes of each pool have in common.
    pub pools: BTreeMap<String, NodeConfig>,
    /// The templates of a Heat stack or a Magnum driver.
    pub stack: Option<NodeConfig>,
}

#[derive(Default)]
pub struct Subject {
    pub config: NodeConfig,
    /// What it has in common with its role.
    pub of_role: NodeConfig,
    pub pool: Option<String>,
    pub kind: Kind,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    /// A running node, or all those of a stack's role or pool.
    #[default]
    Node,
    /// Only files, from which no plan follows.
    Model,
}

impl Snapshot {
    /// What a machine that `other` lacks is shown against: its pool, or its role if `other` lacks the pool too.
    fn baseline<'a>(&'a self, subject: &'a Subject, other: &Self) -> &'a NodeConfig {
        let pool = subject.pool.as_ref().filter(|pool| other.pools.contains_key(*pool));
        pool.and_then(|pool| self.pools.get(pool)).unwrap_or(&subject.of_role)
    }

    fn add_stack(&mut self, files: impl Iterator<Item = (String, Vec<u8>)>) {
        let files = files.map(|(path, content)| Rc::new(File::new(path, content, 0o644)));
        self.stack = Some(NodeConfig::new(files.collect(), Rc::default())).filter(|stack| !stack.files.is_empty());
    }

    pub fn of_user_data(config: NodeConfig) -> Self {
        Self {
            machines: BTreeMap::from([(String::new(), Subject { config, ..Subject::default() })]),
            ..Self::default()
        }
    }
}
