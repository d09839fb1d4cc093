//! The golden trees of 0.1.0.

pub mod leaked;
pub mod stack_tree;
